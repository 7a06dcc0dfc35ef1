#include "providers/dhcp/dhcp_provider.hpp"

#include <fmt/format.h>

#include <mutex>

#include "engine/base/digest.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "providers/dhcp/dnsmasq_config.hpp"
#include "providers/dhcp/dnsmasq_host.hpp"

namespace rackform::dhcp {
namespace {

using namespace std::chrono_literals;

constexpr const char* kName = "dhcp";
constexpr const char* kConfigure = "configure";

struct ServiceState {
  bool assumed = false;
  bool installed = true;
  std::optional<std::string> config;
  bool loaded = false;  // dnsmasq has been reloaded since the file was last written.
  bool listens = false;
};

std::string digestOf(const std::optional<std::string>& config) {
  return config ? sha256(*config) : "";
}

/// One field for each kind of difference, since a site may have thousands of addresses.
std::vector<FieldChange> leaseChanges(std::string_view before, std::string_view after) {
  constexpr std::size_t kMostShown = 20;
  auto old = leasesIn(before);
  std::vector<std::string> added;
  std::vector<std::string> moved;
  std::vector<FieldChange> fields;
  for (const auto& [name, lease] : leasesIn(after)) {
    const auto was = old.extract(name);
    if (was.empty()) {
      added.push_back(name);
    } else if (was.mapped() != lease && fields.size() < kMostShown) {
      fields.push_back({"dhcp." + name, printable(was.mapped()), lease});
    } else if (was.mapped() != lease) {
      moved.push_back(name);
    }
  }
  std::vector<std::string> removed;
  removed.reserve(old.size());
  for (const auto& entry : old) removed.push_back(printable(entry.first, 80));
  const auto summary = [](const std::vector<std::string>& names) {
    return fmt::format("{} ({})", names.size(), printable(joined(foldNames(names), ","), 200));
  };
  if (!added.empty()) fields.push_back({"dhcp.added", "none", summary(added)});
  if (!moved.empty()) fields.push_back({"dhcp.changed", "none", summary(moved)});
  if (!removed.empty()) fields.push_back({"dhcp.removed", "none", summary(removed)});
  return fields;
}

class DhcpProvider final : public Provider {
 public:
  DhcpProvider(const Site& site, Secrets& secrets, Notes& notes, const Clock& clock)
      : site_(site),
        service_(site.network.dhcp.value()),
        clock_(clock),
        wanted_(renderConfig(site)),
        host_(service_, secrets, notes) {}

  std::string_view name() const override { return kName; }
  std::vector<Resource> declare() const override { return {{kName, service_.device}}; }

  Observation observe(const Resource& /*resource*/, Depth /*depth*/) override {
    const std::scoped_lock lock(mutex_);
    const auto version = host_.version();
    ServiceState state = look();
    state.installed = !version.empty();
    return {.facts = {.vendor = "dnsmasq", .model = version}, .detail = std::move(state)};
  }

  Observation assumeFactory(const Resource& /*resource*/) const override {
    return {.detail = ServiceState{.assumed = true}};
  }

  std::vector<RenderedFile> render(const Resource& /*resource*/) const override {
    return {{service_.device, std::filesystem::path(service_.configFile).filename(), wanted_}};
  }

  Diff diff(const Resource& /*resource*/, const Observation& observation) const override {
    const auto& state = std::any_cast<const ServiceState&>(observation.detail);
    Diff diff{.obstacle = obstacleIn(state)};
    Change change{.key = kConfigure, .fields = differences(state)};
    if (change.fields.empty()) return diff;
    change.write = Step{.id = service_.device + "/" + kConfigure,
                        .owner = kName,
                        .verb = kConfigure,
                        .summary = "configure and reload dnsmasq",
                        .targets = {service_.device},
                        .arguments = {{"sha256", sha256(wanted_)}},
                        .estimate = 2s,
                        .boots = true};
    if (!state.assumed) change.write->expected["sha256"] = digestOf(state.config);
    diff.changes.push_back(std::move(change));
    return diff;
  }

  Report check(const Step& step, const Attempt& attempt) override {
    if (valueOf(step.arguments, "sha256") != sha256(wanted_)) {
      return step.carriedFrom ? Report::ready()
                              : Report::movedOn("the site's addresses have changed since the plan");
    }
    const std::scoped_lock lock(mutex_);
    const ServiceState state = look();
    if (state.config == wanted_ && state.loaded && state.listens) return Report::done();
    const auto expected = step.expected.find("sha256");
    if (state.config != wanted_ && expected != step.expected.end() &&
        expected->second != digestOf(state.config)) {
      return Report::movedOn(service_.configFile + " has changed since the plan");
    }
    if (attempt.stage != Attempt::Stage::Finished || state.listens) return Report::ready();
    constexpr Duration kLongestStart = 10s;
    if (clock_.now() < attempt.startedAt + kLongestStart) return Report::waiting(1s, "starting");
    return Report::failed(
        fmt::format("dnsmasq was reloaded, and nothing listens for DHCP; does it read {}?",
                    service_.configFile));
  }

  Report start(const Step& /*step*/, const Attempt& /*attempt*/) override {
    const std::scoped_lock lock(mutex_);
    host_.version();
    const auto before = host_.read(service_.configFile);
    host_.install(wanted_);
    host_.unmarkLoaded();
    try {
      host_.reload();
    } catch (const Unreachable&) {
      throw;
    } catch (const Error& error) {
      return Report::failed(error.what() + restore(before));
    }
    host_.markLoaded();
    return Report::done();
  }

  Report poll(const Step& step, const Attempt& attempt) override { return check(step, attempt); }

  void leave(const std::string& device) override {
    if (device == service_.device) host_.leave();
  }

 private:
  ServiceState look() {
    ServiceState state{.config = host_.read(service_.configFile), .listens = host_.listens()};
    state.loaded = state.config && host_.read(host_.loadedFile()) == state.config;
    return state;
  }

  std::optional<Verdict> obstacleIn(const ServiceState& state) const {
    if (!state.installed)
      return Verdict{Outcome::Blocked, "dnsmasq is not installed there", Remedy::Plan};
    if (!state.config || state.config->empty() || isOurs(*state.config, site_)) return {};
    return Verdict{Outcome::Blocked,
                   fmt::format("{} was not written for this site; move it away, or declare another "
                               "configFile",
                               service_.configFile),
                   Remedy::Plan};
  }

  std::vector<FieldChange> differences(const ServiceState& state) const {
    const std::string seen = state.config.value_or("");
    auto fields = leaseChanges(seen, wanted_);
    if (seen != wanted_ && (fields.empty() || optionsIn(seen) != optionsIn(wanted_)))
      fields.push_back({"dhcp.options", state.config ? "(others)" : "none", "(declared)"});
    if (fields.empty() && !(state.loaded && state.listens))
      fields.push_back({"dhcp.service", state.listens ? "not reloaded" : "stopped", "running"});
    return fields;
  }

  /// A file that passes the test may still clash with dnsmasq's others, and the site must not be
  /// left without DHCP for that.
  std::string restore(const std::optional<std::string>& before) {
    if (before == wanted_) return {};
    try {
      before ? host_.install(*before) : host_.removeConfig();
      host_.reload();
      if (before) host_.markLoaded();
      return "; its earlier configuration runs again";
    } catch (const Error&) {
      return "; it does not start with its earlier configuration either";
    }
  }

  const Site& site_;
  const AddressService& service_;
  const Clock& clock_;
  std::string wanted_;
  std::mutex mutex_;
  DnsmasqHost host_;
};

}  // namespace

std::unique_ptr<Provider> makeProvider(const Site& site, Secrets& secrets, Notes& notes,
                                       const Clock& clock) {
  if (!site.network.dhcp) return nullptr;
  return std::make_unique<DhcpProvider>(site, secrets, notes, clock);
}

}  // namespace rackform::dhcp
