#include "engine/kinds/profile.hpp"

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/kinds/address.hpp"
#include "engine/kinds/lowering.hpp"

namespace rackform::kinds {
namespace {

std::shared_ptr<const BmcAccess> sharedAccess(const Fields& fields, Lowering& lowering) {
  std::vector<const Node*> sources;
  const auto field = [&](const std::string& key) -> const Node& {
    return *sources.emplace_back(&fields["bmcAccess." + key]);
  };
  BmcAccess access{.username = textOf(field("username"), "root"),
                   .password = secretOf(field("password")).value_or(SecretRef{}),
                   .previousPassword = secretOf(field("previousPassword")),
                   .factoryPassword = secretOf(field("factoryPassword")),
                   .proxy = textOf(field("proxy"))};
  access.timeout = durationOf(field("timeout")).value_or(access.timeout);
  access.lockoutWindow = durationOf(field("lockoutWindow")).value_or(access.lockoutWindow);
  const Node& tls = field("tls");
  if (tls["caFile"].isScalar()) access.caFile = tls["caFile"].path();
  access.fingerprint = lowercase(textOf(tls["fingerprint"]));
  std::erase(access.fingerprint, ':');

  auto& shared = lowering.accessBySources[sources];
  if (!shared) shared = std::make_shared<const BmcAccess>(std::move(access));
  return shared;
}

std::shared_ptr<const SshAccess> sharedSshAccess(const Fields& fields, Lowering& lowering) {
  std::vector<const Node*> sources;
  const auto field = [&](const std::string& key) -> const Node& {
    return *sources.emplace_back(&fields["sshAccess." + key]);
  };
  SshAccess access;
  access.username = textOf(field("username"), access.username);
  access.key = secretOf(field("key"));
  access.passphrase = secretOf(field("passphrase"));
  if (access.passphrase && !access.key && !fields["sshAccess.key"].isInvalid()) {
    lowering.errors.add(*fields.find("sshAccess.passphrase")->key,
                        "'passphrase' needs a 'key' to unlock; without one, the agent is asked");
  }
  if (const Node& file = field("knownHosts"); file.isScalar()) access.knownHosts = file.path();
  access.timeout = durationOf(field("timeout")).value_or(access.timeout);
  access.workDirectory = textOf(field("workDirectory"), access.workDirectory);
  if (const Node& text = field("jumpHost"); text.isScalar()) {
    try {
      const auto jump = parseJumpHost(text.text);
      access.jumpHost = jump.address;
      access.jumpUsername = jump.username.empty() ? access.username : jump.username;
    } catch (const Error&) {
      // It was reported with its layer.
    }
  }

  auto& shared = lowering.sshBySources[sources];
  if (!shared) shared = std::make_shared<const SshAccess>(std::move(access));
  return shared;
}

std::vector<AccountIntent> accountsOf(const Fields& fields, const std::string& login,
                                      config::Diagnostics& errors) {
  std::vector<AccountIntent> accounts;
  for (const auto* account : fields.section(Fields::kAccounts)) {
    const auto& name = account->key->text;
    if (name == login && !fields["bmcAccess.username"].isInvalid()) {
      errors.add(*account->key, config::inQuotes(name) +
                                    " is the account that rackform logs in with; 'accounts' is "
                                    "for the others");
    }
    const Node& spec = *account->value;
    accounts.push_back(
        {name, textOf(spec["role"]), secretOf(spec["password"]).value_or(SecretRef{})});
  }
  return accounts;
}

/// A role that no builder has was reported with its baseline.
void checkRecipeCoversBaseline(const Fields& fields, Lowering& lowering) {
  const auto& site = lowering.site;
  const auto baseline = site.baselines.find(textOf(fields["firmware"]));
  const auto builder = site.builders.find(textOf(fields["builder"]));
  if (baseline == site.baselines.end() || builder == site.builders.end()) return;
  const auto& recipe = builder->second.recipe;
  const Role device = builder->second.device;
  if (device == Role::PowerShelf) return;  // It passes over other makers' bundles.
  for (const auto& bundle : baseline->second.bundles) {
    if (bundle.device != device || bundle.route != Route::Bmc) continue;
    if (std::ranges::find(recipe, bundle.role, &RecipeStage::role) != recipe.end()) continue;
    lowering.errors.add(fields["builder"], "the recipe of " + config::inQuotes(builder->first) +
                                               " has no role " + config::inQuotes(bundle.role) +
                                               ", which the baseline " +
                                               config::inQuotes(baseline->first) + " needs");
  }
}

}  // namespace

Lifecycle lifecycleOf(const Fields& fields) {
  for (const auto lifecycle : {Lifecycle::Planned, Lifecycle::Rma}) {
    if (fields["lifecycle"].text == nameOf(lifecycle)) return lifecycle;
  }
  return Lifecycle::Active;
}

std::shared_ptr<const Profile> makeProfile(Fields fields, const std::string& defaultBuilder,
                                           Lowering& lowering) {
  checkRecipeCoversBaseline(fields, lowering);
  Profile profile{.weight = fields.weight(), .lifecycle = lifecycleOf(fields)};
  for (const auto* label : fields.section(Fields::kLabels)) {
    profile.labels[label->key->text] = label->value->text;
  }

  auto& intent = profile.intent;
  intent.access = sharedAccess(fields, lowering);
  if (const Node& ntp = fields["bmcAccess.ntp"]; ntp.isList()) intent.ntpServers = textsOf(ntp);
  intent.accounts = accountsOf(fields, intent.access->username, lowering.errors);
  if (const Node& power = fields["power"]; power.isScalar()) {
    intent.power = power.text == "On" ? Power::On : Power::Off;
  }
  for (const auto* attribute : fields.section(Fields::kBios)) {
    intent.bios[attribute->key->text] = attribute->value->text;
  }
  intent.bootOrder = textsOf(fields["bootOrder"]);
  intent.firmware = textOf(fields["firmware"]);
  intent.builder = textOf(fields["builder"]);
  intent.defaultBuilder = defaultBuilder;
  if (const Node& host = fields["host"]; !host.isAbsent() && !host.isNull()) {
    profile.ssh = sharedSshAccess(fields, lowering);
  }

  profile.fields = std::move(fields);
  return std::make_shared<const Profile>(std::move(profile));
}

}  // namespace rackform::kinds
