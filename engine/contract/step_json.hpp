#pragma once

// Steps as saved plans and the journal hold them. Members at their defaults are left out.

#include "engine/base/json.hpp"
#include "engine/contract/outcome.hpp"
#include "engine/contract/step.hpp"

namespace rackform {

json::object valuesToJson(const Values& values);
Values valuesFromJson(JsonView object);

json::object verdictToJson(const Verdict& verdict);
Verdict verdictFromJson(JsonView object);

json::object stepToJson(const Step& step);
Step stepFromJson(JsonView object);

json::array stepsToJson(const std::vector<Step>& steps);
std::vector<Step> stepsFromJson(JsonView array);

}  // namespace rackform
