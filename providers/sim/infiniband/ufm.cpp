// UFM's REST API: partitions, the manager's settings, links and the switches' ports.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/base64.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/infiniband/keys.hpp"
#include "providers/sim/infiniband/managers.hpp"
#include "providers/sim/infiniband/subnet.hpp"

namespace rackform::sim {
namespace {

struct UfmReply {
  int status = 200;
  json::value body = json::object();
};

UfmReply ufmRefusal(int status, const char* words) {
  return {status, json::object{{"error", words}}};
}

std::uint64_t ufmNumber(std::string_view text) {
  return std::strtoull(std::string(text).c_str(), nullptr, 16);
}

std::string ufmGuid(std::uint64_t guid) {
  return fmt::format("{:016x}", guid);
}

class UfmApi final : public Endpoint {
 public:
  explicit UfmApi(const FabricSurroundings& surroundings)
      : around_(surroundings), file_(surroundings.folder / "pkeys.json") {
    partitioning_.defaultIsFull = !around_.device.limitedByDefault;
    if (std::filesystem::exists(file_)) load(json::parse(readFile(file_, std::size_t{1} << 28U)));
    around_.plant.keysOf = [this](const PlantPort& port) {
      return partitioning_.tableOf(around_.plant.guidOf(port));
    };
  }

  bool acceptsConnections() override { return true; }
  std::optional<Response> screen(const Request& /*head*/) override { return std::nullopt; }

  Response handle(const Request& request) override {
    if (!admits(request)) return {.status = 401, .body = "<h1>Unauthorized</h1>\n"};
    const auto start = std::min({request.target.find("/app/"), request.target.find("/resources/"),
                                 request.target.find("/actions/"), request.target.size()});
    const std::string target = request.target.substr(start);
    const bool reads = request.method == "GET";
    const UfmReply reply = reads ? read(target) : write(request, target);
    if (!reads) {
      replaceFile(file_, json::serialize(pkeys()));
      around_.record.add(around_.clock.now(), around_.device.name, "write",
                         {{"method", request.method}, {"path", target}, {"status", reply.status}});
    }
    return {.status = reply.status,
            .headers = {{"Content-Type", "application/json"}},
            .body = json::serialize(reply.body),
            .latency = Duration(50)};
  }

 private:
  /// It cannot know a site's token, so it takes any.
  bool admits(const Request& request) const {
    const std::string_view given = request.header("authorization");
    if (request.target.starts_with("/ufmRestV3/"))
      return given.starts_with("Basic ") && !around_.faults.contains(Trap::WrongPassword);
    return given == "Basic " + base64Of(around_.device.username + ":" + around_.device.password);
  }

  UfmReply read(const std::string& target) const {
    if (target == "/app/ufm_version")
      return {200, json::object{{"ufm_release_version", "6.23.1-6"}}};
    if (target == "/app/smconf") {
      return {200, json::object{{"subnet_prefix", "0xfe80000000000000"},
                                {"m_key", kManagementKey},
                                {"sm_key", kSmKey},
                                {"sa_key", kSaKey},
                                {"m_key_per_port", true}}};
    }
    if (target == "/resources/pkeys?guids_data=true") return {200, pkeys()};
    if (target == "/resources/links") return {200, links()};
    if (target == "/resources/ports?sys_type=Switch") return {200, switchPorts()};
    return ufmRefusal(404, "not simulated");
  }

  UfmReply write(const Request& request, const std::string& target) {
    json::error_code ignored;
    const json::value parsed = json::parse(request.body, ignored);
    const JsonView body(parsed);
    const auto path = split(target, '/');  // "", "resources", "pkeys", KEY, "guids", LIST
    if (request.method == "DELETE" && path.size() == 6 && path[2] == "pkeys" && path[4] == "guids")
      return remove(ufmNumber(path[3]), split(path[5], ','));
    if (request.method == "POST" && target == "/resources/pkeys/") return add(body);
    return ufmRefusal(404, "not simulated");
  }

  UfmReply add(JsonView body) {
    const auto key = ufmNumber(body["pkey"].view());
    const auto guids = body["guids"].texts();
    if (key == 0 || key >= kDefaultPartition) return ufmRefusal(400, "invalid pkey");
    if (guids.empty() || std::ranges::any_of(guids, [](auto& one) { return one.size() != 16; }))
      return ufmRefusal(400, "invalid guids");
    if (around_.faults.contains(Trap::PkeysWontStick)) return {};
    const SubnetMember member{body["membership"].view() != "limited",
                              body["index0"].boolean().value_or(false)};
    for (const auto& guid : guids) {
      if (member.first && (partitioning_.tableOf(ufmNumber(guid)).front() & kDefaultPartition) !=
                              kDefaultPartition) {
        noteTwoFirstKeys(ufmNumber(guid), key);
      }
      partitioning_.keys[static_cast<std::uint16_t>(key)][ufmNumber(guid)] = member;
    }
    return {};
  }

  void noteTwoFirstKeys(std::uint64_t port, std::uint64_t key) const {
    if ((partitioning_.tableOf(port).front() & kDefaultPartition) == key) return;
    around_.record.add(around_.clock.now(), around_.device.name, "violation",
                       {{"what", "a port joined a partition before it left another"}});
  }

  /// A key goes with its last member.
  UfmReply remove(std::uint64_t key, const std::vector<std::string>& guids) {
    const auto found = partitioning_.keys.find(static_cast<std::uint16_t>(key));
    if (found == partitioning_.keys.end()) return ufmRefusal(404, "pkey not found");
    for (const auto& guid : guids) found->second.erase(ufmNumber(guid));
    if (found->second.empty()) partitioning_.keys.erase(found);
    return {};
  }

  json::object pkeys() const {
    json::object all;
    all["0x7fff"] = {{"partition", "management"},
                     {"ip_over_ib", true},
                     {"membership", partitioning_.defaultIsFull ? "full" : "limited"},
                     {"guids", json::array()}};
    for (const auto& [key, members] : partitioning_.keys) {
      json::array guids;
      for (const auto& [guid, member] : members) {
        guids.push_back({{"guid", ufmGuid(guid)},
                         {"index0", member.first},
                         {"membership", member.full ? "full" : "limited"}});
      }
      const auto name = fmt::format("{:#x}", key);
      all[name] = {{"partition", "api_pkey_" + name}, {"ip_over_ib", true}, {"guids", guids}};
    }
    return all;
  }

  void load(JsonView all) {
    for (const auto& entry : all.members()) {
      for (const JsonView member : JsonView(entry.value())["guids"].items()) {
        partitioning_.keys[static_cast<std::uint16_t>(ufmNumber(entry.key()))]
                          [ufmNumber(member["guid"].view())] = {
            member["membership"].view() == "full", member["index0"].boolean().value_or(false)};
      }
    }
  }

  std::string describeEnd(json::object& link, const std::string& side, const PlantPort& end) const {
    const bool isSwitch = around_.plant.isSwitch(end.node);
    const std::string guid = ufmGuid(nodeGuid(around_.plant, end));
    const std::string number = isSwitch ? end.port : "1";
    link[side + "_guid"] = guid;
    link[side + "_port"] = number;
    link[side + "_port_name"] = guid + "_" + number;
    link[side + "_port_dname"] = isSwitch ? number : "HCA-1/1";
    link[side + "_port_node_description"] = end.node + (isSwitch ? ":" : " ") + end.port;
    return guid + "_" + number;
  }

  json::array links() const {
    json::array all;
    for (const PlantLink& cable : around_.plant.links()) {
      json::object link{{"width", fmt::format("IB_{}x", linkRateOf(cable.gbps).lanes)},
                        {"severity", "Info"}};
      const std::string source = describeEnd(link, "source", cable.upper);
      const std::string destination = describeEnd(link, "destination", cable.lower);
      link["name"] = source + ":" + destination;
      all.push_back(std::move(link));
    }
    return all;
  }

  json::array switchPorts() const {
    json::array all;
    for (const PlantLink& cable : around_.plant.links()) {
      const LinkRate rate = linkRateOf(cable.gbps);
      for (const PlantPort* end : {&cable.lower, &cable.upper}) {
        if (!around_.plant.isSwitch(end->node)) continue;
        all.push_back({{"guid", ufmGuid(nodeGuid(around_.plant, *end))},
                       {"number", std::strtol(end->port.c_str(), nullptr, 10)},
                       {"system_name", end->node},
                       {"logical_state", "Active"},
                       {"active_speed", rate.generation},
                       {"active_width", fmt::format("{}x", rate.lanes)}});
      }
    }
    return all;
  }

  FabricSurroundings around_;
  std::filesystem::path file_;
  Partitioning partitioning_;
};

}  // namespace

std::unique_ptr<Endpoint> makeUfm(const FabricSurroundings& surroundings) {
  return std::make_unique<UfmApi>(surroundings);
}

}  // namespace rackform::sim
