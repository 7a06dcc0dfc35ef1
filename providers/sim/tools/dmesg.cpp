#include <fmt/format.h>

#include "providers/sim/tools/program.hpp"

namespace rackform::sim {
namespace {

std::string kernelLine(Duration sinceBoot, const std::string& text) {
  return fmt::format("[{:12.6f}] {}\n", std::chrono::duration<double>(sinceBoot).count(), text);
}

Forecast runDmesg(const Invocation& call, Transcript& out) {
  std::string log =
      kernelLine({}, "Booting Linux on physical CPU 0x0000020000 [0x410fd4f0]") +
      kernelLine({}, fmt::format("Linux version {} (simulated)", kKernelRelease)) +
      kernelLine(durationOf(21.5), fmt::format("NVRM: loading NVIDIA UNIX Open Kernel Module for "
                                               "aarch64  {}  Release Build",
                                               call.tray().driver));
  const std::string xid =
      fmt::format("NVRM: Xid (PCI:{}): ", Tray::gpuBus(weakGpuOf(call.tray().name)));
  const bool earlierBoot = call.program == "journalctl" && call.option("-b") == "-1";
  for (const Duration time : earlierBoot ? std::vector<Duration>() : call.moment.xids) {
    log += kernelLine(time, xid + "95, Uncontained: FBHUB. RST: Yes, D-RST: No");
    log += kernelLine(time + Duration(1), xid +
                                              "154, GPU recovery action changed from 0x0 (None) "
                                              "to 0x1 (GPU Reset Required)");
  }
  out.add({}, log);
  return {Duration(100)};
}

}  // namespace

Program dmesgProgram() {
  return {.run = runDmesg};
}

}  // namespace rackform::sim
