#include "providers/sim/boot/network_boot.hpp"

#include <algorithm>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/bmc/call.hpp"
#include "providers/sim/boot/fetch.hpp"
#include "providers/sim/boot/ipxe.hpp"
#include "providers/sim/stored.hpp"

namespace rackform::sim {
namespace netboot {

/// What the host does next.
// NOLINTNEXTLINE(performance-enum-size)
BOOST_DEFINE_ENUM_CLASS(Next, Nothing, RunIpxe, FetchSeed, StartFromMemory, AskToErase, EndInstall,
                        StartFromDisk, ReportIn)

struct State {
  int formatVersion = 1;
  int boot = 0;  // The machine's count of the boot that this is about.
  Next next = Next::Nothing;
  Time due;
  int failures = 0;  // Of this boot's tries to load from the network.
  bool runs = false;
  std::string kernelArguments;
  json::object userData;

  // What an installer has left on the disk for its first boot.
  std::optional<json::object> firstBoot;
  std::string installedArguments;
};
BOOST_DESCRIBE_STRUCT(State, (),
                      (formatVersion, boot, next, due, failures, runs, kernelArguments, userData,
                       firstBoot, installedArguments))

namespace {

using namespace std::chrono_literals;

constexpr Duration kToIpxe = 5s;
constexpr Duration kToSeed = 40s;
constexpr Duration kToSystem = kBootTime - kFirmwareTime - kToIpxe - kToSeed;
constexpr Duration kInstallTime = 8min;
constexpr Duration kToRestart = 15s;
constexpr Duration kAskAgainAfter = 15s;
constexpr Duration kBootOptionsTake = 1min;  // Until the firmware tries the network again.
constexpr int kTriesBeforeDisk = 3;

class NetworkLoader final : public BootLoader {
 public:
  NetworkLoader(Machine& machine, Installable& system, const Description& site,
                const std::filesystem::path& folder, std::string hostKey)
      : machine_(machine),
        system_(system),
        site_(site),
        file_(folder / "boot.json"),
        hostKey_(std::move(hostKey)) {
    if (!std::filesystem::exists(file_)) return;
    constexpr std::size_t kLargestState = std::size_t{64} << 20U;
    fromStored(json::parse(readFile(file_, kLargestState)), state_);
    if (state_.formatVersion != State().formatVersion) {
      throw Error(file_.string() + " is of another format");
    }
  }

  void advance() override {
    const auto handedOver = machine_.handedOverAt();
    if (!handedOver) return;
    bool changed = state_.boot != machine_.boots();
    if (changed) begin(*handedOver);
    while (state_.next != Next::Nothing && state_.due <= machine_.now()) {
      play(std::exchange(state_.next, Next::Nothing));
      changed = true;
    }
    if (!changed) return;
    std::filesystem::create_directories(file_.parent_path());
    replaceFile(file_, json::serialize(toStored(state_)));
  }

  bool systemRuns() const override { return state_.boot == machine_.boots() && state_.runs; }

 private:
  void begin(Time handedOver) {
    state_ = {.boot = machine_.boots(),
              .due = handedOver,
              .firstBoot = std::move(state_.firstBoot),
              .installedArguments = state_.installedArguments};
    const BootSource source = machine_.bootSource();
    if (source == BootSource::Pxe || source == BootSource::Http) {
      then(Next::RunIpxe, kToIpxe);
    } else if (source == BootSource::Disk && machine_.diskBoots()) {
      then(Next::StartFromDisk, kBootTime - kFirmwareTime);
    }
  }

  void then(Next next, Duration after) {
    state_.next = next;
    state_.due += after;
  }

  /// From the present: no server can be asked what it would have answered earlier.
  void retry(Next next, Duration after) {
    state_.due = machine_.now();
    then(next, after);
  }

  void play(Next next) {
    switch (next) {
      case Next::RunIpxe:
        return loadKernel();
      case Next::FetchSeed:
        return fetchSeed();
      case Next::StartFromMemory:
        return startSystem(state_.kernelArguments);
      case Next::AskToErase:
        return askToErase();
      case Next::EndInstall:
        return endInstall();
      case Next::StartFromDisk:
        return startFromDisk();
      case Next::ReportIn:
        return reportIn();
      case Next::Nothing:
        return;
    }
  }

  std::string bootingMac() const {
    const std::string& declared = machine_.description().hostMac;
    if (!machine_.has(Trap::WrongHostMac)) return declared;
    std::vector<std::string> macs;
    for (const auto& device : site_.devices) {
      if (device.blankDisk) macs.push_back(device.hostMac);
    }
    const auto own = static_cast<std::size_t>(std::ranges::find(macs, declared) - macs.begin());
    return macs.at((own + 1) % macs.size());
  }

  void loadKernel() {
    // The serial number is not the one on the tray's label, and not every BMC shows it.
    const IpxeHost host{bootingMac(), uuidOf(machine_, "system"),
                        machine_.serial(machine_.profile().system)};
    const IpxeResult result =
        machine_.hostHasAddress() ? runIpxe(site_.bootUrl, host) : IpxeResult();
    if (result.ending != IpxeResult::Ending::Boots) {
      return backToFirmware(result.ending == IpxeResult::Ending::Left);
    }
    state_.kernelArguments = result.kernelArguments;
    machine_.note("network-boot");
    then(Next::FetchSeed, kToSeed);
  }

  void backToFirmware(bool turnedAway) {
    if (machine_.diskBoots() && (turnedAway || ++state_.failures >= kTriesBeforeDisk)) {
      return then(Next::StartFromDisk, kToSeed + kToSystem);
    }
    retry(Next::RunIpxe, kBootOptionsTake);
  }

  void fetchSeed() {
    constexpr std::string_view kSeed = "ds=nocloud-net;s=";
    constexpr std::string_view kHeader = "#cloud-config\n";
    const auto words = split(state_.kernelArguments, ' ');
    std::string seed;
    for (const std::string& word : words) {
      const auto url = word.find("http://");
      if (word.starts_with(kSeed)) {
        seed = word.substr(kSeed.size());
      } else if (url != std::string::npos && word.find("/artifacts/") != std::string::npos &&
                 fetch(word.substr(url)).status != 200) {
        return backToFirmware(false);
      }
    }
    if (fetch(seed + "meta-data").status != 200) return backToFirmware(false);
    const Fetched userData = fetch(seed + "user-data");
    if (userData.status != 200 || !userData.body.starts_with(kHeader)) return backToFirmware(false);
    fetch(seed + "vendor-data");
    state_.userData = json::parse(userData.body.substr(kHeader.size())).as_object();
    if (!state_.userData.contains("autoinstall")) return then(Next::StartFromMemory, kToSystem);
    // Without that word, the installer waits for a person to confirm.
    if (std::ranges::count(words, "autoinstall") > 0) then(Next::AskToErase, kToSystem);
  }

  /// Does what `install_hooks.py ACTION SEED` does, if the installer's list has that command.
  std::optional<Fetched> runHook(const char* list, const std::string& detail) {
    for (const JsonView command : JsonView(state_.userData.at("autoinstall"))[list].items()) {
      const auto words = command.texts();
      if (words.size() >= 4 && words[1].ends_with("/install_hooks.py")) {
        return fetch(words[3] + words[2], formOf("detail", detail));
      }
    }
    return std::nullopt;
  }

  void askToErase() {
    const auto leave = runHook("early-commands", "/dev/nvme0n1 (simulated M.2, 1920 GB)");
    if (leave && (leave->status == 0 || leave->status == 503)) {
      return retry(Next::AskToErase, kAskAgainAfter);
    }
    if (leave && leave->status != 200) return;
    machine_.note("erase", {{"hadSystem", machine_.diskBoots()}});
    machine_.setDiskBoots(false);
    state_.firstBoot.reset();
    then(Next::EndInstall, machine_.has(Trap::InstallFails) ? kInstallTime / 2 : kInstallTime);
  }

  void endInstall() {
    if (machine_.has(Trap::InstallFails)) {
      runHook("error-commands", "simulated: I/O error on /dev/nvme0n1");
      return;
    }
    constexpr std::string_view kCarriedOver = " --- ";
    const auto dashes = state_.kernelArguments.find(kCarriedOver);
    state_.installedArguments = dashes == std::string::npos
                                    ? ""
                                    : state_.kernelArguments.substr(dashes + kCarriedOver.size());
    state_.firstBoot = JsonView(state_.userData.at("autoinstall"))["user-data"].members();
    machine_.setDiskBoots(true);
    machine_.note("install");
    runHook("late-commands", "");
    machine_.restartItself(state_.due + kToRestart);
  }

  void startFromDisk() {
    state_.runs = true;
    if (!state_.firstBoot) return;
    state_.userData = *std::exchange(state_.firstBoot, std::nullopt);
    startSystem(state_.installedArguments);
  }

  void startSystem(const std::string& kernelArguments) {
    system_.install(kernelArguments, json::serialize(state_.userData));
    state_.runs = true;
    then(Next::ReportIn, 0s);
  }

  void reportIn() {
    const auto* phoneHome = state_.userData.if_contains("phone_home");
    if (phoneHome == nullptr) return;
    const int status =
        fetch(JsonView(*phoneHome)["url"].text(), formOf("pub_key_ed25519", hostKey_ + "\n"))
            .status;
    if (status == 0 || status == 503) retry(Next::ReportIn, kAskAgainAfter);
  }

  Machine& machine_;
  Installable& system_;
  const Description& site_;
  std::filesystem::path file_;
  std::string hostKey_;
  State state_;
};

}  // namespace
}  // namespace netboot

std::unique_ptr<BootLoader> makeNetworkBoot(Machine& machine, Installable& system,
                                            const Description& site,
                                            const std::filesystem::path& folder,
                                            const std::string& hostKey) {
  return std::make_unique<netboot::NetworkLoader>(machine, system, site, folder, hostKey);
}

}  // namespace rackform::sim
