#include <fmt/chrono.h>
#include <fmt/format.h>

#include "engine/base/text.hpp"
#include "providers/sim/seeded.hpp"
#include "providers/sim/tools/bandwidth.hpp"

namespace rackform::sim {
namespace {

using Elements = std::vector<std::pair<std::string, std::string>>;

/// No text here needs escaping, since none comes from the site.
std::string xmlOf(const Elements& elements) {
  std::string text = "\n";
  for (const auto& [name, content] : elements)
    text += fmt::format("<{0}>{1}</{0}>\n", name, content);
  return text;
}

std::string eccXml(bool struck) {
  Elements counts{{"sram_correctable", "0"},
                  {"sram_uncorrectable_parity", "0"},
                  {"sram_uncorrectable_secded", "0"},
                  {"dram_correctable", "0"},
                  {"dram_uncorrectable", struck ? "1" : "0"}};
  const std::string sinceBoot = xmlOf(counts);
  counts.emplace_back("sram_threshold_exceeded", "No");
  return xmlOf({{"volatile", sinceBoot},
                {"aggregate", xmlOf(counts)},
                {"channel_repair_pending", "No"},
                {"tpc_repair_pending", "No"},
                {"unrepairable_memory", "No"}});
}

std::string clockEventsXml(bool idle, bool hot) {
  const std::vector<std::pair<std::string, bool>> reasons{{"gpu_idle", idle},
                                                          {"sw_power_cap", false},
                                                          {"hw_slowdown", hot},
                                                          {"hw_thermal_slowdown", hot},
                                                          {"hw_power_brake_slowdown", false},
                                                          {"sw_thermal_slowdown", hot}};
  Elements elements;
  for (const auto& [name, active] : reasons) {
    elements.emplace_back("clocks_event_reason_" + name, active ? "Active" : "Not Active");
  }
  return xmlOf(elements);
}

/// By the names that follow "fabric." in a query.
Variables fabricFields(const Tray& tray, int gpu) {
  if (tray.clique(gpu) == 0) {
    return {
        {"state", "In Progress"}, {"status", "N/A"}, {"cliqueId", "N/A"}, {"clusterUuid", "N/A"}};
  }
  return {{"state", "Completed"},
          {"status", "Success"},
          {"cliqueId", std::to_string(tray.clique(gpu))},
          {"clusterUuid", seededUuid(tray.rack, "cluster")}};
}

std::string fabricGuidText(const Tray& tray, int gpu) {
  return fmt::format("{:#018x}", fabricGuid(tray.serial, gpu));
}

std::string fabricXml(const Tray& tray, int gpu) {
  const Variables fields = fabricFields(tray, gpu);
  return xmlOf({{"state", fields.at("state")},
                {"status", fields.at("status")},
                {"cliqueId", fields.at("cliqueId")},
                {"clusterUuid", fields.at("clusterUuid")},
                {"health", xmlOf({{"summary", "Healthy"},
                                  {"bandwidth", "Full"},
                                  {"route_recovery_in_progress", "False"},
                                  {"route_unhealthy", "False"},
                                  {"access_timeout_recovery", "False"}})}});
}

std::string gpuXml(const Invocation& call, int index) {
  const Tray& tray = call.tray();
  const GpuFacts& gpu = tray.gpu();
  const TrayLoad& load = call.moment.load;
  const bool weak = index == weakGpuOf(tray.name);
  const bool struck = weak && !call.moment.xids.empty();
  const GpuReading reading = gpuReading(tray.hardware, load.level, weak && load.overheats);
  const bool hot = reading.margin < 0;
  const int mhz = load.level == 0 ? 120 : gpu.topMhz * (hot ? 5 : 7) / 7;
  const std::string bus = "0000" + Tray::gpuBus(index) + ".0";
  const std::string chassis = fmt::format("1{:012}", seeded(tray.rack, "chassis") % 999'999'999);
  const std::string body = xmlOf({
      {"product_name", gpu.name},
      {"product_architecture", "Blackwell"},
      {"persistence_mode", "Enabled"},
      {"serial", tray.gpuSerial(index)},
      {"uuid", tray.gpuUuid(index)},
      {"minor_number", std::to_string(index)},
      {"platformInfo", xmlOf({{"chassis_serial_number", chassis},
                              {"slot_number", std::to_string(tray.slot)},
                              {"tray_index", std::to_string(tray.trayIndex)},
                              {"host_id", "1"},
                              {"peer_type", "Switch Connected"},
                              {"module_id", std::to_string(index + 1)},
                              {"gpu_fabric_guid", fabricGuidText(tray, index)}})},
      {"c2c_mode", "Enabled"},
      {"gpu_recovery_action", struck ? "Reset" : "None"},
      {"pci",
       xmlOf({{"pci_device_id", std::string(gpu.pciDeviceId) + "10DE"}, {"pci_bus_id", bus}})},
      {"clocks_event_reasons", clockEventsXml(load.level == 0, hot)},
      {"fb_memory_usage", xmlOf({{"total", fmt::format("{} MiB", gpu.memoryMib)}})},
      {"ecc_mode", xmlOf({{"current_ecc", "Enabled"}, {"pending_ecc", "Enabled"}})},
      {"ecc_errors", eccXml(struck)},
      {"remapped_rows", xmlOf({{"remapped_row_corr", "0"},
                               {"remapped_row_unc", "0"},
                               {"remapped_row_pending", "No"},
                               {"remapped_row_failure", "No"}})},
      {"temperature", xmlOf({{"gpu_temp", fmt::format("{:.0f} C", reading.celsius)},
                             {"gpu_temp_tlimit", fmt::format("{:.0f} C", reading.margin)},
                             {"gpu_temp_max_tlimit_threshold", "-5 C"},
                             {"gpu_temp_slow_tlimit_threshold", "-2 C"},
                             {"gpu_temp_max_gpu_tlimit_threshold", "0 C"}})},
      {"gpu_power_readings",
       xmlOf({{"average_power_draw", fmt::format("{:.2f} W", reading.watts * call.noise(index))},
              {"current_power_limit", fmt::format("{:.2f} W", gpu.limitWatts)},
              {"default_power_limit", fmt::format("{:.2f} W", gpu.limitWatts)}})},
      {"clocks", xmlOf({{"sm_clock", fmt::format("{} MHz", mhz)}})},
      {"max_clocks", xmlOf({{"sm_clock", fmt::format("{} MHz", gpu.topMhz)}})},
      {"fabric", fabricXml(tray, index)},
  });
  return fmt::format("<gpu id=\"{}\">{}</gpu>\n", bus, body);
}

std::string smiReport(const Invocation& call) {
  const std::time_t time = std::chrono::system_clock::to_time_t(call.moment.time);
  std::string text =
      "<?xml version=\"1.0\" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM \"nvsmi_device_v13.dtd\">\n"
      "<nvidia_smi_log>" +
      xmlOf({{"timestamp", fmt::format("{:%a %b %e %H:%M:%S %Y}", fmt::gmtime(time))},
             {"driver_version", call.tray().driver},
             {"cuda_version", "13.0"},
             {"attached_gpus", std::to_string(kTrayGpus)}});
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) text += gpuXml(call, gpu);
  return text + "</nvidia_smi_log>\n";
}

/// The first few of the hundreds of lines that the real one prints for each GPU.
std::string smiText(const Tray& tray) {
  const auto line = [](int indent, std::string_view name, std::string_view value) {
    return fmt::format("{:{}}{:{}}: {}\n", "", indent, name, 42 - indent, value);
  };
  std::string text = "\n==============NVSMI LOG==============\n\n" +
                     line(0, "Driver Version", tray.driver) +
                     line(0, "Attached GPUs", std::to_string(kTrayGpus));
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    text += "GPU 0000" + Tray::gpuBus(gpu) + ".0\n" + line(4, "Product Name", tray.gpu().name) +
            line(4, "Serial Number", tray.gpuSerial(gpu)) + line(4, "GPU UUID", tray.gpuUuid(gpu));
  }
  return text;
}

std::string nvlinkStatus(const Tray& tray) {
  std::string text;
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    text += fmt::format("GPU {}: {} (UUID: {})\n", gpu, tray.gpu().name, tray.gpuUuid(gpu));
    for (int link = 0; link < kNvlinksPerGpu; ++link) {
      const bool dead = tray.has(Trap::DeadNvlink, gpu) && link >= kNvlinksPerGpu - kDeadNvlinks;
      text += fmt::format("\t Link {}: {}\n", link, dead ? "<inactive>" : "53.125 GB/s");
    }
  }
  return text;
}

/// Empty if a field is not simulated.
std::string gpuQuery(const Invocation& call, const std::string& fields) {
  const Tray& tray = call.tray();
  std::string text;
  if (call.option("--format").value_or("").find("noheader") == std::string::npos) {
    text = joined(split(fields, ','), ", ") + '\n';
  }
  for (int gpu = 0; gpu < kTrayGpus; ++gpu) {
    Variables known{
        {"index", std::to_string(gpu)},  {"uuid", tray.gpuUuid(gpu)},
        {"name", tray.gpu().name},       {"serial", tray.gpuSerial(gpu)},
        {"driver_version", tray.driver}, {"platform.gpu_fabric_guid", fabricGuidText(tray, gpu)}};
    for (const auto& [name, value] : fabricFields(tray, gpu)) known["fabric." + name] = value;
    Words values;
    for (const auto& field : split(fields, ',')) {
      if (!known.contains(field)) return {};
      values.push_back(known.at(field));
    }
    text += joined(values, ", ") + '\n';
  }
  return text;
}

bool asksNvlinkStatus(const Invocation& call) {
  return call.given("nvlink") && (call.given("-s") || call.given("--status"));
}

Forecast runNvidiaSmi(const Invocation& call, Transcript& out) {
  constexpr std::chrono::seconds kLength{2};
  const bool report = call.given("-q") && call.given("-x");
  const auto fields = call.option("--query-gpu");
  std::string text = fields ? gpuQuery(call, *fields) : "";
  if (call.given("-q") && !report) text = smiText(call.tray());
  if (!report && !asksNvlinkStatus(call) && text.empty()) {
    out.add({}, "nvidia-smi: these arguments are not simulated\n");
    return {{}, 2};
  }
  if (!out.reaches(kLength)) return {kLength};
  if (text.empty()) text = report ? smiReport(call) : nvlinkStatus(call.tray());
  out.add(kLength, text);
  return {kLength};
}

}  // namespace

Program nvidiaSmiProgram() {
  return {.exposes =
              [](const Invocation& call) {
                return asksNvlinkStatus(call) ? Traps{Trap::DeadNvlink} : Traps();
              },
          .run = runNvidiaSmi};
}

}  // namespace rackform::sim
