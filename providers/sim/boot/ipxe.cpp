#include "providers/sim/boot/ipxe.hpp"

#include <algorithm>

#include "engine/base/text.hpp"
#include "providers/sim/boot/fetch.hpp"

namespace rackform::sim {
namespace {

IpxeResult runScriptAt(const std::string& url, const std::string& hyphenatedMac, int chainsLeft) {
  constexpr std::string_view kMacSetting = "${netX/mac:hexhyp}";
  auto [status, script] = fetch(url);
  if (status != 200 || !script.starts_with("#!ipxe\n")) return {};
  for (auto at = script.find(kMacSetting); at != std::string::npos; at = script.find(kMacSetting)) {
    script.replace(at, kMacSetting.size(), hyphenatedMac);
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
      return runScriptAt(words[1], hyphenatedMac, chainsLeft - 1);
    }
    if ((words[0] != "kernel" && words[0] != "initrd") || fetch(words[1]).status != 200) return {};
    if (words[0] == "kernel") arguments = joined({words.begin() + 2, words.end()}, " ");
  }
  return {IpxeResult::Ending::Left};
}

}  // namespace

IpxeResult runIpxe(const std::string& url, const std::string& mac) {
  constexpr int kMostChains = 4;
  std::string hyphenated = mac;
  std::ranges::replace(hyphenated, ':', '-');
  return runScriptAt(url, hyphenated, kMostChains);
}

}  // namespace rackform::sim
