// A host that runs OpenSM and has infiniband-diags.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/text.hpp"
#include "providers/sim/host/command_line.hpp"
#include "providers/sim/infiniband/managers.hpp"
#include "providers/sim/infiniband/subnet.hpp"

namespace rackform::sim {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::size_t kLargestSmFile = std::size_t{64} << 20U;
constexpr std::uint64_t kSmPort = 0x5eed0000000000aa;

std::string contentOf(const fs::path& file) {
  return fs::exists(file) ? readFile(file, kLargestSmFile) : "";
}

std::string withoutComments(std::string_view text) {
  std::string code;
  for (const auto& line : split(text, '\n')) code += line.substr(0, line.find('#')) + "\n";
  return code;
}

/// False for a rule that OpenSM cannot parse.
bool addRule(std::string rule, Partitioning& to) {
  const auto colon = rule.find(':');
  const auto sign = rule.find('=');
  if (colon == std::string::npos || sign > colon) return false;
  const std::string head = rule.substr(0, colon);
  const auto key = static_cast<std::uint16_t>(std::strtoul(&head[sign + 1], nullptr, 0) & 0x7fffU);
  std::ranges::replace(rule, '\n', ',');
  for (const auto& item : split(rule.substr(colon + 1), ',')) {
    const std::string name(trimmed(item.substr(0, item.find('='))));
    const bool full = item.find('=') == std::string::npos
                          ? head.find("defmember=full") != std::string::npos
                          : item.find("=full") != std::string::npos;
    if (name == "ALL" && key == kDefaultPartition) to.defaultIsFull = full;
    if (name.empty() || name.starts_with("ALL") || name == "SELF" || name == "NONE") continue;
    char* end = nullptr;
    const std::uint64_t port = std::strtoull(name.c_str(), &end, 0);
    if (port == 0 || *end != '\0') return false;
    to.keys[key][port] = {full, head.find("indx0") != std::string::npos};
  }
  return true;
}

/// On any mistake OpenSM drops every partition, and makes every port a full member of the default.
std::optional<Partitioning> parsePartitions(const std::string& text) {
  const std::string code = withoutComments(text);
  for (const auto& line : split(code, '\n')) {
    if (line.size() > 4093 || line.find('\r') != std::string::npos || trimmed(line) == ";")
      return std::nullopt;
  }
  Partitioning partitioning{.defaultIsFull = false};
  for (const auto& rule : split(code, ';')) {
    if (!trimmed(rule).empty() && !addRule(rule, partitioning)) return std::nullopt;
  }
  return trimmed(code).empty() ? std::nullopt : std::optional(partitioning);
}

/// Of a line such as "m_key 0x12" or "m_key=0x12".
std::uint64_t settingIn(const std::string& text, const std::string& name, std::uint64_t usual) {
  for (const auto& line : split(text, '\n')) {
    if (line.starts_with(name + " ") || line.starts_with(name + "="))
      usual = std::strtoull(&line[name.size() + 1], nullptr, 0);
  }
  return usual;
}

/// A site may choose its files' paths, so each is known by what is first moved there. Any program
/// that it does not know counts as the site's command to reload.
class OpenSmShell final : public Shell {
 public:
  explicit OpenSmShell(const FabricSurroundings& surroundings) : around_(surroundings) {
    takeLoaded();
    around_.plant.keysOf = [this](const PlantPort& port) {
      return partitioning_.tableOf(around_.plant.guidOf(port));
    };
  }

  std::optional<Time> boot() override { return Time{}; }
  const std::string& username() const override { return around_.device.hostUsername; }

  std::string absolute(const std::string& path) const override {
    return (fs::path("/root") / path).lexically_normal();
  }

  fs::path stored(const std::string& path) override {
    fs::path file = around_.folder / "root" / fs::path(absolute(path)).relative_path();
    fs::create_directories(file.parent_path());
    return file;
  }

  Completed run(const std::string& commandLine) override {
    auto words = splitCommandLine(commandLine).value_or(Words{});
    if (words.size() > 3 && words[0] == "sudo") words.erase(words.begin(), words.begin() + 3);
    if (words.empty()) return {2, "", "sh: only plain and quoted words are simulated\n"};
    const std::string program = fs::path(words.front()).filename();
    if (program == "cat" || program == "test" || program == "rm" || program == "install" ||
        program == "mv") {
      return onFiles(program, words);
    }
    if (words.size() > 2 && words[1] == "-z") return diagnose(program, words);
    reload();
    return {};
  }

 private:
  Completed onFiles(const std::string& program, const Words& words) {
    const std::string& last = words.back();
    if (words.size() < 3) return {2, "", program + ": missing operand\n"};
    if (program == "test") return {words[1] == "-e" && fs::exists(stored(last)) ? 0 : 1};
    if (program == "rm") {
      for (std::size_t at = 3; at < words.size(); ++at) fs::remove(stored(words[at]));
      return {};
    }
    const auto source = stored(program == "cat" ? last : words[words.size() - 2]);
    if (!fs::exists(source)) return {1, "", program + ": No such file or directory\n"};
    const std::string content = contentOf(source);
    if (program == "cat") return {0, content};
    replaceFile(stored(last), content);
    if (program == "install") return {};
    fs::remove(source);
    if (fs::path(last).filename().string().starts_with('.')) return {};
    const bool partitions = withoutComments(content).find(';') != std::string::npos;
    replaceFile(around_.folder / (partitions ? "partitions.path" : "options.path"), last);
    note("write", {{"path", last}});
    return {};
  }

  Completed diagnose(const std::string& program, const Words& words) {
    const std::string config = contentOf(stored(words[2]));
    const std::uint64_t managementKey = settingIn(options_, "m_key", 0);
    Completed silence{255, "", program + ": iberror: failed: query\n"};
    if (program == "saquery") {
      const auto given = settingIn(config, "sa_key", 0);
      return given == 0 || given == settingIn(options_, "sa_key", 1) ? Completed{} : silence;
    }
    if (managementKey != 0 && settingIn(options_, "m_key_protection_level", 0) >= 2 &&
        settingIn(config, "m_key", 0) != managementKey) {
      return silence;
    }
    if (program == "ibnetdiscover") return {0, topologyText(around_.plant)};
    if (program == "sminfo") {
      return {0, fmt::format("sminfo: sm lid 1 sm guid {:#x}, activity count 1 priority 0 state 3 "
                             "SMINFO_MASTER\n",
                             kSmPort)};
    }
    const std::uint64_t port = std::strtoull(words.back().c_str(), nullptr, 0);
    if (program != "smpquery" || !isOnSubnet(port)) return silence;
    if (std::ranges::count(words, "portinfo") > 0)
      return {0, fmt::format("Mkey:............................{:#018x}\n", managementKey)};
    auto table = partitioning_.tableOf(port);
    table.resize(std::max<std::size_t>(table.size(), 8));
    return {0,
            fmt::format("   0: {:#06x}\n8 pkeys capacity for this port\n", fmt::join(table, " "))};
  }

  bool isOnSubnet(std::uint64_t guid) {
    if (adapters_.empty()) {
      for (const auto& cable : around_.plant.description().cables) {
        const PlantPort port{cable.lower, cable.lowerPort};
        if (!around_.plant.isSwitch(port.node)) adapters_[around_.plant.guidOf(port)] = port;
      }
    }
    const auto found = adapters_.find(guid);
    if (found == adapters_.end()) return guid == kSmPort;
    const auto links = around_.plant.linksOf(found->second.node);
    return std::ranges::count(links, found->second, &PlantLink::lower) > 0;
  }

  void reload() {
    for (const std::string name : {"partitions", "options"}) {
      const std::string path = contentOf(around_.folder / (name + ".path"));
      if (path.empty() || (name == "partitions" && around_.faults.contains(Trap::PkeysWontStick)))
        continue;
      replaceFile(around_.folder / (name + ".loaded"), contentOf(stored(path)));
    }
    note("sm-reload", {});
    if (!takeLoaded()) note("violation", {{"what", "OpenSM could not parse its partitions"}});
  }

  bool takeLoaded() {
    const auto file = around_.folder / "partitions.loaded";
    const auto parsed = parsePartitions(contentOf(file));
    partitioning_ = parsed.value_or(Partitioning{});
    options_ = contentOf(around_.folder / "options.loaded");
    return parsed || !fs::exists(file);
  }

  void note(std::string_view event, const json::object& details) const {
    around_.record.add(around_.clock.now(), around_.device.name, event, details);
  }

  FabricSurroundings around_;
  Partitioning partitioning_;
  std::string options_;
  std::map<std::uint64_t, PlantPort> adapters_;
};

}  // namespace

std::unique_ptr<Shell> makeOpenSmHost(const FabricSurroundings& surroundings) {
  return std::make_unique<OpenSmShell>(surroundings);
}

}  // namespace rackform::sim
