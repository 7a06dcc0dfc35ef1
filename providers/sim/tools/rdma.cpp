// ibstat, and ib_write_bw as rdma_pair.py runs it.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/base/text.hpp"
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

/// The devices that a node measures: those that are named, else those that are up at the wanted
/// rate, else the fastest. With no declared fabric, all that the older tray has.
Words measuredDevices(const Invocation& call, const Tray& tray) {
  Words devices;
  if (tray.cabled.empty()) {
    const Tray& older = *std::ranges::min_element(call.trays, {}, &Tray::hardware);
    for (const RdmaPort& port : older.ports(call.network)) devices.push_back(port.name);
    return devices;
  }
  if (const auto named = call.option("--ports")) return split(*named, ',');
  const double fastest = std::ranges::max(tray.cabled, {}, &RdmaPort::linkGbps).linkGbps();
  const double wanted = call.number("--gbps", fastest, 0, 1e6);
  for (const RdmaPort& port : tray.cabled) {
    if (port.up() && port.linkGbps() == wanted) devices.push_back(port.name);
  }
  std::ranges::sort(devices);
  return devices;
}

struct WriteRun {
  double gbps = 0;
  std::string complaint;  // What the writer prints if it fails.
  std::string failure;    // As rdma_pair.py sums that up.
};

/// What ib_write_bw says of a device that it cannot open. Empty if it can.
Words refusalOf(const std::vector<RdmaPort>& ports, const std::string& device) {
  const auto port = std::ranges::find(ports, device, &RdmaPort::name);
  if (port == ports.end()) {
    return {"IB device " + printable(device) + " not found",
            "Unable to find the Infiniband/RoCE device"};
  }
  if (port->up()) return {};
  return {"Port number 1 state is Down", "Couldn't set the link layer",
          "Couldn't get context for the device"};
}

WriteRun failedRun(const Words& lines, const Words& served = {}) {
  const auto lastTwo = [](const Words& all) { return joined({all.end() - 2, all.end()}, "; "); };
  const std::string peers = served.empty() ? "" : " (the peer's server: " + lastTwo(served) + ')';
  return {0, ' ' + joined(lines, "\n ") + '\n', lastTwo(lines) + peers};
}

WriteRun writeBetween(const Invocation& call, std::size_t writer, const std::string& device,
                      const std::string& partner) {
  const auto own = call.trays[writer].ports(call.network);
  const auto theirs = call.trays[1 - writer].ports(call.network);
  const Words served = refusalOf(theirs, partner);
  if (const Words refusal = refusalOf(own, device); !refusal.empty()) {
    return failedRun(refusal, served);
  }
  if (!served.empty()) {
    return failedRun({"Unable to open file descriptor for socket connection",
                      "Unable to init the socket connection"},
                     served);
  }
  const RdmaPort& from = *std::ranges::find(own, device, &RdmaPort::name);
  const RdmaPort& to = *std::ranges::find(theirs, partner, &RdmaPort::name);
  const double gbps = std::min({from.gbps * from.usableShare(), to.gbps * to.usableShare(),
                                from.gbps * (device == partner ? 1 : kCrossRailShare)});
  if (gbps > 0) return {gbps};
  return failedRun({"Completion with error at client", "Failed status 12: wr_id 0 syndrom 0x81"});
}

/// The second node writes from each of its ports, and then the first. Each prints its own runs.
Forecast runRdmaPair(const Invocation& call, Transcript& out) {
  if (call.trays.size() != 2) {
    out.add({}, "rdma_pair.py: error: it needs exactly two nodes\n");
    return {{}, 2};
  }
  const std::array devices{measuredDevices(call, call.trays[0]),
                           measuredDevices(call, call.trays[1])};
  if (devices[0].empty() || devices[1].empty()) {
    out.add({}, fmt::format("rdma_pair.py: {} has no RDMA port that is up\n",
                            devices[call.node].empty() ? "this node" : "the peer"));
    return {std::chrono::seconds(1), 1};
  }
  const double duration = call.number("--seconds", 10, 1, 1e6);
  double seconds = 0;
  int code = 0;
  std::uint64_t draw = call.node << 16U;
  for (const std::size_t writer : {1U, 0U}) {
    const Words& servers = devices[1 - writer];
    for (std::size_t nth = 0; nth < devices[writer].size(); ++nth) {
      const std::string& device = devices[writer][nth];
      const bool onRail = std::ranges::count(servers, device) != 0;
      const WriteRun run =
          writeBetween(call, writer, device, onRail ? device : servers[nth % servers.size()]);
      const Duration start = durationOf(seconds);
      seconds += duration + 2;
      if (run.gbps == 0) code = 1;
      if (writer != call.node) continue;
      const std::string mark = "# rackform: device " + printable(device);
      const double rate = run.gbps * kPayloadShare * call.noise(++draw, 0.005);
      out.add(start, mark + '\n');
      out.add(durationOf(seconds), run.gbps > 0
                                       ? writeTestReport(call.network, device, rate, duration)
                                       : run.complaint + mark + " failed: " + run.failure + '\n');
    }
  }
  return {durationOf(seconds + 1), code};
}

}  // namespace

Program ibstatProgram() {
  return {.run = runIbstat};
}

Program rdmaPairProgram() {
  return {.spansNodes = true, .run = runRdmaPair};
}

}  // namespace rackform::sim
