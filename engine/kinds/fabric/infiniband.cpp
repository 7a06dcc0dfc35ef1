// The `infiniband` section of a Fabric: its subnet manager, partitions and keys.

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/fabric_infiniband.hpp"
#include "engine/kinds/address.hpp"
#include "engine/kinds/fabric/fabric_lowering.hpp"

namespace rackform::kinds {
namespace {

class SubnetLowering {
 public:
  explicit SubnetLowering(FabricLowering& from)
      : from_(from), section_(from.spec()["infiniband"]), errors_(from.errors()) {
    intent_.device = from.fabric.name + "-sm";
  }

  void lower() && {
    if (!section_.isMap()) return;
    readManager();
    intent_.timeout =
        positiveDuration(section_, "timeout", errors_).value_or(std::chrono::minutes(2));
    show("timeout", formatDuration(intent_.timeout), section_["timeout"]);
    if (const Node& given = section_["defaultMembership"]; given.isScalar()) {
      intent_.defaultMembership = given.text == "full" ? Membership::Full : Membership::Limited;
      show("defaultMembership", given.text, given);
    }
    for (const auto& [name, spec] : section_["partitions"].entries) {
      if (spec->isMap()) readPartition(*name, *spec);
    }
    readKeys();
    if (errors_.empty()) warnOfReach();
    from_.fabric.infiniBand = std::make_shared<const InfiniBandIntent>(std::move(intent_));
  }

 private:
  void show(std::string path, std::string value, const Node& origin) const {
    from_.addSetting(intent_.device, std::move(path), std::move(value), origin);
  }

  void readManager() {
    const Entry* ufm = section_.find("ufm");
    const Entry* opensm = section_.find("opensm");
    if (ufm != nullptr && opensm != nullptr) {
      errors_.add(*opensm->key, "a fabric has one subnet manager: 'ufm' or 'opensm'");
    } else if (ufm != nullptr) {
      readUfm(*ufm->key, *ufm->value);
    } else if (opensm != nullptr) {
      readOpenSm(*opensm->key, *opensm->value);
    } else {
      errors_.add(*from_.spec().find("infiniband")->key,
                  "'infiniband' needs a subnet manager: 'ufm' or 'opensm'");
    }
  }

  void readUfm(const Node& key, const Node& spec) {
    const InfiniBandIntent::Ufm ufm{secretOf(spec["token"]), textOf(spec["prefix"])};
    const Node& access = spec["access"];
    if (spec["token"].isAbsent() && access["password"].isAbsent()) {
      errors_.add(key, "'ufm' needs a 'token', or a 'password' under 'access'");
    } else if (ufm.token && (access["password"].isMap() || access["username"].isScalar())) {
      errors_.add(*spec.find("token")->key, "'token' takes the place of a username and a password");
    }
    if (ufm.token) show("token", ufm.token->describe(), spec["token"]);
    if (!ufm.prefix.empty()) show("prefix", ufm.prefix, spec["prefix"]);
    intent_.manager = ufm;
    const Node& address = spec["address"];
    if (!address.isScalar()) return;
    try {
      from_.addApiDevice({.name = intent_.device, .role = Role::Service},
                         parseEndpoint(address.text), address, access, "admin");
    } catch (const Error& error) {
      errors_.add(address, error.what());
    }
  }

  void readOpenSm(const Node& key, const Node& spec) {
    InfiniBandIntent::OpenSm opensm;
    opensm.partitionsFile = textOf(spec["partitionsFile"], opensm.partitionsFile);
    opensm.optionsFile = textOf(spec["optionsFile"], opensm.optionsFile);
    if (spec["reload"].isList()) opensm.reload = textsOf(spec["reload"]);
    if (opensm.partitionsFile == opensm.optionsFile) {
      errors_.add(key, "'partitionsFile' and 'optionsFile' must be two files");
    }
    if (spec["host"].isAbsent() && spec["sshAccess"].isMap()) {
      errors_.add(*spec.find("sshAccess")->key, "'sshAccess' needs a 'host' to log in to");
    }
    std::vector<std::string> words;
    std::ranges::transform(opensm.reload, std::back_inserter(words), shellWord);
    show("reload", joined(words, " "), spec["reload"]);
    show("partitionsFile", opensm.partitionsFile, spec["partitionsFile"]);
    show("optionsFile", opensm.optionsFile, spec["optionsFile"]);
    intent_.manager = std::move(opensm);
    from_.addHostedService(intent_.device, key, spec["host"], spec["sshAccess"]);
  }

  std::optional<PKey> keyOf(const Node& node) {
    if (!node.isScalar()) return std::nullopt;
    const auto number = std::stoul(node.text, nullptr, 0);
    const auto key = static_cast<PKey>(number & kDefaultPKey);
    const auto other = std::ranges::find_if(intent_.partitions,
                                            [&](const auto& one) { return one.second == key; });
    if (number > UINT16_MAX || key == 0) {
      errors_.add(node, node.text + " is not a valid key; use 0x1 to 0x7ffe");
    } else if (key == kDefaultPKey) {
      errors_.add(node, node.text + " is reserved for the default partition; use 0x1 to 0x7ffe");
    } else if (number != key) {
      errors_.add(node, fmt::format("the top bit of {} marks full membership; the key is {}",
                                    node.text, pkeyText(key)));
    } else if (other != intent_.partitions.end()) {
      errors_.add(node, fmt::format("the partition {} has the key {} too",
                                    config::inQuotes(other->first), pkeyText(key)));
    } else {
      return key;
    }
    return std::nullopt;
  }

  void readPartition(const Node& name, const Node& spec) {
    const auto key = keyOf(spec["pkey"]);
    const Node& members = spec["members"];
    const auto hosts = from_.hostsOf(members);
    for (const auto& host : hosts) {
      const auto [first, fresh] = from_.fabric.partitionOf.emplace(host, name.text);
      if (fresh) continue;
      errors_.addOnce(members, fmt::format("{} is in the partition {} too; a host has at most one",
                                           host, config::inQuotes(first->second)));
    }
    if (!key) return;
    intent_.partitions[name.text] = *key;
    const auto path = "partitions." + name.text;
    show(path + ".pkey", pkeyText(*key), spec["pkey"]);
    show(path + ".members", hosts.empty() ? "none" : joined(foldNames(hosts), ","), members);
    for (const auto& host : hosts) {
      from_.addSetting(host, "infiniband.partition",
                       fmt::format("{} ({})", name.text, pkeyText(*key)), members);
    }
  }

  void readKeys() {
    for (const auto key : {SubnetKey::Management, SubnetKey::Sm, SubnetKey::Sa}) {
      const Node& node = section_["keys"][nameOf(key)];
      const auto secret = secretOf(node);
      if (!secret) continue;
      intent_.keys[key] = *secret;
      show(fmt::format("keys.{}", nameOf(key)), secret->describe(), node);
    }
  }

  /// What is valid, and will not let hosts talk as the site seems to mean.
  void warnOfReach() const {
    std::vector<std::string> outside;
    std::vector<std::string> unread;
    for (const auto& node : from_.fabric.design.nodes) {
      const Device* host = node.isSwitch() ? nullptr : from_.inventory.find(node.name);
      if (host == nullptr || host->lifecycle != Lifecycle::Active) continue;
      if (!from_.fabric.partitionOf.contains(node.name)) {
        outside.push_back(node.name);
      } else if (from_.lowering.fleet.sourceOf(*host).hostSource == nullptr) {
        unread.push_back(node.name);
      }
    }
    const auto warn = [&](const char* key, std::string_view text,
                          const std::vector<std::string>& hosts) {
      from_.lowering.warnings.add(
          *section_.find(key)->key,
          std::string(text) + printable(joined(foldNames(hosts), ","), 200));
    };
    if (!unread.empty())
      warn("partitions", "ports are read from a 'host', so these cannot join: ", unread);
    if (intent_.defaultMembership == Membership::Limited && !outside.empty()) {
      warn("defaultMembership",
           "these are in no partition, so they can talk to no host: ", outside);
    } else if (!intent_.defaultMembership && intent_.partitions.size() > 1) {
      warn("partitions", "partitions keep hosts apart only with 'defaultMembership: limited'", {});
    }
  }

  FabricLowering& from_;
  const Node& section_;
  config::Diagnostics& errors_;
  InfiniBandIntent intent_;
};

}  // namespace

void lowerInfiniBand(FabricLowering& from) {
  SubnetLowering(from).lower();
}

}  // namespace rackform::kinds
