#pragma once

// What an import knows of each device of the delivered racks, before and after.

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "engine/config/secret_table.hpp"
#include "engine/kinds/import/import.hpp"
#include "engine/kinds/import/placement.hpp"

namespace rackform::delivery {

/// From the site's folder. The loader skips hidden folders.
inline constexpr const char* kPasswordFile = ".secrets/factory-passwords.json";

inline constexpr const char* kNetworkExample = R"(apiVersion: rackform/v1
kind: Network
metadata: {name: management}
spec:
  subnets:
    bmc: {cidr: 10.20.0.0/16, gateway: 10.20.0.1, holds: [bmc]}
    hosts: {cidr: 10.21.0.0/16, gateway: 10.21.0.1, holds: [host]}
)";

struct FactoryPassword {
  enum class Kept : std::uint8_t { Nowhere, InTable, Elsewhere };

  Kept kept = Kept::Nowhere;  // Where the Delivery says it is.
  std::string value;          // As the table has it.
  std::string imported;       // Digests of those that rows have given; only the table has them.

  bool operator==(const FactoryPassword&) const = default;
};

/// A device's entry in its Delivery. Each text is empty if it is not there.
struct Listing {
  std::string lifecycle;
  std::string bmc;
  std::string host;
  std::string serial;
  std::string bmcMac;
  std::string hostMac;
  std::string username;
  FactoryPassword password;
  FactoryPassword nvosPassword;
  std::string imported;  // Digests of the rows that have been taken in, the latest last.

  bool identifies() const { return !serial.empty() || !bmcMac.empty() || !hostMac.empty(); }
  bool operator==(const Listing&) const = default;
};

struct Identifier {
  const char* key;
  std::string Particulars::* delivered;
  std::string Listing::* listed;
};

inline constexpr std::array kIdentifiers{
    Identifier{"serial", &Particulars::serial, &Listing::serial},
    Identifier{"bmcMac", &Particulars::bmcMac, &Listing::bmcMac},
    Identifier{"hostMac", &Particulars::hostMac, &Listing::hostMac},
};

struct LedgerDevice {
  std::string name;
  Role role = Role::Compute;
  const kinds::Fields* defaults = nullptr;  // The Site's.
  const kinds::Fields* declared = nullptr;  // With all its layers; null if no Rack has it yet.
  const kinds::Fields* listed = nullptr;    // Its Delivery's alone; null if it has no entry.
  Listing before;
  Listing after;
  std::vector<const PlacedRow*> rows;  // In the order of their sheets.
  bool replaced = false;
  config::SecretTable formerPasswords;  // Of the units that this import replaces.

  /// Whether its Rack, and not its Delivery, says something of this field.
  bool rackSets(const char* key) const;
};

struct LedgerRack {
  DeliveredRack rack;
  std::vector<LedgerDevice> devices;  // Of every group that is declared or delivered.
};

/// In natural order of rack. It points into `site` and `rows`.
using Ledger = std::vector<LedgerRack>;

Ledger openLedger(const kinds::Lowering& site, const Placement& placement,
                  const std::vector<PlacedRow>& rows, const config::SecretTable& passwords);

/// The key of a switch tray's second password. That of a BMC's is the device's name.
inline std::string nvosKeyOf(const std::string& device) {
  return device + ".nvos";
}

/// The key of FactoryPassword::imported.
inline std::string importedKeyOf(const std::string& key) {
  return key + ".imported";
}

// The steps of an import, in order.

/// Takes each device's rows in, and plans the devices that have none.
void mergeRows(Ledger& ledger, config::Diagnostics& warnings);
/// Reports a serial or a MAC that one sheet has twice.
void checkRowsDiffer(const std::vector<PlacedRow>& rows, config::Diagnostics& errors);
/// Reports one that two devices would have.
void checkDevicesDiffer(const Ledger& ledger, const kinds::Lowering& site,
                        config::Diagnostics& errors);
/// Gives an address to whatever has none.
void allocateAddresses(Ledger& ledger, const kinds::Lowering& site, config::Diagnostics& errors);
/// The files that differ afterwards.
std::vector<FileChange> changedFiles(const Ledger& ledger, const kinds::Lowering& site,
                                     const config::SecretTable& passwords);

}  // namespace rackform::delivery
