#include "providers/sim/bmc/state.hpp"

#include "engine/base/files.hpp"
#include "providers/sim/stored.hpp"

namespace rackform::sim {
namespace {

constexpr int kStateFormat = 1;
constexpr std::size_t kMaxStateBytes = 16 << 20;

}  // namespace

BOOST_DESCRIBE_ENUM(FlashOutcome, Staged, Critical, ApplyFailed, TransferFailed, Unverified)
BOOST_DESCRIBE_ENUM(BootSource, Undecided, Disk, Pxe, Http, Nothing)
BOOST_DESCRIBE_STRUCT(Account, (),
                      (id, name, passwordDigest, role, enabled, mustChangePassword, failures,
                       failuresInARow, lockedUntil))
BOOST_DESCRIBE_STRUCT(Flash, (),
                      (taskId, pushUri, start, end, outcome, writes, skipped, taskLostAt, ended,
                       monitorAnswered))
BOOST_DESCRIBE_STRUCT(HostState, (),
                      (on, bootStart, bootsAt, shutsDownAt, readsSettingsAt, bios, pendingBios,
                       biosResetPending, bootOrder, pendingBootOrder, overrideTarget,
                       overrideEnabled, boots, source, installed, inBandFlashEnd, inBandFlashCutAt,
                       gpuCapWatts))
BOOST_DESCRIBE_STRUCT(DeviceState, (),
                      (product, accounts, ntpEnabled, ntpServers, host, bmcStart, hmcStart, bricked,
                       activated, staged, stagedMissedACycle, backgroundCopyEnd, flashes, nextTask,
                       nextHmcTask, auxCycles, lastAuxCycle, unpowered, wasOnAtPowerLoss,
                       outputSwitched, appliesAtOnce, powersOffOnLeak, identifying,
                       deliveredSerial))

std::optional<DeviceState> loadState(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) return std::nullopt;
  const std::string text = readFile(file, kMaxStateBytes);
  try {
    const json::value stored = json::parse(text);
    if (JsonView(stored)["formatVersion"].integer() != kStateFormat) throw Error("format");
    DeviceState state;
    fromStored(stored, state);
    return state;
  } catch (const std::exception&) {
    throw Error(file.string() +
                " is damaged or from another version; delete it to get a factory-fresh device");
  }
}

void saveState(const std::filesystem::path& file, const DeviceState& state) {
  json::value stored = toStored(state);
  stored.as_object()["formatVersion"] = kStateFormat;
  replaceFile(file, json::serialize(stored));
}

}  // namespace rackform::sim
