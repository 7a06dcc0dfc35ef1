#pragma once

// A compute tray as its programs see it.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "providers/sim/faults.hpp"

namespace rackform::sim {

inline constexpr int kTrayGpus = 4;
inline constexpr const char* kDriverVersion = "580.173.02";
inline constexpr const char* kKernelRelease = "6.14.0-1008-nvidia-64k";

/// Healthy figures of one GPU. docs/simulator.md says which are published.
struct GpuFacts {
  const char* name;
  const char* pciDeviceId;
  int memoryMib;
  int topMhz;
  double idleWatts;
  double limitWatts;
  double idleCelsius;
  double hostCopyRate;  // GB/s, as are the next two.
  double peerCopyRate;
  double localCopyRate;
  const char* adapter;  // The type of its scale-out NIC.
  double portGbps;
};

const GpuFacts& gpuFactsOf(Hardware hardware);

/// What names a GPU on the NVLink fabric. `serial` is its tray's.
std::uint64_t fabricGuid(const std::string& serial, int index);

/// The GPU that a fault of one GPU strikes.
int weakGpuOf(const std::string& tray);

struct GpuReading {
  double celsius;
  double margin;  // To the highest operating temperature.
  double watts;
};

/// `level` is from 0, idle, to 1.
GpuReading gpuReading(Hardware hardware, double level, bool overheats);

/// What is left to traffic that has to cross from one rail to another.
inline constexpr double kCrossRailShare = 0.7;

/// Each is a share of the port's designed speed.
struct PortCondition {
  double link = 1;   // Of its own cable; 0 while that is down.
  double reach = 1;  // Of the way to the other nodes of the job at hand; 0 if there is none.

  bool operator==(const PortCondition&) const = default;
};

struct RdmaPort {
  std::string name;
  double gbps;  // As designed.
  std::uint64_t guid = 0;
  PortCondition condition;

  bool up() const { return condition.link > 0; }
  double linkGbps() const { return gbps * condition.link; }
  double usableShare() const { return std::min(condition.link, condition.reach); }
};

/// The rate that a host gives for it, which is a resting value while it is down.
double shownGbps(const RdmaPort& port, const Network& network);

struct Tray {
  std::string name;
  std::string rack;
  Hardware hardware = Hardware::Gb200Tray;
  int trayIndex = 0;
  int slot = 0;
  std::string serial;
  Traps faults;  // Those that show in the job at hand.
  std::string driver = kDriverVersion;
  std::vector<RdmaPort> cabled;  // Its ports on the scale-out fabric, if it is on one.
  /// Of each GPU; 0 for one that has not joined. Empty in a rack that is whole and needs no setup.
  std::vector<int> cliques;

  const GpuFacts& gpu() const { return gpuFactsOf(hardware); }
  bool has(Trap trap) const { return faults.contains(trap); }
  bool has(Trap trap, int index) const { return has(trap) && index == weakGpuOf(name); }

  int clique(int index) const;
  void strayFromClique();
  /// The same for the trays that reach each other over NVLink.
  std::string nvlinkDomain() const;

  std::string gpuUuid(int index) const;
  /// The two GPUs of a module share one.
  std::string gpuSerial(int index) const;
  /// "0008:01:00"
  static std::string gpuBus(int index);
  std::vector<RdmaPort> ports(const Network& network) const;
};

}  // namespace rackform::sim
