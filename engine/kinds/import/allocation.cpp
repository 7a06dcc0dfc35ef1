#include <fmt/format.h>

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/domain/delivery/address_pool.hpp"
#include "engine/kinds/address.hpp"
#include "engine/kinds/import/ledger.hpp"

namespace rackform::delivery {
namespace {

/// One of the two addresses of a device.
struct Side {
  const char* key;
  std::string Listing::* address;
  bool Subnet::* held;
};

constexpr Side kBmcSide{"bmc", &Listing::bmc, &Subnet::holdsBmcs};
constexpr Side kHostSide{"host", &Listing::host, &Subnet::holdsHosts};

std::optional<Ipv4> ipv4In(const std::string& address) {
  try {
    return address.empty() ? std::nullopt : parseIpv4(kinds::parseEndpoint(address).host);
  } catch (const Error&) {
    return std::nullopt;  // The loader reports it once a Rack has its device.
  }
}

std::vector<Ipv4Range> addressesInUse(const kinds::Lowering& site) {
  auto used = site.reservedAddresses;
  const auto add = [&](std::optional<Ipv4> address) {
    if (address) used.push_back({*address, *address});
  };
  const auto& network = site.site.network;
  for (const auto& subnet : network.subnets) add(parseIpv4(subnet.gateway));
  if (network.bootServer) {
    add(parseIpv4(network.bootServer->address));
    add(parseIpv4(network.bootServer->listen));
  }
  if (const auto& dhcp = network.dhcp) {
    if (dhcp->host) add(parseIpv4(dhcp->host->address.host));
    for (const auto& server : dhcp->upstreamDns) add(parseIpv4(server));
    for (const auto& server : dhcp->ntpServers) add(parseIpv4(server));
  }
  for (const auto& server : kinds::textsOf(site.defaults["bmcAccess.ntp"])) add(parseIpv4(server));
  for (const auto& device : site.fleet.devices()) {
    add(parseIpv4(device.bmc.host));
    add(parseIpv4(site.fleet.sourceOf(device).host.host));
  }
  for (const auto& awaited : site.awaited) add(parseIpv4(awaited.second.host));
  for (const auto& delivery : site.deliveries) {
    for (const auto& item : delivery.second.devices) {
      for (const auto* key : {"bmc", "host"}) add(ipv4In(kinds::textOf(item.second.fields[key])));
    }
  }
  return used;
}

/// A tray that is still to come keeps a place among its neighbours' hosts.
bool wantsHost(const LedgerDevice& device, const LedgerRack& rack) {
  const auto hasMac = [&](const LedgerDevice& one) {
    return one.role == device.role && (!one.after.hostMac.empty() || one.rackSets("hostMac"));
  };
  const bool awaited = device.after.lifecycle == "planned" && !device.after.identifies();
  return awaited ? std::ranges::any_of(rack.devices, hasMac) : hasMac(device);
}

class Allocation {
 public:
  Allocation(const kinds::Lowering& site, config::Diagnostics& errors)
      : site_(site), errors_(errors) {
    const auto used = addressesInUse(site);
    for (const auto& subnet : site.site.network.subnets) {
      const auto range = kinds::rangeOf(subnet);
      std::vector<Ipv4Range> inside;
      std::ranges::copy_if(used, std::back_inserter(inside),
                           [&](Ipv4Range one) { return range.contains(one.first); });
      stocks_.push_back({&subnet, AddressPool(range, std::move(inside))});
    }
  }

  void serve(LedgerRack& rack, const Side& side) {
    std::vector<LedgerDevice*> needy;
    for (auto& device : rack.devices) {
      if (!(device.after.*side.address).empty() || device.rackSets(side.key)) continue;
      if (&side == &kBmcSide || wantsHost(device, rack)) needy.push_back(&device);
    }
    auto* stock = needy.empty() ? nullptr : stockFor(rack, side, needy.size());
    if (stock == nullptr) return;
    const auto addresses = stock->pool.take(needy.size());
    stock->needed += needy.size();
    stock->given += addresses.size();
    for (std::size_t at = 0; at < addresses.size(); ++at) {
      needy[at]->after.*side.address = ipv4Text(addresses[at]);
    }
  }

  void reportShortages() const {
    for (const auto& [subnet, pool, needed, given] : stocks_) {
      if (given == needed) continue;
      errors_.add(subnet->origin,
                  fmt::format("the subnet '{}' ({}/{}) is {} {} short: this import needs {}, and "
                              "it has {} free",
                              subnet->name, subnet->address, subnet->prefixLength, needed - given,
                              needed - given == 1 ? "address" : "addresses", needed, given));
    }
  }

 private:
  struct Stock {
    const Subnet* subnet;
    AddressPool pool;
    std::size_t needed = 0;
    std::size_t given = 0;
  };

  /// A subnet that names the rack comes before those that name none.
  std::vector<Stock*> stocksFor(const std::string& rack, const Side& side) {
    std::vector<Stock*> naming;
    std::vector<Stock*> open;
    for (auto& stock : stocks_) {
      if (!(stock.subnet->*side.held)) continue;
      const auto racks = site_.subnetRacks.find(stock.subnet->name);
      if (racks == site_.subnetRacks.end()) {
        open.push_back(&stock);
      } else if (racks->second.contains(rack)) {
        naming.push_back(&stock);
      }
    }
    return naming.empty() ? open : naming;
  }

  /// A rack hangs on one switch, so it is never spread over subnets.
  Stock* stockFor(const LedgerRack& rack, const Side& side, std::size_t count) {
    const auto stocks = stocksFor(rack.rack.name, side);
    if (stocks.empty()) {
      reportNoSubnet(rack.rack.name, side);
      return nullptr;
    }
    for (const auto& device : rack.devices) {
      const auto address = ipv4In(device.after.*side.address);
      for (auto* stock : stocks) {
        if (address && kinds::rangeOf(*stock->subnet).contains(*address)) return stock;
      }
    }
    const auto roomy =
        std::ranges::find_if(stocks, [&](Stock* stock) { return stock->pool.hasRoomFor(count); });
    return roomy != stocks.end() ? *roomy : stocks.back();
  }

  void reportNoSubnet(const std::string& rack, const Side& side) {
    const auto& network = site_.site.network;
    const bool managed = &side == &kBmcSide || network.dhcp ||
                         std::ranges::any_of(network.subnets, &Subnet::holdsHosts);
    if (!managed) return;
    if (site_.networkDocument == nullptr) {
      throw MissingDocument(
          "the site has no Network to give " + rack + " its addresses; put this in " +
              (std::filesystem::path(site_.files.name()) / "network.yaml").string() +
              ", with your own subnets",
          kNetworkExample);
    }
    errors_.addOnce(
        &side == &kBmcSide ? site_.networkDocument->name() : site_.networkDocument->spec(),
        fmt::format("no subnet has 'holds: [{}]' for the rack {}", side.key, rack));
  }

  const kinds::Lowering& site_;
  config::Diagnostics& errors_;
  std::vector<Stock> stocks_;
};

}  // namespace

void allocateAddresses(Ledger& ledger, const kinds::Lowering& site, config::Diagnostics& errors) {
  Allocation allocation(site, errors);
  for (auto& rack : ledger) {
    allocation.serve(rack, kBmcSide);
    allocation.serve(rack, kHostSide);
  }
  allocation.reportShortages();
}

}  // namespace rackform::delivery
