// ibstat, and ib_write_bw as rdma_pair.py runs it.

#include <fmt/format.h>

#include <algorithm>

#include "providers/sim/tools/program.hpp"

namespace rackform::sim {
namespace {

constexpr double kPayloadShare = 0.955;
constexpr std::uint64_t kNoLid = 65535;

const char* linkLayerOf(const Network& network) {
  return network.ethernet ? "Ethernet" : "InfiniBand";
}

Forecast runIbstat(const Invocation& call, Transcript& out) {
  const Tray& tray = call.tray();
  const bool routed = call.network.ethernet;
  for (const RdmaPort& port : tray.ports(call.network)) {
    const bool up = port.up();
    const std::uint64_t lid = up ? 2 + port.guid % 40000 : kNoLid;
    out.add({},
            fmt::format("CA '{0}'\n\tCA type: {1}\n\tNumber of ports: 1\n"
                        "\tHardware version: 0\n\tNode GUID: {2:#018x}\n"
                        "\tSystem image GUID: {2:#018x}\n\tPort 1:\n\t\tState: {7}\n"
                        "\t\tPhysical state: {8}\n\t\tRate: {3:g}\n\t\tBase lid: {4}\n"
                        "\t\tLMC: 0\n\t\tSM lid: {5}\n\t\tPort GUID: {2:#018x}\n"
                        "\t\tLink layer: {6}\n",
                        port.name, tray.gpu().adapter, port.guid, shownGbps(port, call.network),
                        routed ? 0 : lid, routed || !up ? 0 : 1, linkLayerOf(call.network),
                        up ? "Active" : "Down", up ? "LinkUp" : (routed ? "Disabled" : "Polling")));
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
  for (const RdmaPort& port : ports) {
    out.add(durationOf(seconds), "# rackform: device " + port.name + '\n');
    seconds += each;
    const double rate = port.gbps * kPayloadShare * call.noise(++draw, 0.005);
    out.add(durationOf(seconds), writeTestReport(call.network, port.name, rate, duration));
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
