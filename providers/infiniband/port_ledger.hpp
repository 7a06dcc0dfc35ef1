#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "providers/infiniband/subnet_manager.hpp"

namespace rackform::infiniband {

/// Whose each port is. A subnet manager cannot tell, and nor can a host that is down or replaced,
/// so it is kept in the hosts' notes. Any thread may call.
class PortLedger {
 public:
  struct Entry {
    Guids ports;
    Guids former;          // Of adapters that are gone, until they have left their partition.
    PKeys keys;            // Those that it has been put in, and not yet taken out of.
    bool settled = false;  // The manager was last seen to have just that.

    bool operator==(const Entry&) const = default;
  };

  explicit PortLedger(const Context& context) : context_(context) {}

  Entry entryOf(const std::string& host);
  /// Records the ports that a host shows now. An adapter that is merely missing stays its own, and
  /// one that was another host's is that host's no longer.
  void sighted(const std::string& host, const Guids& ports);
  void edit(const std::string& host, const std::function<void(Entry&)>& change);
  bool isKnown(Guid port);

 private:
  void load();
  void save(const std::string& host, const Entry& entry);

  const Context& context_;
  std::mutex mutex_;
  bool loaded_ = false;
  std::map<std::string, Entry> entries_;
  std::map<Guid, std::string> owners_;
};

}  // namespace rackform::infiniband
