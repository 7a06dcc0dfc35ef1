#pragma once

// What a host shows of its settings and adapters. It holds no file's content or digest but for
// the system's own files.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/contract/secrets.hpp"
#include "providers/node/managed_node.hpp"

namespace rackform::node {

/// Files that a job leaves on the host for whoever looks next. A boot empties /run.
namespace marks {
inline constexpr const char* kRestart = "/run/rackform/restart/";  // And a unit's name.
inline constexpr const char* kNewDriver = "/run/rackform/new-driver";
inline constexpr const char* kStaleGrub = "/var/lib/rackform/stale-grub";
inline constexpr const char* kStaleInitramfs = "/var/lib/rackform/stale-initramfs";
}  // namespace marks

namespace kernel {
inline constexpr const char* kCommandLine = "/proc/cmdline";
inline constexpr const char* kMounts = "/proc/self/mounts";
inline constexpr const char* kDriverVersion = "/sys/module/nvidia/version";
inline constexpr const char* kDriverOptions = "/proc/driver/nvidia/params";

std::string sysctlFile(const std::string& key);
/// For "module.option".
std::string optionFile(const std::string& option);
std::string moduleStateFile(const std::string& option);
}  // namespace kernel

struct Adapter {
  std::string id;       // "ConnectX-7_0"
  std::string model;    // "ConnectX-7"
  std::string address;  // On PCI.
  // These are empty if the host has no flint.
  std::string psid;
  std::string running;
  std::string flashed;
};

struct HostState {
  struct Package {
    std::string version;
    bool whole = true;  // False if dpkg was cut short or failed on it.
  };

  struct File {
    enum class Type : std::uint8_t { Regular, Folder, Other };

    Type type = Type::Regular;
    std::string mode;
    std::string owner;  // "user:group", each by name or number as the site has it.
    bool sameContent = false;
  };

  struct Unit {
    bool installed = false;
    bool masked = false;
    bool enabled = false;  // Or it has nothing to enable.
    std::string activity;  // "active", "inactive", "failed", "activating"...
  };

  bool assumed = false;  // Never seen: it has nothing that is declared, and all that is not.
  std::string system;    // Its name, if it is neither Ubuntu nor Debian.
  Duration uptime{0};
  std::map<std::string, std::string> texts;  // The system's files that exist and are not empty.
  std::map<std::string, Package> packages;
  std::map<std::string, File> files;
  std::map<std::string, Unit> units;
  std::string railsDiffer;  // The first thing that its rail ports lack of what its files say.

  std::string flint;  // The program's name; empty if there is none.
  bool listsAdapters = true;
  std::vector<Adapter> adapters;

  bool has(const std::string& path) const { return texts.contains(path); }
  std::string text(const std::string& path) const;
};

/// The words of a text, whatever white space parts them.
std::vector<std::string> wordsIn(std::string_view text);

/// A declared file's bytes, with its secret revealed.
std::string contentOf(const NodeSettings::File& file, Secrets& secrets);

// These change nothing, and throw Unreachable.

/// One command. It comes first, and finds out whether the account can act as root.
HostState readSystem(const ManagedNode& node, Shell& shell);
/// At most five commands.
void readSettings(const ManagedNode& node, Shell& shell, Secrets& secrets, HostState& state);
/// One command, and one for each adapter.
void readAdapters(const ManagedNode& node, Shell& shell, HostState& state);

}  // namespace rackform::node
