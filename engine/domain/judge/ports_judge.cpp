#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "engine/base/text.hpp"
#include "engine/domain/judge/port_figures.hpp"
#include "engine/domain/judge/scan.hpp"
#include "engine/domain/judge/tool_judge.hpp"

namespace rackform::judging {
namespace {

constexpr std::size_t kFlapLimit = 5;  // In a day, as in Azure/azurehpc-health-checks.
constexpr double kSecondsInDay = 86400;
constexpr const char* kCheckCable = "check the port's cable, transceivers and switch port";

struct RdmaPort {
  std::string device;
  std::string number;
  std::string netdev;
  std::string state;
  std::string physical;
  std::optional<double> gbps;  // `rdma link` shows none.
  std::string layer;
  bool complete = false;

  bool up() const { return lowercase(state) == "active"; }
  bool isIn(std::string_view wanted) const { return lowercase(physical) == wanted; }
  std::string name() const { return number == "1" ? device : device + "/" + number; }
  bool isCalled(const std::string& declared) const {
    return isAnyOf(declared, {name(), netdev, device + "/" + number, device + ":" + number});
  }
  std::string condition() const { return state + "/" + physical; }
};

class PortsJudge final : public ToolJudge {
 public:
  PortsJudge(const Catalog& catalog, const Expectation& expected)
      : ToolJudge(Tool::Ibstat, Reads::Lines, catalog, expected) {}

 private:
  struct Flaps {
    std::deque<double> recent;
    std::size_t total = 0;
    bool tooMany = false;
  };

  void readLine(std::string_view line, bool whole) override {
    if (const auto name = lostCarrierOf(line); !name.empty()) return takeFlap(name, line);
    if (!sawLog_ && ports_.empty()) sawLog_ = logSeconds(line).has_value();
    if (ports_.size() == Tally::kMostEntries) return;
    const auto text = trimmed(line);
    const auto value = [&] { return printable(trimmed(after(text, ":")), 32); };
    if (text.starts_with("CA '")) {
      cutOff_ = cutOff_ || awaitsPort_;
      device_ = printable(before(text.substr(4), "'"), 64);
      awaitsPort_ = true;
    } else if (text.starts_with("link ") && has(text, "/")) {
      readLink(text, whole);
    } else if (!device_.empty() && text.starts_with("Port ") && text.ends_with(':')) {
      ports_.push_back({device_, printable(before(text.substr(5), ":"), 8)});
      awaitsPort_ = false;
    } else if (!whole && !text.empty() && !text.starts_with("Link layer:") && !ports_.empty()) {
      cutOff_ = true;
    } else if (!ports_.empty()) {
      auto& port = ports_.back();
      if (text.starts_with("State:")) port.state = value();
      if (text.starts_with("Physical state:")) port.physical = value();
      if (text.starts_with("Rate:")) port.gbps = numberOf(firstWord(value()));
      if (text.starts_with("Link layer:")) {
        port.layer = value();
        port.complete = !port.state.empty() && port.gbps;
      }
    }
  }

  void readLink(std::string_view text, bool whole) {
    const auto field = [&](std::string_view key) {
      return printable(firstWord(after(text, key)), 64);
    };
    const auto name = field("link ");
    RdmaPort port{std::string(before(name, "/")), std::string(after(name, "/")), field(" netdev "),
                  field(" state "), field(" physical_state ")};
    port.complete =
        !port.state.empty() && !port.physical.empty() && (whole || !port.netdev.empty());
    ports_.push_back(std::move(port));
  }

  void takeFlap(std::string_view name, std::string_view line) {
    if (flaps_.size() == Tally::kMostEntries) return;
    auto& flaps = flaps_[printable(name, 64)];
    const double now = logSeconds(line).value_or(0);
    ++flaps.total;
    flaps.recent.push_back(now);
    if (flaps.recent.size() > kFlapLimit) flaps.recent.pop_front();
    flaps.tooMany = flaps.tooMany || (flaps.recent.size() == kFlapLimit &&
                                      std::abs(now - flaps.recent.front()) <= kSecondsInDay);
  }

  void endNode() override {
    for (const auto& [name, flaps] : flaps_) {
      tally().highest({"carrierLosses", static_cast<double>(flaps.total)});
      report(flaps.tooMany ? Grade::Hardware : Grade::Pass,
             fmt::format("{} lost its carrier {}", name, counted(flaps.total, "time")),
             flaps.tooMany ? kCheckCable : "");
    }
    cutOff_ = std::erase_if(ports_, [](const RdmaPort& port) { return !port.complete; }) > 0 ||
              cutOff_ || awaitsPort_;
    if (cutOff_) report(Grade::Unmeasured, "the list of ports is cut off or damaged");
    if (!ports_.empty()) {
      judgePorts();
    } else if ((!flaps_.empty() || sawLog_) && expected().ports.empty() &&
               expected().portsPerNode == 0) {
      tally().highest({"carrierLosses", 0});
      tally().notTested("the state of the ports: this is a system log");
    } else if (!cutOff_) {
      reportNothing("list of RDMA ports");
    }
    ports_.clear();
    flaps_.clear();
    device_.clear();
    cutOff_ = awaitsPort_ = sawLog_ = false;
  }

  void judgePorts() {
    describePorts();
    const auto& declared = expected().ports;
    for (const auto& name : declared) judgeDeclared(name);
    const bool enough = !declared.empty() || judgeCount();
    for (const auto& port : ports_) {
      const bool stuck = !port.up() && !port.isIn("disabled") && !port.isIn("sleep");
      if (!stuck ||
          std::ranges::any_of(declared, [&](const auto& name) { return port.isCalled(name); })) {
        continue;
      }
      // An empty cage polls too, so it is a fault only while the ports in use are not known.
      if (enough) {
        report(Grade::Pass,
               fmt::format("{} is {}, and taken to be unused", port.name(), port.condition()));
      } else {
        reportDown(port);
      }
    }
  }

  void describePorts() {
    std::map<std::string, std::vector<std::string>> namesByKind;
    for (const auto& port : ports_) {
      const auto rate = port.gbps ? fmt::format("/{:g}/{}", *port.gbps, port.layer) : "";
      namesByKind[port.condition() + rate].push_back(port.name());
    }
    for (const auto& [kind, names] : namesByKind) tally().fact(kind, joined(names, ","));
    tally().lowest({"ports", static_cast<double>(ports_.size())});
    tally().lowest({"portsUp", static_cast<double>(std::ranges::count_if(ports_, &RdmaPort::up))});
    if (expected().portGbps > 0 && !ports_.front().gbps) {
      tally().notTested("the ports' rates, which rdma link does not show");
    }
  }

  bool atRate(const RdmaPort& port) const {
    return !port.gbps || *port.gbps >= expected().portGbps;
  }

  void reportDown(const RdmaPort& port) {
    const auto text = fmt::format("{} is {}", port.name(), port.condition());
    if (awaitsManager(port)) {
      report(Grade::Configuration, text + ": no subnet manager has set it up",
             "start the subnet manager");
    } else {
      report(Grade::Hardware, text, kCheckCable);
    }
  }

  static bool awaitsManager(const RdmaPort& port) {
    return !port.up() && (port.isIn("linkup") || port.isIn("link_up"));
  }

  void judgeDeclared(const std::string& name) {
    const auto port =
        std::ranges::find_if(ports_, [&](const auto& any) { return any.isCalled(name); });
    if (port == ports_.end()) {
      // A wrong name is likelier than a lost adapter if not one of them is there.
      const bool anyFound = std::ranges::any_of(expected().ports, [&](const std::string& other) {
        return std::ranges::any_of(ports_, [&](const auto& any) { return any.isCalled(other); });
      });
      if (cutOff_) return;
      report(anyFound ? Grade::Hardware : Grade::Configuration, "there is no port " + excerpt(name),
             anyFound ? "check that the adapter is on the PCI bus" : "correct the declared ports");
    } else if (!port->up()) {
      reportDown(*port);
      if (!awaitsManager(*port)) tally().lowest(portMetric(name, 0));
    } else if (!atRate(*port)) {
      tally().lowest(portMetric(name, *port->gbps, expected().portGbps));
      report(Grade::Hardware,
             fmt::format("{} runs at {:g} Gb/s, not {:g}", port->name(), *port->gbps,
                         expected().portGbps),
             kCheckCable);
    }
  }

  /// True if a known number of ports is wanted, and they are there.
  bool judgeCount() {
    const int wanted = std::max(expected().portsPerNode, 1);
    const auto good =
        std::ranges::count_if(ports_, [&](const auto& port) { return port.up() && atRate(port); });
    if (good >= wanted) {
      if (expected().portsPerNode == 0)
        tally().notTested("that no port is missing: none is declared");
      return expected().portsPerNode > 0;
    }
    if (cutOff_) return false;
    const auto text = fmt::format(
        "{} up{} where {} expected", counted(static_cast<std::size_t>(good), "port"),
        expected().portGbps > 0 ? fmt::format(" at {:g} Gb/s", expected().portGbps) : "",
        wanted == 1 ? "one is" : fmt::format("{} are", wanted));
    if (good == 0 && isSplitDifferently(wanted)) {
      report(Grade::Configuration, text + ", but slower ports add up to as much",
             "declare the number and the rate of the ports");
      return true;
    }
    const bool unmanaged = good + std::ranges::count_if(ports_, awaitsManager) >= wanted;
    report(unmanaged ? Grade::Configuration : Grade::Hardware, text, unmanaged ? "" : kCheckCable);
    return false;
  }

  /// Such as eight ports of 400 Gb/s in place of four of 800.
  bool isSplitDifferently(int wanted) const {
    std::map<double, double> totalByRate;
    for (const auto& port : ports_) {
      if (port.up() && port.gbps) totalByRate[*port.gbps] += *port.gbps;
    }
    return expected().portsPerNode > 0 && !totalByRate.empty() &&
           totalByRate.rbegin()->second >= wanted * expected().portGbps;
  }

  std::string device_;
  std::vector<RdmaPort> ports_;
  std::map<std::string, Flaps> flaps_;
  bool awaitsPort_ = false;
  bool cutOff_ = false;
  bool sawLog_ = false;
};

}  // namespace

std::string_view lostCarrierOf(std::string_view line) {
  if (!has(line, "ost carrier")) return {};
  auto head = before(line, "ost carrier");
  if (!head.ends_with(": l") && !head.ends_with(": L")) return {};
  head.remove_suffix(3);
  const auto name = head.substr(head.rfind(' ') + 1);
  // Containers' interfaces come and go all day.
  const bool ofRdma =
      name.starts_with("ib") || name.starts_with("rdma") || name.starts_with("roce");
  return ofRdma ? name : std::string_view();
}

std::unique_ptr<Judge> makePortsJudge(const Catalog& catalog, const Expectation& expected) {
  return std::make_unique<PortsJudge>(catalog, expected);
}

}  // namespace rackform::judging
