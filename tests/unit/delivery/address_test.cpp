#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <set>

#include "engine/domain/delivery/address_pool.hpp"
#include "tests/unit/delivery/dock.hpp"

namespace rackform::testing {
namespace {

TEST_CASE("a MAC is read in any usual spelling, and in no other") {
  for (const auto* text :
       {"0A:1B:2C:03:4E:5F", "0a-1b-2c-03-4e-5f", "0a1b.2c03.4e5f", "0a1b2c034e5f", "0a1b2c-034e5f",
        "0a 1b 2c 03 4e 5f", "a:1b:2c:3:4e:5f", "0x0A1B2C034E5F"}) {
    CHECK(normalMac(text) == "0a:1b:2c:03:4e:5f");
  }
  for (const auto* text : {"", "0a1b2c034e5", "0a:1b:2c:03:4e", "0a:1b:2c:03:4e:5f:",
                           "Oa1b2c034e5f", "100.200.100.200", "0a1b2:c034e5f"}) {
    CHECK_FALSE(normalMac(text));
  }
}

TEST_CASE("a pool gives exactly the free addresses, in order") {
  std::mt19937 random(1);  // NOLINT(cert-*): a failure must be repeatable.
  for (const Ipv4 base : {0x0a000000U, 0xfffffc00U}) {
    for (int trial = 0; trial < 50; ++trial) {
      std::vector<Ipv4Range> taken(random() % 20);
      for (auto& range : taken) {
        const auto first = static_cast<Ipv4>(random() % 1024);
        range = {base + first, base + std::min(first + static_cast<Ipv4>(random() % 90), 1023U)};
      }
      std::vector<Ipv4> expected;
      for (Ipv4 offset = 0; offset < 1024; ++offset) {
        const auto has = [&](Ipv4Range range) { return range.contains(base + offset); };
        if (offset % 256 == 0 || offset % 256 == 255 || std::ranges::any_of(taken, has)) continue;
        expected.push_back(base + offset);
      }
      delivery::AddressPool pool(subnetAround(base, 22), taken);
      CHECK_FALSE(pool.hasRoomFor(expected.size() + 1));
      auto given = pool.take(7);
      std::ranges::copy(pool.take(5000), std::back_inserter(given));
      CHECK(given == expected);
    }
  }
}

TEST_CASE_FIXTURE(Dock, "addresses pass over all that is in use") {
  subnets(
      "all: {cidr: 10.20.0.0/24, gateway: 10.20.0.1, holds: [bmc, host], "
      "reserved: [10.20.0.4-10.20.0.9]}",
      ", bootServer: {address: 10.20.0.2}, dhcp: {interfaces: [eno1], host: 10.20.0.11}");
  files["cp.yaml"] = document("Server", "cp", "{bmc: 10.20.0.3, host: 10.20.0.12}");
  deliver(rowOf("r1,compute,1", 1));
  CHECK(device("r1-c01").bmc.host == "10.20.0.10");
  CHECK(device("r1-c02").bmc.host == "10.20.0.13");
  CHECK(site().machines.at("r1-c01").host->address.host == "10.20.0.17");
}

TEST_CASE_FIXTURE(Dock, "racks come and go in any order, and none is ever renumbered") {
  std::mt19937 random(2);  // NOLINT(cert-*): a failure must be repeatable.
  std::map<std::string, std::string> addresses;
  for (int step = 1; step <= 14; ++step) {
    const auto rack = "r" + std::to_string(random() % 5);
    if (step > 3 && random() % 3 == 0 && addresses.size() > 5) {
      files.erase("racks/" + rack + ".yaml");
      files.erase("deliveries/" + rack + ".yaml");
      std::erase_if(addresses, [&](const auto& entry) { return entry.first.starts_with(rack); });
    } else {
      deliver(rowOf(rack + ",compute," + std::to_string(1 + random() % 2), step));
    }
    const Site loaded = site();
    for (const auto& one : loaded.inventory.devices()) {
      CHECK(addresses.emplace(one.name, one.bmc.host).first->second == one.bmc.host);
    }
    CHECK(addresses.size() == loaded.inventory.devices().size());
  }
}

TEST_CASE_FIXTURE(Dock, "a rack stays within one subnet, and a full one says by how much") {
  subnets(R"(a: {cidr: 10.20.0.0/29, holds: [bmc]}, b: {cidr: 10.20.1.0/29, holds: [bmc]},
             far: {cidr: 10.30.0.0/24, holds: [bmc], racks: ["r[8-9]"]})");
  deliver(rowOf("r1,compute,1", 1) + rowOf("r2,compute,1", 2) + rowOf("r9,compute,1", 9));
  CHECK(device("r1-s01").bmc.host == "10.20.0.5");
  CHECK(device("r2-c01").bmc.host == "10.20.1.1");
  CHECK(device("r9-c01").bmc.host == "10.30.0.1");
  CHECK(refusal({kHeadings + rowOf("r3,compute,1", 3) + rowOf("r4,compute,1", 4)})
            .ends_with("the subnet 'b' (10.20.1.0/29) is 9 addresses short: this import needs 10, "
                       "and it has 1 free"));
}

}  // namespace
}  // namespace rackform::testing
