// A state keeps its reasons as text, so the chores are told from the words that providers and
// judges use. tests/e2e/test_floor.py holds the two together.

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "engine/base/text.hpp"
#include "engine/workflows/burn_in/steps.hpp"
#include "engine/workflows/floor/punch_list.hpp"

namespace rackform::floor {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return text.find(phrase) != std::string::npos; });
}

std::string sentence(std::string_view text) {
  std::string result(text);
  result.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(result.front())));
  return result;
}

/// "5 of its 6 supplies work: replace supply 3; check the feed of supply 4, which ..."
std::vector<Chore> partChores(const std::string& reason) {
  std::vector<Chore> chores;
  if (!mentions(reason, {"supplies work", "pumps work"})) return chores;
  for (const auto& remark : split(reason, ';')) {
    for (const char* verb : {"replace ", "fit a supply ", "check the feed "}) {
      const auto at = remark.find(verb);
      if (at != std::string::npos) chores.push_back({{}, sentence(remark.substr(at)), reason});
    }
  }
  return chores;
}

std::optional<Chore> silenceChore(const std::string& reason) {
  if (mentions(reason,
               {"did not boot", "boot stage", "host did not answer", "host has not answered"})) {
    return Chore{"host",
                 "Check the host's network cable. If it has a link, reseat the tray; if it still "
                 "does not boot, replace it"};
  }
  if (mentions(reason, {"does not come back"}))
    return Chore{"bmc", "Reseat it. If its BMC stays dead, replace it"};
  if (!mentions(reason, {"cannot connect", "no connection within", "the connection closed",
                         "the connection broke", "no complete response", "cannot start SSH",
                         "the TLS handshake failed"}) ||
      mentions(reason, {"proxy", "jump host"})) {
    return std::nullopt;
  }
  if (!mentions(reason, {"/redfish"}))
    return Chore{"host", "Check the host's network cable and its switch port"};
  return Chore{"bmc", "Check the management cable and the power. If both are good, reseat it"};
}

std::optional<Chore> statusChore(const std::string& reason) {
  if (mentions(reason, {"leak detector", "it leaks", "shows a leak:"}))
    return Chore{{}, kFindTheLeak};
  if (const auto at = reason.find("the tray at this address "); at != std::string::npos) {
    return Chore{"bmc", "The tray is in the wrong slot, or its management cable is: " +
                            reason.substr(at, reason.find(';', at) - at)};
  }
  if (mentions(reason, {"miscabled or swapped"}))
    return Chore{"bmc", "Compare its label with this serial; put swapped trays or cables back"};
  if (mentions(reason, {"serial number", "the certificate changed"}) &&
      mentions(reason, {"changed", "the site declares"})) {
    return Chore{{}, "Compare its label with this serial, and report whether it was replaced"};
  }
  if (mentions(reason, {"the BMC refused the"})) {
    return Chore{"bmc",
                 "Report the factory password on its label, or reset its BMC to factory settings"};
  }
  if (mentions(reason, {"none of its pumps", "its flow is", "no coolant flows"}))
    return Chore{{}, "Check the pumps, valves, filter and coolant level"};
  if (mentions(reason, {"it supplies coolant at"}))
    return Chore{{}, "Check the facility water and the heat exchanger"};
  if (mentions(reason, {"it is overloaded"}))
    return Chore{{}, "Check the feeds and supplies of this rack's other shelves"};
  if (mentions(reason, {"switch it by hand"})) return Chore{{}, "Switch it at its own panel"};
  return silenceChore(reason);
}

/// As the kernel and rdma-core name them: mlx5_2, ibP2p1s0, rocep3s0.
Names rdmaPortsIn(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  const auto words = split(text, ' ');
  Names ports;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto lower = lowercase(words[at]);
    const bool named = lower.starts_with("mlx5_") || lower.starts_with("ibp") ||
                       lower.starts_with("rocep") ||
                       (at + 3 < words.size() && words[at + 3] == "carrier");
    if (named && lower.find_first_of("0123456789") != std::string::npos &&
        std::ranges::count(ports, words[at]) == 0) {
      ports.push_back(words[at]);
    }
  }
  return ports;
}

const char* quarantineAction(const std::string& said) {
  if (mentions(said, {"port's cable"})) return "Reseat the cables of its cluster ports";
  if (mentions(said, {"cooling", "temperature"}))
    return "Reseat the tray, so that its coolant couplings close fully";
  if (mentions(said, {"power suppl", "power cabling"}))
    return "Reseat the tray, and check its bus bar clip and the shelves";
  if (mentions(said, {"nvlink", "fabric"}))
    return "Reseat the tray, and inspect its NVLink connectors and the cable cartridges";
  if (mentions(said, {"gpu", "xid", "ecc", "remap", "dcgm"}))
    return "Replace the GPU, by swapping the tray, unless a power cycle and a new burn-in clear it";
  if (mentions(said, {"data read back wrong", "mb/s"})) return "Reseat its disks, or replace them";
  return "Reseat the tray. If it fails its burn-in again, replace it";
}

}  // namespace

std::vector<Chore> choresFor(const DeviceStatus& status) {
  // A device that only waited for another quotes that one's trouble.
  if (mentions(status.reason, {"it waited for '", "cannot count on"})) return {};
  auto chores = partChores(status.reason);
  if (auto chore = statusChore(status.reason)) {
    chore->reason = status.reason;
    chores.push_back(std::move(*chore));
  }
  return chores;
}

std::vector<Chore> choresFor(const Quarantine& quarantine) {
  const std::string reason =
      quarantine.reason + (quarantine.action.empty() ? "" : "; to do: " + quarantine.action);
  if (quarantine.by != burn_in::kOwner) {
    return {{{},
             "Ask " + quarantine.by + ", who took it out of service, what is to be repaired",
             reason}};
  }
  if (mentions(quarantine.action, {"coolant"})) return {{{}, kFindTheLeak, reason}};
  std::vector<Chore> chores;
  const bool missing = mentions(quarantine.action, {"PCI bus"});
  for (const auto& port : rdmaPortsIn(quarantine.reason)) {
    chores.push_back({port,
                      missing ? "Reseat the tray. If port " + port + " is still missing, replace it"
                              : "Reseat the cable of port " + port +
                                    " at both ends. If it fails again, replace the cable",
                      reason});
  }
  if (chores.empty()) chores.push_back({{}, quarantineAction(lowercase(reason)), reason});
  return chores;
}

}  // namespace rackform::floor
