#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/error.hpp"
#include "engine/base/names.hpp"
#include "providers/sim/host/system.hpp"
#include "providers/sim/seeded.hpp"

namespace rackform::sim {
namespace {

constexpr std::chrono::seconds kAdapterBurn{115};

/// Empty if the bundle is for another model.
std::string versionInImage(const BundleDescription& image, const HostAdapter& adapter) {
  for (const auto& [glob, version] : image.versions) {
    if (globMatches(glob, adapter.model) || glob.starts_with(adapter.model) ||
        globMatches(glob, adapter.model + std::string("_0"))) {
      return version;
    }
  }
  return "";
}

}  // namespace

/// The PSIDs are made up.
std::vector<HostAdapter> System::adapters() const {
  if (!machine_.profile().computeTray) return {};
  const bool gb300 =
      std::string_view(gpuFactsOf(machine_.description().hardware).adapter) == "MT4131";
  std::vector<HostAdapter> all;
  for (const char* address : {"0000:03:00.0", "0002:03:00.0", "0010:03:00.0", "0012:03:00.0"}) {
    all.push_back(gb300
                      ? HostAdapter{address, "ConnectX-8", "1023", "MT_0000009008", "40.44.1030"}
                      : HostAdapter{address, "ConnectX-7", "1021", "MT_0000009007", "28.42.1270"});
  }
  for (const char* address : {"0006:03:00.0", "0016:03:00.0"}) {
    all.push_back({address, "BlueField-3", "a2dc", "MT_0000009003", "32.43.1014"});
    if (gb300) break;
  }
  return all;
}

AdapterFlash System::flashOf(const HostAdapter& adapter) const {
  const auto found = state_.adapters.find(adapter.address);
  if (found != state_.adapters.end()) return found->second;
  return {adapter.factoryVersion, adapter.factoryVersion};
}

/// A burn is fail-safe: one that is cut short leaves the old image.
void System::catchUpAdapters() {
  const auto cut = machine_.inBandFlashCutAt();
  bool changed = false;
  for (auto& [address, flash] : state_.adapters) {
    const bool wasCut = cut && *cut < flash.burnEnd;
    if (!flash.burning.empty() && (wasCut || machine_.now() >= flash.burnEnd)) {
      if (!wasCut) flash.flashed = flash.burning;
      flash.burning.clear();
      changed = true;
    }
    if (flash.running != flash.flashed && machine_.lastAuxCycle() >= flash.burnEnd) {
      flash.running = flash.flashed;
      changed = true;
    }
  }
  if (changed) save();
}

Completed System::listAdapters() const {
  Words lines;
  for (const auto& adapter : adapters()) {
    const std::string device = adapter.address.substr(0, adapter.address.size() - 1);
    const bool dpu = adapter.model[0] == 'B';
    lines.push_back(fmt::format("{}0 {}: 15b3:{}\n", device, dpu ? "0200" : "0207", adapter.pciId));
    if (dpu) lines.push_back(fmt::format("{0}1 0200: 15b3:a2dc\n{0}2 0801: 15b3:c2d5\n", device));
  }
  std::ranges::sort(lines);
  Completed result;
  for (const auto& line : lines) result.output += line;
  return result;
}

Completed System::queryAdapter(const Words& words) const {
  if (words.size() != 4 || words[1] != "-d" || words[3] != "query") {
    return {1, "", "flint: only flint -d DEVICE query is simulated\n"};
  }
  const auto all = adapters();
  const auto adapter = std::ranges::find(all, words[2], &HostAdapter::address);
  if (adapter == all.end()) return {1, "-E- Cannot open Device: " + words[2] + ".\n"};
  const AdapterFlash flash = flashOf(*adapter);
  std::string text = "Image type:            FS4\nFW Version:            " + flash.flashed + '\n';
  if (flash.running != flash.flashed) text += "FW Version(Running):   " + flash.running + '\n';
  return {0,
          text + fmt::format("Description:           UID                GuidsNumber\n"
                             "Base GUID:             {:016x}        16\n"
                             "PSID:                  {}\nSecurity Attributes:   secure-fw\n",
                             seeded(machine_.serial("adapters"), adapter->address), adapter->psid)};
}

Duration System::burn(JsonView action, const std::filesystem::path& image) {
  const std::string digest = sha256OfFile(image);
  const auto& bundles = machine_.bundles();
  const auto bundle = std::ranges::find(bundles, digest, &BundleDescription::sha256);
  if (bundle == bundles.end()) throw Error("flint cannot read the image");
  auto chosen = adapters();
  std::erase_if(chosen, [&](const auto& one) { return !action["adapters"][one.address].exists(); });
  for (const auto& adapter : chosen) {
    if (!versionInImage(*bundle, adapter).empty()) continue;
    throw Error(fmt::format(
        "the image is for another PSID, and the adapter at {} has {}; nothing was burned",
        adapter.address, adapter.psid));
  }
  if (machine_.has(Trap::NicFlashFails)) {
    throw Error("-E- Burning FS4 image failed: Bad parameter\nflint exited with code 1");
  }
  Time end = state_.jobEnd;
  for (const auto& adapter : chosen) {
    AdapterFlash flash = flashOf(adapter);
    const std::string version = versionInImage(*bundle, adapter);
    if (flash.flashed == version || flash.burning == version) {
      machine_.violation("a second burn of the adapter at " + adapter.address);
      continue;
    }
    machine_.note("burn", {{"sha256", digest}, {"adapter", adapter.address}, {"version", version}});
    flash.burning = version;
    flash.burnEnd = end += kAdapterBurn;
    state_.adapters[adapter.address] = flash;
  }
  machine_.flashInBand(end);
  return end - state_.jobEnd;
}

}  // namespace rackform::sim
