#include "providers/clients/process.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "tests/unit/clients/fixtures.hpp"

namespace rackform::testing {
namespace {

using Ending = process::Result::Ending;

process::Result runScript(const std::string& script, Duration timeout = std::chrono::seconds(20)) {
  return process::run({.arguments = {"sh", "-c", script}, .timeout = timeout});
}

/// An orphan may stay a zombie where nobody reaps it.
bool processEndsSoon(const std::string& id) {
  for (int tries = 0; tries < 500; ++tries) {
    try {
      if (contains(readFile("/proc/" + id + "/stat", 4096), ") Z ")) return true;
    } catch (const Error&) {
      return true;
    }
    std::this_thread::sleep_for(Duration(10));
  }
  return false;
}

}  // namespace

TEST_CASE("arguments reach a program untouched by any shell") {
  const auto result = process::run({.arguments = {"printf", "[%s]", "a b", "$HOME", "*", ""}});
  CHECK(result.succeeded());
  CHECK(result.output == "[a b][$HOME][*][]");
}

TEST_CASE("both streams are kept apart, however much they hold, and the input is empty") {
  const auto result = runScript("cat; head -c 300000 /dev/zero >&2; echo out; exit 3");
  CHECK(result.output == "out\n");
  CHECK(result.errors.size() == 300000);
  CHECK_FALSE(result.succeeded());
  CHECK(result.describeEnding() == "exited with code 3");
}

TEST_CASE("signal 9 is not exit code 9") {
  CHECK(runScript("kill -9 $$").describeEnding() == "was ended by signal 9");
  CHECK(runScript("exit 9").describeEnding() == "exited with code 9");
}

TEST_CASE("a program is found in, and runs in, the command's directory") {
  const ScratchDirectory scratch;
  scratch.write("where", "#!/bin/sh\npwd -P\n", 0700);
  CHECK(process::run({.arguments = {"./where"}, .directory = scratch.path()}).output ==
        scratch.path().string() + "\n");
}

TEST_CASE("the deadline kills a program and what it started") {
  const auto result = runScript("sleep 30 & printf $!; wait", Duration(1000));
  CHECK(result.ending == Ending::TimedOut);
  REQUIRE_FALSE(result.output.empty());
  CHECK(processEndsSoon(result.output));

  const process::Command prompting{
      .arguments = {"sleep", "30"}, .timeout = Duration(50), .sharesTerminal = true};
  CHECK(process::run(prompting).code == SIGKILL);
}

TEST_CASE("a daemon that holds the pipes does not hold up the result") {
  const auto result = runScript("sleep 30 & printf $!");
  CHECK(result.succeeded());
  CHECK(::kill(std::stoi(result.output), SIGKILL) == 0);
}

TEST_CASE("output may fill its limit and no more") {
  CHECK(process::run({.arguments = {"printf", "1234"}, .maxOutputBytes = 4}).succeeded());
  CHECK(process::run({.arguments = {"printf", "12345"}, .maxOutputBytes = 4}).ending ==
        Ending::TooMuchOutput);
  const auto endless = process::run({.arguments = {"yes"}, .maxOutputBytes = 1000});
  CHECK(endless.ending == Ending::TooMuchOutput);
  CHECK(endless.output.size() == 1000);
}

TEST_CASE("a program inherits no descriptor but the standard three") {
  const Descriptor inheritable(::open("/dev/null", O_RDONLY));
  // The fourth is the listing's own.
  CHECK(process::run({.arguments = {"ls", "/proc/self/fd"}}).output == "0\n1\n2\n3\n");
}

TEST_CASE("a program that cannot start is an error, and leaves no zombie") {
  const ScratchDirectory scratch;
  scratch.write("plain", "text");
  CHECK_THROWS_WITH_AS(process::run({.arguments = {"rackform-no-such-program", "hunter2"}}),
                       "cannot run rackform-no-such-program: it is not on PATH", Error);
  CHECK_THROWS_WITH_AS(process::run({.arguments = {"./plain"}, .directory = scratch.path()}),
                       "cannot run ./plain: Permission denied", Error);
  CHECK_THROWS_AS(process::run({.arguments = {"true"}, .directory = scratch.path() / "gone"}),
                  Error);
  CHECK_THROWS_AS(process::run({}), Error);
  CHECK_THROWS_AS(process::run({.arguments = {"true", std::string("a\0b", 3)}}), Error);
  CHECK(::waitpid(-1, nullptr, WNOHANG) == -1);
}

}  // namespace rackform::testing
