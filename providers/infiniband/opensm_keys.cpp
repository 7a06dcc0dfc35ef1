#include "providers/infiniband/opensm_keys.hpp"

#include <fmt/format.h>

namespace rackform::infiniband {
namespace {

/// Set from before the file is written until OpenSM is reloaded: no query shows the SM_Key.
constexpr const char* kReloadOwedNote = "infiniband.reloadOwed";

}  // namespace

OpenSmKeys::OpenSmKeys(const Context& context, OpenSmHost& host)
    : context_(context),
      file_(std::get<InfiniBandIntent::OpenSm>(context.intent.manager).optionsFile),
      host_(host) {}

std::vector<FieldChange> OpenSmKeys::inFile(const std::string& options,
                                            const KeyValues& declared) const {
  const KeyValues found = keysInOptions(options);
  std::vector<FieldChange> fields;
  for (const auto& [key, value] : declared) {
    const auto field = fmt::format("keys.{}", nameOf(key));
    if (found.at(key) != value) {
      fields.push_back({field, found.at(key) == factoryValueOf(key) ? "(default)" : "(another)",
                        context_.intent.keys.at(key).describe()});
    } else if (key == SubnetKey::Management && !protectsQueries(options)) {
      fields.push_back({field + ".protects", "writes", "writes and queries"});
    }
  }
  return fields;
}

std::vector<FieldChange> OpenSmKeys::fromFactory() const {
  std::vector<FieldChange> fields;
  fields.reserve(context_.intent.keys.size());
  for (const auto& [key, reference] : context_.intent.keys)
    fields.push_back({fmt::format("keys.{}", nameOf(key)), "(default)", reference.describe()});
  return fields;
}

std::string OpenSmKeys::whyNotInEffect(const std::string& options, const KeyValues& declared) {
  if (context_.notes.notes(context_.intent.device).contains(kReloadOwedNote)) return "not reloaded";
  if (!host_.toolsHaveKeys(options)) return "unknown to the tools";
  if (declared.contains(SubnetKey::Sa) && !host_.administratorAnswers())
    return "the subnet administrator does not take the SA_Key";
  if (!declared.contains(SubnetKey::Management)) return {};
  const auto master = host_.masterPort();
  if (master && host_.managementKeyOf(*master) == declared.at(SubnetKey::Management)) return {};
  return "the manager's port does not hold the M_Key";
}

std::vector<FieldChange> OpenSmKeys::differences() {
  const KeyValues declared = revealKeys(context_.intent, context_.secrets);
  if (declared.empty()) return {};
  const std::string options = host_.read(file_).value_or("");
  auto fields = inFile(options, declared);
  if (!fields.empty()) return fields;
  const std::string why = whyNotInEffect(options, declared);
  if (!why.empty()) fields.push_back({"keys", why, "in effect"});
  return fields;
}

Report OpenSmKeys::check(const Attempt& attempt) {
  const auto fields = differences();
  if (fields.empty()) return Report::done();
  if (attempt.stage != Attempt::Stage::Finished || fields.front().field != "keys")
    return Report::ready({}, file_ + " does not keep the keys");
  if (context_.clock.now() < attempt.startedAt + context_.intent.timeout)
    return Report::waiting(std::chrono::seconds(2), "the ports are getting their keys");
  return Report::failed(fmt::format(
      "the keys are in {} and OpenSM was reloaded, yet {}; it reads again only the options file "
      "that it was started with, so restart it with this one",
      file_, fields.front().from.value_or("")));
}

Report OpenSmKeys::start() {
  const std::string& device = context_.intent.device;
  const std::string before = host_.read(file_).value_or("");
  const std::string after = optionsWith(before, revealKeys(context_.intent, context_.secrets));
  context_.notes.editNotes(device, [](Values& notes) { notes[kReloadOwedNote] = "true"; });
  if (after != before) {
    host_.replace(OpenSmHost::beside(file_, "previous"), before, OpenSmHost::Readers::Owner);
    if (!host_.replace(file_, after, OpenSmHost::Readers::Owner, &before))
      return Report::ready({}, "something else is writing " + file_);
  }
  host_.giveToolsKeys(after);
  host_.reload();
  context_.notes.editNotes(device, [](Values& notes) { notes.erase(kReloadOwedNote); });
  return Report::done();
}

}  // namespace rackform::infiniband
