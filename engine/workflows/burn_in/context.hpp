#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/run/environment.hpp"
#include "engine/workflows/burn_in/suite.hpp"
#include "engine/workflows/burn_in/wiring.hpp"

namespace rackform::burn_in {

inline constexpr const char* kLeakAction = "power it off, and inspect it for coolant";

/// What the steps of one command share. It may be used from any thread.
class Context {
 public:
  explicit Context(const Environment& environment);

  const Environment& environment() const { return environment_; }
  const Site& site() const { return environment_.site; }
  Store& store() const { return environment_.store; }
  Time now() const { return environment_.clock.now(); }
  const std::vector<Resource>& resources() const { return resources_; }
  const Wiring& wiring() const { return wiring_; }

  /// Null if no suite of the site has it any more.
  const DigestedStage* stage(const std::string& digest) const;

  /// Those of the trays that must not be loaded now, and why: they are held or quarantined, or
  /// their rack is in danger. A verdict that is ok() is of a partner that merely sits out.
  std::map<std::string, Verdict> withdrawn(const std::vector<std::string>& trays);

  /// For the rest of this command.
  void withdraw(const std::string& tray, Verdict verdict);

  /// Holds and quarantines it, which keeps all load off its rack.
  void noteLeak(const std::string& tray, const std::string& text,
                std::vector<std::string> trials) const;

  /// For a step to yield: the power-off of a tray that leaks, if the site asks for one.
  std::vector<Step> stopsForLeak(const std::string& tray) const;

  /// Records that a tray passed a limit under load. Too many in one rack withdraw it all.
  void noteBreach(const Device& tray);

 private:
  std::optional<Verdict> dangerIn(const std::string& scope,
                                  const std::map<std::string, Hold>& holds);

  const Environment& environment_;
  Wiring wiring_;
  std::vector<Resource> resources_;
  std::map<std::string, DigestedStage> stages_;
  std::mutex mutex_;
  std::map<std::string, Verdict> withdrawn_;
  std::map<std::string, std::set<std::string>> breaches_;  // By rack.
};

}  // namespace rackform::burn_in
