#include "providers/sim/boot/ipxe.hpp"

#include <algorithm>
#include <map>

#include "engine/base/text.hpp"
#include "providers/sim/boot/fetch.hpp"

namespace rackform::sim {
namespace {

using IpxeSettings = std::map<std::string, std::string>;

IpxeResult runScriptAt(const std::string& url, const IpxeSettings& settings, int chainsLeft) {
  auto [status, script] = fetch(url);
  if (status != 200 || !script.starts_with("#!ipxe\n")) return {};
  for (const auto& [name, value] : settings) {
    for (auto at = script.find(name); at != std::string::npos; at = script.find(name)) {
      script.replace(at, name.size(), value);
    }
  }
  std::optional<std::string> arguments;
  for (const std::string& line : split(script, '\n')) {
    auto words = split(line, ' ');
    std::erase(words, "");
    if (words.empty() || words[0].starts_with('#') || words[0] == "echo") continue;
    if (words[0] == "exit") break;
    if (words[0] == "boot" && arguments) return {IpxeResult::Ending::Boots, *arguments};
    if (words.size() < 2) return {};
    if (words[0] == "chain" && chainsLeft > 0) {
      return runScriptAt(words[1], settings, chainsLeft - 1);
    }
    if ((words[0] != "kernel" && words[0] != "initrd") || fetch(words[1]).status != 200) return {};
    if (words[0] == "kernel") arguments = joined({words.begin() + 2, words.end()}, " ");
  }
  return {IpxeResult::Ending::Left};
}

}  // namespace

IpxeResult runIpxe(const std::string& url, const IpxeHost& host) {
  constexpr int kMostChains = 4;
  std::string hyphenated = host.mac;
  std::ranges::replace(hyphenated, ':', '-');
  const IpxeSettings settings{{"${netX/mac:hexhyp}", hyphenated},
                              {"${smbios/uuid}", host.uuid},
                              {"${smbios/serial:uristring}", formOf("", host.serial).substr(1)}};
  return runScriptAt(url, settings, kMostChains);
}

}  // namespace rackform::sim
