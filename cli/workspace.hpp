#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/environment.hpp"

namespace rackform::cli {

/// One command's site, and the one place where providers are wired in. The state, the simulator and
/// the providers are opened only when a command asks for them.
class Workspace {
 public:
  /// Loads the site and checks the flags against it. Sends no request and writes no file.
  explicit Workspace(Options options);
  /// For what must work while the site cannot be read: its devices are those that its state knows.
  static std::unique_ptr<Workspace> evenIfInvalid(const Options& options);
  /// As if the site declared the suite that the flags name; or for this machine alone.
  static std::unique_ptr<Workspace> forBurnIn(Options options);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const Options& options() const { return options_; }
  /// As declared, whether or not it is simulated.
  const Site& site() const { return site_; }
  /// "two-racks", or "two-racks (simulated)".
  std::string title() const;
  /// A line that names the racks that wait for an import, if any do.
  std::string awaitedText() const;
  bool simulated() const { return options_.sim || options_.timeScale; }

  /// What --target and --exclude leave, of any lifecycle.
  const std::vector<const Device*>& selected() const { return selected_; }
  std::set<std::string> selectedActive() const;
  /// Those, and the service that gives them their addresses unless --exclude names it.
  std::set<std::string> toReconcile() const;
  /// What --allow-erase names.
  std::set<std::string> eraseConsent() const;

  /// Holds the real state; the simulators' are folders in it.
  std::filesystem::path stateRoot() const;
  Store& store();
  /// The time that the state's records go by.
  Time now();

  /// Ready to talk to devices.
  const Environment& connect();
  /// The same, once the bundles whose versions only their files can tell have been fetched.
  const Environment& connectToPlan();
  Plan planOffline();
  /// The configurations of the selected active devices. It reads no device and no secret.
  std::vector<RenderedFile> render() const;

 private:
  struct Wiring;

  Workspace(Options options, Site site);

  std::filesystem::path stateFolder() const;

  Options options_;
  Site site_;
  std::vector<const Device*> selected_;
  ScaledClock realClock_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Wiring> wiring_;
};

std::string hostName();

/// "alice@ops1"
std::string operatorName();

}  // namespace rackform::cli
