// Uploads and terminals, through a real sshd.

#include <doctest/doctest.h>
#include <fcntl.h>

#include <random>

#include "tests/unit/node/lab.hpp"

using namespace rackform;
using namespace rackform::testing;

TEST_SUITE("ssh" * doctest::skip(lacksSshd())) {
  TEST_CASE_FIXTURE(Lab, "a file, or a part of one, arrives as it is") {
    startNode("n1");
    std::mt19937 random(1);
    std::string content;
    while (content.size() < 9'000'001) content += static_cast<char>(random());
    folder.write("image", content);
    folder.write("empty", "");
    ssh::Client client(*secrets, notes);
    const auto sent = [&](const std::string& name, ssh::Extent extent) {
      client.sendFile(target("n1"), path("copy"), path(name), extent);
      return read("copy");
    };
    CHECK((sent("image", {}) == content));
    CHECK((sent("image", {77, 3'000'003}) == content.substr(77, 3'000'003)));
    CHECK(sent("empty", {}).empty());
    CHECK_THROWS_AS(sent("missing", {}), Error);
    CHECK_THROWS_WITH(client.sendFile(target("n1"), path("no/folder"), path("image")),
                      doctest::Contains("no such file or folder"));
  }

  TEST_CASE_FIXTURE(Lab, "a terminal answers prompts, and says when the other side has left") {
    startNode("n1");
    ssh::Client client(*secrets, notes);
    const auto terminal = client.openTerminal(
        target("n1"),
        {.columns = 99, .command = "stty size; printf 'Name: '; read x; echo \"hello $x\""});
    const auto asked = terminal->expect({"never", "name:"});
    CHECK(asked.prompt == 1);
    CHECK(contains(asked.text, "24 99"));
    terminal->sendLine("rack");
    const auto rest = terminal->expect({"never"});
    CHECK(rest.closed);
    CHECK(contains(rest.text, "hello rack"));
  }

  TEST_CASE_FIXTURE(Lab, "a relay ends when either side says so") {
    using Ending = ssh::Terminal::Ending;
    startNode("n1");
    ssh::Client client(*secrets, notes);
    folder.write("keys", "abc\r");
    const auto relay = [&](const ssh::Terminal::Watcher& watch) {
      const Descriptor input = openFile(path("keys"), O_RDONLY);
      const Descriptor output = openFile(path("screen"), O_WRONLY | O_CREAT | O_TRUNC);
      return client.openTerminal(target("n1"), {.command = "read x; echo \"<$x>\""})
          ->relay(input.number(), output.number(), watch);
    };
    CHECK(relay([](std::string& typed, bool) {
            std::erase(typed, 'b');
            return true;
          }) == Ending::Closed);
    CHECK(contains(read("screen"), "<ac>"));
    CHECK(relay([](std::string& typed, bool inputEnded) {
            typed.clear();
            return !inputEnded;
          }) == Ending::Stopped);
  }

  TEST_CASE_FIXTURE(Lab, "each server of a device has its own pin and its own connections") {
    makeKey("other");
    startNode("n1");
    startNode("n2", {}, {"other"});
    ssh::Client client(*secrets, notes);
    client.run(target("n1"), {{"true"}});
    client.run({.device = "n1", .host = target("n2").host, .pin = "consoleKey"}, {{"true"}});
    CHECK(contains(notes.notes("n1")["identity.hostKey"], fingerprintOf("host")));
    CHECK(contains(notes.notes("n1")["identity.consoleKey"], fingerprintOf("other")));
  }
}
