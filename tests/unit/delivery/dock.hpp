#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "engine/config/secret_table.hpp"
#include "engine/kinds/import/import.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {

inline constexpr const char* kHeadings = "rack,type,slot,serial,BMC MAC,host MAC,password\n";

/// A made-up device, whose serial, MACs and password follow from `id`.
inline std::string rowOf(const std::string& place, int id) {
  return fmt::format(
      "{0},SN{1},02:00:00:0a:{2:02x}:{3:02x},02:00:00:0b:{2:02x}:{3:02x},hunter{1}\n", place, id,
      id / 256, id % 256);
}

/// A site in memory that deliveries arrive at. Its model has compute trays in the slots 1, 2 and 4
/// with two DPUs each, a switch tray in slot 3, and a shelf.
struct Dock {
  Dock() {
    subnets(R"(bmc: {cidr: 10.20.0.0/24, gateway: 10.20.0.1, holds: [bmc]},
                      hosts: {cidr: 10.21.0.0/24, holds: [host]})");
  }

  void subnets(const std::string& list, const std::string& more = "") {
    files["network.yaml"] = document("Network", "n", "{subnets: {" + list + "}" + more + "}");
  }

  delivery::ImportPlan import(const std::vector<std::string>& texts) {
    std::vector<delivery::SheetFile> sheets;
    sheets.reserve(texts.size());
    for (const auto& text : texts)
      sheets.push_back({fmt::format("{}.csv", sheets.size() + 1), text});
    auto plan = delivery::planImport(MemoryFiles(files), sheets, model);
    for (const auto& file : plan.files)
      files[file.location.lexically_relative("/site")] = file.content;
    return plan;
  }

  delivery::ImportPlan deliver(const std::string& rows) { return import({kHeadings + rows}); }

  std::string refusal(const std::vector<std::string>& texts) {
    try {
      import(texts);
    } catch (const Error& error) {
      return error.what();
    }
    return "it was imported";
  }

  Site site() const { return loadSite(MemoryFiles(files)); }
  Device device(const std::string& name) const { return site().inventory.at(name); }
  config::SecretTable passwords() const {
    return config::parseSecretTable(files.at(".secrets/factory-passwords.json"));
  }

  void edit(const std::string& file, const std::string& from, const std::string& to) {
    auto& text = files.at(file);
    text.replace(text.find(from), from.size(), to);
  }

  std::string model = "small";
  std::map<std::string, std::string> files{
      {"site.yaml",
       document("Site", "s", "{bmc: {password: {env: B}}, nvos: {password: {env: N}}}") +
           document("RackModel", "small", R"({
             compute: {count: 3, slots: [1, 2, 4], gpusPerTray: 4, builder: nvidia-gb200},
             switches: {count: 1, slots: [3]}, powerShelves: {count: 1}, dpus: {count: 6}})")}};
};

/// "added r1-c01, planned r1-c02".
inline std::string changesIn(const delivery::ImportPlan& plan) {
  const std::vector<std::string> words{"added", "replaced", "updated", "planned"};
  std::string text;
  for (const auto& change : plan.changes) {
    text += (text.empty() ? "" : ", ") + words[static_cast<std::size_t>(change.kind)] + " " +
            change.device;
  }
  return text;
}

inline std::string warningsIn(const delivery::ImportPlan& plan) {
  return InvalidInput(plan.warnings).what();
}

}  // namespace rackform::testing
