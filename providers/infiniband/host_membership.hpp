#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "providers/infiniband/edit_steps.hpp"
#include "providers/infiniband/port_ledger.hpp"

namespace rackform::infiniband {

/// A host's place in the partitions, as a resource of that host. So the engine's rules for a host
/// hold for it: it waits for the boot, is drained, held and targeted, and fails alone.
class HostMembership {
 public:
  HostMembership(const Context& context, SubnetManager& manager, EditSteps& steps,
                 PortLedger& ledger, const Providers& others);

  std::vector<Resource> declare() const;
  Observation observe(const std::string& host);
  Observation assumeFactory() const;
  Diff diff(const std::string& host, const Observation& observation) const;

  Report check(const Step& step, const Attempt& attempt);
  Report start(const Step& step);

  /// A host that answers and is not yet in its partition, which a limited default would cut off.
  /// Empty if none is found. It asks only a sample of those that have never shown their ports.
  std::string findLeftBehind();

 private:
  struct Seen;

  /// 0 if it is in no partition.
  PKey keyOf(const std::string& host) const;
  std::string learnPorts(const std::string& host);
  Belonging belongingOf(const std::string& host);
  Goal goalOf(const Belonging& host);
  bool hasJoined(const std::string& host);
  void readManager(const Belonging& host, Seen& seen);
  void settle(const Belonging& host);
  std::string describe(const PKeys& keys) const;
  std::vector<FieldChange> differences(const std::string& host, const Seen& seen) const;

  const Context& context_;
  SubnetManager& manager_;
  EditSteps& steps_;
  PortLedger& ledger_;
  const Providers& others_;
  std::map<std::string, std::set<std::string>> adapters_;  // By host, as the design names them.
};

}  // namespace rackform::infiniband
