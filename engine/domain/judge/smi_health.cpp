#include "engine/domain/judge/smi_health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.hpp"
#include "engine/domain/judge/scan.hpp"

namespace rackform::judging {
namespace {

constexpr double kLeastMemoryShare = 0.95;  // Drivers and variants differ by less.
constexpr int kMostNvlinks = 256;

constexpr const char* kResetGpu = "reset the GPU";
constexpr const char* kReturnTray = "run NVIDIA's field diagnostics, and return the tray";
constexpr const char* kCheckFabric =
    "if it lasts after boot, check Fabric Manager, the switch trays and the cable cartridges";

/// A field that has one healthy value and one that is not.
struct SmiFlag {
  SmiField field;
  std::string_view good;
  std::string_view bad;
  const char* text;
  const char* action;
  bool conclusive = false;
};

constexpr std::array kSmiFlags{
    SmiFlag{SmiField::RemapFailure, "No", "Yes", "a row could not be remapped", kReturnTray, true},
    SmiFlag{SmiField::SramThresholdExceeded, "No", "Yes", "SRAM errors have passed their threshold",
            kReturnTray, true},
    SmiFlag{SmiField::UnrepairableMemory, "No", "Yes", "some memory cannot be repaired",
            kReturnTray, true},
    SmiFlag{SmiField::RemapPending, "No", "Yes", "a row remap is pending", kResetGpu, true},
    SmiFlag{SmiField::ChannelRepairPending, "No", "Yes", "a memory channel's repair is pending",
            kResetGpu, true},
    SmiFlag{SmiField::TpcRepairPending, "No", "Yes", "a TPC's repair is pending", kResetGpu, true},
    SmiFlag{SmiField::ResetRequired, "No", "Yes", "the driver asks for a reset", kResetGpu, true},
    SmiFlag{SmiField::PowerBrake, "Not Active", "Active", "HW Power Brake Slowdown is active",
            "check the power supplies"},
    SmiFlag{SmiField::HwThermalSlowdown, "Not Active", "Active", "HW Thermal Slowdown is active",
            "check the cooling"},
    SmiFlag{SmiField::SwThermalSlowdown, "Not Active", "Active", "SW Thermal Slowdown is active",
            "check the cooling"},
    SmiFlag{SmiField::HwSlowdown, "Not Active", "Active", "HW Slowdown is active",
            "check the power supplies and the cooling"},
    SmiFlag{SmiField::RouteUnhealthy, "False", "True", "an NVLink route is unhealthy",
            kCheckFabric},
    SmiFlag{SmiField::RouteRecovery, "False", "True", "NVLink routes are being recovered",
            kCheckFabric},
    SmiFlag{SmiField::AccessTimeoutRecovery, "False", "True",
            "the fabric is recovering from an access timeout", kCheckFabric},
    SmiFlag{SmiField::FabricBandwidth, "Full", "Degraded", "the fabric's bandwidth is degraded",
            kCheckFabric},
};

class GpuExamination {
 public:
  GpuExamination(const SmiReading& gpu, const GpuModel* model, const Expectation& expected,
                 Tally& tally)
      : gpu_(gpu), model_(model), expected_(expected), tally_(tally) {}

  std::vector<Finding> run() && {
    if (gpu_.lost) {
      return {{Grade::Hardware,
               "GPU is lost",
               {},
               "restart the host; if it recurs, return the tray",
               true}};
    }
    if (std::ranges::count(gpu_.values, "GPU requires reset") > 0) {
      return {{Grade::Hardware, "GPU requires reset", {}, kResetGpu, true}};
    }
    examineMemory();
    examineRecovery();
    examineFabric();
    examineFlags();
    examinePower();
    examinePlace();
    noteGaps();
    return std::move(findings_);
  }

 private:
  void add(Grade grade, std::string text, std::string action = {}, bool conclusive = false) {
    findings_.push_back({grade, std::move(text), {}, std::move(action), conclusive});
  }

  void unreadable(SmiField field) {
    add(Grade::Unmeasured, fmt::format("a field reads '{}'", gpu_[field]));
  }

  std::optional<double> number(SmiField field) {
    if (gpu_[field].empty()) return {};
    const auto value = numberOf(firstWord(gpu_[field]));
    if (!value) unreadable(field);
    return value;
  }

  bool shows(std::initializer_list<SmiField> fields) const {
    return std::ranges::any_of(fields, [&](SmiField field) { return !gpu_[field].empty(); });
  }

  void examineMemory() {
    const auto errors = [&](SmiField field) { return number(field).value_or(0); };
    const double sram =
        std::max(errors(SmiField::SramErrors),
                 errors(SmiField::SramParityErrors) + errors(SmiField::SramSecdedErrors));
    const double recent =
        std::max(errors(SmiField::TotalErrors), errors(SmiField::DramErrors) + sram);
    if (shows({SmiField::DramErrors, SmiField::TotalErrors})) {
      tally_.highest({"volatileUncorrectableErrors", recent});
    }
    const auto lifetime = number(SmiField::LifetimeDramErrors);
    if (lifetime) tally_.highest({"aggregateUncorrectableErrors", *lifetime});
    if (recent > 0) {
      add(Grade::Hardware,
          fmt::format("uncorrectable ECC errors since the driver was loaded: {:g}", recent),
          "drain the node, then reset the GPU", true);
    } else if (lifetime > 0) {
      add(Grade::Pass,
          fmt::format("uncorrectable ECC errors earlier in its life: {:g}", *lifetime));
    }
    if (const auto rows = number(SmiField::RemappedRows)) tally_.highest({"remappedRows", *rows});
    if (gpu_[SmiField::EccMode] == "Disabled") {
      add(Grade::Configuration, "ECC is disabled", "run nvidia-smi -e 1, then reset the GPU");
    }
    const auto total = number(SmiField::MemoryTotal);
    if (!total) return;
    Metric memory{"memoryMiB", *total, "MiB"};
    if (model_ != nullptr && model_->memoryMiB > 0) {
      memory.published = model_->memoryMiB;
      memory.floor = std::floor(kLeastMemoryShare * model_->memoryMiB);
    }
    if (memory.floor > *total) {
      add(Grade::Hardware, fmt::format("{:g} MiB of memory, where a {} has {}", *total,
                                       model_->name, model_->memoryMiB));
    }
    tally_.lowest(std::move(memory));
  }

  void examineRecovery() {
    const auto& action = gpu_[SmiField::RecoveryAction];
    if (action.empty() || action == "None") return;
    if (!hasAny(action, {"Reset", "Reboot", "Drain"})) return unreadable(SmiField::RecoveryAction);
    add(Grade::Hardware, fmt::format("the driver's recovery action is '{}'", action),
        has(action, "Reboot") ? "restart the host" : "drain the node, then reset the GPU",
        !has(action, "P2P"));
  }

  void examineFabric() {
    const auto& state = gpu_[SmiField::FabricState];
    const auto& status = gpu_[SmiField::FabricStatus];
    const auto& summary = gpu_[SmiField::FabricSummary];
    const auto& mistake = gpu_[SmiField::IncorrectConfiguration];
    const auto& uuid = gpu_[SmiField::ClusterUuid];
    tally_.fact("fabricState", state);
    tally_.fact("fabricHealth", summary);
    tally_.fact("clique", gpu_[SmiField::Clique]);
    tally_.fact("clusterUuid", uuid);
    if (!state.empty() && state != "Completed") {
      add(Grade::Hardware, fmt::format("the fabric's state is '{}'", state), kCheckFabric);
    } else if (!status.empty() && !isAnyOf(status, {"Success", "NVML_SUCCESS"})) {
      add(Grade::Hardware, fmt::format("the fabric's status is '{}'", status), kCheckFabric);
    } else if (expected_.nvlinkDomain && uuid.find_first_not_of("0-") == std::string::npos) {
      add(uuid.empty() ? Grade::Unmeasured : Grade::Configuration,
          uuid.empty() ? "no NVLink domain is shown"
                       : "in no NVLink domain: the cluster UUID is zero",
          "check the fabric's controller on the switch trays");
    }
    const bool misconfigured = !mistake.empty() && mistake != "None";
    const bool fewLinks = has(lowercase(mistake), "nvlink");
    if (misconfigured) {
      add(fewLinks ? Grade::Hardware : Grade::Configuration,
          fmt::format("the fabric's configuration is incorrect: {}", mistake), kCheckFabric);
    }
    if (!summary.empty() && summary != "Healthy" && !misconfigured) {
      add(Grade::Hardware, fmt::format("the fabric's health is '{}'", summary), kCheckFabric);
    }
  }

  void examineFlags() {
    for (const auto& flag : kSmiFlags) {
      const auto& value = gpu_[flag.field];
      if (value == flag.bad) {
        add(Grade::Hardware, flag.text, flag.action, flag.conclusive);
      } else if (!value.empty() && value != flag.good) {
        unreadable(flag.field);
      }
    }
  }

  void examinePower() {
    if (const auto celsius = number(SmiField::Temperature)) {
      tally_.highest({"hottestCelsius", *celsius, "C"});
    }
    if (const auto watts = number(SmiField::PowerDraw)) tally_.highest({"powerWatts", *watts, "W"});
    const auto limit = number(SmiField::PowerLimit);
    if (!limit) return;
    tally_.lowest({"powerLimitWatts", *limit, "W"});
    if (const auto usual = number(SmiField::DefaultPowerLimit); usual > *limit) {
      add(Grade::Pass, fmt::format("power is limited to {:g} W of {:g}", *limit, *usual));
    }
  }

  void examinePlace() {
    tally_.fact("slot", gpu_[SmiField::Slot]);
    tally_.fact("trayIndex", gpu_[SmiField::TrayIndex]);
    tally_.fact("chassisSerial", gpu_[SmiField::ChassisSerial]);
    if (expected_.slot == 0) return;
    const auto slot = countOf(gpu_[SmiField::Slot]);
    if (slot.value_or(0) == 0) return tally_.notTested("the tray's slot, which is not shown");
    if (slot == expected_.slot) return;
    // Builders number the lower slots differently, but agree on the tray's index.
    const auto index = countOf(gpu_[SmiField::TrayIndex]);
    if (index && model_ != nullptr && *index < std::ssize(model_->traySlots) &&
        model_->traySlots[static_cast<std::size_t>(*index)] == expected_.slot) {
      return;
    }
    add(Grade::Configuration,
        fmt::format("in slot {}, not {}: the host's address belongs to another tray", *slot,
                    expected_.slot),
        "correct the host's address, or the rack model's slots");
  }

  void noteGaps() {
    int parts = 0;
    const auto part = [&](const char* name, std::initializer_list<SmiField> fields) {
      if (shows(fields)) {
        ++parts;
      } else {
        tally_.notTested(name);
      }
    };
    part("ECC errors", {SmiField::DramErrors, SmiField::TotalErrors});
    part("row remapping", {SmiField::RemapPending, SmiField::RemapFailure});
    part("throttling", {SmiField::HwSlowdown, SmiField::HwThermalSlowdown, SmiField::PowerBrake,
                        SmiField::SwThermalSlowdown});
    part("the recovery action", {SmiField::RecoveryAction, SmiField::ResetRequired});
    part("the NVLink fabric", {SmiField::FabricState, SmiField::FabricSummary});
    if (parts == 0) add(Grade::Unmeasured, "no field that tells of health is shown");
  }

  const SmiReading& gpu_;
  const GpuModel* model_;
  const Expectation& expected_;
  Tally& tally_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> examineGpu(const SmiReading& gpu, const GpuModel* model,
                                const Expectation& expected, Tally& tally) {
  return GpuExamination(gpu, model, expected, tally).run();
}

void NvlinkStatus::read(std::string_view line) {
  if (has(line, "all links are inactive") || has(line, "all links are inActive"))
    allInactive = true;
  line = trimmed(line);
  if (!line.starts_with("Link ") || listed == kMostNvlinks) return;
  const auto link = countOf(before(line.substr(5), ":"));
  const auto state = trimmed(after(line, ":"));
  const auto rate = numberOf(firstWord(state));
  if (link && (state == "<inactive>" || (rate == 0 && state.ends_with("GB/s")))) {
    inactive.push_back(*link);
  } else if (link && rate && state.ends_with("GB/s")) {
    slowestGBps = std::min(*rate, slowestGBps.value_or(*rate));
  } else {
    unreadable = true;
    return;
  }
  ++listed;
}

std::vector<Finding> examineNvlinks(const NvlinkStatus& gpu, const GpuModel* model, bool mayBeCut,
                                    Tally& tally) {
  const char* const action = "if it lasts after boot, reset the GPU, then reseat the tray";
  const int wanted = model != nullptr ? model->nvlinks : 0;
  std::vector<Finding> findings;
  if (gpu.allInactive) {
    findings.push_back({Grade::Hardware, "every NVLink is inactive", {}, action});
  } else if (!gpu.inactive.empty()) {
    findings.push_back({Grade::Hardware,
                        fmt::format("inactive NVLinks: {}", fmt::join(gpu.inactive, ", ")),
                        {},
                        action});
  } else if (gpu.unreadable || gpu.listed == 0) {
    return {{Grade::Unmeasured, "the state of its NVLinks cannot be read"}};
  } else if (gpu.listed < wanted) {
    auto text = fmt::format("{} of {} NVLinks are listed", gpu.listed, wanted);
    if (mayBeCut) return {{Grade::Unmeasured, text + "; the output may be cut off"}};
    findings.push_back({Grade::Hardware, std::move(text), {}, action});
  }
  Metric active{"activeNvlinks", static_cast<double>(gpu.listed - std::ssize(gpu.inactive))};
  if (wanted > 0) active.floor = wanted;
  tally.lowest(std::move(active));
  if (wanted == 0) tally.notTested("the number and rate of NVLinks: the GPU model is unknown");
  if (!gpu.slowestGBps) return findings;
  Metric rate{"nvlinkGBps", *gpu.slowestGBps, "GB/s"};
  if (model != nullptr && model->nvlinkGBps > 0) rate.floor = model->nvlinkGBps;
  if (rate.floor > rate.value) {
    findings.push_back(
        {Grade::Hardware,
         fmt::format("an NVLink runs at {:g} GB/s, under {:g}", rate.value, *rate.floor),
         {},
         action});
  }
  tally.lowest(std::move(rate));
  return findings;
}

}  // namespace rackform::judging
