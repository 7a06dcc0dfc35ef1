#pragma once

// The packages, files, units, mounts and adapters of a host: what node settings and flint act on.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "providers/sim/bmc/machine.hpp"
#include "providers/sim/ssh/shell.hpp"
#include "providers/sim/tools/program.hpp"

namespace rackform::sim {

struct HostFile {
  std::string sha256;
  std::string content;  // Only of a file that the host or rackform reads.
  int mode = 0644;
  std::string owner = "root:root";
};

struct HostUnit {
  bool enabled = false;
  bool masked = false;
  bool active = false;
};

struct AdapterFlash {
  std::string running;
  std::string flashed;
  std::string burning;  // It is on the flash at `burnEnd`.
  Time burnEnd;
};

/// Only what differs from the factory, so an untouched host has next to nothing.
struct SystemState {
  // On disk.
  std::map<std::string, HostFile> files;
  Variables packages;  // Name -> version.
  std::map<std::string, HostUnit> units;
  std::optional<std::string> ownArguments;  // Of an installed system.
  std::string grubArguments;                // As update-grub last saw them.
  Variables initramfsOptions;               // "module.option", as update-initramfs last saw them.
  std::string diskDriver = kDriverVersion;

  // Of the present boot.
  int boots = -1;
  std::string bootArguments;
  Variables options;
  std::string driver = kDriverVersion;
  Variables sysctls;  // By path.
  Variables mounts;   // Mount point -> its line in /proc/self/mounts.

  std::map<std::string, AdapterFlash> adapters;  // By PCI address.
  Time jobEnd;                                   // Of the latest run of configure.py.
  Time lostJobEnd;                               // Of the latest that a boot cut short.
};

struct HostAdapter {
  std::string address;
  const char* model;
  const char* pciId;
  const char* psid;
  const char* factoryVersion;
};

/// Nothing runs in the background: catchUp() plays the boots and burns since the last call.
class System {
 public:
  /// The machine outlives it. The file is not read until it is needed.
  System(Machine& machine, std::filesystem::path file)
      : machine_(machine), file_(std::move(file)) {}

  /// Call it after the machine's own, and before anything else here.
  void catchUp();
  /// As Installable::install.
  void install(const std::string& kernelArguments, std::string_view cloudConfig);

  /// A file of the kernel's or one that was written. Empty if there is none.
  std::optional<std::string> read(const std::string& path) const;
  const std::string& driver() const { return state_.driver; }
  /// Answers a program that changes nothing. Empty if it is not one of those known here.
  std::optional<Completed> query(const Words& words) const;

  struct Configured {
    int code = 0;
    std::string log;
    Time end;
  };
  /// Plays programs/configure.py, with its working folder kept at `work`.
  Configured configure(const std::filesystem::path& work);
  /// In the supervisor's words, of the run that was to end at `end`: running, lost or exited.
  const char* stateOfJob(Time end) const;

 private:
  void save();
  void boot();
  void writeFile(const std::string& path, std::string_view content, int mode, std::string owner);
  std::string textOf(const std::string& path) const;
  void setSysctls(const std::string& path);
  /// Plays `programs/rails.py apply`. The ports then have what its copy in /run says.
  void setRails();

  // These throw Error as the program fails, and return how long it takes.
  Duration play(JsonView action, const std::filesystem::path& work);
  Duration change(const Words& command);
  Duration aptGet(const Words& words);
  void systemctl(const Words& words);
  void mount(const Words& words);
  void editFstab(const std::string& path, const std::string& line);
  Duration burn(JsonView action, const std::filesystem::path& image);

  std::vector<HostAdapter> adapters() const;
  AdapterFlash flashOf(const HostAdapter& adapter) const;
  void catchUpAdapters();
  Completed listAdapters() const;
  Completed queryAdapter(const Words& words) const;

  Machine& machine_;
  std::filesystem::path file_;
  SystemState state_;
  bool loaded_ = false;
  bool stored_ = false;  // It has a file.
};

inline constexpr const char* kRailsUnit = "rackform-rails.service";

/// Without the `sudo -n` and `env NAME=VALUE...` that lead it.
Words bareCommand(Words words);
/// Parted by spaces.
Words wordsOfLine(const std::string& line);

}  // namespace rackform::sim
