#include <algorithm>

#include "engine/base/digest.hpp"
#include "engine/base/text.hpp"
#include "engine/kinds/import/ledger.hpp"

namespace rackform::delivery {
namespace {

using Kept = FactoryPassword::Kept;

/// It goes into Git, so it tells only whether there is a password.
std::string digestOfRow(const Particulars& row) {
  return sha256(joined({row.serial, row.bmcMac, row.hostMac, row.username,
                        row.password.empty() ? "" : "bmc", row.nvosPassword.empty() ? "" : "nvos"},
                       "\n"))
      .substr(0, 10);
}

bool agrees(const Particulars& row, const Listing& listing) {
  return std::ranges::all_of(kIdentifiers, [&](const Identifier& one) {
    return (row.*one.delivered).empty() || row.*one.delivered == listing.*one.listed;
  });
}

/// One that keeps its serial or its BMC's MAC is the same device, with a mistake put right.
bool isOtherHardware(const Particulars& row, const Listing& listing) {
  const bool serials = !row.serial.empty() && !listing.serial.empty();
  const bool macs = !row.bmcMac.empty() && !listing.bmcMac.empty();
  return (serials || macs) && !(serials && lowercase(row.serial) == lowercase(listing.serial)) &&
         !(macs && row.bmcMac == listing.bmcMac);
}

/// Its passwords are set aside, since the unit may only have moved, and there may be no other copy.
void forgetHardware(LedgerDevice& device) {
  auto& listing = device.after;
  const auto unit = listing.serial.empty() ? listing.bmcMac : listing.serial;
  for (const auto& [key, password] : {std::pair{device.name, &listing.password},
                                      {nvosKeyOf(device.name), &listing.nvosPassword}}) {
    if (password->kept != Kept::InTable) continue;
    if (!password->value.empty())
      device.formerPasswords.emplace(key + ".was." + unit, password->value);
    *password = {};
  }
  for (const auto& one : kIdentifiers) (listing.*one.listed).clear();
}

/// A password counts once, like a row.
void takePassword(const std::string& given, FactoryPassword& password, const PlacedRow& row,
                  const LedgerDevice& device, config::Diagnostics& warnings) {
  const auto digest = sha256(given).substr(0, 10);
  const bool known = password.imported.find(digest) != std::string::npos;
  password.kept = Kept::InTable;
  if (!known) password.imported += (password.imported.empty() ? "" : " ") + digest;
  if (!known || password.value.empty()) password.value = given;
  if (password.value == given || &row != device.rows.back()) return;
  warnings.add(row.origin, "a password of " + device.name +
                               " has changed since this one was imported, and stays as it is; to "
                               "take it again, delete the present one from " +
                               kPasswordFile);
}

void takeNewRow(const PlacedRow& row, LedgerDevice& device, config::Diagnostics& warnings) {
  const auto& given = row.particulars;
  auto& listing = device.after;
  if (!listing.identifies() && listing.lifecycle == "planned") listing.lifecycle.clear();
  if (isOtherHardware(given, listing)) {
    device.replaced = true;
    forgetHardware(device);
  }
  for (const auto& one : kIdentifiers) {
    if (!(given.*one.delivered).empty()) listing.*one.listed = given.*one.delivered;
  }
  if (!given.username.empty()) listing.username = given.username;
  for (const auto& [value, password] : {std::pair{&given.password, &listing.password},
                                        {&given.nvosPassword, &listing.nvosPassword}}) {
    if (value->empty()) continue;
    if (password->kept != Kept::Elsewhere) {
      takePassword(*value, *password, row, device, warnings);
    } else {
      warnings.add(row.origin, "the factory password of " + device.name +
                                   " is kept where its Delivery says; put this row's there");
    }
  }
}

/// A row counts once, so that it undoes neither an edit nor a later delivery. Its passwords may
/// still be news, as in a fresh checkout.
void takeRow(const PlacedRow& row, LedgerDevice& device, config::Diagnostics& warnings) {
  const auto& given = row.particulars;
  auto& listing = device.after;
  const auto digest = digestOfRow(given);
  if (listing.imported.find(digest) == std::string::npos) {
    takeNewRow(row, device, warnings);
    listing.imported += (listing.imported.empty() ? "" : " ") + digest;
    return;
  }
  const bool stands = agrees(given, listing);
  if (!stands && &row == device.rows.back()) {
    warnings.add(row.origin, device.name + " has changed since this row was imported, and stays " +
                                 "as it is; to take the row again, delete its 'imported'");
  }
  if (!stands && !listing.imported.ends_with(digest)) return;
  for (const auto& [value, password] : {std::pair{&given.password, &listing.password},
                                        {&given.nvosPassword, &listing.nvosPassword}}) {
    if (!value->empty() && password->kept == Kept::InTable)
      takePassword(*value, *password, row, device, warnings);
  }
}

void warnOfOverrides(const LedgerDevice& device, config::Diagnostics& warnings) {
  if (device.before == device.after) return;
  if (device.replaced && device.declared != nullptr &&
      kinds::lifecycleOf(*device.declared) == Lifecycle::Rma) {
    warnings.add((*device.declared)["lifecycle"],
                 device.name + " is replaced, but is left alone until this is taken out");
  }
  for (const auto& one : kIdentifiers) {
    const auto& listed = device.after.*one.listed;
    if (listed.empty() || !device.rackSets(one.key)) continue;
    const auto& own = (*device.declared)[one.key];
    if (own.text == listed || normalMac(own.text) == listed) continue;
    warnings.add(own, "this beats the " + std::string(one.key) + " that the delivery gives " +
                          device.name + ", " + listed);
  }
  for (const auto& [key, password] :
       {std::pair{"bmcAccess.factoryPassword", &device.after.password},
        {"hostAccess.factoryPassword", &device.after.nvosPassword}}) {
    if (password->kept != Kept::InTable || !device.rackSets(key)) continue;
    warnings.addOnce((*device.declared)[key], "this beats the factory passwords of the delivery");
  }
}

/// A new tray comes with new DPUs.
void warnOfOldDpus(const LedgerRack& rack, config::Diagnostics& warnings) {
  const auto& devices = rack.devices;
  const auto trays = std::ranges::count(devices, Role::Compute, &LedgerDevice::role);
  const auto dpus = std::ranges::count(devices, Role::Dpu, &LedgerDevice::role);
  for (std::ptrdiff_t at = 0; at < dpus && trays != 0; ++at) {
    const auto& dpu = *(devices.end() - dpus + at);
    const auto& tray = *(devices.begin() + at * trays / dpus);
    if (!tray.replaced || !dpu.after.identifies() || dpu.before != dpu.after) continue;
    if (!dpu.rows.empty() && dpu.rows.back()->origin.file == tray.rows.back()->origin.file)
      continue;
    warnings.add(tray.rows.back()->origin,
                 tray.name + " is replaced, but no row has news of its DPU " + dpu.name);
  }
}

}  // namespace

void mergeRows(Ledger& ledger, config::Diagnostics& warnings) {
  for (auto& rack : ledger) {
    for (auto& device : rack.devices) {
      for (const auto* row : device.rows) takeRow(*row, device, warnings);
      if (!device.rows.empty()) {
        warnOfOverrides(device, warnings);
      } else if (device.listed == nullptr && !device.rackSets("bmc") &&
                 !device.rackSets("serial") && !device.rackSets("bmcMac")) {
        // One that the Rack addresses or names may be in service, and so is left alone.
        device.after.lifecycle = "planned";
      }
    }
    warnOfOldDpus(rack, warnings);
  }
}

}  // namespace rackform::delivery
