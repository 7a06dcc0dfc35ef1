#include <doctest/doctest.h>

#include <algorithm>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_settings_host.hpp"
#include "tests/unit/settings/fixture.hpp"

namespace rackform::testing {
namespace {

std::string settingsMistakes(const std::string& spec) {
  std::string messages;
  try {
    siteWithSettings(spec);
  } catch (const InvalidInput& invalid) {
    for (const auto& one : invalid.diagnostics()) messages += one.message + "\n";
  }
  return messages;
}

std::string settingsDigest(const std::string& spec) {
  return siteWithSettings(spec).nodeSettings.at("node")->digest;
}

TEST_CASE("the manual's example loads") {
  const std::string page = readFile(RACKFORM_SOURCE_DIR "/docs/settings.md", 1U << 20U);
  const auto start = page.find("apiVersion:");
  const Site site = loadBesideSite(page.substr(start, page.find("```", start) - start) +
                                   document("Server", "cp", "{bmc: 10.0.0.1}"));
  const NodeSettings& settings = *site.nodeSettings.at("gpu-node");
  CHECK(settings.driver->version == "580.173.02-*");
  CHECK(settings.hasSecrets);
  CHECK(settings.units.back().restartOn ==
        std::vector<std::string>{"/etc/scratch.env", "/etc/systemd/system/scratch-agent.service"});
}

TEST_CASE("settings that could harm a node or escape their file are refused") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{kernelArguments: ['a=$(reboot)']}", "one kernel argument"},
      {"{kernelArguments: ['a b']}", "one kernel argument"},
      {R"({sysctls: {vm.a: "1\nkernel.b = 2"}})", "a value on one line"},
      {"{sysctls: {vm.a/../b: 1}}", "a name such as"},
      {"{moduleOptions: {a-b: {c: 1}, a_b: {c: 2}}}", "set twice"},
      {"{packages: {--purge: present}}", "a package's name"},
      {"{packages: {a1: latest}}", "present, absent, or a version"},
      {"{packages: {a1: absent}, driver: {package: a1, version: 1.2}}", "the driver's package"},
      {"{files: {etc/a: {content: x}}}", "absolute path"},
      {"{files: {'': {content: x}}}", "absolute path"},
      {"{files: {/etc/../a: {content: x}}}", "absolute path"},
      {"{files: {/etc/fstab: {content: x}}}", "through 'mounts'"},
      {"{files: {/a: {content: x, source: y}}}", "exactly one of"},
      {"{files: {/a: {secret: hunter2}}}", "never the secret itself"},
      {"{files: {/a: {content: x, mode: 0999}}}", "an octal mode"},
      {"{units: {a: {state: running}, a.service: {state: masked}}}", "listed twice"},
      {"{units: {a: {state: masked, content: x}}}", "a masked unit"},
      {"{units: {a: {restartOn: [/etc/a]}}}", "not one of 'files'"},
      {"{mounts: {/usr: {source: a, type: b}}}", "hide the running system"},
      {"{mounts: {/a b: {source: a, type: b}}}", "or a space"},
      {"{mounts: {/a: {source: a, type: cifs, options: [password=x]}}}", "could read this option"},
  };
  for (const auto& [spec, expected] : cases) {
    const std::string messages = settingsMistakes(spec);
    CHECK_MESSAGE(messages.find(expected) != std::string::npos, expected, " in: ", messages);
    CHECK_MESSAGE(std::ranges::count(messages, '\n') == 1, messages);
  }
}

TEST_CASE("the digest follows what is asked, not how it is written") {
  CHECK(settingsDigest("{files: {/a: {content: x}, /b: {content: y, mode: 644, owner: root}}}") ==
        settingsDigest("{files: {/b: {content: y}, /a: {content: x}}}"));
  CHECK(settingsDigest("{files: {/a: {content: x}}}") !=
        settingsDigest("{files: {/a: {content: y}}}"));
  CHECK(settingsDigest("{files: {/a: {secret: {env: A}}}}") !=
        settingsDigest("{files: {/a: {secret: {env: B}}}}"));
  CHECK(settingsDigest("{imexPeers: rack}") != settingsDigest("{}"));
}

TEST_CASE("IMEX peers are in slot order, and a tray that is out keeps its line") {
  for (const char* more : {"", ", overrides: {r1-c03: {lifecycle: rma}}"}) {
    const Site site = siteWithSettings("{imexPeers: rack}", more);
    CHECK(on_host::filesOf(site, site.inventory.at("r1-c01")).at(0).content ==
          "10.1.0.2\n10.1.0.3\n10.1.0.1\n");
  }
}

TEST_CASE("a boot gets no secret, and a file only once its owner and its mount exist") {
  const Site site = siteWithSettings(
      "{packages: {munge: present}, kernelArguments: [nokaslr], moduleOptions: {a: {b: true}}, "
      "mounts: {/m: {source: tmpfs, type: tmpfs}}, files: {/m/a: {content: x}, "
      "/etc/b: {content: y, owner: munge}, /etc/key: {secret: {env: KEY}}}}");
  const BootSettings boot = bootSettingsOf(site, site.inventory.at("r1-c01"));
  CHECK(boot.kernelArguments == std::vector<std::string>{"nokaslr", "a.b=1"});
  std::vector<std::string> order;
  order.reserve(boot.commands.size());
  for (const auto& command : boot.commands) order.push_back(command.front() + " " + command.back());
  CHECK(joined(order, ", ") ==
        "env update, env munge, mkdir /m, mount /m, install /etc/b, install /m/a");
  for (const auto& file : boot.files) CHECK(file.path.starts_with("/run/rackform/"));
}

}  // namespace
}  // namespace rackform::testing
