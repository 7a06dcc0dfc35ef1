#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "providers/sim/bmc/rack_wiring.hpp"
#include "tests/unit/sim/bench.hpp"

namespace rackform::sim {

/// Several wired devices on virtual time, without sockets. All keep their factory password.
class Hall {
 public:
  using Faults = std::map<std::string, Traps>;

  /// One rack: trays c1 and c2, c1's DPU d1, switch s1, Delta shelves p1 to p3, LiteOn shelf p4,
  /// and the cooling unit cdu.
  explicit Hall(const Faults& faults = {});

  /// A new simulator on the same state, for `devices` as they are now.
  void restart(const Faults& faults = {});
  Machine& machine(const std::string& name);
  bool answers(const std::string& name) { return bmcs_.at(name).acceptsConnections(); }

  Answer get(const std::string& name, const std::string& path);
  Answer write(const std::string& name, const std::string& method, const std::string& path,
               const std::string& body);
  /// By each maker's own request.
  void power(const std::string& name, bool on);
  void powerShelves(bool on);
  /// The raw image whose digest is `bundle`.
  Answer push(const std::string& name, const std::string& path, const std::string& bundle);

  /// "DEVICE" or "DEVICE FIELD" for every such event in the record.
  Texts recorded(const std::string& event, const std::string& field = "") const;
  Texts violations() const { return recorded("violation", "what"); }

  ScratchFolder folder;
  VirtualClock clock;
  std::vector<DeviceDescription> devices;
  const DhcpHost* dhcp = nullptr;

 private:
  Answer send(const std::string& name, Request request);

  std::vector<BundleDescription> bundles_;
  Record record_{folder.path / "record.jsonl", false};
  std::map<std::string, Bmc> bmcs_;
  std::deque<RackWiring> racks_;
};

}  // namespace rackform::sim
