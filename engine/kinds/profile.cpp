#include "engine/kinds/profile.hpp"

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/kinds/address.hpp"
#include "engine/kinds/layers.hpp"
#include "engine/kinds/rack_groups.hpp"

namespace rackform::kinds {
namespace {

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

void checkBaselineFits(const Fields& fields, Role role, Lowering& lowering) {
  const auto& site = lowering.site;
  const auto baseline = site.baselines.find(textOf(fields["firmware"]));
  if (baseline == site.baselines.end()) return;
  const auto& bundles = baseline->second.bundles;
  if (std::ranges::count(bundles, role, &Bundle::device) == 0) {
    lowering.warnings.addOnce(fields["firmware"], "the baseline " +
                                                      config::inQuotes(baseline->first) +
                                                      " has no bundle for " + pluralOf(role));
  }
  const auto builder = site.builders.find(textOf(fields["builder"]));
  if (builder == site.builders.end() || builder->second.device != role) return;
  std::vector<std::string> missing;
  bool coversSome = false;
  for (const auto& bundle : bundles) {
    if (bundle.device != role || bundle.route != Route::Bmc) continue;
    if (std::ranges::count(builder->second.recipe, bundle.role, &RecipeStage::role) != 0) {
      coversSome = true;
    } else {
      missing.push_back(bundle.role);
    }
  }
  // Each maker of shelves has roles of its own, and one baseline may serve them all.
  if (coversSome && role != Role::Compute) return;
  for (const auto& lacked : missing) {
    lowering.errors.add(fields["builder"], "the recipe of " + config::inQuotes(builder->first) +
                                               " has no role " + config::inQuotes(lacked) +
                                               ", which the baseline " +
                                               config::inQuotes(baseline->first) + " needs");
  }
}

template <typename Value>
Value namedBy(const Node& name, const std::map<std::string, Value>& declared) {
  const auto found = declared.find(textOf(name));
  return found != declared.end() ? found->second : nullptr;
}

void addPowerAndCooling(const Fields& fields, MachineIntent& intent) {
  if (const Node& power = fields["power"]; power.isScalar()) {
    intent.power = power.text == "On" ? Power::On : Power::Off;
  }
  intent.gpuPowerCapWatts = integerOf(fields["gpuPowerCap"]);
  if (const Node& leak = fields["powerOffOnLeak"]; leak.isScalar()) {
    intent.powerOffOnLeak = isTrue(leak);
  }
  intent.cooling = {numberOf(fields["minimumFlow"]), numberOf(fields["maximumSupplyCelsius"])};
}

void addHostFields(const Fields& fields, Role role, Profile& profile, Lowering& lowering) {
  auto& intent = profile.intent;
  intent.image = namedBy(fields["image"], lowering.site.images);
  intent.settings = namedBy(fields["settings"], lowering.site.nodeSettings);
  if (fields["host"].isAbsent() || fields["host"].isNull()) return;
  if (role != Role::Switch) {
    profile.ssh = sharedSshAccess(fields, lowering);
    return;
  }
  SwitchOsIntent os{.access = sharedAccess(fields, "hostAccess.", "admin", lowering)};
  os.sshPort = integerOf(fields["hostAccess.sshPort"]).value_or(os.sshPort);
  intent.switchOs = std::move(os);
}

}  // namespace

std::shared_ptr<const BmcAccess> sharedAccess(const Fields& fields, const std::string& prefix,
                                              const char* username, Lowering& lowering) {
  std::vector<const Node*> sources;
  const auto field = [&](const std::string& key) -> const Node& {
    return *sources.emplace_back(&fields[prefix + key]);
  };
  BmcAccess access{.username = textOf(field("username"), username),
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

  auto& shared = lowering.accessBySources[{access.username, sources}];
  if (!shared) shared = std::make_shared<const BmcAccess>(std::move(access));
  return shared;
}

void checkBuilderBuilds(const Node& name, Role role, Lowering& lowering) {
  const auto builder = lowering.site.builders.find(textOf(name));
  if (builder == lowering.site.builders.end() || builder->second.device == role) return;
  lowering.errors.addOnce(name, "the builder " + config::inQuotes(builder->first) + " is for " +
                                    pluralOf(builder->second.device) + ", not " + pluralOf(role));
}

Lifecycle lifecycleOf(const Fields& fields) {
  for (const auto lifecycle : {Lifecycle::Planned, Lifecycle::Rma}) {
    if (fields["lifecycle"].text == nameOf(lifecycle)) return lifecycle;
  }
  return Lifecycle::Active;
}

std::shared_ptr<const Profile> makeProfile(Fields fields, Role role,
                                           const std::string& defaultBuilder, Lowering& lowering) {
  checkBuilderBuilds(fields["builder"], role, lowering);
  checkBaselineFits(fields, role, lowering);
  Profile profile{.role = role, .weight = fields.weight(), .lifecycle = lifecycleOf(fields)};
  for (const auto* label : fields.section(Fields::kLabels)) {
    profile.labels[label->key->text] = label->value->text;
  }

  auto& intent = profile.intent;
  intent.access = sharedAccess(fields, "bmcAccess.", "root", lowering);
  if (const Node& ntp = fields["bmcAccess.ntp"]; ntp.isList()) intent.ntpServers = textsOf(ntp);
  intent.accounts = accountsOf(fields, intent.access->username, lowering.errors);
  addPowerAndCooling(fields, intent);
  for (const auto* attribute : fields.section(Fields::kBios)) {
    intent.bios[attribute->key->text] = attribute->value->text;
  }
  intent.bootOrder = textsOf(fields["bootOrder"]);
  intent.firmware = textOf(fields["firmware"]);
  intent.builder = textOf(fields["builder"]);
  intent.defaultBuilder = defaultBuilder;
  addHostFields(fields, role, profile, lowering);

  profile.fields = std::move(fields);
  return std::make_shared<const Profile>(std::move(profile));
}

Profile serviceProfile(const Node& host, const Node& sshAccess, Lowering& lowering) {
  Profile profile = *makeProfile(lowering.defaults.under(readSshLayer(sshAccess, lowering)),
                                 Role::Service, "", lowering);
  profile.intent = {.access = std::make_shared<const BmcAccess>()};
  if (!host.isScalar()) return profile;
  profile.ssh = sharedSshAccess(profile.fields, lowering);
  try {
    profile.intent.serviceHost = {parseSshAddress(host.text), profile.ssh};
  } catch (const Error& error) {
    lowering.errors.add(host, error.what());
  }
  return profile;
}

}  // namespace rackform::kinds
