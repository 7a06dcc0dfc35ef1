#pragma once

// One GPU as nvidia-smi shows it, in any of its formats.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackform::judging {

enum class SmiField : std::uint8_t {
  Name,
  Slot,
  TrayIndex,
  ChassisSerial,
  MemoryTotal,
  Temperature,
  PowerDraw,
  PowerLimit,
  DefaultPowerLimit,
  EccMode,
  DramErrors,  // These five are uncorrectable, and since the driver was loaded.
  SramErrors,
  SramParityErrors,
  SramSecdedErrors,
  TotalErrors,
  LifetimeDramErrors,
  SramThresholdExceeded,
  ChannelRepairPending,
  TpcRepairPending,
  UnrepairableMemory,
  RemappedRows,
  RemapPending,
  RemapFailure,
  RecoveryAction,
  ResetRequired,
  HwSlowdown,
  HwThermalSlowdown,
  PowerBrake,
  SwThermalSlowdown,
  FabricState,
  FabricStatus,
  Clique,
  ClusterUuid,
  FabricSummary,
  FabricBandwidth,
  RouteRecovery,
  RouteUnhealthy,
  AccessTimeoutRecovery,
  IncorrectConfiguration,
};
inline constexpr std::size_t kSmiFields =
    static_cast<std::size_t>(SmiField::IncorrectConfiguration) + 1;

struct SmiReading {
  std::string label;  // Its index, or else what the output calls it.
  std::array<std::string, kSmiFields> values;
  bool lost = false;

  /// Empty if it is absent or N/A.
  const std::string& operator[](SmiField field) const {
    return values.at(static_cast<std::size_t>(field));
  }
  void set(std::size_t field, std::string_view value);
};

/// One listing of a node's GPUs.
struct SmiListing {
  std::string driver;
  std::optional<int> attached;  // As its header says.
  int listed = 0;
  bool cutOff = false;
};

using SmiSink = std::function<void(const SmiReading&)>;

/// `nvidia-smi -q -x`. What precedes damage is still read.
SmiListing readSmiXml(std::string xml, const SmiSink& sink);

/// `nvidia-smi -q`, from the line after its banner.
class SmiText {
 public:
  void read(std::string_view line, bool whole, const SmiSink& sink);
  SmiListing end(const SmiSink& sink);

 private:
  void endGpu(const SmiSink& sink);

  SmiListing listing_;
  std::optional<SmiReading> gpu_;
  std::vector<std::pair<std::size_t, std::string>> sections_;  // With their indents.
  bool reachedProcesses_ = false;                              // A GPU's last section.
};

/// `nvidia-smi --query-gpu=... --format=csv`, which may repeat its rows.
class SmiCsv {
 public:
  static bool isHeader(std::string_view line);

  explicit SmiCsv(std::string_view header);
  void read(std::string_view line, bool whole, const SmiSink& sink);
  SmiListing end() const { return listing_; }

 private:
  std::vector<std::string> columns_;
  std::vector<std::optional<std::size_t>> fields_;
  std::vector<std::string> identities_;
  SmiListing listing_;
};

}  // namespace rackform::judging
