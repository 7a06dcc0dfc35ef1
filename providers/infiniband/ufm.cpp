#include "providers/infiniband/ufm.hpp"

#include <fmt/format.h>

#include "engine/base/json.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump.hpp"
#include "engine/domain/cabling/dump_builder.hpp"
#include "engine/domain/cabling/host_ports.hpp"
#include "providers/infiniband/subnet_keys.hpp"
#include "providers/infiniband/ufm_client.hpp"

namespace rackform::infiniband {
namespace {

/// To remove them, GUIDs ride in the URL.
constexpr std::size_t kGuidsPerRequest = 64;

struct UfmState {
  bool assumed = false;
  std::optional<Membership> defaultMembership;
  std::vector<std::string> otherKeys;    // The declared ones that it does not have,
  std::vector<std::string> factoryKeys;  // and the undeclared ones that protect nothing.
};

json::value ufmAnswer(const std::string& text, const std::string& path, json::kind kind) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // Hosts write their own descriptions.
  json::error_code ignored;
  json::value value = json::parse(text, ignored, {}, options);
  if (value.kind() != kind)
    throw Unreachable(fmt::format("the answer to GET {} is not UFM's JSON", path), {});
  return value;
}

std::optional<Membership> ufmMembership(JsonView word) {
  if (word.view() == "full") return Membership::Full;
  if (word.view() == "limited") return Membership::Limited;
  return std::nullopt;
}

std::vector<std::vector<std::string>> inRequests(const Guids& ports) {
  std::vector<std::vector<std::string>> requests;
  for (const Guid port : ports) {
    if (requests.empty() || requests.back().size() == kGuidsPerRequest) requests.emplace_back();
    requests.back().push_back(fmt::format("{:016x}", port));
  }
  return requests;
}

json::object joinRequest(PKey key, const std::vector<std::string>& guids, bool ipOverIb) {
  return {{"pkey", pkeyText(key)},
          {"guids", jsonArray(guids)},
          {"membership", "full"},
          {"index0", true},
          {"ip_over_ib", ipOverIb}};
}

class Ufm final : public SubnetManager {
 public:
  explicit Ufm(const Context& context) : SubnetManager(context), api_(context) {}

  cabling::Seen readLinks(const std::string& device) override {
    const std::string links = api_.get("/resources/links");
    if (trimmed(links) == "[]") throw Error(device + " shows no link at all; is its SM running?");
    cabling::Seen seen = cabling::readDump(links, device);
    addSpeeds(seen);
    return seen;
  }

  Observation observe() override {
    const auto version = read("/app/ufm_version");
    UfmState state{.defaultMembership = partitions()->defaultMembership()};
    compareKeys(state);
    return {
        .facts = {.vendor = "NVIDIA",
                  .model = "UFM " + printable(JsonView(version)["ufm_release_version"].view(), 40)},
        .detail = std::move(state)};
  }

  Observation assumeFactory() const override { return {.detail = UfmState{.assumed = true}}; }

  Diff diff(const Observation& observation) const override {
    const auto& state = std::any_cast<const UfmState&>(observation.detail);
    const auto& wanted = context().intent.defaultMembership;
    Diff diff;
    if (state.assumed) return diff;
    std::vector<std::string> todo;
    if (wanted && !state.defaultMembership) {
      todo.emplace_back(
          "it does not tell its default membership, as UFM does from 6.19: upgrade "
          "it, or check gv.cfg and leave out 'defaultMembership'");
    } else if (wanted && wanted != state.defaultMembership) {
      todo.push_back(fmt::format(
          "its default membership is {}, which its API cannot change: set default_membership = {} "
          "in gv.cfg and restart UFM",
          nameOf(*state.defaultMembership), nameOf(*wanted)));
    }
    if (!state.otherKeys.empty()) {
      todo.push_back(
          fmt::format("it does not have the declared {}, which its API cannot change: "
                      "edit its opensm.conf and restart UFM",
                      joined(state.otherKeys, " and ")));
    }
    if (!todo.empty()) diff.obstacle = {Outcome::Blocked, joined(todo, "; "), Remedy::Plan};
    if (!state.factoryKeys.empty()) {
      diff.notices.push_back(fmt::format("it has the default {}, which any host can use",
                                         joined(state.factoryKeys, " and ")));
    }
    return diff;
  }

  std::vector<RenderedFile> render() const override {
    const InfiniBandIntent& intent = context().intent;
    json::array requests;
    for (const auto& [name, key] : intent.partitions) {
      auto hosts = context().membersOf(name);
      for (auto& host : hosts) host = fmt::format("(the ports of {})", host);
      requests.push_back(joinRequest(key, hosts, true));
    }
    std::vector<RenderedFile> files{{intent.device, "pkeys.json", prettyJson(requests)}};
    constexpr const char* kByHand = "# UFM's API cannot set this. Set it there, and restart UFM.\n";
    if (intent.defaultMembership) {
      files.push_back(
          {intent.device, "gv.cfg",
           fmt::format("{}default_membership = {}\n", kByHand, nameOf(*intent.defaultMembership))});
    }
    if (!intent.keys.empty())
      files.push_back({intent.device, "opensm.conf", kByHand + keyOptionsToShow(intent)});
    return files;
  }

  void leave() override { api_.disconnect(); }

 private:
  json::value read(const std::string& path) {
    return ufmAnswer(api_.get(path), path, json::kind::object);
  }

  PartitionTable readPartitions() override {
    const json::value answer = read("/resources/pkeys?guids_data=true");
    PartitionTable table;
    for (const auto& entry : answer.as_object()) {
      const auto key = static_cast<PKey>(cabling::parseGuid(entry.key()) & kDefaultPKey);
      if (key == 0) throw Error(fmt::format("UFM lists '{}' as a key", printable(entry.key(), 40)));
      const JsonView listed(entry.value());
      Partition& partition = table.partitions[key];
      partition.ipOverIb = listed["ip_over_ib"].boolean().value_or(true);
      if (key == kDefaultPKey) partition.everyone = ufmMembership(listed["membership"]);
      for (const JsonView member : listed["guids"].items()) {
        partition.members[cabling::parseGuid(member["guid"].view())] = {
            ufmMembership(member["membership"]).value_or(Membership::Limited),
            member["index0"].boolean().value_or(false)};
      }
    }
    return table;
  }

  void commit(const std::vector<Edit>& edits) override {
    std::map<PKey, Guids> leaving;
    std::map<PKey, Guids> joining;
    for (const Edit& edit : edits) {
      for (const auto& [key, ports] : edit.leaving) leaving[key].insert(ports.begin(), ports.end());
      joining[edit.key].insert(edit.joining.begin(), edit.joining.end());
    }
    const auto before = partitions();
    for (const auto& [key, ports] : leaving) remove(key, ports);
    for (const auto& [key, ports] : joining) {
      const auto found = before->partitions.find(key);
      const bool ipOverIb = found == before->partitions.end() || found->second.ipOverIb;
      for (const auto& guids : inRequests(ports))
        api_.post("/resources/pkeys/", json::serialize(joinRequest(key, guids, ipOverIb)));
    }
  }

  void remove(PKey key, const Guids& ports) {
    for (const auto& guids : inRequests(ports)) {
      if (api_.remove(
              fmt::format("/resources/pkeys/{}/guids/{}", pkeyText(key), joined(guids, ","))))
        continue;
      const json::object older{{"pkey", pkeyText(key)}, {"guids", jsonArray(guids)}};
      api_.post("/actions/remove_guids_from_pkey", json::serialize(older));
    }
  }

  /// An account that may not read the keys will do, unless the site declares some.
  void compareKeys(UfmState& state) {
    const KeyValues declared = revealKeys(context().intent, context().secrets);
    json::value settings;
    try {
      if (!declared.empty() || !context().intent.partitions.empty()) settings = read("/app/smconf");
    } catch (const Error&) {
      if (!declared.empty()) throw;
    }
    for (const auto key : {SubnetKey::Management, SubnetKey::Sm, SubnetKey::Sa}) {
      const auto value = parseKey(JsonView(settings)[optionOf(key)].view());
      if (declared.contains(key)) {
        if (value != declared.at(key)) state.otherKeys.emplace_back(optionOf(key));
      } else if (value == factoryValueOf(key)) {
        state.factoryKeys.emplace_back(optionOf(key));
      }
    }
  }

  /// A link gives only its width. Its speed is that of a switch's port.
  void addSpeeds(cabling::Seen& seen) {
    const std::string path = "/resources/ports?sys_type=Switch";
    const auto text = api_.find(path);
    if (!text) return;
    const json::value ports = ufmAnswer(*text, path, json::kind::array);
    std::map<std::pair<Guid, std::string>, std::string> speeds;
    for (const JsonView port : ports.as_array()) {
      speeds[{cabling::parseGuid(port["guid"].view()),
              std::to_string(port["number"].integer().value_or(0))}] =
          port["active_width"].text() + port["active_speed"].text();
    }
    for (auto& link : seen.links) {
      for (const auto* end : {&link.one, &link.other}) {
        const auto found = speeds.find({seen.nodeAt(*end).guid, end->port});
        if (found == speeds.end() || cabling::dumps::gbpsOf(found->second) == 0) continue;
        link.speed = found->second;
        link.gbps = cabling::dumps::gbpsOf(link.speed);
      }
    }
  }

  UfmClient api_;
};

}  // namespace

std::unique_ptr<SubnetManager> makeUfm(const Context& context) {
  return std::make_unique<Ufm>(context);
}

}  // namespace rackform::infiniband
