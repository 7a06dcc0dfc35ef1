#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/contract/site.hpp"
#include "engine/kinds/profile.hpp"
#include "engine/kinds/settings.hpp"

namespace rackform::kinds {

struct Address {
  Endpoint endpoint;
  const Node* source = nullptr;  // Null if the address is missing or wrong, which was reported.
};

/// What listens at an address. A host's is an Endpoint too, whose scheme means nothing.
enum class Listener : std::uint8_t { Bmc, Host, SwitchOs };

/// What a `host` is on this kind of device.
inline Listener hostListenerOf(Role role) {
  return role == Role::Switch ? Listener::SwitchOs : Listener::Host;
}

/// "bmc" or "host".
const char* keyOf(Listener listener);

/// Collects the racks and devices of all documents, and keeps what must hold across them: unique
/// names, addresses, serials and MACs, a password for each device, and the limits on size.
class Fleet {
 public:
  Fleet(config::Diagnostics& errors, config::Diagnostics& warnings)
      : errors_(errors), warnings_(warnings) {}

  // After a mistake these four give nothing.
  std::vector<std::string> expand(const std::string& pattern, const Node& source);
  /// A pattern in which {rack} may stand.
  std::vector<std::string> expandForRack(const Node& pattern, const std::string& rack);
  /// The safe names that a `metadata.name` stands for.
  std::vector<std::string> expandNames(const Node& name);
  /// The `count` addresses of a `bmc` or `host`, or any number if that is 0. `rack` is empty for a
  /// server. `holder` completes "1 address, but ...".
  std::vector<Address> expandAddresses(Listener listener, const Node& patterns,
                                       const std::string& rack, std::size_t count,
                                       const std::string& holder);

  /// Says whether so many more devices fit, before any is made.
  bool hasRoomFor(std::size_t devices, const Node& name);
  /// True once a limit has been passed; nothing more is added.
  bool full() const { return full_; }

  /// False if the name is taken.
  bool addRack(Rack rack, const Node& name);
  /// Makes these racks planned, if they were active.
  void markUndelivered(const std::set<std::string>& racks);
  /// Completes the device from its addresses and profile. `model` is null outside a rack.
  void addDevice(Device device, const Address& address, std::shared_ptr<const Profile> profile,
                 const Node& name, const Node* model, const Address& host = {});

  /// Reports an API at the address of a BMC or of another API.
  void claimApi(const std::string& device, const Address& address);

  /// `siteName` is where a missing default is reported.
  void checkPasswords(const Node& siteName);
  /// Reports the serials and MACs that are used twice.
  void checkIdentities();
  /// A service does not count.
  bool empty() const;
  const std::vector<Rack>& racks() const { return racks_; }
  /// Their labels are still in their profiles.
  const std::vector<Device>& devices() const { return devices_; }
  const DeviceSource& sourceOf(const Device& device) const { return sources_.at(device.name); }

  /// A copy of what has been added so far, with its labels.
  Inventory inventory() const;

  /// Moves the inventory and the machines into the site, and returns where they came from.
  DeviceSources moveInto(Site& site);

 private:
  struct Claim {
    std::string holder;
    const Node* source;
  };
  using Claims = std::unordered_map<std::string, Claim>;

  /// `what` starts the message if `key` is taken.
  void claim(Claims& claims, const std::string& key, const std::string& what, const Claim& mine);
  bool checkLimit(std::size_t count, std::size_t limit, const char* what, const Node& source);
  Labels labelsOf(const Device& device) const;
  bool claimName(const std::string& name, const Node& source);
  void claimAddress(const std::string& device, const Address& address);
  void claimHost(const Device& device, const Address& host);
  bool appendAddresses(Listener listener, const Node& pattern, const std::string& rack,
                       std::vector<Address>& found);

  config::Diagnostics& errors_;
  config::Diagnostics& warnings_;
  std::vector<Rack> racks_;
  std::vector<Device> devices_;
  DeviceSources sources_;
  std::unordered_map<std::string, const Node*> names_;
  Claims endpoints_;
  Claims hosts_;
  std::set<std::pair<Listener, const Node*>>
      badAddresses_;  // Not worth expanding for the next rack.
  std::size_t expandedNames_ = 0;
  std::size_t settings_ = 0;
  bool full_ = false;
};

}  // namespace rackform::kinds
