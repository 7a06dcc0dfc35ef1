#include <fmt/format.h>

#include <algorithm>

#include "cli/archive.hpp"
#include "cli/commands.hpp"
#include "cli/errands.hpp"
#include "cli/simulation.hpp"
#include "cli/views/dossier_view.hpp"
#include "cli/views/output.hpp"
#include "cli/views/report_view.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/node_settings.hpp"
#include "engine/workflows/floor/redact.hpp"
#include "providers/clients/masking.hpp"
#include "providers/clients/site_secrets.hpp"

namespace rackform::cli {
namespace {

std::vector<SecretRef> secretsDeclaredFor(const MachineIntent& intent) {
  std::vector<SecretRef> references;
  const auto add = [&](const std::optional<SecretRef>& reference) {
    if (reference) references.push_back(*reference);
  };
  for (const auto& access : {intent.access, intent.switchOs ? intent.switchOs->access : nullptr}) {
    if (!access) continue;
    add(access->password);
    add(access->previousPassword);
    add(access->factoryPassword);
  }
  for (const auto& account : intent.accounts) add(account.password);
  if (intent.host) {
    add(intent.host->access->key);
    add(intent.host->access->passphrase);
  }
  if (intent.settings) {
    for (const auto& file : intent.settings->files) add(file.secret);
  }
  return references;
}

/// Every file of the archive passes through here.
class VendorArchive {
 public:
  VendorArchive(const std::filesystem::path& file, const Device& device, bool simulated,
                const Environment& environment)
      : archive_(file, wallTime()), folder_(device.name + "/") {
    const auto secrets = simulated ? standInSecrets() : openSiteSecrets();
    for (const auto& reference : secretsDeclaredFor(environment.site.machines.at(device.name))) {
      try {
        learn(secrets->reveal(reference));
      } catch (const Error& error) {
        unmasked.emplace_back(error.what());
      }
    }
  }

  std::string cleaned(std::string_view text) const {
    return floor::redacted(masked(std::string(text), values_));
  }

  void add(const std::string& path, std::string_view content) {
    files.push_back(masked(path, values_));
    archive_.add(folder_ + files.back(), cleaned(content));
  }

  void finish() { archive_.finish(); }

  std::vector<std::string> files;
  std::vector<std::string> unmasked;  // Why a declared secret could not be looked for.

 private:
  /// A log quotes a file a line at a time.
  void learn(const std::string& value) {
    constexpr std::size_t kShortestLine = 12;
    values_.push_back(value);
    for (const auto& line : split(value, '\n')) {
      if (trimmed(line).size() >= kShortestLine && !line.starts_with("-----"))
        values_.emplace_back(trimmed(line));
    }
  }

  Archive archive_;
  std::string folder_;
  std::vector<std::string> values_;
};

std::filesystem::path vendorArchiveName(const Options& options) {
  std::string time = formatTime(wallTime());
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  std::filesystem::path file =
      options.out.empty() ? fmt::format("{}-{}.tar.gz", options.name, time) : options.out;
  const std::string name = file.filename().string();
  if (std::filesystem::exists(file) && !(std::filesystem::is_regular_file(file) &&
                                         (name.ends_with(".tar.gz") || name.ends_with(".tgz")))) {
    throw Error(file.string() + " is already there and is no .tar.gz, so --out leaves it alone");
  }
  return file;
}

/// Returns what could not be read.
std::vector<std::string> addFromDevice(VendorArchive& archive, const Device& device,
                                       const Environment& environment) {
  std::vector<std::string> unread;
  const auto sink = [&](const std::string& path, std::string_view content) {
    if (environment.interrupts > 0) throw std::runtime_error("interrupted; no archive was written");
    archive.add(path, content);
  };
  const auto leave = [&] {
    for (Provider* provider : environment.providers.all()) provider->leave(device.name);
  };
  try {
    for (Provider* provider : environment.providers.all()) {
      if (auto* source = Providers({provider}).capability<LogSource>(device.name))
        std::ranges::move(source->collectLogs(device.name, sink), std::back_inserter(unread));
    }
    if (auto* sensors = environment.providers.capability<Sensors>(device.name))
      sink("sensors.json", sensorsText(sensors->readSensors(device.name)));
  } catch (const Error& error) {
    unread.push_back(std::string("its sensors: ") + error.what());
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return unread;
}

}  // namespace

int runLogs(const Options& options) {
  Workspace workspace(options);
  const Device& device = namedController(workspace);
  const auto file = vendorArchiveName(options);
  const Environment& environment = workspace.connect();
  Store& store = environment.store;
  VendorArchive archive(file, device, options.sim, environment);

  floor::Sight sight{.unread = Verdict{Outcome::Blocked, "it is not active, so it was not asked"}};
  std::vector<std::string> unread;
  if (device.lifecycle == Lifecycle::Active) {
    printProgress(fmt::format("Reading {}, which may take some minutes.\n", device.name));
    sight = floor::look({&device}, environment).of(device);
    unread = addFromDevice(archive, device, environment);
  }
  if (sight.unread) unread.insert(unread.begin(), "its identity: " + sight.unread->reason);
  for (auto& line : unread) line = printable(archive.cleaned(line), 600);

  archive.add("identity.json", identityText(device, sight, workspace));
  archive.add("rackform/status.json", standingText(device, workspace));
  archive.add("rackform/history.json", historyText(device, store));
  if (device.role == Role::Compute) {
    const auto acceptance =
        burn_in::acceptanceOf({&device}, workspace.site(), store, workspace.simulated(), true);
    archive.add("rackform/burn-in.json", prettyJson(reportJson(acceptance, workspace.now())));
  }
  archive.add("not-read.txt", unread.empty() ? "" : joined(unread, "\n") + "\n");
  archive.finish();

  for (const auto& why : archive.unmasked)
    printProgress("rackform: warning: it was not looked for in the logs: " + printable(why) + "\n");
  if (options.json) {
    printJson({{"file", file.string()},
               {"simulated", workspace.simulated()},
               {"files", jsonArray(archive.files)},
               {"notRead", jsonArray(unread)}});
    return kExitSuccess;
  }
  constexpr std::size_t kMostShown = 8;
  printResult(fmt::format("Wrote {}, with {}.\n", printable(file.string()),
                          counted(archive.files.size(), "file")));
  if (!unread.empty())
    printResult(fmt::format("Not read, as its not-read.txt lists ({}):\n", unread.size()));
  unread.resize(std::min(unread.size(), kMostShown));
  for (const auto& line : unread) printResult("  " + line + "\n");
  return kExitSuccess;
}

}  // namespace rackform::cli
