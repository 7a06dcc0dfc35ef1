#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/run/environment.hpp"

namespace rackform {

/// Owns the survey steps: it reads devices that could not be read when the plan was made, and
/// yields their steps.
class Surveyor final : public Provider {
 public:
  explicit Surveyor(const Environment& environment);

  /// The input that lists, separated by commas, the members that have not met trouble.
  static constexpr const char* kSurvivors = "survivors";

  std::string_view name() const override { return kEngine; }
  Report check(const Step& survey, const Attempt& attempt) override;

  // It has no resources, and a survey never writes.
  std::vector<Resource> declare() const override { return {}; }
  Observation observe(const Resource& /*resource*/, Depth /*depth*/) override { return {}; }
  Observation assumeFactory(const Resource& /*resource*/) const override { return {}; }
  Diff diff(const Resource& /*resource*/, const Observation& /*seen*/) const override { return {}; }
  Report start(const Step& step, const Attempt& attempt) override { return check(step, attempt); }
  Report poll(const Step& step, const Attempt& attempt) override { return check(step, attempt); }

 private:
  const Environment& environment_;
  std::multimap<std::string, Resource> resources_;
};

}  // namespace rackform
