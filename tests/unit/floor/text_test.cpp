#include <doctest/doctest.h>

#include <random>

#include "engine/base/json.hpp"
#include "engine/workflows/floor/punch_list.hpp"
#include "engine/workflows/floor/redact.hpp"

namespace rackform::testing {
namespace {

using floor::redacted;

TEST_CASE("what looks like a credential is masked, and its neighbours are kept") {
  CHECK(redacted("X-Auth-Token: aB3x from 10.0.0.1") == "X-Auth-Token: *** from 10.0.0.1");
  CHECK(redacted("Authorization: Basic cm9vdDp4\nHost: b") == "Authorization: Basic ***\nHost: b");
  CHECK(redacted(R"({"Password": "a \"b\" c", "Id": "1"})") == R"({"Password": "***", "Id": "1"})");
  CHECK(redacted(R"("body {\"Token\":\"abc\"} sent")") == R"("body {\"Token\":\"***\"} sent")");
  CHECK(redacted("login?password=p4ss&user=x") == "login?password=***&user=x");
  CHECK(redacted("ds=nocloud;s=http://a:pw@h/seed/0123456789abcdef0123456789abcdef/ quiet") ==
        "ds=nocloud;s=http://a:***@h/seed/***/ quiet");
  CHECK(redacted("-----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC PRIVATE KEY-----\nnext") ==
        "-----BEGIN EC PRIVATE KEY-----***-----END EC PRIVATE KEY-----\nnext");
  for (const char* harmless :
       {R"({"Password": null, "MinPasswordLength": 8})", "Xid 79, GPU has fallen off the bus",
        "{\"Message\": \"Enter the password:\",\n\"Id\": \"1\"}"}) {
    CHECK(redacted(harmless) == harmless);
  }
}

TEST_CASE("JSON stays JSON, whatever its strings hold") {
  const std::vector<std::string> pieces{"password", "Token", ":",  "=",      "\"",
                                        "'",        " ",     "\\", "://",    "a",
                                        "@",        ",",     "\n", "Basic ", "PRIVATE KEY-----",
                                        "-----END "};
  std::mt19937 random(8);
  const auto text = [&] {
    std::string made;
    for (auto count = random() % 7; count > 0; --count) made += pieces[random() % pieces.size()];
    return made;
  };
  for (int round = 0; round < 5000; ++round) {
    const std::string before =
        prettyJson(json::object{{"Message", text()}, {"Token", text()}, {"Id", 1}});
    json::error_code problem;
    const json::value after = json::parse(redacted(before), problem);
    CAPTURE(before);
    REQUIRE(!problem);
    REQUIRE(JsonView(after)["Id"].integer() == 1);
  }
}

TEST_CASE("each part and each port is a chore of its own") {
  auto chores = floor::choresFor(DeviceStatus{
      .reason = "4 of its 6 supplies work: replace PSU 3 (S3); check the feed of PSU 4, which has "
                "no usable input"});
  REQUIRE(chores.size() == 2);
  CHECK(chores[0].action == "Replace PSU 3 (S3)");
  CHECK(chores[1].action.starts_with("Check the feed of PSU 4"));

  chores = floor::choresFor(
      Quarantine{"ports: mlx5_2 is Down/Polling, ibP2p1s0 lost its carrier 9 times",
                 "check the port's cable", "burn-in"});
  REQUIRE(chores.size() == 2);
  CHECK(chores[0].action.starts_with("Reseat the cable of port mlx5_2"));
  CHECK(chores[1].port == "ibP2p1s0");
}

TEST_CASE("what needs no hands is no chore") {
  for (const char* reason : {"its BIOS has no attribute X", "another apply (bob) holds r1",
                             "GET /redfish/v1/: cannot connect to the proxy",
                             "it waited for 'power on' on p1: GET /redfish/v1/: cannot connect"}) {
    CHECK(floor::choresFor(DeviceStatus{.reason = reason}).empty());
  }
}

}  // namespace
}  // namespace rackform::testing
