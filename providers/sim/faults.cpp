#include "providers/sim/faults.hpp"

#include <algorithm>
#include <array>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"

namespace rackform::sim {
namespace {

struct TrapEntry {
  Trap trap;
  const char* name;
  const char* effect;
};

constexpr const char* kSometimes = "in the first job that can show it, and half of the others";

constexpr auto kTrapTable = std::to_array<TrapEntry>({
    {Trap::Dead, "dead", "drops every connection"},
    {Trap::Hang, "bmc-hang", "takes requests and never answers"},
    {Trap::Hang, "hang", "job-hang on a compute tray that is to be burnt in; else bmc-hang"},
    {Trap::NeverBoots, "never-boots", "its host stops in its firmware at every boot"},
    {Trap::InstallFails, "install-fails", "the installer of its image stops half way"},
    {Trap::WrongHostMac, "wrong-host-mac", "boots from the network by the next host's MAC"},
    {Trap::SwitchOsDown, "nvos-down", "a switch tray's operating system does not answer"},
    {Trap::SwitchInstallFails, "nvos-install-fails", "NVOS fails every install"},
    {Trap::PackageFails, "package-fails", "its package manager fails"},
    {Trap::NicFlashFails, "nic-flash-fails", "burning a network adapter fails"},
    {Trap::SupplyFailed, "psu-failed", "one supply of the power shelf has failed"},
    {Trap::ShelfOff, "shelves-off", "the power shelf is delivered with its output off"},
    {Trap::LowFlow, "low-flow", "the cooling unit moves too little coolant"},
    {Trap::ReplacedTray, "replaced-tray", "is another unit, fresh from the factory"},
    {Trap::Html, "html", "answers everything with 200 and a web page"},
    {Trap::EndlessPages, "endless-pages", "every page of a collection links to another"},
    {Trap::HugeBody, "huge-body", "answers with a gigabyte"},
    {Trap::ForeignLink, "foreign-link", "members of collections link to another host"},
    {Trap::Paged, "paged", "collections come in pages of 5"},
    {Trap::BadExpand, "bad-expand", "$expand drops fields such as Version"},
    {Trap::NoExpand, "no-expand", "does not support $expand"},
    {Trap::Stray401, "stray-401",
     "answers 401 to the first correct login, and now and then to a valid token"},
    {Trap::Busy, "busy", "answers the first try of each write with 503 and Retry-After"},
    {Trap::NeedsEtag, "needs-etag",
     "gives weak ETags, and wants the strong form in If-Match on every PATCH"},
    {Trap::ResetConnections, "reset-connections", "resets a connection that is used a second time"},
    {Trap::LostReply, "lost-reply", "carries out each distinct write once without replying"},
    {Trap::WrongPassword, "wrong-password", "the first account has some other password"},
    {Trap::WrongSlot, "wrong-slot", "the compute tray sits in its neighbour's slot"},
    {Trap::SwappedTray, "swapped-tray", "has other serial numbers"},
    {Trap::NewCertificate, "new-certificate", "shows another certificate, with another key"},
    {Trap::Leak, "leak", "a leak detector of the tray or cooling unit reads Critical"},
    {Trap::ForeignUpdate, "foreign-update", "someone else's update is running"},
    {Trap::LostTask, "lost-task", "a flash goes on, but its task vanishes"},
    {Trap::FlashFails, "flash-fails", "a flash ends in Exception"},
    {Trap::CriticalTask, "critical-task",
     "a flash ends Completed with TaskStatus Critical, and stages nothing"},
    {Trap::SkippedFlash, "skipped-flash", "a flash ends green, having skipped every component"},
    {Trap::SecondCycle, "second-cycle",
     "staged firmware activates only on the second aux power cycle"},
    {Trap::Bricks, "bricks", "never returns from an aux power cycle"},
    {Trap::BiosWontStick, "bios-wont-stick", "a boot discards pending BIOS values"},
    {Trap::IgnoresShutdown, "ignores-shutdown", "GracefulShutdown does nothing"},
    {Trap::BaseboardFirst, "baseboard-first", "lists the HGX baseboard before the host"},
    {Trap::TasksUnreadable, "tasks-unreadable", "answers 500 for the task collection"},
    {Trap::Drift, "drift", "starts with factory BIOS values and no NTP servers"},
    {Trap::PowerConflict, "power-conflict",
     "answers 409 when asked for the power state that it is in"},
    {Trap::CopyStuck, "copy-stuck", "the ERoTs' background copy never ends"},
    {Trap::SwappedCable, "swapped-cable",
     "two cables of a tray or a switch have each other's port; takes NAME or NAME/PORT"},
    {Trap::DeadLink, "dead-link",
     "a tray's link, or a switch's uplink, is down; takes NAME or NAME/PORT"},
    {Trap::SlowLink, "slow-link", "such a link runs at half its speed"},
    {Trap::DeadLeaf, "dead-leaf", "a leaf is off; takes LEAF, TRAY or TRAY/PORT"},
    {Trap::RevisionRefused, "revision-refused", "an Ethernet switch refuses every revision"},
    {Trap::RevisionCutsAccess, "revision-cuts-access",
     "an Ethernet switch stops answering once a revision is applied"},
    {Trap::OldCumulus, "old-cumulus", "an Ethernet switch has the config dialect of 5.14"},
    {Trap::PkeysWontStick, "pkeys-wont-stick",
     "a subnet manager takes partitions, and the ports never get their keys"},
    {Trap::NmxUnconfigured, "nmx-unconfigured",
     "a switch tray's NVLink controller never becomes configured"},
    {Trap::SlowGpu, "slow-gpu", "one GPU takes 15% longer to compute"},
    {Trap::SilentCorruption, "silent-corruption", "one GPU computes wrongly, and seems healthy"},
    {Trap::DeadNvlink, "dead-nvlink", "one GPU has lost a third of its NVLinks"},
    {Trap::TcpFallback, "tcp-fallback", "NCCL uses TCP between nodes"},
    {Trap::JobHang, "job-hang", "jobs across nodes never end"},
    {Trap::Xid, "xid", "a job dies under load, and the kernel logs a fatal Xid"},
    {Trap::Overheat, "overheat", "under load one GPU passes its critical temperature, and slows"},
    {Trap::LeakUnderLoad, "leak-under-load", "a leak begins with the first load"},
    {Trap::MissingTool, "missing-tool", "the host has no dcgmi"},
    {Trap::GpuBusy, "gpu-busy", "someone else's process is on a GPU"},
    {Trap::WrongClique, "wrong-clique", "the tray's GPUs are in another NVLink clique"},
    {Trap::SometimesSlowGpu, "slow-gpu-intermittent", kSometimes},
    {Trap::SometimesSilentCorruption, "silent-corruption-intermittent", kSometimes},
    {Trap::SometimesDeadNvlink, "dead-nvlink-intermittent", kSometimes},
    {Trap::SometimesTcpFallback, "tcp-fallback-intermittent", kSometimes},
    {Trap::SometimesJobHang, "job-hang-intermittent", kSometimes},
    {Trap::SometimesJobHang, "hang-intermittent", "job-hang-intermittent"},
    {Trap::SometimesXid, "xid-intermittent", kSometimes},
    {Trap::SometimesOverheat, "overheat-intermittent", kSometimes},
});

}  // namespace

const std::vector<FaultKind>& faultKinds() {
  static const auto kinds = [] {
    std::vector<FaultKind> all;
    all.reserve(kTrapTable.size());
    for (const auto& entry : kTrapTable) all.push_back({entry.name, entry.effect});
    return all;
  }();
  return kinds;
}

Trap trapNamed(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& entry : kTrapTable) {
    if (name == entry.name) return entry.trap;
    names.emplace_back(entry.name);
  }
  throw Error("unknown fault '" + name + "'; the faults are " + joined(names, ", "));
}

const char* nameOf(Trap trap) {
  return std::ranges::find(kTrapTable, trap, &TrapEntry::trap)->name;
}

std::optional<Trap> intermittentFormOf(Trap trap) {
  const std::string name = std::string(nameOf(trap)) + "-intermittent";
  const auto* entry = std::ranges::find(kTrapTable, name, &TrapEntry::name);
  return entry == kTrapTable.end() ? std::nullopt : std::optional(entry->trap);
}

const char* lackFor(const DeviceDescription& device, Trap trap) {
  const Hardware hardware = device.hardware;
  const bool tray = isComputeTray(hardware);
  const bool switchTray = hardware == Hardware::SwitchTray;
  const bool cools = hardware == Hardware::CoolingUnit;
  const auto unless = [](bool present, const char* part) { return present ? nullptr : part; };
  if (strikesHost(trap)) return unless(tray, "simulated host");
  if (strikesCable(trap)) {
    return unless(tray || hardware == Hardware::Server || hardware == Hardware::Cumulus, "cable");
  }
  switch (trap) {
    case Trap::Dead:
      return unless(hardware != Hardware::DhcpHost, "BMC");
    case Trap::Hang:
    case Trap::WrongPassword:
    case Trap::NewCertificate:
      return unless(hasBmc(hardware) || hasApiAlone(hardware), "BMC");
    case Trap::RevisionRefused:
    case Trap::RevisionCutsAccess:
    case Trap::OldCumulus:
      return unless(hardware == Hardware::Cumulus, "Cumulus Linux");
    case Trap::PkeysWontStick:
      return unless(hardware == Hardware::Ufm || hardware == Hardware::OpenSmHost,
                    "subnet manager");
    case Trap::WrongSlot:
      return unless(tray, "sensor");
    case Trap::Leak:
      return unless(tray || switchTray || cools, "sensor");
    case Trap::NeverBoots:
      return unless(tray || switchTray || hardware == Hardware::Server, "host");
    case Trap::InstallFails:
    case Trap::WrongHostMac:
      return unless(device.blankDisk, "image");
    case Trap::SwitchOsDown:
    case Trap::SwitchInstallFails:
    case Trap::NmxUnconfigured:
      return unless(device.switchOs, "simulated NVOS");
    case Trap::PackageFails:
    case Trap::NicFlashFails:
      return unless(device.runsLinux(), "simulated host");
    case Trap::SupplyFailed:
    case Trap::ShelfOff:
      return unless(isPowerShelf(hardware), "power supply");
    case Trap::LowFlow:
      return unless(cools, "pump");
    default:
      return unless(hasBmc(hardware), "BMC");
  }
}

bool canShow(const DeviceDescription& device, const std::string& fault) {
  return lackFor(device, trapNamed(fault)) == nullptr;
}

}  // namespace rackform::sim
