#pragma once

// Two nodes, a real state, and the provider as the engine would drive it. The test plays the nodes.

#include <doctest/doctest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "engine/base/base64.hpp"
#include "engine/base/text.hpp"
#include "providers/boot/boot_provider.hpp"
#include "providers/boot/keys.hpp"
#include "providers/boot/sockets.hpp"
#include "providers/clients/http.hpp"
#include "providers/clients/process.hpp"
#include "providers/state/sqlite_store.hpp"
#include "tests/unit/base/scratch_folder.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {

inline int portOf(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ::getsockname(socket.number(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

inline int unusedPort(int type = SOCK_STREAM) {
  return portOf(*boot::bindSocket(type, "127.0.0.1", 0));
}

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// An ed25519 public key made of one repeated byte.
inline std::string hostKeyOf(char byte) {
  const std::string head("\0\0\0\x0bssh-ed25519\0\0\0\x20", 19);
  return "ssh-ed25519 " + base64Of(head + std::string(32, byte));
}

class BootLab {
 public:
  static constexpr const char* kDisk = "disk1";
  static constexpr const char* kMemory = "memory1";

  BootLab() {
    const auto artifact = [&](const std::string& name) {
      folder.write(name, "the " + name);
      return "{file: " + (folder.path() / name).string() + ", sha256: '" + sha256("the " + name) +
             "'}";
    };
    const std::string common = "{architecture: arm64, ipxe: " + artifact("ipxe") +
                               ", kernel: " + artifact("kernel") +
                               ", initrd: " + artifact("initrd") + ", authorizedKeys: ['" +
                               hostKeyOf('u') + "'], timeout: 30m, ";
    const auto node = [&](const std::string& name, const std::string& image, int number) {
      const auto address = "127.0.0." + std::to_string(number) + ":";
      return document("Server", name,
                      "{bmc: '" + address + "1', host: '" + address + std::to_string(silent_) +
                          "', hostMac: '02:00:00:00:00:0" + std::to_string(number) +
                          "', sshAccess: {key: {env: K}}, image: " + image + "}");
    };
    site = loadBesideSite(
        document("NodeImage", "ubuntu",
                 common + "install: {iso: " + artifact("iso") + ", disk: {size: smallest}}}") +
        document("NodeImage", "live", common + "stateless: true}") +
        document("Network", "net",
                 "{bootServer: {address: 127.0.0.1, port: " + std::to_string(unusedPort()) + "}}") +
        node(kDisk, "ubuntu", 1) + node(kMemory, "live", 2));
    store = state::openSqliteStore(folder.path() / "state", clock, "a test");
    store->beginRun("run", {}, clock.now());
    provider = newProvider();
  }

  std::unique_ptr<Provider> newProvider() {
    return boot::makeProvider(site, secrets, *store, clock, others);
  }

  Diff diff(const std::string& device) const {
    const Resource resource{"boot", device};
    return provider->diff(resource, provider->observe(resource, Provider::Depth::Declared));
  }

  /// Runs the write of the node's change, and returns the change.
  Change arm(const std::string& device) {
    Change change = diff(device).changes.at(0);
    const Step& write = *change.write;
    provider->preflight({&write});
    REQUIRE(provider->check(write, {}).state == Report::State::Ready);
    provider->start(write, {});
    REQUIRE(provider->check(write, {.stage = Attempt::Stage::Finished}).state ==
            Report::State::Done);
    journal(write);
    return change;
  }

  /// As the engine's step that powers it on.
  void startHost(const std::string& device) {
    journal({.id = "on", .owner = "redfish", .targets = {device}, .boots = true});
  }

  http::Response get(const std::string& path) { return send({.path = pathIn(path)}); }
  int post(const std::string& url, const std::string& body = "") {
    return send({.method = "POST", .path = pathIn(url), .body = body}).status;
  }
  int report(const std::string& seed, const std::string& key) {
    std::string form = "pub_key_ed25519=";
    for (const char c : key) form += c == '+' ? "%2B" : c == ' ' ? "+" : std::string(1, c);
    return post(seed + "report", form);
  }

  std::string script(const std::string& device, const std::string& query = "") {
    return get("/v1/nodes/02-00-00-00-00-0" + std::string(device == kDisk ? "1" : "2") + query)
        .body;
  }
  /// Fetches the node's script. Empty if it is turned away.
  std::string seedOf(const std::string& device) {
    const std::string text = script(device);
    const auto at = text.find(";s=");
    return at == std::string::npos ? "" : text.substr(at + 3, text.find(' ', at) - at - 3);
  }
  std::string pin(const std::string& device) const {
    return valueOf(store->notes(device), "identity.hostKey");
  }

  /// Every secret is one private key.
  class OneKey final : public Secrets {
    std::string reveal(const SecretRef& /*reference*/) override {
      static const std::string key = [] {
        const ScratchFolder scratch;
        const std::string file = scratch.path() / "id";
        process::run({{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file}});
        return readFile(file, 1U << 16U);
      }();
      return key;
    }
    std::string scrub(std::string text) const override { return text; }
  };

  ScratchFolder folder;
  VirtualClock clock;
  OneKey secrets;
  Providers others;
  Site site;
  std::unique_ptr<Store> store;
  std::unique_ptr<Provider> provider;

 private:
  std::string pathIn(const std::string& url) const {
    return url.starts_with('/') ? url : url.substr(site.network.bootServer->url().size());
  }
  http::Response send(const http::Request& request) const {
    return http::Client().send({.origin = site.network.bootServer->url()}, request);
  }
  void journal(Step step) {
    step.id += std::to_string(++steps_);
    store->record({.run = "run",
                   .step = std::move(step),
                   .state = StepRecord::State::Ended,
                   .writes = 1,
                   .startedAt = clock.now()});
  }

  int silent_ = unusedPort();
  int steps_ = 0;
};

}  // namespace rackform::testing
