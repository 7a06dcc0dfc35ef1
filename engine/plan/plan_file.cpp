#include "engine/plan/plan_file.hpp"

#include <fmt/format.h>

#include <fstream>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/contract/enum_names.hpp"
#include "engine/contract/step_json.hpp"

namespace rackform {
namespace {

namespace fs = std::filesystem;

constexpr int kPlanFormat = 1;
constexpr std::string_view kPlanKind = "rackform-plan";
constexpr std::size_t kMaxPlanBytes = std::size_t{2} << 30U;

json::array changesToJson(const std::vector<PlannedChange>& planned) {
  json::array changes;
  for (const auto& [device, change, deferred] : planned) {
    changes.emplace_back(json::object{{"device", device},
                                      {"field", change.field},
                                      {"from", change.from ? json::value(*change.from) : nullptr},
                                      {"to", change.to},
                                      {"deferred", deferred}});
  }
  return changes;
}

std::vector<PlannedChange> changesFromJson(JsonView array) {
  std::vector<PlannedChange> changes;
  for (const JsonView item : array.items()) {
    FieldChange change{item["field"].text(), {}, item["to"].text()};
    if (item["from"].exists()) change.from = item["from"].text();
    changes.push_back(
        {item["device"].text(), std::move(change), item["deferred"].boolean().value_or(false)});
  }
  return changes;
}

json::object planToJson(const Plan& plan) {
  json::object obstacles;
  for (const auto& [device, verdict] : plan.obstacles) obstacles[device] = verdictToJson(verdict);
  json::array notices;
  for (const auto& [device, text] : plan.notices) {
    notices.emplace_back(json::object{{"device", device}, {"text", text}});
  }
  json::array visits;
  for (const auto& visit : plan.visits) {
    visits.emplace_back(json::object{{"devices", jsonArray(visit.devices)},
                                     {"disruption", enumName(visit.disruption)},
                                     {"wave", visit.wave},
                                     {"resumed", visit.resumed}});
  }
  json::object object{{"id", plan.id},
                      {"createdAtMs", plan.createdAt.time_since_epoch().count()},
                      {"offline", plan.offline},
                      {"journalPosition", plan.journalPosition},
                      {"estimateMs", plan.estimate.count()},
                      {"canary", plan.rollout.canary},
                      {"failureLimit", plan.rollout.failureLimit}};
  object["proven"] = jsonArray({plan.rollout.proven.begin(), plan.rollout.proven.end()});
  if (!plan.supplying.empty())
    object["supplying"] = jsonArray({plan.supplying.begin(), plan.supplying.end()});
  object["declarations"] = valuesToJson(plan.declarations);
  object["changes"] = changesToJson(plan.changes);
  object["withheld"] = changesToJson(plan.withheld);
  object["obstacles"] = std::move(obstacles);
  object["notices"] = std::move(notices);
  object["visits"] = std::move(visits);
  object["steps"] = stepsToJson(plan.steps);
  return object;
}

Plan planFromJson(JsonView object) {
  const auto number = [](JsonView value) { return static_cast<int>(value.integer().value_or(0)); };
  const auto proven = object["proven"].texts();
  Plan plan{.id = object["id"].text(),
            .createdAt = Time(Duration(object["createdAtMs"].integer().value_or(0))),
            .offline = object["offline"].boolean().value_or(false),
            .journalPosition = object["journalPosition"].integer().value_or(0),
            .declarations = valuesFromJson(object["declarations"]),
            .steps = stepsFromJson(object["steps"]),
            .rollout = {number(object["canary"]),
                        number(object["failureLimit"]),
                        {proven.begin(), proven.end()}},
            .estimate = Duration(object["estimateMs"].integer().value_or(0))};
  for (auto& name : object["supplying"].texts()) plan.supplying.insert(std::move(name));
  plan.changes = changesFromJson(object["changes"]);
  plan.withheld = changesFromJson(object["withheld"]);
  for (const auto& member : object["obstacles"].members()) {
    plan.obstacles.emplace(member.key(), verdictFromJson(member.value()));
  }
  for (const JsonView item : object["notices"].items()) {
    plan.notices.push_back({item["device"].text(), item["text"].text()});
  }
  for (const JsonView item : object["visits"].items()) {
    plan.visits.push_back({item["devices"].texts(),
                           enumNamed<Activation>(item["disruption"].view()), number(item["wave"]),
                           item["resumed"].boolean().value_or(false)});
  }
  return plan;
}

fs::path folderOf(const fs::path& file) {
  return fs::weakly_canonical(fs::absolute(file)).parent_path();
}

}  // namespace

void savePlan(const fs::path& file, const SavedPlan& saved) {
  const auto relative = [&](const fs::path& path) {
    return fs::proximate(fs::absolute(path), folderOf(file)).string();
  };
  json::object content{{"simulated", saved.simulated}};
  content["plan"] = planToJson(saved.plan);
  json::object document{{"kind", kPlanKind},
                        {"formatVersion", kPlanFormat},
                        {"site", relative(saved.site)},
                        {"state", relative(saved.state)},
                        {"sha256", sha256(json::serialize(content))}};
  document["content"] = std::move(content);
  replaceFile(file, json::serialize(document) + "\n");
}

bool looksLikePlan(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return false;
  std::string head(64, '\0');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  return head.find(fmt::format("\"{}\"", kPlanKind)) != std::string::npos;
}

SavedPlan loadPlan(const fs::path& file) {
  std::string text = readFile(file, kMaxPlanBytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  json::error_code problem;
  const json::value parsed = json::parse(text, problem);
  const JsonView document = parsed;
  if (const auto format = document["formatVersion"].integer(); format && *format > kPlanFormat) {
    throw Error(fmt::format("{} is a plan of format {}, from a newer rackform; this one reads {}",
                            file.string(), *format, kPlanFormat));
  }
  const JsonView content = document["content"];
  if (!content.exists() || sha256(json::serialize(*content.value())) != document["sha256"].view()) {
    throw Error(file.string() + " is cut off or has been edited; plan again");
  }
  const auto resolve = [&](JsonView path) { return fs::proximate(folderOf(file) / path.view()); };
  return {planFromJson(content["plan"]), resolve(document["site"]), resolve(document["state"]),
          content["simulated"].boolean().value_or(false)};
}

}  // namespace rackform
