// Who runs the simulator of a folder, settled by three file locks that die with their holders:
//   gate     one command at a time, while it joins or starts the simulator;
//   holders  shared by the commands; the simulator waits for it exclusively, and then leaves;
//   running  the simulator's own, released before it releases `holders`.

#include "providers/sim/simulator.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <mutex>
#include <thread>

#include "engine/base/error.hpp"
#include "engine/base/files.hpp"
#include "engine/base/shared_clock.hpp"
#include "providers/sim/description.hpp"
#include "providers/sim/launch.hpp"
#include "providers/sim/served_site.hpp"

namespace rackform::sim {
namespace {

constexpr std::size_t kMaxDescriptionBytes = std::size_t{1} << 30U;
constexpr const char* kDescriptionFile = "description.json";
constexpr const char* kAddressesFile = "addresses.json";
constexpr const char* kHostAddressesFile = "host-addresses.json";
constexpr const char* kSwitchAddressesFile = "switch-addresses.json";
constexpr const char* kClockFile = "clock";

class FolderLock {
 public:
  FolderLock(const std::filesystem::path& directory, const std::string& name)
      : file_(openFile(directory / (name + ".lock"), O_RDWR | O_CREAT)) {}
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  // Closing is not enough while a child that has not yet called exec shares the descriptor.
  ~FolderLock() { release(); }

  /// False if `how` has LOCK_NB and another holds the lock.
  bool take(int how) {
    while (::flock(file_.number(), how) != 0) {
      if (errno == EWOULDBLOCK) return false;
      if (errno != EINTR) throw systemError("cannot lock the simulator's folder");
    }
    return true;
  }

  void release() { ::flock(file_.number(), LOCK_UN); }

  bool heldByOthers() {
    const bool taken = take(LOCK_EX | LOCK_NB);
    release();
    return !taken;
  }

 private:
  Descriptor file_;
};

/// Takes a share of `holders`, behind the gate. True if a simulator is running, and so will stay.
bool joinHolders(FolderLock& holders, FolderLock& running) {
  if (!holders.heldByOthers()) {
    // A simulator that nobody holds is about to leave, and may have another description.
    const Time giveUp = wallTime() + std::chrono::seconds(30);
    while (running.heldByOthers()) {
      if (wallTime() > giveUp) throw Error("the last command's simulator has not stopped");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  holders.take(LOCK_SH);
  return running.heldByOthers();
}

void prepareFolder(const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) throw Error("cannot create " + directory.string() + ": " + error.message());
}

void publishAddresses(const std::filesystem::path& directory, const ServedSite& site) {
  replaceFile(directory / kAddressesFile, addressesText(site.listening().bmcs));
  replaceFile(directory / kHostAddressesFile, addressesText(site.listening().hosts));
  replaceFile(directory / kSwitchAddressesFile, addressesText(site.listening().switchApis));
}

class HeldSimulator final : public Attachment {
 public:
  HeldSimulator(const std::filesystem::path& directory, const std::string& description,
                std::optional<double> rate, const std::vector<std::string>& command)
      : holders_(directory, "holders") {
    FolderLock gate(directory, "gate");
    gate.take(LOCK_EX);
    FolderLock running(directory, "running");
    const bool joined = joinHolders(holders_, running);
    if (joined && readFile(directory / kDescriptionFile, kMaxDescriptionBytes) != description) {
      throw Error("another command is simulating other devices, bundles or faults in " +
                  directory.string() + "; wait for it to end");
    }
    clock_ = driveSharedClock(directory / kClockFile, rate);
    if (!joined) {
      replaceFile(directory / kDescriptionFile, description);
      launch(command, directory / "simulator.log");
    }
    const auto read = [&](const char* file) {
      return parseAddresses(readFile(directory / file, kMaxDescriptionBytes));
    };
    listening_ = {read(kAddressesFile), read(kHostAddressesFile), read(kSwitchAddressesFile)};
  }

  const Addresses& addresses() const override { return listening_.bmcs; }
  const Addresses& hostAddresses() const override { return listening_.hosts; }
  const Addresses& switchApiAddresses() const override { return listening_.switchApis; }
  Clock& clock() override { return *clock_; }

 private:
  FolderLock holders_;
  std::unique_ptr<Clock> clock_;
  Listening listening_;
};

/// Stops a server when the last holder has gone. Its thread may wait for ever, if a signal stops
/// the server first, so the thread shares the ownership of this.
struct HolderWatch {
  explicit HolderWatch(const std::filesystem::path& directory) : holders(directory, "holders") {}

  void await() {
    holders.take(LOCK_EX);
    const std::scoped_lock guard(mutex);
    if (server != nullptr) server->stop();
  }

  void watch(HttpServer* watched) {
    const std::scoped_lock guard(mutex);
    server = watched;
  }

  FolderLock holders;
  std::mutex mutex;
  HttpServer* server = nullptr;
};

void serveWhileHeld(const std::filesystem::path& directory, LaunchReport& report) {
  const auto watch = std::make_shared<HolderWatch>(directory);
  FolderLock running(directory, "running");
  if (!running.take(LOCK_EX | LOCK_NB)) throw Error("another one is running");
  const auto clock = followSharedClock(directory / kClockFile);
  const std::string description = readFile(directory / kDescriptionFile, kMaxDescriptionBytes);
  ServedSite site(directory, parseDescription(description), *clock);
  publishAddresses(directory, site);
  report.ready();
  watch->watch(&site.server());
  std::thread([watch] { watch->await(); }).detach();
  site.server().run();
  watch->watch(nullptr);
}

}  // namespace

std::unique_ptr<Attachment> attach(const std::filesystem::path& directory,
                                   const Description& description, std::optional<double> rate,
                                   const std::vector<std::string>& command) {
  checkDescription(description);
  prepareFolder(directory);
  return std::make_unique<HeldSimulator>(directory, descriptionText(description), rate, command);
}

void serveAttached(const std::filesystem::path& directory) {
  LaunchReport report;
  try {
    serveWhileHeld(directory, report);
  } catch (const std::exception& error) {
    report.failed(error.what());
    throw;
  }
}

void serve(const std::filesystem::path& directory, const Description& description, double rate,
           const std::function<void(const Listening&)>& listening) {
  checkDescription(description);
  prepareFolder(directory);
  FolderLock gate(directory, "gate");
  gate.take(LOCK_EX);
  FolderLock holders(directory, "holders");
  FolderLock running(directory, "running");
  if (joinHolders(holders, running) || !running.take(LOCK_EX | LOCK_NB)) {
    throw Error("a simulator is already running in " + directory.string());
  }
  const auto clock = driveSharedClock(directory / kClockFile, rate);
  ServedSite site(directory, description, *clock);
  replaceFile(directory / kDescriptionFile, descriptionText(description));
  publishAddresses(directory, site);
  site.writeLoginFiles(directory);
  gate.release();
  listening(site.listening());
  site.server().run();
}

}  // namespace rackform::sim
