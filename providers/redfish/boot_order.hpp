#pragma once

#include <string>
#include <vector>

namespace rackform::redfish {

struct BootOption {
  std::string reference;  // "Boot0003"
  std::string name;
  std::string devicePath;
};

struct BootState {
  std::vector<std::string> order;  // References.
  std::vector<BootOption> options;
};

struct BootArrangement {
  std::vector<std::string> order;
  std::vector<std::string> unmatched;  // Entries that name no option.
};

/// Moves the options that each entry names to the front, in the entries' order. Options keep their
/// order within an entry, and so do all the others behind them.
BootArrangement arrangeBoot(const BootState& state, const std::vector<std::string>& entries);

/// Whether an entry is a kind of option ("disk") rather than one in particular.
bool isBootKind(const std::string& entry);

/// The shortest entries that give the front of the present order: kinds, where they do.
std::vector<std::string> describeBoot(const BootState& state);

}  // namespace rackform::redfish
