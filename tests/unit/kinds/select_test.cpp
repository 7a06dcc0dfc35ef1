#include <doctest/doctest.h>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {
namespace {

const Inventory& sampleInventory() {
  static const Inventory inventory =
      loadBesideSite(document("Rack", "r[9-10]", R"({model: gb300-nvl72,
                         compute: {bmc: "10.0.{rack}.[1-18]"}, switches: {bmc: "10.1.{rack}.[1-9]"},
                         overrides: {r10: {labels: {row: b}}}})") +
                     document("Server", "cp01", "{bmc: 10.2.0.1}"))
          .inventory;
  return inventory;
}

/// The folded names, or the error.
std::string selected(const std::vector<std::string>& targets,
                     const std::vector<std::string>& excludes = {}) {
  try {
    std::vector<std::string> names;
    for (const auto* device : sampleInventory().select(targets, excludes)) {
      names.push_back(device->name);
    }
    return joined(foldNames(names), " ");
  } catch (const Error& error) {
    return error.what();
  }
}

TEST_CASE("names add up, labels narrow, and exclusions come last") {
  CHECK(selected({}) == "cp01 r[9-10]-c[01-18] r[9-10]-s[01-09]");
  CHECK(selected({"r9-c[01,03],cp*", "r10-s01"}) == "cp01 r9-c[01,03] r10-s01");
  CHECK(selected({"role=switch,row=b"}) == "r10-s[01-09]");
  CHECK(selected({"r9,role=switch"}) == "r9-s[01-09]");
  CHECK(selected({"rack=r[9-10]"}, {"r10", "*-c0?", "role=switch"}) == "r9-c[10-18]");
}

TEST_CASE("a selector that is empty or matches nothing is an error") {
  CHECK(selected({""}) == "a selector is empty; give names, ranges, globs or label=value");
  CHECK(selected({"r9,"}) == "'r9,' has an empty term");
  CHECK(selected({"r9,cp1"}) == "'cp1' matches no device; did you mean 'cp01'?");
  CHECK(selected({}, {"role=swich"}) ==
        "'role=swich' matches no device; did you mean 'role=switch'?");
  CHECK(selected({"r9,row=b"}) == "no device matches all of 'r9,row=b'");
  CHECK(selected({"r[9-1]"}) == "'r[9-1]': the range [9-1] is reversed");
  CHECK(selected({"r9"}, {"r*"}) == "no device is left to work on");
}

TEST_CASE("devices are in natural order, and a wrong name offers the right one") {
  CHECK(sampleInventory().devices().back().name == "r10-s09");
  CHECK_THROWS_WITH(sampleInventory().at("cp1"), "no device is named 'cp1'; did you mean 'cp01'?");
  CHECK_THROWS_WITH(sampleInventory().at("r9"),
                    "'r9' is a rack; name one of its devices, such as 'r9-c01'");
}

TEST_CASE("only loopback addresses count as loopback") {
  CHECK(Endpoint{.host = "127.20.1.1"}.isLoopback());
  CHECK(Endpoint{.host = "::1"}.isLoopback());
  CHECK_FALSE(Endpoint{.host = "127.0.0.1.example.com"}.isLoopback());
  CHECK_FALSE(Endpoint{.host = "10.127.0.1"}.isLoopback());
}

}  // namespace
}  // namespace rackform::testing
