#include "providers/sim/nvos/switch_system.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "providers/sim/stored.hpp"

namespace rackform::sim {

BOOST_DESCRIBE_STRUCT(SwitchJob, (), (action, component, sha256, start, end, failure, over))
BOOST_DESCRIBE_STRUCT(SwitchRevision, (), (password, appliesAt, applied, enablesCluster))
BOOST_DESCRIBE_STRUCT(SdnPartition, (), (name, resiliency, multicastLimit, gpus))
BOOST_DESCRIBE_STRUCT(ClusterState, (),
                      (enabledAt, saved, stopped, startedAt, fmConfig, files, topology,
                       topologySince, partitions))
BOOST_DESCRIBE_STRUCT(SwitchOsState, (),
                      (unit, boot, password, savedPassword, refusals, lockedUntil, firmware,
                       pendingFirmware, pendingSince, pendingWithImage, partitions, current, next,
                       files, installed, jobs, revisions, cluster, texts))

namespace {

using namespace std::chrono_literals;

constexpr int kLockoutAttempts = 5;
constexpr Duration kLockoutTime = 15s;

struct Installable {
  std::string folder;
  std::string idPrefix;  // Of the versions that it changes.
  std::vector<std::string> roles;
  Duration time;
};

const std::map<std::string, Installable>& installables() {
  static const std::map<std::string, Installable> kAll{
      {"BMC", {"/host/fw-images/bmc", "BMC", {"switch-bmc"}, 10min + 40s}},
      {"FPGA", {"/host/fw-images/fpga", "FPGA", {"switch-bmc"}, 2min + 45s}},
      {"EROT", {"/host/fw-images/erot", "EROT", {"switch-bmc", "switch-bios"}, 1min + 50s}},
      {"BIOS", {"/host/fw-images/bios", "BIOS", {"switch-bios"}, 5min + 10s}},
      {"CPLD1", {"/host/fw-images/cpld", "CPLD", {"switch-cpld"}, 7min + 30s}},
      {SwitchSystem::kImage, {"/host/nos-images", "", {"nvos"}, 3min + 50s}}};
  return kAll;
}

SwitchOsState factorySwitchOs(const Machine& machine) {
  SwitchOsState state{.unit = machine.serial("nvos"), .boot = machine.boots()};
  state.firmware = {{"ASIC", "35.2014.4652"},
                    {"BIOS", "0ACTV_00.01.022"},
                    {"BMC", "88.0002.1950"},
                    {"CPLD1", "CPLD000370_REV0600"},
                    {"CPLD2", "CPLD000377_REV0600"},
                    {"CPLD3", "CPLD000373_REV0500"},
                    {"CPLD4", "CPLD000390_REV0300"},
                    {"FPGA", "0.1A"},
                    {"SSD", "CE00A400"},
                    {"transceiver", "N/A"}};
  for (const char* suffix : {"", "-ASIC1", "-ASIC2", "-BMC", "-CPU", "-FPGA"}) {
    state.firmware[std::string("EROT") + suffix] = "01.04.0026.0000_n04";
  }
  state.partitions = {{"1", "nvos-25.02.2445"}};
  return state;
}

}  // namespace

SwitchSystem::SwitchSystem(Machine& machine, const std::filesystem::path& folder,
                           const NvlinkDomain* domain)
    : machine_(machine), domain_(domain), folder_(folder), state_(factorySwitchOs(machine)) {
  if (!std::filesystem::exists(folder_ / "state.json")) return;
  SwitchOsState stored;
  fromStored(json::parse(readFile(folder_ / "state.json", std::size_t{16} << 20U)), stored);
  // A swapped tray differs in nothing but its serial numbers, here as in its BMC.
  if (stored.unit == state_.unit || machine.has(Trap::SwappedTray)) state_ = std::move(stored);
}

SwitchOsState& SwitchSystem::edit() {
  edited_ = true;
  return state_;
}

void SwitchSystem::save() {
  if (std::exchange(edited_, false)) {
    std::filesystem::create_directories(folder_);
    replaceFile(folder_ / "state.json", json::serialize(toStored(state_)));
  }
  machine_.save();
}

bool SwitchSystem::up() {
  machine_.catchUp();
  const Time now = machine_.now();
  for (auto& [id, job] : state_.jobs) {
    if (!job.over && job.end <= now) finish(job);
  }
  for (auto& [id, revision] : state_.revisions) {
    if (revision.applied || !revision.appliesAt || *revision.appliesAt > now) continue;
    revision.applied = edited_ = true;
    if (revision.password.empty()) continue;
    state_.password = revision.password;
    machine_.note("nvos-password", {{"by", "revision"}});
  }
  if (!state_.pendingFirmware.empty() && machine_.lastAuxCycle() >= state_.pendingSince) {
    activateFirmware();
  }
  if (state_.boot != machine_.boots()) startAfresh();
  save();
  return machine_.hostUp() && !machine_.has(Trap::SwitchOsDown) && !machine_.has(Trap::Dead);
}

void SwitchSystem::startAfresh() {
  edit().boot = machine_.boots();
  state_.current = state_.next;
  for (auto& [id, version] : std::exchange(state_.pendingWithImage, {})) {
    state_.firmware[id] = version;
  }
  state_.password = state_.savedPassword;
  state_.jobs.clear();
  state_.revisions.clear();
  state_.texts.clear();
  if (!state_.cluster.saved) state_.cluster.enabledAt.reset();
  state_.cluster.start(machine_.state().host.bootStart);
}

void SwitchSystem::activateFirmware() {
  static const std::map<std::string, std::string> kAtBmc{{"BMC", "MGX_FW_BMC_0"},
                                                         {"BIOS", "MGX_FW_CPU_0"},
                                                         {"FPGA", "MGX_FW_FPGA_0"},
                                                         {"EROT", "MGX_FW_ERoT_*"}};
  for (auto& [id, version] : std::exchange(edit().pendingFirmware, {})) {
    state_.firmware[id] = version;
    if (kAtBmc.contains(id)) machine_.showVersion(kAtBmc.at(id), version);
  }
}

std::string SwitchSystem::bootId() const {
  const std::string hex = sha256(fmt::format("{}/{}", state_.unit, state_.boot));
  return fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4),
                     hex.substr(16, 4), hex.substr(20, 12));
}

bool SwitchSystem::hasPassword(const std::string& password) const {
  return passwordExpired() ? password == kSwitchOsFactoryPassword
                           : machine_.passwordDigest(password) == state_.password;
}

bool SwitchSystem::admits(const std::string& password) {
  if (machine_.now() < state_.lockedUntil) return false;
  if (hasPassword(password)) {
    if (state_.refusals > 0) edit().refusals = 0;
    return true;
  }
  machine_.note("nvos-login-refused");
  if (++edit().refusals >= kLockoutAttempts) {
    state_.refusals = 0;
    state_.lockedUntil = machine_.now() + kLockoutTime;
    machine_.violation("so many wrong passwords that NVOS locked the account");
  }
  return false;
}

std::string SwitchSystem::objectionTo(const std::string& password) const {
  constexpr std::size_t kShortest = 8;
  if (password.size() < kShortest) return "The password is shorter than 8 characters";
  if (password.find(machine_.description().hostUsername) != std::string::npos) {
    return "The password contains the user name in some form";
  }
  return {};
}

std::string SwitchSystem::folderOf(const std::string& component) {
  return installables().contains(component) ? installables().at(component).folder : "";
}

const BundleDescription* SwitchSystem::bundleWith(const std::string& sha256) const {
  const auto& bundles = machine_.bundles();
  const auto found = std::ranges::find(bundles, sha256, &BundleDescription::sha256);
  return found == bundles.end() ? nullptr : &*found;
}

std::string SwitchSystem::addJob(SwitchJob job, Duration length) {
  job.start = machine_.now();
  job.end = job.start + length;
  std::string id = std::to_string(state_.jobs.size() + 1);
  edit().jobs[id] = std::move(job);
  return id;
}

std::string SwitchSystem::installFailure(const std::string& component,
                                         const std::string& sha256) const {
  if (sha256.empty()) return "File not found";
  const BundleDescription* bundle = bundleWith(sha256);
  if (bundle == nullptr ||
      std::ranges::count(installables().at(component).roles, bundle->role) == 0) {
    return fmt::format("The file is not a valid {} image", component);
  }
  const auto runs = [](const auto& entry) { return !entry.second.over; };
  return std::ranges::any_of(state_.jobs, runs) ? "Another action is in progress" : "";
}

std::string SwitchSystem::install(const std::string& component, const std::string& file) {
  const auto found = state_.files.find(folderOf(component) + '/' + file);
  SwitchJob job{.action = "@install", .component = component};
  if (found != state_.files.end()) job.sha256 = found->second;
  const auto repeats = [&](const auto& entry) {
    const SwitchJob& other = entry.second;
    return !other.over && other.component == component && other.sha256 == job.sha256;
  };
  if (!job.sha256.empty() &&
      (edit().installed[component] == job.sha256 || std::ranges::any_of(state_.jobs, repeats))) {
    machine_.violation("a second install of the same " + component + " file");
  }
  job.failure = installFailure(component, job.sha256);
  if (!job.failure.empty()) return addJob(std::move(job), 5s);

  Duration length = installables().at(component).time;
  if (machine_.has(Trap::SwitchInstallFails)) {
    job.failure = fmt::format("Failed to install {}: write verification failed", component);
    length /= 2;
  }
  machine_.note("nvos-install",
                {{"component", component}, {"sha256", job.sha256}, {"takesMs", length.count()}});
  machine_.flashInBand(machine_.now() + length);
  return addJob(std::move(job), length);
}

std::string SwitchSystem::uninstall() {
  SwitchJob job{.action = "@uninstall", .component = kImage};
  if (state_.next != state_.current) job.failure = "The image is set to boot next";
  if (!state_.partitions.contains(sparePartition())) job.failure = "Nothing to uninstall";
  return addJob(std::move(job), 25s);
}

void SwitchSystem::finish(SwitchJob& job) {
  job.over = edited_ = true;
  const auto cut = machine_.inBandFlashCutAt();
  if (cut && *cut >= job.start && *cut < job.end) job.failure = "Interrupted";
  if (!job.failure.empty()) return;
  if (job.action == "@uninstall") {
    state_.partitions.erase(sparePartition());
    state_.installed.erase(kImage);
  }
  const BundleDescription* bundle = bundleWith(job.sha256);
  if (job.action != "@install" || bundle == nullptr) return;

  const bool image = job.component == kImage;
  state_.installed[job.component] = job.sha256;
  for (const auto& [glob, version] : bundle->versions) {
    if (image && globMatches(glob, kImage)) {
      state_.next = sparePartition();
      state_.partitions[state_.next] = version.starts_with("nvos-") ? version : "nvos-" + version;
    }
    for (const auto& [id, running] : state_.firmware) {
      if (!globMatches(glob, id) || !id.starts_with(installables().at(job.component).idPrefix)) {
        continue;
      }
      (image ? state_.pendingWithImage : state_.pendingFirmware)[id] = version;
    }
  }
  if (!image) state_.pendingSince = job.end;
}

std::string SwitchSystem::powerCycle() {
  if (state_.pendingFirmware.empty() && state_.next == state_.current) {
    machine_.violation("a power cycle of a switch with nothing to activate");
  }
  machine_.note("nvos-power-cycle");
  machine_.auxCycle();
  activateFirmware();
  return addJob({.action = "@power-cycle"}, 1min);
}

std::string SwitchSystem::shortJob(const std::string& action, const std::string& failure) {
  return addJob({.action = action, .failure = failure}, 2s);
}

void SwitchSystem::noteWrite(const std::string& method, const std::string& path, int status) {
  machine_.note("write", {{"method", method}, {"path", path}, {"status", status}});
  if (machine_.leaking()) machine_.violation("a write to a leaking tray");
}

}  // namespace rackform::sim
