#include "providers/sim/tools/bandwidth.hpp"

#include <algorithm>
#include <cmath>

#include "engine/base/text.hpp"

namespace rackform::sim {
namespace {

constexpr double kTcpBusBandwidth = 6;

/// A figure at some sizes. It is interpolated by the size's logarithm, and level beyond the ends.
using Curve = std::vector<std::pair<double, double>>;

double figureAt(const Curve& curve, double size) {
  const auto above = std::ranges::lower_bound(curve, size, {}, &Curve::value_type::first);
  if (above == curve.begin()) return above->second;
  if (above == curve.end()) return curve.back().second;
  const auto below = above - 1;
  return std::lerp(below->second, above->second,
                   std::log(size / below->first) / std::log(above->first / below->first));
}

/// By the number of trays in one rack.
Curve nvlinkCurve(Collective collective, bool gb300) {
  if (collective == Collective::AllReduce) {
    return gb300 ? Curve{{1, 685}, {2, 840}, {16, 930}, {18, 937}}
                 : Curve{{1, 663}, {2, 815}, {18, 840}};
  }
  if (collective == Collective::AllToAll) {
    return gb300 ? Curve{{1, 630}, {2, 685}, {16, 667}} : Curve{{1, 615}, {2, 660}, {16, 620}};
  }
  return gb300 ? Curve{{1, 630}, {2, 680}} : Curve{{1, 610}, {2, 660}};
}

std::map<std::string, double> traysByRack(const Invocation& call) {
  std::map<std::string, double> counts;
  for (const Tray& tray : call.trays) ++counts[tray.nvlinkDomain()];
  return counts;
}

bool nvlinkAcrossTrays(const Invocation& call) {
  return call.variable("NCCL_MNNVL_ENABLE") != "0";
}

/// Those that NCCL_IB_HCA allows, up or not. It lists prefixes; after "=" whole names, and after
/// "^" those to leave out. Only a tray on a declared fabric heeds it.
std::vector<RdmaPort> ncclPortsOf(const Invocation& call, const Tray& tray) {
  auto ports = tray.ports(call.network);
  std::string_view list = call.variable("NCCL_IB_HCA");
  const bool excludes = list.starts_with('^');
  if (excludes) list.remove_prefix(1);
  const bool exact = list.starts_with('=');
  if (exact) list.remove_prefix(1);
  if (list.empty() || tray.cabled.empty()) return ports;
  const Words entries = split(list, ',');
  std::erase_if(ports, [&](const RdmaPort& port) {
    return excludes == std::ranges::any_of(entries, [&](const std::string& entry) {
             const std::string name = entry.substr(0, entry.find(':'));
             return !name.empty() && (exact ? port.name == name : port.name.starts_with(name));
           });
  });
  return ports;
}

double networkBandwidth(const Invocation& call, Collective collective, const Tray& member) {
  double tray = 0;
  for (const auto& port : ncclPortsOf(call, member)) tray += port.gbps / 8;
  const auto racks = traysByRack(call);
  const bool nvlink = nvlinkAcrossTrays(call);
  const auto domains = static_cast<double>(nvlink ? racks.size() : call.trays.size());
  const bool gb300 = isGb300(member.hardware);
  if (collective == Collective::AllToAll) {
    // Only what leaves an NVLink domain is held up by the ports.
    const double ports = 0.88 * tray / kTrayGpus / (1 - 1 / domains);
    return gb300 && nvlink ? std::min(ports, figureAt({{2, 48}, {20, 32}}, domains)) : ports;
  }
  if (!nvlink) return 0.98 * tray;
  double fewest = domains * static_cast<double>(call.trays.size());
  for (const auto& [rack, count] : racks) fewest = std::min(fewest, count);
  return std::min(0.98 * tray * fewest,
                  figureAt({{2, gb300 ? 739 : 800}, {3, gb300 ? 700 : 750}, {20, 405}}, domains));
}

/// As if every tray were of the same hardware as `member`.
double bandwidthLike(const Tray& member, const Invocation& call, Collective collective) {
  const auto trays = static_cast<double>(nvlinkAcrossTrays(call) ? call.trays.size() : 1);
  const double nvlink = figureAt(nvlinkCurve(collective, isGb300(member.hardware)), trays) *
                        (call.anyHas(Trap::DeadNvlink) ? kDeadNvlinkShare : 1);
  if (!usesNetwork(call)) return nvlink;
  if (fallsBackToTcp(call)) return kTcpBusBandwidth;
  return std::min(nvlink, networkBandwidth(call, collective, member) * fabricShare(call));
}

}  // namespace

bool usesNetwork(const Invocation& call) {
  return call.trays.size() > 1 && (!nvlinkAcrossTrays(call) || traysByRack(call).size() > 1);
}

bool usesSockets(const Invocation& call, const Tray& tray) {
  return tray.has(Trap::TcpFallback) ||
         (!tray.cabled.empty() && std::ranges::none_of(ncclPortsOf(call, tray), &RdmaPort::up));
}

bool fallsBackToTcp(const Invocation& call) {
  const auto lacksRdma = [&](const Tray& tray) { return usesSockets(call, tray); };
  return call.anyHas(Trap::TcpFallback) ||
         (usesNetwork(call) && std::ranges::any_of(call.trays, lacksRdma));
}

/// NCCL leaves out the ports that are down, and gives each of the others as much to carry.
double fabricShare(const Invocation& call) {
  if (!usesNetwork(call) || fallsBackToTcp(call)) return 1;
  double least = 1;
  for (const Tray& tray : call.trays) {
    if (tray.cabled.empty()) continue;
    const auto ports = ncclPortsOf(call, tray);
    const auto up = static_cast<double>(std::ranges::count_if(ports, &RdmaPort::up));
    for (const RdmaPort& port : ports) {
      if (!port.up()) continue;
      least = std::min(least, port.usableShare() * up / static_cast<double>(ports.size()));
    }
  }
  return least;
}

double busBandwidth(const Invocation& call, Collective collective) {
  const auto [oldest, newest] = std::ranges::minmax_element(call.trays, {}, &Tray::hardware);
  return std::min(bandwidthLike(*oldest, call, collective),
                  bandwidthLike(*newest, call, collective));
}

double computeSlowdown(const Tray& tray, int gpu) {
  return (tray.has(Trap::SlowGpu, gpu) ? 1.15 : 1) * (tray.has(Trap::Overheat, gpu) ? 1.4 : 1);
}

}  // namespace rackform::sim
