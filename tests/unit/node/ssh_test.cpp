#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <random>

#include "engine/base/text.hpp"
#include "engine/run/workers.hpp"
#include "providers/clients/ssh_trust.hpp"
#include "tests/unit/node/lab.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

using namespace rackform;
using namespace rackform::testing;
using namespace std::chrono_literals;

namespace {

using Ending = process::Result::Ending;

struct SshLab : Lab {
  /// Through a new client, so over a new connection.
  std::string greet(const std::string& node = "n1") {
    return ssh::Client(*secrets, notes).run(target(node), {{"echo", "hello"}}).output;
  }
  Unreachable refusal(const std::string& node = "n1") {
    return unreachableFrom([&] { greet(node); });
  }
  std::string nameOf(const std::string& node) const {
    return ssh::knownHostsName(target(node).host.address);
  }
  void useKnownHosts(const std::string& text) {
    folder.write("known_hosts", text);
    access->knownHosts = path("known_hosts");
  }

  ssh::Client client{*secrets, notes};
};

/// Points SSH_AUTH_SOCK at a socket of the test's own.
class AgentSocket {
 public:
  explicit AgentSocket(const std::string& path) {
    if (const char* before = std::getenv(kName)) before_ = before;
    ::setenv(kName, path.c_str(), 1);
  }
  AgentSocket(const AgentSocket&) = delete;
  AgentSocket& operator=(const AgentSocket&) = delete;
  ~AgentSocket() { before_ ? ::setenv(kName, before_->c_str(), 1) : ::unsetenv(kName); }

 private:
  static constexpr const char* kName = "SSH_AUTH_SOCK";
  std::optional<std::string> before_;
};

std::string hostileWord(std::mt19937& random) {
  static const Words kPieces{"'",  "\"", "\\", " ",  "\n", "\t", "$HOME", "$(echo x)", "`echo x`",
                             ";",  "&",  "|",  "*",  "?",  "~",  "#",     "!",         "{a,b}",
                             "a=", "-",  "%s", "\r", "é",  "(",  "\xff",  "''",        "\x01"};
  std::string word;
  for (auto count = random() % 7; count > 0; --count) word += kPieces[random() % kPieces.size()];
  return word;
}

}  // namespace

TEST_CASE("known_hosts is read as OpenSSH reads it") {
  const std::string key =
      " ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
  const auto trusts = [&](const std::string& hosts, const std::string& name) {
    return ssh::findKnownKeys("# note\n\nbroken\n" + hosts + key + " x\r\n", name).trusted.size();
  };
  CHECK(trusts("a,B.example", "b.example") == 1);
  CHECK(trusts("r0?-*", "r01-c02") == 1);
  CHECK(trusts("r*,!r01-*", "r01-c02") == 0);
  CHECK(trusts("a", "[a]:2222") == 0);
  CHECK(trusts("[a]:2222", "[a]:2222") == 1);
  CHECK(trusts("[ab]", "a") == 0);
  CHECK(trusts("#a,b", "b") == 0);
  CHECK(trusts("@revoked a", "a") == 0);
  CHECK(trusts("@cert-authority a", "a") == 0);
  CHECK(trusts("|1|=|", "a") == 0);
  CHECK(ssh::findKnownKeys("a ssh-ed25519 =\na ssh-rsa" + key.substr(12), "a").trusted.empty());
}

TEST_CASE("a command line cannot hold a NUL byte") {
  CHECK(ssh::commandLine({"a=b", "", "it's"}) == R"('a=b' '' 'it'\''s')");
  CHECK_THROWS_AS(ssh::commandLine({std::string("a\0b", 3)}), Error);
}

TEST_SUITE("ssh" * doctest::skip(lacksSshd())) {
  TEST_CASE_FIXTURE(SshLab, "commands give their output and their ending over one connection") {
    startNode("n1");
    const auto result = client.run(target("n1"), {{"sh", "-c", "echo out; echo err >&2; exit 3"}});
    CHECK(result.output == "out\n");
    CHECK(result.errors == "err\n");
    CHECK(result.code == 3);
    const auto killed = client.run(target("n1"), {{"exec", "sh", "-c", "kill -TERM $$"}});
    CHECK(killed.ending == Ending::Signalled);
    CHECK(killed.code == SIGTERM);
    CHECK(client.run(target("n1"), {{"no-such-program"}}).code == 127);
    CHECK(client.run(target("n1"), {{"sh", "-c", "exec >&- 2>&-; sleep .1; exit 4"}}).code == 4);
    CHECK(logged("n1", "Accepted publickey") == 1);
  }

  TEST_CASE_FIXTURE(SshLab, "a command is bounded in output and in time") {
    startNode("n1");
    const auto flood = client.run(target("n1"), {.arguments = {"yes"}, .maxOutputBytes = 100'000});
    CHECK(flood.ending == Ending::TooMuchOutput);
    CHECK(flood.output.size() == 100'000);
    const Words ticking{"sh", "-c", "while echo tick; do sleep .05; done"};
    const auto late = client.run(target("n1"), {ticking, 1s - access->timeout});
    CHECK(late.ending == Ending::TimedOut);
    CHECK(client.run(target("n1"), {{"true"}}).succeeded());
  }

  TEST_CASE_FIXTURE(SshLab, "any arguments and file names stay text through the real shell") {
    startNode("n1");
    std::mt19937 random(3);
    for (int round = 0; round < 10; ++round) {
      Words command{"printf", "%s\\0"};
      std::string expected;
      for (int count = 0; count < 100; ++count) {
        command.push_back(hostileWord(random));
        expected += command.back() + '\0';
      }
      CHECK(client.run(target("n1"), {command}).output == expected);
      const std::string name = fmt::format("{}{}", round, hostileWord(random));
      client.writeFile(target("n1"), path(name), expected);
      CHECK(read(name) == expected);
    }
  }

  TEST_CASE_FIXTURE(SshLab, "keys log in, with or without a passphrase") {
    makeKey("locked", {"-t", "ed25519", "-a", "2", "-N", "open sesame"});
    makeKey("ecdsa", {"-t", "ecdsa", "-N", ""});
    makeKey("pem", {"-t", "ecdsa", "-m", "PEM", "-N", "open sesame"});
    folder.write("authorized", read("locked.pub") + read("ecdsa.pub") + read("pem.pub"));
    folder.write("right", "open sesame\n");
    folder.write("wrong", "open barley\n");
    startNode("n1");
    {
#ifdef __SANITIZE_ADDRESS__
      // libssh2 1.10 leaks one BIGNUM each time that it reads an ECDSA key in OpenSSH's format.
      const __lsan::ScopedDisabler leaking;
#endif
      access->key = secretIn("ecdsa");
      CHECK(greet() == "hello\n");
    }
    for (const char* key : {"locked", "pem"}) {
      CAPTURE(key);
      access->key = secretIn(key);
      access->passphrase.reset();
      CHECK(contains(refusal().what(), "it needs a passphrase"));
      access->passphrase = secretIn("wrong");
      const std::string message = refusal().what();
      CHECK(contains(message, "the passphrase is wrong"));
      CHECK(!contains(message, "barley"));
      access->passphrase = secretIn("right");
      CHECK(greet() == "hello\n");
    }
  }

  TEST_CASE_FIXTURE(SshLab, "a key that is refused or missing is not worth another try") {
    makeKey("other");
    startNode("n1");
    access->key = secretIn("other");
    const Unreachable refused = refusal();
    CHECK(contains(refused.what(), "refused the key {file: other}"));
    CHECK(!refused.details().transient);
    access->key = secretIn("absent");
    CHECK(contains(refusal().what(), "cannot read the secret"));
    CHECK(!refusal().details().transient);
  }

  TEST_CASE_FIXTURE(SshLab, "the agent's keys are tried in turn") {
    makeKey("other");
    startNode("n1");
    access->key.reset();
    const AgentSocket socket(path("agent"));
    CHECK(contains(refusal().what(), "no agent answers"));
    const Daemon agent({"ssh-agent", "-D", "-a", path("agent")}, path("agent.log"));
    REQUIRE(eventually([&] { return process::run({{"ssh-add", "-l"}}).code == 1; }));
    CHECK(contains(refusal().what(), "holds none"));
    outputOf({"ssh-add", path("other")});
    CHECK(contains(refusal().what(), "refused every key of the agent"));
    outputOf({"ssh-add", path("id")});
    CHECK(greet() == "hello\n");
  }

  TEST_CASE_FIXTURE(SshLab, "an agent that stays silent meets the deadline") {
    startNode("n1");
    access->key.reset();
    access->timeout = 2s;
    const Descriptor listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    path("agent").copy(address.sun_path, sizeof address.sun_path - 1);
    REQUIRE(::bind(listener.number(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
    REQUIRE(::listen(listener.number(), 1) == 0);
    const AgentSocket socket(path("agent"));
    CHECK(contains(refusal().what(), "no agent answers"));
  }

  TEST_CASE_FIXTURE(SshLab, "the first host key is pinned, and another stops the login") {
    makeKey("ecdsa", {"-t", "ecdsa", "-N", ""});
    startNode("n1", {}, {"ecdsa"});
    CHECK(greet() == "hello\n");
    CHECK(notes.notes("n1").at("identity.hostKey") ==
          "ecdsa-sha2-nistp256 " + fingerprintOf("ecdsa"));

    startNode("n1", {}, {"host", "ecdsa"});  // A type that we would otherwise prefer.
    CHECK(greet() == "hello\n");

    startNode("n1", {"LogLevel=DEBUG"}, {"host"});
    const Unreachable changed = refusal();
    CHECK(contains(changed.what(), fingerprintOf("ecdsa")));
    CHECK(contains(changed.what(), fingerprintOf("host")));
    CHECK(!changed.details().transient);
    CHECK(changed.details().remedy == Remedy::Accept);
    REQUIRE(eventually([&] { return logged("n1", "Received disconnect") > 0; }));
    CHECK(logged("n1", "userauth-request") == 0);

    notes.editNotes("n1", [](Values& all) { all.clear(); });
    CHECK(greet() == "hello\n");
    CHECK(eventually([&] { return logged("n1", "userauth-request") > 0; }));
  }

  TEST_CASE_FIXTURE(SshLab, "a known_hosts file decides alone, and pins nothing") {
    makeKey("ecdsa", {"-t", "ecdsa", "-N", ""});
    startNode("n1", {}, {"host", "ecdsa"});
    useKnownHosts("127.0.0.1 " + read("host.pub"));
    CHECK(contains(refusal().what(), "is not in " + path("known_hosts")));

    useKnownHosts(nameOf("n1") + " " + read("ecdsa.pub"));
    CHECK(greet() == "hello\n");
    outputOf({"ssh-keygen", "-H", "-f", path("known_hosts")});
    REQUIRE(read("known_hosts").starts_with("|1|"));
    CHECK(greet() == "hello\n");

    useKnownHosts(read("known_hosts") + "@revoked * " + read("ecdsa.pub"));
    CHECK(contains(refusal().what(), "is revoked"));

    useKnownHosts(nameOf("n1") + " " + read("id.pub"));
    const Unreachable changed = refusal();
    CHECK(contains(changed.what(), fingerprintOf("id")));
    CHECK(contains(changed.what(), fingerprintOf("host")));
    CHECK(!changed.details().transient);

    access->knownHosts = path("absent");
    CHECK(contains(refusal().what(), path("absent")));
    CHECK(notes.notes("n1").empty());
  }

  TEST_CASE_FIXTURE(SshLab, "what libssh2 lacks is named") {
    startNode("n1", {"Ciphers=chacha20-poly1305@openssh.com",
                     "KexAlgorithms=sntrup761x25519-sha512@openssh.com"});
    const Unreachable mismatch = refusal();
    CHECK(contains(mismatch.what(), "no algorithms in common"));
    CHECK(!mismatch.details().transient);
    if (!contains(mismatch.what(), "libssh2 1.10")) return;  // Later ones lack neither of these.

    startNode("n1", {"MACs=hmac-sha2-256-etm@openssh.com"});
    CHECK(contains(refusal().what(), "encrypt-then-MAC"));
    makeKey("rsa", {"-t", "rsa", "-b", "2048", "-N", ""});
    startNode("n1", {}, {"rsa"});
    CHECK(contains(refusal().what(), "RSA SHA-2"));
    folder.write("authorized", read("rsa.pub"));
    access->key = secretIn("rsa");
    startNode("n1");
    CHECK(contains(refusal().what(), "RSA SHA-2"));
  }

  TEST_CASE_FIXTURE(SshLab, "a host that is down or silent is worth another try") {
    access->timeout = 300ms;
    {
      const SilentPort silent;
      site.machines["n1"].host = HostIntent{{"127.0.0.1", silent.number()}, access};
      const Unreachable late = refusal();
      CHECK(contains(late.what(), "no answer within"));
      CHECK(late.details().transient);
    }
    CHECK(contains(refusal().what(), "Connection refused"));
    CHECK(refusal().details().transient);
  }

  TEST_CASE_FIXTURE(SshLab, "a jump host is verified too, and carries commands and files") {
    makeKey("gate");
    startNode("jump", {}, {"gate"});
    startNode("n1");
    access->jumpHost = target("jump").host.address;
    std::string content;
    for (int line = 0; line < 600'000; ++line) content += std::to_string(line) + "\n";
    client.writeFile(target("n1"), path("big"), content);
    std::string back;
    client.readFile(target("n1"), path("big"), [&](std::string_view piece) { back += piece; });
    CHECK((back == content));
    CHECK(client.run(target("n1"), {{"echo", "hello"}}).output == "hello\n");
    CHECK(logged("jump", "Accepted publickey") == 1);
    CHECK(notes.notes("n1").at("identity.jumpHostKey." + nameOf("jump")) ==
          "ssh-ed25519 " + fingerprintOf("gate"));

    servers.erase("n1");
    const Unreachable down = unreachableFrom([&] { client.run(target("n1"), {{"true"}}); });
    CHECK(contains(down.what(), "from the jump host"));
    CHECK(down.details().transient);
    startNode("jump");
    CHECK(contains(refusal().what(), "the host key of the jump host"));
  }

  TEST_CASE_FIXTURE(SshLab, "many nodes at once do not overrun the jump host") {
    startNode("jump");  // With sshd's own MaxStartups.
    startNode("n1", {"MaxStartups=100"});
    access->jumpHost = target("jump").host.address;
    access->timeout = 2min;
    std::atomic<int> reached = 0;
    forEachInParallel(40, [&](std::size_t index) {
      const ssh::Target one{fmt::format("tray{}", index), target("n1").host};
      if (client.run(one, {{"true"}}).succeeded()) ++reached;
    });
    CHECK(reached == 40);
    CHECK(logged("jump", "MaxStartups") == 0);
  }

  TEST_CASE_FIXTURE(SshLab, "a connection that has died is opened again") {
    startNode("n1");
    client.writeFile(target("n1"), path("file"), "one");
    startNode("n1");
    client.writeFile(target("n1"), path("file"), "two");
    CHECK(read("file") == "two");
    startNode("n1");
    CHECK(client.run(target("n1"), {{"true"}}).succeeded());
    client.disconnect("n1");
    CHECK(eventually([&] { return logged("n1", "Received disconnect") == 1; }));
  }

  TEST_CASE_FIXTURE(SshLab, "the least recently used connection makes room") {
    startNodes({"a", "b", "c"});
    ssh::Client small(*secrets, notes, 2);
    for (const char* node : {"a", "b", "a", "c", "a", "b"}) small.run(target(node), {{"true"}});
    CHECK(logged("a", "Accepted publickey") == 1);
    CHECK(logged("b", "Accepted publickey") == 2);

    std::atomic<int> answered = 0;
    forEachInParallel(18, [&](std::size_t index) {
      const std::string node(1, "abc"[index % 3]);
      const std::string word = std::to_string(index);
      if (small.run(target(node), {{"echo", word}}).output == word + "\n") ++answered;
    });
    CHECK(answered == 18);
  }

  TEST_CASE_FIXTURE(SshLab, "a file that fails says why, and a read is never repeated") {
    startNode("n1");
    const auto ignore = [](std::string_view) {};
    CHECK_THROWS_WITH(client.readFile(target("n1"), path("absent"), ignore),
                      doctest::Contains("no such file"));
    CHECK_THROWS_WITH(client.writeFile(target("n1"), path("absent/file"), "x"),
                      doctest::Contains("cannot write"));

    folder.write("big", "");
    std::filesystem::resize_file(path("big"), 200'000'000);
    client.run(target("n1"), {{"true"}});
    const Unreachable cut = unreachableFrom([&, dropped = false]() mutable {
      client.readFile(target("n1"), path("big"), [&](std::string_view) {
        if (!std::exchange(dropped, true)) servers.at("n1")->dropConnections();
      });
    });
    CHECK(contains(cut.what(), "cannot read"));
  }
}
