#include "providers/redfish/boot_order.hpp"

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::redfish {
namespace {

bool mentions(const std::string& text, std::string_view word) {
  return text.find(word) != std::string::npos;
}

/// "pxe" and "http" are the IPv4 options. Anything else has no kind.
std::string kindOf(const BootOption& option) {
  const auto name = lowercase(option.name);
  const auto& path = option.devicePath;
  if (mentions(name, "v6") || mentions(path, "IPv6(")) return {};
  if (mentions(name, "http") || mentions(path, "/Uri(")) return "http";
  if (mentions(name, "pxe") || mentions(path, "IPv4(")) return "pxe";
  if (mentions(path, "HD(") || mentions(path, "NVMe(") || mentions(path, "Sata(")) return "disk";
  return mentions(name, "shell") ? "shell" : "";
}

std::string withoutSeparators(std::string_view text) {
  std::string bare = lowercase(text);
  std::erase_if(bare, [](char c) { return c == ':' || c == '-' || c == '.'; });
  return bare;
}

bool entryNames(const std::string& entry, const BootOption& option) {
  const auto kind = entry.substr(0, entry.find(':'));
  if (!isBootKind(kind)) {
    return entry == option.reference || globMatches(lowercase(entry), lowercase(option.name));
  }
  return kindOf(option) == kind &&
         mentions(withoutSeparators(option.name + " " + option.devicePath),
                  withoutSeparators(entry.substr(kind.size())));
}

BootOption optionFor(const BootState& state, const std::string& reference) {
  const auto found = std::ranges::find(state.options, reference, &BootOption::reference);
  return found == state.options.end() ? BootOption{.reference = reference} : *found;
}

}  // namespace

bool isBootKind(const std::string& entry) {
  return entry == "disk" || entry == "pxe" || entry == "http" || entry == "shell";
}

BootArrangement arrangeBoot(const BootState& state, const std::vector<std::string>& entries) {
  BootArrangement result{.order = state.order};
  auto rest = result.order.begin();
  for (const auto& entry : entries) {
    const auto named = [&](const std::string& reference) {
      return entryNames(entry, optionFor(state, reference));
    };
    if (std::ranges::none_of(result.order, named)) result.unmatched.push_back(entry);
    rest = std::stable_partition(rest, result.order.end(), named);
  }
  return result;
}

std::vector<std::string> describeBoot(const BootState& state) {
  constexpr std::size_t kMostEntries = 3;
  std::vector<std::string> entries;
  for (const auto& reference : state.order) {
    const auto kind = kindOf(optionFor(state, reference));
    if (!kind.empty() && !entries.empty() && entries.back() == kind) continue;
    if (entries.size() == kMostEntries) break;
    entries.push_back(kind);
    if (kind.empty() || arrangeBoot(state, entries).order != state.order)
      entries.back() = reference;
  }
  return entries;
}

}  // namespace rackform::redfish
