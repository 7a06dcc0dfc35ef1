#pragma once

// What is left to do on a host: a pure function of what is asked and what it shows. The plan, each
// look before a write, and each read-back all work it out anew.

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/contract/change.hpp"
#include "providers/node/host_state.hpp"

namespace rackform::node {

/// One entry of the list that programs/configure.py plays.
struct Action {
  enum class Kind : std::uint8_t { Write, Delete, Run, Fstab, Burn };

  Kind kind = Kind::Run;
  NodeSettings::File file;     // Delete has only its path, and Fstab has its line as the content.
  on_host::Arguments command;  // Of a burn, only the program.
  bool optional = false;       // A command may fail; a file that exists is kept.
  Values adapters;             // Of a burn: PCI address -> the version that the image must hold.
};

/// What one job does, and one change stands for.
struct Work {
  std::vector<FieldChange> fields;
  std::set<std::string> disturbing;  // The fields whose change can hurt running work.
  std::set<std::string> newcomers;   // Units that nothing can be using yet, for lack of a package.
  std::vector<Action> actions;       // None if all is written.
  Activation activation = Activation::None;
  Duration estimate = std::chrono::seconds(2);
  std::string obstacle;

  void write(NodeSettings::File file, bool unlessPresent = false);
  /// Removes it if `content` is empty.
  void writeDropIn(const std::string& path, const std::string& content);
  void mark(const std::string& path) { write({.path = path, .content = "#\n"}); }
  void remove(const std::string& path);
  void run(on_host::Arguments command, Duration takes = std::chrono::seconds(1),
           bool mayFail = false);
};

/// In the order in which they are written. The names are in saved plans.
enum class Part : std::uint8_t {
  Sources,   // Files that apt reads.
  Packages,  // And the driver.
  Files,
  Boot,      // Kernel arguments and module options; on a stateless node, the driver too.
  Services,  // Mounts, the files on them, sysctls and units; on a stateless node, all but Boot.
  Rails,     // Its ports on a routed fabric, which may need all the rest.
};
inline constexpr std::array<const char*, 6> kPartNames{"sources", "packages", "files",
                                                       "boot",    "services", "rails"};

/// Only the parts that have something left.
std::map<Part, Work> settingsWork(const ManagedNode& node, const HostState& state);

Work firmwareWork(const ManagedNode& node, const Bundle& bundle, const HostState& state);

// The pieces of settingsWork().
Work railsWork(const ManagedNode& node, const HostState& state);
void comparePackages(const ManagedNode& node, const HostState& state, Work& packages, Work& boot);
void compareBoot(const ManagedNode& node, const HostState& state, Work& work);
void compareMounts(const ManagedNode& node, const HostState& state, Work& work);

}  // namespace rackform::node
