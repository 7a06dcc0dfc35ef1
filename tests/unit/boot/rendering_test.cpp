#include <algorithm>
#include <random>

#include "providers/boot/diff.hpp"
#include "providers/boot/scripts.hpp"
#include "providers/clients/process.hpp"
#include "tests/unit/boot/boot_lab.hpp"

namespace rackform::testing {
namespace {

TEST_CASE("a kernel argument is refused, or reaches the kernel as it is and starts no command") {
  std::mt19937 random(11);  // NOLINT(cert-*)
  const std::vector<std::string> pieces{"a", "b=",  " ",  ";",  "||", "&&", "#",    "$",
                                        "{", "mac", "\n", "\\", "\"", "\t", "shell"};
  int passed = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string argument;
    for (auto count = 1 + random() % 5; count > 0; --count)
      argument += pieces[random() % pieces.size()];
    std::string script;
    try {
      script =
          boot::nodeScript({.stateless = true, .kernelArguments = {argument}}, "http://s", "t");
    } catch (const Error&) {
      continue;
    }
    ++passed;
    REQUIRE(std::ranges::count(script, '\n') == 4);
    REQUIRE(split(script, '\n')[1].ends_with(" " + argument));
    for (const char* syntax : {" ; ", " ;\n", " || ", " ||\n", " && ", " #", "${", "\\\n", "  "}) {
      REQUIRE_MESSAGE(!has(script, syntax), argument);
    }
  }
  CHECK(passed > 300);
  CHECK_THROWS_WITH(
      boot::nodeScript({.kernelArguments = {std::string(2000, 'a')}}, "http://s", "t"),
      doctest::Contains("the kernel takes"));
}

TEST_CASE("the public half of a key is the one that ssh-keygen wrote") {
  const ScratchFolder folder;
  int made = 0;
  for (const auto& [type, format] : {std::pair{"ed25519", "RFC4716"},
                                     {"ecdsa", "RFC4716"},
                                     {"ecdsa", "PEM"},
                                     {"ecdsa", "PKCS8"},
                                     {"rsa", "PEM"}}) {
    CAPTURE(type);
    CAPTURE(format);
    const std::string file = folder.path() / std::to_string(++made);
    REQUIRE(process::run({{"ssh-keygen", "-q", "-t", type, "-m", format, "-a", "1", "-N",
                           "a phrase", "-C", "rackform", "-f", file}})
                .succeeded());
    const std::string key = readFile(file, 1U << 16U);
    CHECK(boot::publicHalfOf(key, "a phrase") == trimmed(readFile(file + ".pub", 1U << 16U)));
    CHECK_FALSE(boot::publicHalfOf(key.substr(0, 80), "a phrase"));
  }
  const std::string first = folder.path() / "1.pub";
  const auto listed = split(process::run({{"ssh-keygen", "-l", "-f", first}}).output, ' ');
  CHECK(boot::pinOf(readFile(first, 1U << 16U)) == "ssh-ed25519 " + listed.at(1));
  CHECK_FALSE(boot::pinOf(readFile(folder.path() / "2.pub", 1U << 16U)));
}

TEST_CASE("what a node says of itself outranks the notes, and its silence does not") {
  using enum boot::Look::Answer;
  const BootLab lab;
  const auto diffOf = [&](const char* name, const boot::NodeSighting& seen) {
    return boot::diffNode(lab.site, lab.site.inventory.at(name), seen);
  };
  const auto declared = boot::markerOf(*lab.site.images.at("ubuntu"));
  const boot::Marker older{"older", "abc", ""};
  const char* disk = BootLab::kDisk;
  CHECK(diffOf(disk, {{LoggedIn, "", declared}}).changes.empty());
  CHECK(diffOf(disk, {{LoggedIn, "", older}, {declared}}).changes.at(0).fields[0].from ==
        "older (abc)");
  CHECK(diffOf(disk, {{LoggedIn}}).changes.at(0).write->erases);
  for (const auto answer : {Silent, Refused, OtherKey, LoggedIn}) {
    CHECK(diffOf(disk, {{answer}, {declared, "a pin"}}).changes.empty());
  }
  const Diff otherKeys = diffOf(disk, {{LoggedIn, "", {{"ubuntu", declared.digest, "other"}}}});
  CHECK(otherKeys.changes.empty());
  CHECK(has(otherKeys.notices.at(0), "next install"));

  const auto live = boot::markerOf(*lab.site.images.at("live"));
  const Diff crashed = diffOf(BootLab::kMemory, {{OtherKey}, {live, "a pin", {.hostKey = "K2"}}});
  CHECK(crashed.changes.empty());
  CHECK(has(crashed.obstacle->reason, "reported the host key K2, which nothing vouches for"));
}

}  // namespace
}  // namespace rackform::testing
