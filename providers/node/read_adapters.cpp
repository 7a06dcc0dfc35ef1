#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/text.hpp"
#include "engine/contract/provider.hpp"
#include "providers/node/host_state.hpp"

namespace rackform::node {
namespace {

/// By PCI ID. Virtual functions, bridges and a DPU's management interface have other IDs.
const Values kAdapterModels{
    {"15b3:1021", "ConnectX-7"}, {"15b3:1023", "ConnectX-8"}, {"15b3:a2dc", "BlueField-3"}};

/// Empty if the host has neither MFT's flint nor mstflint.
Values queryAdapter(const ManagedNode& node, Shell& shell, const std::string& address,
                    std::vector<std::string>& programs) {
  for (; !programs.empty(); programs.erase(programs.begin())) {
    const auto result = node.read(shell, {programs.front(), "-d", address, "query"});
    if (exitedWith(result, Shell::kNoProgram)) continue;
    Values facts;
    for (const auto& line : split(result.output, '\n')) {
      const auto colon = line.find(':');
      const auto words = wordsIn(line.substr(colon + 1));
      if (colon == std::string::npos || words.empty()) continue;
      facts.emplace(line.substr(0, colon), printable(words.front(), 100));
    }
    if (result.succeeded() && facts.contains("PSID") && facts.contains("FW Version")) return facts;
    throw Unreachable(
        "cannot read the adapter at " + address + ": " + describeFailure(programs.front(), result),
        {});
  }
  return {};
}

/// What the functions of one chip share, even if it is on two PCI buses. Empty if it has none.
std::string chipOf(const Values& facts) {
  for (const char* key : {"Base GUID", "Base MAC"}) {
    std::string id = valueOf(facts, key);
    const auto lacks = [&](const char* digits) { return id.find_first_not_of(digits) == id.npos; };
    if (lacks("0123456789abcdef") && !lacks("0") && !lacks("f")) return id;
  }
  return "";
}

}  // namespace

void readAdapters(const ManagedNode& node, Shell& shell, HostState& state) {
  if (node.bundles.empty()) return;
  const auto listed = node.read(shell, {"lspci", "-Dn", "-d", "15b3:"});
  state.listsAdapters = !exitedWith(listed, Shell::kNoProgram);
  if (!state.listsAdapters) return;
  if (!listed.succeeded()) throw Unreachable(describeFailure("lspci", listed), {});

  std::vector<std::string> programs{"flint", "mstflint"};
  std::set<std::string> seen;
  for (const auto& line : split(listed.output, '\n')) {
    const auto words = wordsIn(line);  // 0000:03:00.0 0207: 15b3:1021
    if (words.size() < 3 || !kAdapterModels.contains(words[2])) continue;
    const std::string& address = words[0];
    if (!seen.insert(address.substr(0, address.find('.'))).second) continue;
    const Values facts = queryAdapter(node, shell, address, programs);
    if (const auto chip = chipOf(facts); !chip.empty() && !seen.insert(chip).second) continue;

    const std::string& model = kAdapterModels.at(words[2]);
    const std::string flashed = valueOf(facts, "FW Version");
    const std::string running = valueOf(facts, "FW Version(Running)");
    state.adapters.push_back(
        {.id = fmt::format("{}_{}", model,
                           std::ranges::count(state.adapters, model, &Adapter::model)),
         .model = model,
         .address = address,
         .psid = valueOf(facts, "PSID"),
         .running = running.empty() ? flashed : running,
         .flashed = flashed});
  }
  if (!programs.empty()) state.flint = programs.front();
}

}  // namespace rackform::node
