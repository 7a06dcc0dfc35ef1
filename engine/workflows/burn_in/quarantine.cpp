#include "engine/workflows/burn_in/quarantine.hpp"

#include "engine/workflows/burn_in/steps.hpp"

namespace rackform::burn_in {

std::vector<std::string> quarantineByHand(const std::vector<std::string>& trays,
                                          const Quarantine& quarantine, Store& store) {
  const auto before = store.quarantines();
  EvidenceUpdate update;
  std::vector<std::string> added;
  for (const auto& tray : trays) {
    const auto earlier = before.find(tray);
    if (earlier != before.end() && (earlier->second.by == kOwner || quarantine.reason.empty()))
      continue;
    added.push_back(tray);
    Quarantine& entry = update.quarantines[tray] = quarantine;
    entry.serial = valueOf(withPrefix(store.notes(tray), Notes::kIdentity), "serial");
  }
  store.updateEvidence(update);
  return added;
}

std::vector<std::string> liftQuarantine(const std::vector<std::string>& trays, Store& store) {
  const auto before = store.quarantines();
  EvidenceUpdate update{.lifted = trays};
  std::erase_if(update.lifted, [&](const auto& tray) { return !before.contains(tray); });
  update.evidence = store.evidenceOf(update.lifted);
  for (auto& [tray, evidence] : update.evidence) {
    evidence.stages.clear();
    evidence.underWay = false;
  }
  store.updateEvidence(update);
  return update.lifted;
}

}  // namespace rackform::burn_in
