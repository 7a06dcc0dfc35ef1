#include "providers/boot/service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/system_notes.hpp"
#include "providers/boot/attendant.hpp"
#include "providers/boot/cloud_config.hpp"
#include "providers/boot/keys.hpp"
#include "providers/boot/scripts.hpp"

namespace rackform::boot {
namespace {

using Progress = NetBoot::Phase;
using Slot = Ledger::Slot;

/// The same for an unknown node, a wrong token and a spent one.
Reply noSuchSeed() {
  return {403, "this token is unknown, spent or expired\n"};
}

std::string macInPath(const std::string& text) {
  std::string mac = lowercase(text);
  std::ranges::replace(mac, '-', ':');
  return mac;
}

/// One field of an application/x-www-form-urlencoded body.
std::string formField(const std::string& body, const std::string& name) {
  for (const std::string& pair : split(body, '&')) {
    if (!pair.starts_with(name + "=")) continue;
    std::string value;
    for (std::size_t at = name.size() + 1; at < pair.size(); ++at) {
      unsigned char byte = 0;
      if (pair[at] == '%' && at + 2 < pair.size() &&
          std::from_chars(&pair[at + 1], &pair[at + 1] + 2, byte, 16).ptr == &pair[at + 1] + 2) {
        value += static_cast<char>(byte);
        at += 2;
      } else {
        value += pair[at] == '+' ? ' ' : pair[at];
      }
    }
    return value;
  }
  return {};
}

/// An installer's log may quote its own command line.
std::string withoutToken(std::string text, const std::string& token) {
  for (auto at = text.find(token); at != std::string::npos; at = text.find(token, at)) {
    text.replace(at, token.size(), "...");
  }
  return printable(text, 400);
}

constexpr const char* kMacsSwapped =
    "so the MACs look swapped: correct hostMac in the site; nothing was erased";

std::string bootedByMacOf(const std::string& declared, const std::string& mac) {
  return fmt::format("it booted from the port {}, which is {}'s hostMac, {}", mac, declared,
                     kMacsSwapped);
}

bool namesOneDisk(const NodeImage::Disk& disk) {
  return !disk.serial.empty() && disk.serial.find_first_of("*?[") == std::string::npos;
}

}  // namespace

Service::Service(const Site& site, Ledger& ledger, Shelf& shelf, const Clock& clock,
                 Witness witness)
    : site_(site),
      ledger_(ledger),
      shelf_(shelf),
      clock_(clock),
      witness_(witness ? std::move(witness) : [](const std::string&, const std::string&) {}),
      url_(site.network.bootServer->url()) {
  for (const Device& device : site.inventory.devices()) {
    const MachineIntent& machine = site.machines.at(device.name);
    if (device.lifecycle != Lifecycle::Active || !machine.image || !machine.host) continue;
    if (machine.image->stateless) statelessByMac_[device.hostMac] = device.name;
    nodesByAddress_.emplace(machine.host->address.host, device.name);
  }
}

Reply Service::answer(const Request& request) {
  using enum Request::Method;
  const auto parts = split(request.path, '/');
  const auto isUnder = [&](const char* folder, std::size_t depth) {
    return parts.size() == depth + 3 && parts[0].empty() && parts[1] == "v1" && parts[2] == folder;
  };
  if (isUnder("seeds", 3)) return seed(request, macInPath(parts[3]), parts[4], parts[5]);
  if (request.method == Post) return {404, "nothing is posted here\n"};
  if (isUnder("artifacts", 1)) return shelf_.open(parts[3]);
  if (isUnder("artifacts", 3)) return artifact(request, parts[3], macInPath(parts[4]), parts[5]);
  if (isUnder("nodes", 1)) {
    if (request.method != Get) return {405, "it is for GET\n"};
    return script(macInPath(parts[3]),
                  {formField(request.query, "uuid"), formField(request.query, "serial")});
  }
  if (request.path == boot_paths::kScript) {
    if (request.method == Get) noticePeer(request, "started iPXE");
    return {200, firstScript(url_)};
  }
  if (request.path == kIdentityPath) return {200, ledger_.shared("identity")};
  return answerWithIpxe(request);
}

Reply Service::answerWithIpxe(const Request& request) {
  if (request.path != boot_paths::kIpxeArm64 && request.path != boot_paths::kIpxeX86) {
    return {404, "no such file\n"};
  }
  Reply reply = shelf_.openIpxe(request.path);
  reply.fileSent = [this, request] { noticePeer(request, "fetched iPXE"); };
  if (!reply.file) noticePeer(request, "asked for " + request.path + ", which is not to be had");
  return reply;
}

Reply Service::turnAway(const std::string& who, const std::string& why) {
  witness_(who, "was sent on to its next boot option: " + why);
  return {200, leavingScript(why)};
}

Reply Service::script(const std::string& mac, const Smbios& machine) {
  if (const auto order = ledger_.order(mac, Slot::Armed)) {
    const NetBoot boot = ledger_.read(order->device).boot;
    if (boot.isOpen() && boot.mac == mac && boot.digest == order->marker.digest &&
        !boot.isOverdue(clock_.now()) && Attendant::isPresent(boot.attendant)) {
      if (auto refusal = refuseOtherMachine(*order, machine)) return std::move(*refusal);
      return armedScript(*order, boot);
    }
  }
  noticeOtherMac(mac, machine);
  return unarmedScript(mac);
}

std::optional<Reply> Service::refuseOtherMachine(const Order& order, const Smbios& machine) {
  const auto other = otherThan(order.device, machine, site_, ledger_.notes());
  if (!other) return std::nullopt;
  if (!other->device.empty()) {
    abort(order.device, fmt::format("its hostMac {} is really {}'s ({}), {}", order.mac,
                                    other->device, machine.describe(), kMacsSwapped));
    abort(other->device, bootedByMacOf(order.device, order.mac));
  } else if (order.stateless || namesOneDisk(order.disk)) {
    // It may only be that the BMC shows another UUID than the host, and no other's disk is at risk.
    return std::nullopt;
  } else {
    abort(order.device,
          fmt::format("its hostMac {} is that of a machine ({}) that its BMC does not show (UUID "
                      "{}), {}",
                      order.mac, machine.describe(),
                      valueOf(ledger_.notes().notes(order.device), kSystemUuidNote), kMacsSwapped));
  }
  return turnAway(order.device, "the site gives this MAC to another machine");
}

void Service::noticeOtherMac(const std::string& mac, const Smbios& machine) {
  const auto& devices = site_.inventory.devices();
  const auto declared = std::ranges::find(devices, mac, &Device::hostMac);
  if (mac.empty() || declared == devices.end()) return;
  const auto other = otherThan(declared->name, machine, site_, ledger_.notes());
  if (other && !other->device.empty()) abort(other->device, bootedByMacOf(declared->name, mac));
}

void Service::abort(const std::string& device, const std::string& why) {
  bool armed = false;
  ledger_.edit(device, [&](NodeRecord& record) {
    armed = record.boot.phase == Progress::Armed;
    if (!armed) return;
    record.boot.phase = Progress::Failed;
    record.boot.reach(why, clock_.now());
  });
  if (armed) witness_(device, why);
}

Reply Service::armedScript(const Order& order, const NetBoot& seen) {
  const std::string& device = order.device;
  const Time now = clock_.now();
  // A blank tray keeps trying the network, and must not begin while its firmware is being flashed.
  std::optional<Time> started = seen.started;
  if (!started) {
    const auto start = ledger_.startSinceArming(device);
    if (!start || now >= start->at + seen.timeout) return turnAway(device, "its turn has not come");
    started = start->at;
  }
  if (!order.stateless && ledger_.isHeld(device)) {
    notice(device, seen.phase, "asked for its script while it was held, and was turned away");
    return turnAway(device, "it is held");
  }
  const std::string token = randomHex(16);
  const std::string text = nodeScript(order, url_, token);
  bool granted = false;
  ledger_.edit(device, [&](NodeRecord& record) {
    NetBoot& boot = record.boot;
    granted = boot.attendant == seen.attendant && boot.digest == seen.digest &&
              (boot.phase == Progress::Armed || boot.phase == Progress::Loading);
    if (!granted) return;
    boot.phase = Progress::Loading;
    boot.started = started;
    // Whatever becomes of this boot, the system that was in its memory is gone.
    if (order.stateless && record.runs && record.runs->digest != boot.digest) record.runs.reset();
    boot.tokenDigest = sha256(token);
    boot.reach("fetched its script", now);
  });
  if (!granted) return turnAway(device, "it has had its one boot from the network");
  witness_(device, "fetched its script");
  return {200, text};
}

Reply Service::unarmedScript(const std::string& mac) {
  const auto node = statelessByMac_.find(mac);
  const auto order = ledger_.order(mac, Slot::Proven);
  if (node == statelessByMac_.end() || !order || order->device != node->second) {
    const auto known = ledger_.order(mac, Slot::Armed);
    return turnAway(known ? known->device : printable(mac, 17), "it is not armed");
  }
  const std::string token = randomHex(16);
  const std::string text = nodeScript(*order, url_, token);
  const Time now = clock_.now();
  bool granted = false;
  ledger_.edit(order->device, [&](NodeRecord& record) {
    const NetBoot& boot = record.boot;
    granted = !boot.isOpen() || boot.isOverdue(now) || !Attendant::isPresent(boot.attendant);
    if (!granted) return;  // It has been armed just now.
    record.boot = {.phase = Progress::Loading,
                   .mac = mac,
                   .digest = order->marker.digest,
                   .timeout = order->timeout,
                   .started = now,
                   .tokenDigest = sha256(token)};
    record.boot.reach("fetched its script", now);
  });
  if (!granted) return turnAway(order->device, "its turn has not come");
  witness_(order->device, "booted by itself, and fetched its script");
  return {200, text};
}

Reply Service::artifact(const Request& request, const std::string& digest, const std::string& mac,
                        const std::string& name) {
  Reply reply = shelf_.open(digest);
  if (reply.status == 404 || request.method != Request::Method::Get) return reply;
  auto order = ledger_.order(mac, Slot::Armed);
  if (!order) order = ledger_.order(mac, Slot::Proven);
  if (!order) return reply;
  const std::string what = name == "kernel" || name == "initrd" ? "its " + name
                           : order->stateless                   ? "its root file system"
                                                                : "the installer's ISO";
  notice(order->device, Progress::Loading,
         reply.file ? "began to fetch " + what
                    : "asked for " + what + ", but " + std::string(trimmed(reply.text)));
  // The node may be further by the time that this thread hears of the end.
  reply.fileSent = [this, device = order->device, what] {
    ledger_.edit(device, [&](NodeRecord& record) {
      if (record.boot.stage == "began to fetch " + what) record.boot.stage = "fetched " + what;
    });
  };
  return reply;
}

bool Service::admits(const NetBoot& boot, const std::string& token) const {
  return boot.tokenDigest == sha256(token) && !boot.isOverdue(clock_.now());
}

Reply Service::seed(const Request& request, const std::string& mac, const std::string& token,
                    const std::string& file) {
  for (const Slot slot : {Slot::Armed, Slot::Proven}) {
    const auto order = ledger_.order(mac, slot);
    if (!order) continue;
    const NetBoot boot = ledger_.read(order->device).boot;
    if (!admits(boot, token) || boot.mac != mac || boot.digest != order->marker.digest ||
        boot.attendant.empty() != (slot == Slot::Proven)) {
      continue;
    }
    const Caller caller{*order, token};
    if (request.method != Request::Method::Post) return seedFile(caller, boot, file);
    if (file == "report") return takeHostKey(caller, formField(request.body, "pub_key_ed25519"));
    if (order->stateless) break;
    const std::string detail = withoutToken(formField(request.body, "detail"), token);
    if (file == "erase") return allowErase(caller, boot, detail);
    return advance(caller, [&](NodeRecord& record) -> std::string {
      Progress& phase = record.boot.phase;
      if (file == "installed" && (phase == Progress::Erasing || phase == Progress::Installed)) {
        phase = Progress::Installed;
        return "finished the install, and is restarting";
      }
      if (file != "failed" || phase > Progress::Installed) return {};
      const bool untouched = std::exchange(phase, Progress::Failed) == Progress::Loading;
      return (untouched ? "the installer gave up, and erased nothing: "
                        : "the installer failed: ") +
             detail;
    });
  }
  return noSuchSeed();
}

Reply Service::seedFile(const Caller& caller, const NetBoot& boot, const std::string& file) {
  if (boot.phase != Progress::Loading) return noSuchSeed();
  if (file == "vendor-data") return {};
  if (file == "meta-data") return {200, metaData(caller.order, boot.tokenDigest.substr(0, 16))};
  if (file != "user-data") return {404, "no such file\n"};
  Reply reply = advance(caller, [](const NodeRecord& record) {
    return record.boot.phase == Progress::Loading ? "fetched its cloud-init configuration" : "";
  });
  if (reply.status == 200) {
    reply.text = userData(caller.order, seedUrl(caller.order, url_, caller.token));
  }
  return reply;
}

Reply Service::allowErase(const Caller& caller, const NetBoot& seen, const std::string& disk) {
  if (seen.phase == Progress::Erasing) return {};  // The answer was lost.
  const bool held = ledger_.isHeld(caller.order.device);
  bool waits = false;
  const Reply reply = advance(caller, [&](NodeRecord& record) -> std::string {
    NetBoot& boot = record.boot;
    if (boot.phase != Progress::Loading) return {};
    waits = held || !boot.mayErase || !Attendant::isPresent(boot.attendant);
    if (held) return "waits to erase " + disk + ", because it is held";
    if (waits) return "waits to erase " + disk + ", because no apply attends it";
    boot.phase = Progress::Erasing;
    record.runs.reset();
    record.pin.clear();
    return "began to install on " + disk;
  });
  return waits ? Reply{503, "not yet\n"} : reply;
}

Reply Service::takeHostKey(const Caller& caller, const std::string& line) {
  const auto key = pinOf(line);
  if (!key) {
    notice(caller.order.device, caller.order.stateless ? Progress::Loading : Progress::Installed,
           "reported in, but with no ed25519 host key");
    return {400, "pub_key_ed25519 is no ed25519 public key\n"};
  }
  return advance(caller, [&](NodeRecord& record) -> std::string {
    NetBoot& boot = record.boot;
    if (boot.hostKey == *key) return boot.stage;  // The answer was lost.
    const bool due = caller.order.stateless
                         ? boot.phase == Progress::Loading
                         : boot.phase == Progress::Erasing || boot.phase == Progress::Installed;
    if (!due) return {};
    boot.phase = Progress::Reported;
    boot.hostKey = *key;
    // Anyone on the network can give a node's MAC. Only a boot that was asked for earns trust.
    if (boot.attendant.empty()) return "reported the host key " + *key + ", which is not pinned";
    record.pin = *key;
    return "reported in";
  });
}

Reply Service::advance(const Caller& caller, const std::function<std::string(NodeRecord&)>& step) {
  std::string stage;
  bool news = false;
  ledger_.edit(caller.order.device, [&](NodeRecord& record) {
    if (admits(record.boot, caller.token)) stage = step(record);
    news = !stage.empty() && stage != record.boot.stage;
    if (news) record.boot.reach(stage, clock_.now());
  });
  if (news) witness_(caller.order.device, stage);
  return stage.empty() ? noSuchSeed() : Reply();
}

void Service::notice(const std::string& device, Progress phase, const std::string& what) {
  bool news = false;
  ledger_.edit(device, [&](NodeRecord& record) {
    news = record.boot.phase == phase && record.boot.stage != what;
    if (news) record.boot.reach(what, clock_.now());
  });
  if (news) witness_(device, what);
}

/// Firmware gives no MAC, so it is known by its address, unless several nodes share that.
void Service::noticePeer(const Request& request, const std::string& what) {
  if (nodesByAddress_.count(request.peer) != 1) return;
  notice(nodesByAddress_.find(request.peer)->second, Progress::Armed, what);
}

}  // namespace rackform::boot
