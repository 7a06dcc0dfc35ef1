#include "providers/sim/dhcp/dhcp_host.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/host/command_line.hpp"

namespace rackform::sim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFile = std::size_t{64} << 20U;

/// Any program that it does not know counts as the site's command to reload dnsmasq, which then
/// reads every file that has been moved into place.
class Dnsmasq final : public DhcpHost {
 public:
  Dnsmasq(const DeviceDescription& description, const Clock& clock, Record& record, fs::path folder)
      : description_(description), clock_(clock), record_(record), folder_(std::move(folder)) {
    fs::create_directories(folder_);
    readLoaded();
  }

  bool serves(const std::string& mac) const override { return macs_.contains(mac); }
  std::optional<Time> boot() override { return Time{}; }
  const std::string& username() const override { return description_.hostUsername; }

  std::string absolute(const std::string& path) const override {
    return (fs::path("/root") / path).lexically_normal();
  }

  fs::path stored(const std::string& path) override {
    fs::path file = folder_ / "root" / fs::path(absolute(path)).relative_path();
    fs::create_directories(file.parent_path());
    return file;
  }

  Completed run(const std::string& commandLine) override {
    auto words = splitCommandLine(commandLine).value_or(std::vector<std::string>{});
    if (words.size() > 3 && words[0] == "sudo") words.erase(words.begin(), words.begin() + 3);
    if (words.empty()) return {2, "", "sh: only plain and quoted words are simulated\n"};
    const std::string& program = words.front();
    const std::string& last = words.back();
    if (program == "dnsmasq") return dnsmasq(last);
    if (program == "test") return {words.at(1) == "-e" && fs::exists(stored(last)) ? 0 : 1};
    if (program == "cat") return cat(last);
    if (program == "rm") {
      fs::remove(stored(last));
    } else if (program == "install" || program == "mv") {
      const auto source = stored(*(words.end() - 2));
      fs::copy_file(source, stored(last), fs::copy_options::overwrite_existing);
      if (program == "mv") moved(source, last);
    } else {
      reload();
    }
    return {};
  }

 private:
  Completed dnsmasq(std::string_view argument) {
    constexpr std::string_view kFile = "--conf-file=";
    if (!argument.starts_with(kFile)) return {0, "Dnsmasq version 2.90  (simulated)\n"};
    if (fs::exists(stored(std::string(argument.substr(kFile.size())))))
      return {0, "", "dnsmasq: syntax check OK.\n"};
    return {3, "", "dnsmasq: cannot read its configuration\n"};
  }

  Completed cat(const std::string& path) {
    if (path == "/proc/net/udp") {
      const bool running = fs::exists(folder_ / "loaded");
      return {0, running ? "  1: 00000000:0043 00000000:0000 07\n" : ""};
    }
    if (fs::exists(stored(path))) return {0, readFile(stored(path), kLargestFile)};
    return {1, "", fmt::format("cat: {}: No such file or directory\n", path)};
  }

  void moved(const fs::path& source, const std::string& path) {
    fs::rename(source, folder_ / "configured");
    record_.add(clock_.now(), description_.name, "write", {{"path", path}});
  }

  void reload() {
    if (!fs::exists(folder_ / "configured")) return;
    replaceFile(folder_ / "loaded", readFile(folder_ / "configured", kLargestFile));
    readLoaded();
    record_.add(clock_.now(), description_.name, "dhcp-reload", {{"hosts", macs_.size()}});
  }

  void readLoaded() {
    constexpr std::string_view kHost = "dhcp-host=";
    macs_.clear();
    if (!fs::exists(folder_ / "loaded")) return;
    for (const auto& line : split(readFile(folder_ / "loaded", kLargestFile), '\n')) {
      if (line.starts_with(kHost)) macs_.insert(split(line.substr(kHost.size()), ',').front());
    }
  }

  const DeviceDescription& description_;
  const Clock& clock_;
  Record& record_;
  fs::path folder_;
  std::set<std::string> macs_;
};

}  // namespace

std::unique_ptr<DhcpHost> makeDhcpHost(const DeviceDescription& description, const Clock& clock,
                                       Record& record, const std::filesystem::path& folder) {
  return std::make_unique<Dnsmasq>(description, clock, record, folder);
}

}  // namespace rackform::sim
