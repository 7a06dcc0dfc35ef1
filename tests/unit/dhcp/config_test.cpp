#include <doctest/doctest.h>

#include "engine/base/error.hpp"
#include "providers/dhcp/dnsmasq_config.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {
namespace {

Site siteWith(const std::string& servers) {
  return loadBesideSite(document("Network", "net", R"({domain: dh4.example.com,
    subnets: {all: {cidr: 192.0.2.0/24, holds: [bmc, host]}}, dhcp: {interfaces: [eno1]}})") +
                        servers);
}

std::string server(int number, const std::string& more = "") {
  const auto n = std::to_string(number);
  return document("Server", "cp" + n,
                  "{bmc: 192.0.2.1" + n + ", bmcMac: 02-00-00-00-00-0" + n + more + "}");
}

TEST_CASE("only active devices with a MAC get an address") {
  const auto config = dhcp::renderConfig(siteWith(server(1) + server(2, ", lifecycle: rma") +
                                                  document("Server", "cp3", "{bmc: 192.0.2.13}")));
  CHECK(dhcp::leasesIn(config) ==
        std::map<std::string, std::string>{{"cp1-bmc", "02:00:00:00:00:01 at 192.0.2.11"}});
}

TEST_CASE("another device changes no option and no other lease") {
  const auto one = dhcp::renderConfig(siteWith(server(1)));
  const auto two = dhcp::renderConfig(siteWith(server(1) + server(2)));
  CHECK(dhcp::optionsIn(one) == dhcp::optionsIn(two));
  CHECK(dhcp::leasesIn(two).size() == 2);
  CHECK(dhcp::leasesIn(two).at("cp1-bmc") == dhcp::leasesIn(one).at("cp1-bmc"));
}

TEST_CASE("a file is ours only if it was written for this site") {
  Site site = siteWith(server(1));
  const auto config = dhcp::renderConfig(site);
  CHECK(dhcp::isOurs(config, site));
  site.name = "dh";
  CHECK_FALSE(dhcp::isOurs(config, site));
}

TEST_CASE("text cannot become an option") {
  Site site = siteWith(server(1));
  site.network.dhcp.value().interfaces = {"eno1\ndhcp-script=/bin/false"};
  CHECK_THROWS_AS(dhcp::renderConfig(site), Error);
}

}  // namespace
}  // namespace rackform::testing
