#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/plan/plan.hpp"

namespace rackform {

/// Decides, as results come in, whether one more visit may roll out its bundles. The plan's waves
/// give the order; this holds even when the planned canary turns out dead, held or up to date.
class RolloutGuard {
 public:
  enum class Admission : std::uint8_t { Open, Wait, Stop };

  explicit RolloutGuard(Rollout rollout) : rollout_(std::move(rollout)) {}

  Admission admit(const std::vector<std::string>& bundles) const;
  std::string whyStopped(const std::vector<std::string>& bundles) const;
  bool proven(const std::string& bundle) const;

  void opened(const std::vector<std::string>& bundles);
  void deviceFailed(const std::vector<std::string>& bundles, const std::string& device,
                    bool sparesCanary);
  void closed(const std::vector<std::string>& bundles, bool succeeded);

 private:
  struct Tally {
    int open = 0;
    int succeeded = 0;
    std::set<std::string> failed;
    std::string stopped;
  };

  Rollout rollout_;
  std::map<std::string, Tally> tallies_;
};

}  // namespace rackform
