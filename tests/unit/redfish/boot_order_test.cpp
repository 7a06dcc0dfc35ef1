#include "providers/redfish/boot_order.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

namespace rackform::redfish {
namespace {

using Entries = std::vector<std::string>;

BootState mixedOptions() {
  return {{"B1", "B2", "B3", "B4", "B5", "B6", "B7"},
          {{"B1", "ubuntu", "HD(1,GPT,0)"},
           {"B2", "UEFI PXEv6 (MAC:0200000000A1)", ""},
           {"B3", "UEFI PXEv4 (MAC:0200000000A1)", ""},
           {"B4", "UEFI PXE IPv4 Adapter - 02:00:00:00:00:A2", ""},
           {"B5", "UEFI HTTPv4 (MAC:0200000000A2)", ""},
           {"B6", "UEFI Shell", ""}}};
}

}  // namespace

TEST_CASE("boot entries name options by kind, MAC, reference and name") {
  const auto front = [](const Entries& entries, std::size_t count) {
    auto order = arrangeBoot(mixedOptions(), entries).order;
    order.resize(count);
    return order;
  };
  CHECK(front({"pxe", "disk"}, 4) == Entries{"B3", "B4", "B1", "B2"});
  CHECK(front({"pxe:02-00-00-00-00-a2", "disk"}, 2) == Entries{"B4", "B1"});
  CHECK(front({"http:02:00:00:00:00:A2", "B7", "*shell"}, 3) == Entries{"B5", "B7", "B6"});
  CHECK(arrangeBoot(mixedOptions(), {"disk", "http:0200000000A1"}).unmatched ==
        Entries{"http:0200000000A1"});
}

TEST_CASE("an arranged boot order loses no option, stays put, and is described truly") {
  Entries entries{"disk", "pxe", "http", "shell", "B2", "B4", "B7", "UEFI*", "pxe:0200000000A1"};
  BootState state = mixedOptions();
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::ranges::shuffle(entries, random);
    std::ranges::shuffle(state.order, random);
    const Entries chosen(entries.begin(), entries.begin() + 1 + seed % 4);
    const BootState arranged{arrangeBoot(state, chosen).order, state.options};
    CHECK(std::ranges::is_permutation(arranged.order, state.order));
    CHECK(arrangeBoot(arranged, chosen).order == arranged.order);
    CHECK(arrangeBoot(state, describeBoot(state)).order == state.order);
  }
}

}  // namespace rackform::redfish
