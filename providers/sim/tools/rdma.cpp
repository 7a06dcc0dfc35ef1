// ibstat, and ib_write_bw as rdma_pair.py runs it.

#include <fmt/format.h>

#include <algorithm>

#include "providers/sim/seeded.hpp"
#include "providers/sim/tools/program.hpp"

namespace rackform::sim {
namespace {

constexpr double kPayloadShare = 0.955;

const char* linkLayerOf(const Network& network) {
  return network.ethernet ? "Ethernet" : "InfiniBand";
}

Forecast runIbstat(const Invocation& call, Transcript& out) {
  const Tray& tray = call.tray();
  for (const auto& [name, gbps] : tray.ports(call.network)) {
    const std::uint64_t guid = seeded(tray.serial, name);
    const bool routed = call.network.ethernet;
    out.add({}, fmt::format("CA '{0}'\n\tCA type: {1}\n\tNumber of ports: 1\n"
                            "\tHardware version: 0\n\tNode GUID: {2:#018x}\n"
                            "\tSystem image GUID: {2:#018x}\n\tPort 1:\n\t\tState: Active\n"
                            "\t\tPhysical state: LinkUp\n\t\tRate: {3:g}\n\t\tBase lid: {4}\n"
                            "\t\tLMC: 0\n\t\tSM lid: {5}\n\t\tPort GUID: {2:#018x}\n"
                            "\t\tLink layer: {6}\n",
                            name, tray.gpu().adapter, guid, gbps, routed ? 0 : 2 + guid % 40000,
                            routed ? 0 : 1, linkLayerOf(call.network)));
  }
  return {Duration(200)};
}

std::string writeTestReport(const Network& network, const std::string& port, double gbps,
                            double seconds) {
  constexpr int kMessageBytes = 65536;
  const double messagesPerSecond = gbps * 1e9 / 8 / kMessageBytes;
  return fmt::format(
      "{0:-<87}\n                    RDMA_Write BW Test\n"
      " Dual-port       : OFF\t\tDevice         : {1}\n"
      " Number of qps   : 2\t\tTransport type : IB\n"
      " Connection type : RC\t\tUsing SRQ      : OFF\n Link type       : {2}\n{0:-<87}\n"
      " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n"
      " {3:<10} {4:<16.0f} 0.00               {5:<7.2f}\t\t   {6:.6f}\n{0:-<87}\n",
      "", port, network.ethernet ? "Ethernet" : "IB", kMessageBytes, messagesPerSecond * seconds,
      gbps, messagesPerSecond / 1e6);
}

/// The second node writes from each of its ports, and then the first. Each prints its own runs.
Forecast runRdmaPair(const Invocation& call, Transcript& out) {
  if (call.trays.size() != 2) {
    out.add({}, "rdma_pair.py: error: it needs exactly two nodes\n");
    return {{}, 2};
  }
  const double duration = call.number("--seconds", 10, 1, 1e6);
  const auto ports = std::ranges::min(call.trays, {}, &Tray::hardware).ports(call.network);
  const double each = duration + 2;
  const double half = each * static_cast<double>(ports.size());
  double seconds = call.node == 0 ? half : 0;
  std::uint64_t draw = call.node << 16U;
  for (const auto& [name, gbps] : ports) {
    out.add(durationOf(seconds), "# rackform: device " + name + '\n');
    seconds += each;
    const double rate = gbps * kPayloadShare * call.noise(++draw, 0.005);
    out.add(durationOf(seconds), writeTestReport(call.network, name, rate, duration));
  }
  return {durationOf(2 * half + 1)};
}

}  // namespace

Program ibstatProgram() {
  return {.run = runIbstat};
}

Program rdmaPairProgram() {
  return {.spansNodes = true, .run = runRdmaPair};
}

}  // namespace rackform::sim
