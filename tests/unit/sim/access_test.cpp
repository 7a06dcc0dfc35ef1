#include <doctest/doctest.h>

#include "tests/unit/sim/bench.hpp"

namespace rackform::sim {

TEST_CASE("a factory-fresh BMC shows only the own account until its password is changed") {
  Bench bench(Hardware::Gb200Tray, true);
  CHECK(bench.get("")["Product"].text() == "GB200 NVL");
  CHECK(bench.logIn(kFactoryPassword).status == 201);
  const Answer refused = bench.get("Systems");
  CHECK(refused.status == 403);
  CHECK(refused.mentions("PasswordChangeRequired"));
  CHECK_FALSE(bench.get("?$expand=*").mentions("Members"));
  const std::string account = "AccountService/Accounts/root";
  CHECK(bench.get(account)["PasswordChangeRequired"].boolean() == true);

  const Answer tooShort = bench.write("PATCH", account, R"({"Password":"tiny"})");
  CHECK(tooShort.status == 400);
  CHECK(tooShort.mentions("tiny"));
  CHECK(bench.write("PATCH", account, R"({"Password":"correct-horse"})").status == 200);
  CHECK(bench.get("Systems").status == 200);
  CHECK(bench.logIn(kFactoryPassword).status == 401);
  for (const auto& file : std::filesystem::directory_iterator(bench.folder.path)) {
    CHECK(readFile(file, 1 << 20).find(Bench::kPassword) == std::string::npos);
  }
}

TEST_CASE("a switch wants a longer password than a tray") {
  const char* body = R"({"Password":"ten-chars!"})";
  CHECK(Bench(Hardware::SwitchTray).write("PATCH", "AccountService/Accounts/root", body).status ==
        400);
  CHECK(Bench().write("PATCH", "AccountService/Accounts/root", body).status == 200);
}

TEST_CASE("a session ends by logout, idleness or a BMC restart") {
  Bench bench;
  const std::string session = "SessionService/Sessions/" + bench.logIn()["Id"].text();
  for (int use = 0; use < 2; ++use) {
    bench.clock.advance(29min);
    CHECK(bench.get("Systems").status == 200);
  }
  SUBCASE("logout") {
    bench.write("DELETE", session, "");
    CHECK(bench.recorded("logout").size() == 1);
    CHECK(bench.recorded("write", "method") == Texts{"PATCH"});
  }
  SUBCASE("idleness") {
    bench.clock.advance(30min);
  }
  SUBCASE("restart") {
    bench.write("POST", "Managers/BMC_0/Actions/Manager.Reset", R"({"ResetType":"ForceRestart"})");
    bench.clock.advance(5min);
  }
  CHECK(bench.get("Systems").status == 401);
}

TEST_CASE("the fourth failed login locks the account, across simulators") {
  Bench bench;
  for (int attempt = 0; attempt < 3; ++attempt) bench.logIn("wrong");
  CHECK(bench.violations().empty());
  bench.restart();
  SUBCASE("in a row") {
    bench.logIn("wrong");
    CHECK(bench.violations().size() == 2);
    CHECK(bench.logIn().status == 401);
    bench.clock.advance(10min);
  }
  SUBCASE("but a success in between only breaks the promise") {
    bench.logIn();
    bench.logIn("wrong");
    CHECK(bench.violations() == Texts{"more than three failed logins of root in 600 s"});
  }
  SUBCASE("but not in the next window") {
    bench.clock.advance(10min);
    bench.logIn("wrong");
    CHECK(bench.violations().empty());
  }
  CHECK(bench.logIn().status == 201);
}

TEST_CASE("accounts are created, limited by role and deleted") {
  Bench bench(Hardware::Server);
  const char* monitor = R"({"UserName":"monitor","Password":"only-looking","RoleId":"ReadOnly"})";
  CHECK(bench.write("POST", "AccountService/Accounts", monitor).headers.at("Location") ==
        "/redfish/v1/AccountService/Accounts/2");
  CHECK(bench.write("POST", "AccountService/Accounts", monitor).mentions("ResourceAlreadyExists"));

  bench.logIn("only-looking", "monitor");
  CHECK(bench.get("Systems/1").status == 200);
  CHECK(bench.reset("On").status == 403);
  CHECK(bench.write("PATCH", "AccountService/Accounts/2", R"({"RoleId":"Operator"})").status ==
        403);

  bench.logIn();
  CHECK(bench.write("DELETE", "AccountService/Accounts/1", "").status == 405);
  CHECK(bench.write("DELETE", "AccountService/Accounts/2", "").status == 200);
  CHECK(bench.logIn("only-looking", "monitor").status == 401);
}

TEST_CASE("a login of more than 4 KiB is refused") {
  Bench bench;
  const std::string body = R"({"UserName":"root","Password":"correct-horse"})";
  CHECK(bench.write("POST", "SessionService/Sessions", body + std::string(4096, ' ')).status ==
        401);
}

TEST_CASE("wrong-password lasts only as long as the fault") {
  Bench bench;
  bench.restart({Trap::WrongPassword});
  CHECK(bench.logIn().status == 401);
  bench.restart();
  CHECK(bench.logIn().status == 201);
}

TEST_CASE("stray-401 hits the first correct login, and a valid token now and then") {
  Bench bench;
  bench.restart({Trap::Stray401});
  CHECK(bench.logIn().status == 401);
  CHECK(bench.logIn().status == 201);
  int strays = 0;
  for (int use = 0; use < 50; ++use) strays += bench.get("Systems").status == 401 ? 1 : 0;
  CHECK(strays == 2);
}

}  // namespace rackform::sim
