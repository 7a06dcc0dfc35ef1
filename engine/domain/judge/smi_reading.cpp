#include "engine/domain/judge/smi_reading.hpp"

#include <algorithm>
#include <pugixml.hpp>

#include "engine/base/text.hpp"
#include "engine/domain/judge/scan.hpp"

namespace rackform::judging {
namespace {

constexpr int kMostListedGpus = 1024;

/// Where each format keeps a field. Older drivers say "throttle" for "event".
struct SmiPlace {
  const char* xml;
  std::string_view text;
  std::string_view csv;
};

constexpr std::array<SmiPlace, kSmiFields> kSmiPlaces{{
    {"product_name", "Product Name", "name"},
    {"platformInfo/slot_number", "Platform Info/Slot Number", "platform.slot_number"},
    {"platformInfo/tray_index", "Platform Info/Tray Index", "platform.tray_index"},
    {"platformInfo/chassis_serial_number", "Platform Info/Chassis Serial Number",
     "platform.chassis_serial_number"},
    {"fb_memory_usage/total", "FB Memory Usage/Total", "memory.total"},
    {"temperature/gpu_temp", "Temperature/GPU Current Temp", "temperature.gpu"},
    {"gpu_power_readings/instant_power_draw", "GPU Power Readings/Power Draw", "power.draw"},
    {"gpu_power_readings/current_power_limit", "GPU Power Readings/Current Power Limit",
     "power.limit"},
    {"gpu_power_readings/default_power_limit", "GPU Power Readings/Default Power Limit",
     "power.default_limit"},
    {"ecc_mode/current_ecc", "ECC Mode/Current", "ecc.mode.current"},
    {"ecc_errors/volatile/dram_uncorrectable", "ECC Errors/Volatile/DRAM Uncorrectable",
     "ecc.errors.uncorrected.volatile.dram"},
    {"ecc_errors/volatile/sram_uncorrectable", "ECC Errors/Volatile/SRAM Uncorrectable",
     "ecc.errors.uncorrected.volatile.sram"},
    {"ecc_errors/volatile/sram_uncorrectable_parity",
     "ECC Errors/Volatile/SRAM Uncorrectable Parity",
     "ecc.errors.uncorrected.volatile.sram.parity"},
    {"ecc_errors/volatile/sram_uncorrectable_secded",
     "ECC Errors/Volatile/SRAM Uncorrectable SEC-DED",
     "ecc.errors.uncorrected.volatile.sram.secded"},
    {"", "", "ecc.errors.uncorrected.volatile.total"},
    {"ecc_errors/aggregate/dram_uncorrectable", "ECC Errors/Aggregate/DRAM Uncorrectable",
     "ecc.errors.uncorrected.aggregate.dram"},
    {"ecc_errors/aggregate/sram_threshold_exceeded", "ECC Errors/Aggregate/SRAM Threshold Exceeded",
     "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded"},
    {"ecc_errors/channel_repair_pending", "ECC Errors/Channel Repair Pending", ""},
    {"ecc_errors/tpc_repair_pending", "ECC Errors/TPC Repair Pending", ""},
    {"ecc_errors/unrepairable_memory", "ECC Errors/Unrepairable Memory", ""},
    {"remapped_rows/remapped_row_unc", "Remapped Rows/Uncorrectable Error",
     "remapped_rows.uncorrectable"},
    {"remapped_rows/remapped_row_pending", "Remapped Rows/Pending", "remapped_rows.pending"},
    {"remapped_rows/remapped_row_failure", "Remapped Rows/Remapping Failure Occurred",
     "remapped_rows.failure"},
    {"gpu_recovery_action", "GPU Recovery Action", "gpu_recovery_action"},
    {"gpu_reset_status/reset_required", "GPU Reset Status/Reset Required",
     "reset_status.reset_required"},
    {"clocks_event_reasons/clocks_event_reason_hw_slowdown", "Clocks Event Reasons/HW Slowdown",
     "clocks_event_reasons.hw_slowdown"},
    {"clocks_event_reasons/clocks_event_reason_hw_thermal_slowdown",
     "Clocks Event Reasons/HW Thermal Slowdown", "clocks_event_reasons.hw_thermal_slowdown"},
    {"clocks_event_reasons/clocks_event_reason_hw_power_brake_slowdown",
     "Clocks Event Reasons/HW Power Brake Slowdown",
     "clocks_event_reasons.hw_power_brake_slowdown"},
    {"clocks_event_reasons/clocks_event_reason_sw_thermal_slowdown",
     "Clocks Event Reasons/SW Thermal Slowdown", "clocks_event_reasons.sw_thermal_slowdown"},
    {"fabric/state", "Fabric/State", "fabric.state"},
    {"fabric/status", "Fabric/Status", "fabric.status"},
    {"fabric/cliqueId", "Fabric/CliqueId", "fabric.cliqueId"},
    {"fabric/clusterUuid", "Fabric/ClusterUUID", "fabric.clusterUuid"},
    {"fabric/health/summary", "Fabric/Health/Summary", "fabric.health.summary"},
    {"fabric/health/bandwidth", "Fabric/Health/Bandwidth", "fabric.health.bandwidth"},
    {"fabric/health/route_recovery_in_progress", "Fabric/Health/Route Recovery in progress",
     "fabric.health.route_recovery_in_progress"},
    {"fabric/health/route_unhealthy", "Fabric/Health/Route Unhealthy",
     "fabric.health.route_unhealthy"},
    {"fabric/health/access_timeout_recovery", "Fabric/Health/Access Timeout Recovery",
     "fabric.health.access_timeout_recovery"},
    {"fabric/health/incorrect_configuration", "Fabric/Health/Incorrect Configuration",
     "fabric.health.incorrect_configuration"},
}};

std::string withReplaced(std::string text, std::string_view old, std::string_view fresh) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + fresh.size())) {
    text.replace(at, old.size(), fresh);
  }
  return text;
}

std::optional<std::size_t> smiFieldAt(std::string_view SmiPlace::* format, std::string_view name) {
  const auto* const found = std::ranges::find(kSmiPlaces, name, format);
  if (name.empty() || found == kSmiPlaces.end()) return {};
  return static_cast<std::size_t>(found - kSmiPlaces.begin());
}

/// Without units, and under the name that current drivers use.
std::vector<std::string> csvColumnsOf(std::string_view header) {
  std::vector<std::string> columns;
  for (const auto& column : split(header, ',')) {
    columns.push_back(
        withReplaced(std::string(trimmed(before(column, " ["))), "throttle", "event"));
  }
  return columns;
}

}  // namespace

void SmiReading::set(std::size_t field, std::string_view value) {
  value = trimmed(value);
  if (value.starts_with('[') && value.ends_with(']')) value = value.substr(1, value.size() - 2);
  if (value == "GPU is lost") {
    lost = true;
  } else if (!isAnyOf(value, {"N/A", "Not Supported", "Not supported"}) &&
             !has(value, "deprecated")) {
    values.at(field) = printable(value, 80);
  }
}

SmiListing readSmiXml(std::string xml, const SmiSink& sink) {
  xml = withReplaced(std::move(xml), "clocks_throttle_", "clocks_event_");
  pugi::xml_document document;
  const bool intact = document.load_buffer_inplace(xml.data(), xml.size());
  const auto log = document.child("nvidia_smi_log");
  SmiListing listing{.driver = excerpt(log.child_value("driver_version")),
                     .attached = countOf(trimmed(log.child_value("attached_gpus"))),
                     .cutOff = !intact};
  for (const auto gpu : log.children("gpu")) {
    if (listing.listed == kMostListedGpus) break;
    SmiReading reading{.label = std::to_string(listing.listed++)};
    for (std::size_t field = 0; field < kSmiFields; ++field) {
      const char* const path = kSmiPlaces.at(field).xml;
      if (*path != '\0') reading.set(field, gpu.first_element_by_path(path).child_value());
    }
    sink(reading);
  }
  return listing;
}

void SmiText::read(std::string_view line, bool whole, const SmiSink& sink) {
  const auto indent = line.find_first_not_of(" \t");
  if (indent == std::string_view::npos) return;
  const auto key = trimmed(before(line, " : ").substr(0, 80));
  const auto value = trimmed(after(line, " : "));
  if (indent == 0) {
    if (key == "Driver Version") listing_.driver = excerpt(value);
    if (key == "Attached GPUs") listing_.attached = countOf(value);
    if (key.starts_with("GPU ") && has(key, ":") && listing_.listed < kMostListedGpus) {
      endGpu(sink);
      gpu_ = SmiReading{.label = std::to_string(listing_.listed++)};
    }
    return;
  }
  if (!gpu_) return;
  while (!sections_.empty() && sections_.back().first >= indent) sections_.pop_back();
  if (key == "Processes") reachedProcesses_ = true;
  if (!whole && !reachedProcesses_) listing_.cutOff = true;
  auto path =
      sections_.empty() ? std::string(key) : sections_.back().second + "/" + std::string(key);
  if (!has(line, " :")) {
    if (sections_.size() < 8)
      sections_.emplace_back(indent, withReplaced(path, "Throttle", "Event"));
  } else if (const auto field = smiFieldAt(&SmiPlace::text, path); field && whole) {
    gpu_->set(*field, value);
  }
}

void SmiText::endGpu(const SmiSink& sink) {
  if (!gpu_) return;
  // With -d there is neither a name nor a list of processes.
  if (!(*gpu_)[SmiField::Name].empty() && !reachedProcesses_) listing_.cutOff = true;
  sink(*gpu_);
  gpu_.reset();
  sections_.clear();
  reachedProcesses_ = false;
}

SmiListing SmiText::end(const SmiSink& sink) {
  endGpu(sink);
  return listing_;
}

bool SmiCsv::isHeader(std::string_view line) {
  if (line.empty() || line.front() < 'a' || line.front() > 'z') return false;
  // Most lines are refused by what follows their first word.
  const auto rest = line.substr(std::min(line.find_first_of(" ,:=/"), line.size()));
  if (!rest.empty() && !rest.starts_with(',') && !rest.starts_with(" [")) return false;
  return std::ranges::any_of(csvColumnsOf(line.substr(0, 16384)), [](const std::string& column) {
    return column != "name" && (column == "pci.bus_id" || smiFieldAt(&SmiPlace::csv, column));
  });
}

SmiCsv::SmiCsv(std::string_view header) : columns_(csvColumnsOf(header)) {
  for (const auto& column : columns_) fields_.push_back(smiFieldAt(&SmiPlace::csv, column));
}

void SmiCsv::read(std::string_view line, bool whole, const SmiSink& sink) {
  if (trimmed(line).empty() || trimmed(before(before(line, ","), " [")) == columns_.front()) return;
  const auto cells = split(line, ',');
  if (cells.size() != columns_.size()) {
    listing_.cutOff = true;
    return;
  }
  SmiReading reading;
  std::string identity;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    const auto cell = trimmed(cells[at]);
    const auto& column = columns_[at];
    const bool mayBeCut = !whole && at + 1 == cells.size();
    if (mayBeCut && fields_[at] && !isAnyOf(cell, {"0", "No", "Not Active", "False", "None"})) {
      listing_.cutOff = true;
    } else if (fields_[at]) {
      reading.set(*fields_[at], cell);
    } else if (column == "driver_version") {
      listing_.driver = excerpt(cell);
    } else if (isAnyOf(column, {"index", "uuid", "pci.bus_id"})) {
      if (identity.empty()) identity = excerpt(cell);
      if (column == "index") reading.label = printable(cell, 8);
    }
  }
  auto known = identity.empty() ? identities_.end() : std::ranges::find(identities_, identity);
  if (known == identities_.end() && listing_.listed < kMostListedGpus) {
    known = identities_.insert(known, identity);
    ++listing_.listed;
  }
  if (reading.label.empty()) reading.label = std::to_string(known - identities_.begin());
  sink(reading);
}

}  // namespace rackform::judging
