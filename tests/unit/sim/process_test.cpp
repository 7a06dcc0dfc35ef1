#include <arpa/inet.h>
#include <doctest/doctest.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "providers/sim/simulator.hpp"
#include "tests/unit/sim/scratch_folder.hpp"

namespace rackform::sim {
namespace {

using doctest::Contains;

Description plainHttpSite() {
  return {.devices = {{.name = "tray",
                       .hardware = Hardware::Gb300Tray,
                       .address = Address{.host = "127.0.0.1", .tls = false}},
                      {.name = "server"}}};
}

std::unique_ptr<Attachment> attachHere(const ScratchFolder& folder,
                                       const Description& description = plainHttpSite()) {
  return attach(folder.path, description, {},
                {std::filesystem::read_symlink("/proc/self/exe").replace_filename("sim_process"),
                 folder.path});
}

/// Everything that comes back until the server closes the connection.
std::string converse(const Address& address, const std::string& text) {
  const Descriptor connection(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(address.port)};
  ::inet_pton(AF_INET, address.host.c_str(), &peer.sin_addr);
  if (::connect(connection.number(), reinterpret_cast<sockaddr*>(&peer), sizeof peer) != 0)
    return {};
  ::send(connection.number(), text.data(), text.size(), MSG_NOSIGNAL);
  std::string received;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = ::read(connection.number(), block.data(), block.size())) > 0;) {
    received.append(block.data(), static_cast<std::size_t>(count));
  }
  return received;
}

bool answers(const Address& address) {
  return converse(address, "GET /redfish/v1 HTTP/1.0\r\n\r\n").starts_with("HTTP/1.1 200");
}

bool stopsSoon(const ScratchFolder& folder) {
  return std::system(
             ("flock -w 20 " + (folder.path / "running.lock").string() + " true").c_str()) == 0;
}

}  // namespace

TEST_CASE("commands share one simulator, which leaves with the last") {
  const ScratchFolder folder;
  auto first = attachHere(folder);
  auto second = attachHere(folder);
  const Address tray = first->addresses().at("tray");
  CHECK(second->addresses().at("tray").port == tray.port);
  CHECK(second->addresses().at("server").host.starts_with("127.64."));

  Description other = plainHttpSite();
  other.faults.push_back({"dead", "tray"});
  CHECK_THROWS_WITH_AS(attachHere(folder, other), Contains("another command"), Error);
  first.reset();
  CHECK(answers(tray));
  second.reset();
  CHECK(stopsSoon(folder));
}

TEST_CASE("the next command may start at once, with another description and the same certificate") {
  const ScratchFolder folder;
  std::string certificate;
  for (int round = 0; round < 10; ++round) {
    Description description = plainHttpSite();
    const bool dead = round % 2 == 1;
    if (dead) description.faults.push_back({"dead", "tray"});
    if (dead) description.devices.push_back({.name = "added"});
    const auto held = attachHere(folder, description);
    CHECK(answers(held->addresses().at("tray")) == !dead);
    if (round == 0) certificate = readFile(folder.path / "certificate.pem", 1 << 20);
  }
  CHECK(readFile(folder.path / "certificate.pem", 1 << 20) == certificate);
}

TEST_CASE("the simulator leaves when its holder is killed") {
  const ScratchFolder folder;
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    const auto held = attachHere(folder);
    ::raise(SIGKILL);
  }
  ::waitpid(child, nullptr, 0);
  CHECK(std::filesystem::exists(folder.path / "addresses.json"));
  CHECK(stopsSoon(folder));
}

TEST_CASE("the simulator keeps none of its starter's descriptors") {
  const ScratchFolder folder;
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const Descriptor watched(ends[0]);
  const auto held = attachHere(folder);
  ::close(ends[1]);
  char byte = 0;
  CHECK(::recv(watched.number(), &byte, 1, MSG_DONTWAIT) == 0);
}

TEST_CASE("a simulator that cannot start says why") {
  const ScratchFolder folder;
  Description description = plainHttpSite();
  const char* reason = "";
  SUBCASE("an address off loopback") {
    description.devices[0].address->host = "192.0.2.1";
    reason = "only on loopback";
  }
  SUBCASE("an unknown fault") {
    description.faults.push_back({"leek", "tray"});
    reason = "unknown fault 'leek'";
  }
  SUBCASE("a fault on no device") {
    description.faults.push_back({"leak", "trey"});
    reason = "no device is named 'trey'";
  }
  SUBCASE("state of another format") {
    std::filesystem::create_directory(folder.path / "state");
    replaceFile(folder.path / "state/tray.json", R"({"formatVersion":99})");
    reason = "tray.json is damaged or from another version";
  }
  CHECK_THROWS_WITH_AS(attachHere(folder, description), Contains(reason), Error);
}

TEST_CASE("a connection carries several requests, and an upload needs credentials first") {
  const ScratchFolder folder;
  const auto held = attachHere(folder);
  const Address tray = held->addresses().at("tray");
  const std::string login = R"({"UserName":"root","Password":"0penBmc"})";
  const std::string replies =
      converse(tray,
               "GET /redfish/v1 HTTP/1.1\r\n\r\n"
               "POST /redfish/v1/SessionService/Sessions HTTP/1.1\r\nConnection: close\r\n"
               "Expect: 100-continue\r\nContent-Type: application/json\r\nContent-Length: " +
                   std::to_string(login.size()) + "\r\n\r\n" + login);
  CHECK(replies.starts_with("HTTP/1.1 200"));
  CHECK(replies.find("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201") != std::string::npos);
  CHECK(converse(tray,
                 "POST /redfish/v1/UpdateService/update HTTP/1.1\r\n"
                 "Expect: 100-continue\r\nContent-Length: 5000\r\n\r\n")
            .starts_with("HTTP/1.1 401"));
  CHECK(converse(tray, "not http\r\n\r\n").starts_with("HTTP/1.1 400"));
}

}  // namespace rackform::sim
