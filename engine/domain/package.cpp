#include "engine/domain/package.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/error.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/versions.hpp"

namespace rackform {
namespace {

constexpr std::uint16_t kRootOfTrustIdentifier = 0xff00;

/// Where one component shows in an inventory.
struct InventoryPlace {
  std::string_view component;
  std::string_view ids;
  std::string_view rootOfTrustIds = {};  // Of the root of trust that shares its record.
};

struct PackageRole {
  std::string_view name;
  std::string_view board;                   // Empty if its part numbers are not known.
  std::vector<std::string_view> principal;  // A package for this role has one of these.
  std::vector<InventoryPlace> places;
  std::vector<std::string_view> standInIds;
};

constexpr std::string_view kHgxBoard = "a compute tray's HMC";
constexpr std::string_view kTrayBoard = "a compute tray's BMC";
constexpr std::string_view kSwitchBoard = "a switch tray";
/// Stands for the only component of a package, whatever it is called.
constexpr std::string_view kSoleComponent = "*";

const std::vector<PackageRole>& packageRoles() {
  static const std::vector<PackageRole> roles{
      {"hmc",
       kHgxBoard,
       {"hmc", "gpu", "sbios", "fpga", "cpld"},
       {{"hmc", "HGX_FW_BMC_*", "HGX_FW_ERoT_BMC_*"},
        {"sbios", "HGX_FW_CPU_*", "HGX_FW_ERoT_CPU_*"},
        {"fpga", "HGX_FW_FPGA_*", "HGX_FW_ERoT_FPGA_*"},
        {"gpu", "HGX_FW_GPU_*"},
        {"cpld", "HGX_FW_CPLD_*"}},
       {"HGX_FW_BMC_*", "HGX_FW_GPU_*"}},
      // It is sent to the CPUs alone, so nothing else in it is flashed.
      {"bios", kHgxBoard, {"sbios"}, {{"sbios", "HGX_FW_CPU_*"}}, {"HGX_FW_CPU_*"}},
      // The tray's CPLDs are left out: they report "0x00 0x0c 0x06 0x04" for "C_06_04".
      {"bmc",
       kTrayBoard,
       {"bmc"},
       {{"bmc", "FW_BMC_*", "FW_ERoT_BMC_*"}, {"bmc", "BMC"}, {"sma", "SMA_*"}},
       {"FW_BMC_*", "BMC"}},
      {"switch-bmc",
       kSwitchBoard,
       {"bmc"},
       {{"bmc", "BMC", "EROT-BMC"}, {"fpga", "FPGA", "EROT-FPGA"}},
       {"BMC"}},
      {"switch-bios", kSwitchBoard, {"sbios"}, {{"sbios", "BIOS", "EROT-CPU"}}, {"BIOS"}},
      {"switch-cpld", kSwitchBoard, {"cpld"}, {{"cpld", "CPLD1"}}, {"CPLD1"}},
      {"nvos", {}, {}, {}, {"NVOS"}},
      {"connectx",
       {},
       {"cx7", "cx8"},
       {{"cx7", "ConnectX-7*"}, {"cx8", "ConnectX-8*"}},
       {"ConnectX-*"}},
      {"bluefield", {}, {"bf3"}, {{"bf3", "BlueField-3*"}}, {"BlueField-3*"}},
      // Restarting the BMC does not activate its root of trust, which is therefore left out.
      {"dpu-bmc", {}, {"bmc"}, {{kSoleComponent, "BMC_Firmware"}}, {"BMC_Firmware"}},
      {"delta-pmc", {}, {"bmc"}, {{kSoleComponent, "FW_PMC_primary"}}, {"FW_PMC_primary"}},
      {"delta-psu", {}, {}, {}, {"FW_PSU_*"}},
      {"liteon-pmc", {}, {}, {}, {"pmc_*"}},
      {"liteon-psu", {}, {}, {}, {"FW_PSU_*"}},
  };
  return roles;
}

const PackageRole* findPackageRole(std::string_view name) {
  const auto found = std::ranges::find(packageRoles(), name, &PackageRole::name);
  return found == packageRoles().end() ? nullptr : &*found;
}

struct BoardMark {
  std::string_view inName;
  std::string_view board;
  std::string_view gpuModel = {};
};

/// By the part number in the package's name, such as "GB200-P4975_0004_240819.1.0".
BoardMark boardOfPackage(std::string_view name) {
  for (const BoardMark& mark : std::initializer_list<BoardMark>{{"P4975", kHgxBoard, "gb200"},
                                                                {"P4059", kHgxBoard, "gb300"},
                                                                {"P4972", kTrayBoard, "gb200"},
                                                                {"P4058", kTrayBoard, "gb300"},
                                                                {"P4978", kSwitchBoard},
                                                                {"HGX-GB", kHgxBoard}}) {
    if (name.find(mark.inName) != std::string_view::npos) return mark;
  }
  return {};
}

struct NamedComponent {
  const PackageHeader::Record* record;
  std::string name;  // As the header has it: "SMR".
  std::string kind;  // As the table of roles has it: "fpga".
  std::string version;
};

std::string kindOfComponent(const std::string& name, const PackageHeader::Component& component) {
  std::string kind = lowercase(name);
  std::erase_if(kind, [](char c) { return c == '_' || c == '-' || c == ' '; });
  if (component.identifier == kRootOfTrustIdentifier) return "erot";
  if (kind == "smr") return "fpga";
  if (kind == "bios") return "sbios";
  // An adapter's family leads its version, which says more than a name does.
  if (globMatches("28.??.????", component.version)) return "cx7";
  if (globMatches("40.??.????", component.version)) return "cx8";
  return globMatches("32.??.????", component.version) ? "bf3" : kind;
}

/// A record lists "name:model:vendor" for each of its components, or once for all of them.
std::vector<NamedComponent> namedComponents(const PackageHeader& header) {
  std::vector<NamedComponent> named;
  for (const auto& record : header.records) {
    const auto entries = split(record.setVersion, ',');
    for (std::size_t at = 0; at < record.components.size(); ++at) {
      const auto& component = header.components.at(record.components[at]);
      const auto entry = entries.size() == 1 ? entries[0] : at < entries.size() ? entries[at] : "";
      std::string name(trimmed(std::string_view(entry).substr(0, entry.find(':'))));
      auto kind = kindOfComponent(name, component);
      named.push_back({&record, std::move(name), std::move(kind), component.version});
    }
  }
  return named;
}

/// Names that no role knows are no evidence either way.
void checkComponentsFit(const PackageRole& role, const std::vector<NamedComponent>& components) {
  std::set<std::string> foreign;
  for (const auto& component : components) {
    const auto has = [&](const PackageRole& one) {
      return std::ranges::count(one.principal, component.kind) > 0;
    };
    if (has(role)) return;
    if (std::ranges::any_of(packageRoles(), has)) foreign.insert(component.name);
  }
  if (foreign.empty()) return;
  throw Error(
      fmt::format("is for other hardware: it holds firmware for {}, and none for the role {}",
                  joined({foreign.begin(), foreign.end()}, ", "), role.name));
}

/// A switch's one CPLD image names the part and revision of each of its CPLDs in turn.
void addSwitchCplds(const std::string& version, Package& package) {
  const auto fields = split(version, '_');
  if (fields.size() % 2 != 0) {
    package.untracked.emplace_back("CPLD");
    return;
  }
  for (std::size_t at = 0; at < fields.size(); at += 2) {
    package.images.push_back({fmt::format("CPLD{}", at / 2 + 1),
                              fmt::format("{}{}_{}", fields[at].starts_with("CPLD") ? "" : "CPLD",
                                          fields[at], fields[at + 1])});
  }
}

void addImagesAt(const InventoryPlace& place, const NamedComponent& component,
                 const std::vector<NamedComponent>& all, Package& package) {
  if (place.ids == "CPLD1") return addSwitchCplds(component.version, package);
  package.images.push_back({std::string(place.ids), component.version, component.record->apSku});
  for (const auto& other : all) {
    if (other.record != component.record || other.kind != "erot") continue;
    if (place.rootOfTrustIds.empty() || other.version.empty()) continue;
    package.images.push_back(
        {std::string(place.rootOfTrustIds), other.version, component.record->ecSku});
  }
}

/// A role of the site's own is read as the built-in one that its package's board takes.
const PackageRole* roleForBoard(std::string_view board) {
  if (board == kHgxBoard) return findPackageRole("hmc");
  return board == kTrayBoard ? findPackageRole("bmc") : nullptr;
}

}  // namespace

Package::Versions Package::versions() const {
  Versions first;
  for (const auto& image : images) first.emplace(image.ids, image.version);
  return first;
}

std::vector<const Package::Image*> Package::imagesFor(std::string_view id) const {
  std::vector<const Image*> found;
  for (const auto& image : images) {
    if (globMatches(image.ids, id)) found.push_back(&image);
  }
  return found;
}

std::vector<std::string> Package::contradictions(const Versions& declared) const {
  std::vector<std::string> found;
  for (const auto& [glob, version] : declared) {
    std::set<std::string> offered;
    for (const auto& image : images) {
      if (globsOverlap(glob, image.ids)) offered.insert(image.version);
    }
    const bool agrees = std::ranges::any_of(offered, [&declared = version](const auto& one) {
      return sameVersion(declared, one) || sameVersion(one, declared);
    });
    if (offered.empty() || agrees) continue;
    found.push_back(fmt::format("{} is declared as {}, and its header says {}", glob, version,
                                joined({offered.begin(), offered.end()}, " or ")));
  }
  return found;
}

Package packageFor(std::string_view roleName, const PackageHeader& header) {
  const BoardMark mark = boardOfPackage(header.name);
  Package package{.name = header.name, .gpuModel = std::string(mark.gpuModel)};
  const PackageRole* role = findPackageRole(roleName);
  const auto components = namedComponents(header);
  if (role != nullptr) {
    if (!mark.board.empty() && mark.board != role->board) {
      throw Error(fmt::format("is for other hardware: {} is a package for {}, not for the role {}",
                              header.name, mark.board, roleName));
    }
    checkComponentsFit(*role, components);
  } else {
    role = roleForBoard(mark.board);
  }
  const auto own =
      std::ranges::count_if(components, [](const auto& c) { return c.kind != "erot"; });
  for (const auto& component : components) {
    if (component.kind == "erot") continue;
    bool placed = false;
    for (const auto& place : role != nullptr ? role->places : std::vector<InventoryPlace>{}) {
      if (place.component != component.kind && (place.component != kSoleComponent || own != 1))
        continue;
      placed = !component.version.empty();
      if (placed) addImagesAt(place, component, components, package);
    }
    if (!placed && std::ranges::count(package.untracked, component.name) == 0)
      package.untracked.push_back(component.name);
  }
  return package;
}

Package standInPackage(std::string_view role, const std::string& version) {
  Package package{.givesVersions = true, .standsIn = true};
  if (const PackageRole* known = findPackageRole(role)) {
    package.images.reserve(known->standInIds.size());
    for (const auto ids : known->standInIds) package.images.push_back({std::string(ids), version});
  }
  return package;
}

bool fitsSku(const Package::Image& image, std::string_view reported) {
  auto sku = lowercase(reported);
  if (sku.starts_with("0x")) sku.erase(0, 2);
  if (image.sku.empty() || image.sku == sku) return true;
  // Some controllers drop the last byte, and give the other three in reverse.
  return image.sku.size() == 8 &&
         sku == image.sku.substr(4, 2) + image.sku.substr(2, 2) + image.sku.substr(0, 2);
}

bool globsOverlap(std::string_view left, std::string_view right) {
  return globMatches(left, right) || globMatches(right, left);
}

}  // namespace rackform
