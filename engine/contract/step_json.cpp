#include "engine/contract/step_json.hpp"

#include "engine/contract/enum_names.hpp"

namespace rackform {
namespace {

json::object claimToJson(const Claim& claim) {
  json::object object{{"pool", claim.pool},
                      {"capacity", claim.capacity},
                      {"amount", claim.amount},
                      {"span", enumName(claim.span)}};
  if (claim.atLeast.count() != 0) object["atLeastMs"] = claim.atLeast.count();
  if (!claim.sharedBy.empty()) object["sharedBy"] = claim.sharedBy;
  return object;
}

Claim claimFromJson(JsonView object) {
  return {.pool = object["pool"].text(),
          .capacity = static_cast<int>(object["capacity"].integer().value_or(1)),
          .amount = static_cast<int>(object["amount"].integer().value_or(1)),
          .span = enumNamed<Claim::Span>(object["span"].view()),
          .atLeast = Duration(object["atLeastMs"].integer().value_or(0)),
          .sharedBy = object["sharedBy"].text()};
}

}  // namespace

json::object valuesToJson(const Values& values) {
  json::object object;
  for (const auto& [key, value] : values) object[key] = value;
  return object;
}

Values valuesFromJson(JsonView object) {
  Values values;
  for (const auto& member : object.members()) {
    values.emplace(member.key(), JsonView(member.value()).view());
  }
  return values;
}

json::object verdictToJson(const Verdict& verdict) {
  return {{"outcome", enumName(verdict.outcome)},
          {"reason", verdict.reason},
          {"remedy", enumName(verdict.remedy)}};
}

Verdict verdictFromJson(JsonView object) {
  return {enumNamed<Outcome>(object["outcome"].view()), object["reason"].text(),
          enumNamed<Remedy>(object["remedy"].view())};
}

json::object stepToJson(const Step& step) {
  json::object object{
      {"id", step.id}, {"owner", step.owner}, {"verb", step.verb}, {"summary", step.summary}};
  const auto put = [&](std::string_view key, auto&& value) {
    if (!value.empty()) object[key] = std::forward<decltype(value)>(value);
  };
  json::object inputs;
  for (const auto& [name, from] : step.inputs) {
    inputs[name] = json::object{{"step", from.step}, {"output", from.output}};
  }
  json::array claims;
  for (const auto& claim : step.claims) claims.emplace_back(claimToJson(claim));

  put("targets", jsonArray(step.targets));
  put("arguments", valuesToJson(step.arguments));
  put("expected", valuesToJson(step.expected));
  put("inputs", std::move(inputs));
  put("after", jsonArray(step.after));
  put("afterEnd", jsonArray(step.afterEnd));
  put("claims", std::move(claims));
  if (step.estimate.count() != 0) object["estimateMs"] = step.estimate.count();
  if (step.disruption != Activation::None) object["disruption"] = enumName(step.disruption);
  if (step.erases) object["erases"] = true;
  if (!step.writes) object["writes"] = false;
  put("cuts", jsonArray(step.cuts));
  if (step.completes) object["completes"] = true;
  if (step.cancellable) object["cancellable"] = true;
  if (step.boots) object["boots"] = true;
  if (step.authority != Step::Authority::Automatic) object["authority"] = enumName(step.authority);
  if (step.drains) object["drains"] = true;
  if (step.releases) object["releases"] = true;
  put("visit", step.visit);
  put("bundles", jsonArray(step.bundles));
  put("forecast", stepsToJson(step.forecast));
  if (const auto& origin = step.carriedFrom) {
    object["carriedFrom"] = json::object{{"run", origin->run}, {"step", origin->step}};
  }
  return object;
}

Step stepFromJson(JsonView object) {
  Step step{.id = object["id"].text(),
            .owner = object["owner"].text(),
            .verb = object["verb"].text(),
            .summary = object["summary"].text(),
            .targets = object["targets"].texts(),
            .arguments = valuesFromJson(object["arguments"]),
            .expected = valuesFromJson(object["expected"]),
            .after = object["after"].texts(),
            .afterEnd = object["afterEnd"].texts(),
            .estimate = Duration(object["estimateMs"].integer().value_or(0)),
            .erases = object["erases"].boolean().value_or(false),
            .writes = object["writes"].boolean().value_or(true),
            .cuts = object["cuts"].texts(),
            .completes = object["completes"].boolean().value_or(false),
            .cancellable = object["cancellable"].boolean().value_or(false),
            .boots = object["boots"].boolean().value_or(false),
            .visit = object["visit"].text(),
            .bundles = object["bundles"].texts(),
            .forecast = stepsFromJson(object["forecast"]),
            .drains = object["drains"].boolean().value_or(false),
            .releases = object["releases"].boolean().value_or(false)};
  if (const JsonView origin = object["carriedFrom"]; origin.exists()) {
    step.carriedFrom = {origin["run"].text(), origin["step"].text()};
  }
  if (object["disruption"].exists()) {
    step.disruption = enumNamed<Activation>(object["disruption"].view());
  }
  if (object["authority"].exists()) {
    step.authority = enumNamed<Step::Authority>(object["authority"].view());
  }
  for (const auto& input : object["inputs"].members()) {
    const JsonView from = input.value();
    step.inputs.emplace(input.key(), Reference{from["step"].text(), from["output"].text()});
  }
  for (const auto& claim : object["claims"].items()) step.claims.push_back(claimFromJson(claim));
  return step;
}

json::array stepsToJson(const std::vector<Step>& steps) {
  json::array array;
  for (const auto& step : steps) array.emplace_back(stepToJson(step));
  return array;
}

std::vector<Step> stepsFromJson(JsonView array) {
  std::vector<Step> steps;
  for (const auto& item : array.items()) steps.push_back(stepFromJson(item));
  return steps;
}

}  // namespace rackform
