#pragma once

// What a Cumulus switch holds, and how its revisions move on with time.

#include <map>
#include <optional>
#include <string>

#include "engine/base/json.hpp"
#include "providers/sim/fabric/plant.hpp"

namespace rackform::sim {

struct CumulusRevision {
  std::string state = "pending";
  json::object config;  // Until it has ended.
  std::string issue;
  Time due;                         // When a state that passes by itself does.
  std::int64_t confirmSeconds = 0;  // 0 for no rollback.
};

struct CumulusState {
  json::object applied;
  json::object startup;
  json::object previous;  // What a rollback brings back.
  std::map<std::string, CumulusRevision> revisions;
  int lastRevision = 0;
  Time reloadedAt;
  bool cutOff = false;
};

/// Nothing runs in the background: catchUp() plays what has come due.
class CumulusSwitch {
 public:
  explicit CumulusSwitch(const FabricSurroundings& surroundings);
  CumulusSwitch(const CumulusSwitch&) = delete;
  CumulusSwitch& operator=(const CumulusSwitch&) = delete;

  const FabricSurroundings& surroundings() const { return around_; }
  const std::string& release() const { return release_; }
  bool old() const { return old_; }
  CumulusState& state() { return state_; }
  void catchUp();
  void save() const;
  void note(std::string_view event, const json::object& details) const;

  /// One that is being applied, or waits to be confirmed.
  bool hasRevisionUnderWay() const;
  void apply(const std::string& id, std::int64_t confirmSeconds);
  void answer(const std::string& id, bool confirmed);

  /// By port: "established", or why not.
  std::map<std::string, std::string> sessions();

 private:
  void reload(const std::string& id, CumulusRevision& revision);
  void rollBack(const std::string& id, CumulusRevision& revision, Time at);
  bool peersOn(const std::string& port);

  FabricSurroundings around_;
  std::string release_;
  bool old_;
  CumulusState state_;
};

}  // namespace rackform::sim
