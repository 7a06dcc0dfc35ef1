#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/run/environment.hpp"
#include "engine/run/leak_watch.hpp"

namespace rackform {

/// Owns the survey steps: it reads devices that could not be read when the plan was made, and
/// yields their steps.
class Surveyor final : public StepOwner {
 public:
  Surveyor(const Environment& environment, LeakWatch& leaks);

  std::string_view name() const override { return kEngine; }
  Report check(const Step& survey, const Attempt& attempt) override;

  // A survey never writes.
  Report start(const Step& step, const Attempt& attempt) override { return check(step, attempt); }
  Report poll(const Step& step, const Attempt& attempt) override { return check(step, attempt); }

 private:
  std::string awaitedBy(const std::string& survey);

  const Environment& environment_;
  LeakWatch& leaks_;
  std::multimap<std::string, Resource> resources_;
  std::mutex mutex_;
  Values awaited_;  // Survey -> the silent device that it last waited for.
};

}  // namespace rackform
