#include "providers/redfish/read_logs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <set>

#include "engine/base/text.hpp"

namespace rackform::redfish {
namespace {

/// The links that are followed. Accounts, sessions, certificates and settings are not among them.
constexpr std::array<std::string_view, 27> kDiagnosticLinks{"Systems",
                                                            "Managers",
                                                            "Chassis",
                                                            "LogServices",
                                                            "UpdateService",
                                                            "FirmwareInventory",
                                                            "Tasks",
                                                            "Sensors",
                                                            "Power",
                                                            "Thermal",
                                                            "PowerSubsystem",
                                                            "PowerSupplies",
                                                            "PowerEquipment",
                                                            "PowerShelves",
                                                            "ThermalSubsystem",
                                                            "LeakDetection",
                                                            "LeakDetectors",
                                                            "ThermalMetrics",
                                                            "ThermalEquipment",
                                                            "CDUs",
                                                            "Pumps",
                                                            "Reservoirs",
                                                            "Processors",
                                                            "Memory",
                                                            "EnvironmentMetrics",
                                                            "PrimaryCoolantConnectors",
                                                            "SecondaryCoolantConnectors"};

constexpr int kMostLogPages = 10;  // Of each log.
constexpr int kMostLogRequests = 2500;
constexpr std::size_t kMostLogBytes = std::size_t{256} << 20U;
constexpr int kMostSilences = 3;  // In a row, before the BMC is given up on.
constexpr Duration kLongestLogReading = std::chrono::minutes(20);

/// "redfish/Systems/System_0". Nothing that a BMC says can lead out of the folder.
std::string logFileOf(std::string_view uri) {
  if (lowercase(uri).starts_with("/redfish/v1")) uri.remove_prefix(11);
  std::string file = "redfish";
  for (auto part : split(uri.substr(0, uri.find('?')), '/')) {
    std::ranges::replace_if(
        part, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
    if (part.starts_with('.')) part.front() = '_';
    if (!part.empty()) file += "/" + part.substr(0, 80);
  }
  return file.substr(0, 400);
}

class LogWalk {
 public:
  LogWalk(Bmc& bmc, const LogSource::Sink& sink) : bmc_(bmc), sink_(sink) {}

  std::vector<std::string> run() && {
    attempt("its service root", [&] {
      const json::value root = *bmc_.session().root().value();
      keep("redfish/ServiceRoot", root);
      follow(root);
    });
    while (!due_.empty() && whyStop().empty()) {
      const Link next = std::move(due_.front());
      due_.pop_front();
      attempt(next.uri, [&] { next.entries ? readEntries(next.uri) : readResource(next.uri); });
    }
    if (!due_.empty()) {
      unread_.push_back(fmt::format("the BMC, from {} on ({}): {}", due_.front().uri,
                                    counted(due_.size(), "resource"), whyStop()));
    }
    return std::move(unread_);
  }

 private:
  struct Link {
    std::string uri;
    bool entries = false;
  };

  std::string whyStop() const {
    if (!refusal_.empty()) return refusal_;
    if (silences_ >= kMostSilences) return "it has stopped answering";
    if (requests_ >= kMostLogRequests || bytes_ >= kMostLogBytes) return "there is too much";
    return wallTime() > deadline_ ? "it is too slow" : "";
  }

  template <typename Read>
  void attempt(const std::string& what, const Read& read) {
    try {
      bmc_.session().link().beginReading();
      read();
      silences_ = 0;
    } catch (const PasswordChangeRequired& demand) {
      refusal_ = demand.what();
      unread_.push_back(fmt::format("the BMC, {}: {}", what, refusal_));
    } catch (const Error& error) {
      const auto* silence = dynamic_cast<const Unreachable*>(&error);
      if (silence != nullptr && silence->details().transient &&
          dynamic_cast<const ServerFault*>(silence) == nullptr) {
        ++silences_;
      }
      unread_.push_back(fmt::format("the BMC, {}: {}", what, error.what()));
    }
  }

  void keep(const std::string& file, const json::value& body) {
    const std::string text = prettyJson(body);
    bytes_ += text.size();
    sink_(file + ".json", text);
  }

  /// Logs go before all else, in case the BMC does not last.
  void enqueue(const std::string& uri, bool entries = false) {
    if (uri.empty() || !known_.insert(lowercase(logFileOf(uri))).second) return;
    const bool log = entries || lowercase(uri).find("/logservices") != std::string::npos;
    due_.insert(log ? due_.begin() : due_.end(), {uri, entries});
  }

  void follow(JsonView resource) {
    for (const auto name : kDiagnosticLinks) enqueue(linkIn(resource[name]));
    enqueue(linkIn(resource["Entries"]), true);
  }

  std::optional<json::value> fetch(const std::string& uri) {
    ++requests_;
    auto body = bmc_.find(uri);
    if (!body) unread_.push_back(fmt::format("the BMC, {}: it answered 404", uri));
    return body;
  }

  void readResource(const std::string& uri) {
    const auto body = fetch(uri);
    if (!body) return;
    keep(logFileOf(uri), *body);
    follow(*body);
    const auto& listed = JsonView(*body)["Members"].items();
    const bool paged = JsonView(*body)["Members@odata.nextLink"].exists();
    if (paged || (listed.size() > 2 && bmc_.expands())) readTogether(uri);
    for (const JsonView member : listed) enqueue(linkIn(member));
  }

  void readTogether(const std::string& uri) {
    ++requests_;
    try {
      for (const auto& member : bmc_.members(uri, "Id").value_or(std::vector<json::value>{})) {
        const auto file = logFileOf(linkIn(member));
        if (linkIn(member).empty() || !known_.insert(lowercase(file)).second) continue;
        keep(file, member);
        follow(member);
      }
    } catch (const Error& error) {
      unread_.push_back(
          fmt::format("the BMC, {} as a whole, so its first page is read member by "
                      "member: {}",
                      uri, error.what()));
    }
  }

  /// The first page and the last ones, since BMCs differ in which end is the latest.
  void readEntries(const std::string& uri) {
    std::string next = uri;
    for (int page = 1; !next.empty(); ++page) {
      if (page > kMostLogPages) {
        unread_.push_back(fmt::format("the BMC, {}: all after {} pages", uri, kMostLogPages));
        return;
      }
      bmc_.session().link().beginReading();
      const auto body = fetch(next);
      if (!body) return;
      keep(fmt::format("{}/page-{:02}", logFileOf(uri), page), *body);
      const JsonView entries = *body;
      const std::string given = entries["Members@odata.nextLink"].text();
      next = given == next ? "" : given;
      const auto size = std::ssize(entries["Members"].items());
      const auto skip =
          std::max<std::int64_t>(0, entries["Members@odata.count"].integer().value_or(0)) -
          (kMostLogPages - 1) * size;
      const auto at = next.find("$skip=");
      if (page > 1 || size == 0 || skip <= size || at == std::string::npos) continue;
      next.replace(at, next.find('&', at) - at, fmt::format("$skip={}", skip));
      unread_.push_back(
          fmt::format("the BMC, {}: entries {} to {}, as the log is long", uri, size + 1, skip));
    }
  }

  Bmc& bmc_;
  const LogSource::Sink& sink_;
  const Time deadline_ = wallTime() + kLongestLogReading;
  std::deque<Link> due_;
  std::set<std::string> known_;
  std::vector<std::string> unread_;
  std::string refusal_;
  std::size_t bytes_ = 0;
  int requests_ = 0;
  int silences_ = 0;
};

}  // namespace

std::vector<std::string> readLogs(Bmc& bmc, const LogSource::Sink& sink) {
  return LogWalk(bmc, sink).run();
}

}  // namespace rackform::redfish
