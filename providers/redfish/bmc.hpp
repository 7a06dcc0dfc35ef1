#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "providers/redfish/machine_state.hpp"
#include "providers/redfish/session.hpp"

namespace rackform::redfish {

/// The "@odata.id" of a link; empty if there is none.
inline std::string linkIn(JsonView link) {
  return link["@odata.id"].text();
}

/// What follows a URI's last slash, fit to show.
std::string lastSegment(std::string_view uri);

/// One device's Redfish service, read by following its links. For one thread at a time.
class Bmc {
 public:
  Bmc(const Context& context, const Device& device);

  const Context& context() const { return context_; }
  const Device& device() const { return device_; }
  const MachineIntent& intent() const { return intent_; }
  Session& session() { return session_; }

  /// Unset for a 404, or an empty URI. Throws Error for any other refusal.
  std::optional<json::value> find(const std::string& uri);
  json::value get(const std::string& uri);

  /// Whether it runs AMI's firmware, as Lenovo's and Dell's trays do.
  bool isAmi();
  /// Whether members() takes one request.
  bool expands();
  std::vector<std::string> memberUris(const std::string& uri);
  /// A collection's members in full, through $expand where it can be trusted. One that comes
  /// without the property `complete` is read by itself. Unset if there is no such collection.
  std::optional<std::vector<json::value>> members(const std::string& uri,
                                                  std::string_view complete);
  /// The same, for the collection that `path` leads to from a resource.
  std::optional<std::vector<json::value>> membersBelow(const std::string& parent,
                                                       const std::vector<std::string>& path,
                                                       std::string_view complete);
  /// The resource that `parent` links to under `name`.
  std::optional<json::value> findBelow(const std::string& parent, const std::string& name);

  /// Both throw Error unless the BMC accepts.
  void patch(const std::string& uri, const json::object& body);
  void post(const std::string& uri, const json::object& body);

  std::string rootLink(std::string_view name) { return linkIn(session_.root()[name]); }
  /// The host's system, read afresh. Null for a device with none, such as a power shelf.
  json::value system();
  /// What stands for a power shelf or a cooling unit in place of a system, read afresh: the
  /// shelf's chassis, or the CoolingUnit.
  json::value equipment();
  std::string managerUri();
  /// Empty for an empty ID.
  std::string chassisUri(const std::string& id);

  /// The declared builder, or the one of this kind of device that it matches; null if neither.
  const Builder* builder();
  /// Where a tray's facts are: its builder, or else its rack model's usual one.
  const Builder* layout();

  Values notes() const { return context_.notes.notes(device_.name); }
  void editNotes(const std::function<void(Values&)>& edit) const {
    context_.notes.editNotes(device_.name, edit);
  }

 private:
  const Builder* builderMatching(const Builder::Match& maker) const;
  std::optional<json::value> firstPage(const std::string& uri);
  std::vector<json::value> allPages(const std::string& uri, std::optional<json::value> page);

  const Context& context_;
  const Device& device_;
  const MachineIntent& intent_;
  Session session_;
  bool expandRefused_ = false;
  std::string systemUri_;
  std::string equipmentUri_;
  std::string managerUri_;
  std::optional<Builder::Match> maker_;  // As its system or its equipment names it.
};

}  // namespace rackform::redfish
