#include "engine/base/names.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <set>

#include "engine/base/error.hpp"

namespace rackform {
namespace {

using Names = std::vector<std::string>;

std::string randomText(std::mt19937& random, std::string_view alphabet, std::size_t longest) {
  std::string text(random() % (longest + 1), ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

TEST_CASE("ranges expand with the last one fastest and keep their padding") {
  CHECK(expandRanges("r[09-10,7]-c[1-2]") ==
        Names{"r09-c1", "r09-c2", "r10-c1", "r10-c2", "r7-c1", "r7-c2"});
  CHECK(expandRanges("n[9-10]") == Names{"n9", "n10"});
  CHECK(expandRanges("n[1, 3 - 4]") == Names{"n1", "n3", "n4"});
  CHECK(expandRanges("cp01") == Names{"cp01"});
  CHECK(expandRanges("n[1-100000]").size() == kMaxRangeSize);
}

TEST_CASE("brackets around an IPv6 address are no range, but may hold one") {
  CHECK(expandRanges("[::1]:[80-81]") == Names{"[::1]:80", "[::1]:81"});
  CHECK(expandRanges("[fd00::[1-2]]:443") == Names{"[fd00::1]:443", "[fd00::2]:443"});
}

TEST_CASE("a bad range is refused with its cause") {
  CHECK_THROWS_WITH_AS(expandRanges("r[9-1]"), "the range [9-1] is reversed", Error);
  CHECK_THROWS_WITH_AS(expandRanges("r[001-18]"),
                       "the range [001-18] pads its ends to different widths", Error);
  CHECK_THROWS_WITH_AS(expandRanges("r[1-1000]c[1-1000]"),
                       "the range stands for more than 100000 names", Error);
  for (const auto* pattern : {"r[", "r]", "r[]", "r[1,]", "r[a-c]", "r[1-2-3]", "r[[1]]", "[::1",
                              "r[0-100000]", "r[1-99999999999999999999999]"}) {
    CAPTURE(pattern);
    CHECK_THROWS_AS(expandRanges(pattern), Error);
  }
  CHECK_THROWS_AS(expandRanges(std::string(600, 'r') + "[1-2]"), Error);
}

TEST_CASE("names fold into few patterns in natural order") {
  auto names = expandRanges("r[001-128]-c[01-18]");
  CHECK(foldNames(names) == Names{"r[001-128]-c[01-18]"});
  std::erase(names, "r002-c07");
  CHECK(foldNames(names) == Names{"r[001,003-128]-c[01-18]", "r002-c[01-06,08-18]"});
  CHECK(foldNames({"n10", "n9", "login", "n9", "cp01"}) == Names{"cp01", "login", "n[9-10]"});
  CHECK(foldNames({}).empty());
}

TEST_CASE("any set of names folds to patterns that expand to exactly that set") {
  std::mt19937 random(1);  // NOLINT(cert-*): a failure must be repeatable.
  for (int trial = 0; trial < 300; ++trial) {
    std::set<std::string> names;
    for (auto count = random() % 80; count > 0; --count) {
      names.insert("r" + randomText(random, "00112899-", 4));
    }
    Names expanded;
    for (const auto& pattern : foldNames({names.begin(), names.end()})) {
      std::ranges::copy(expandRanges(pattern), std::back_inserter(expanded));
    }
    std::ranges::sort(expanded);
    REQUIRE(expanded == Names(names.begin(), names.end()));
  }
}

TEST_CASE("any text either expands to names without ranges or is refused") {
  std::mt19937 random(2);  // NOLINT(cert-*)
  int ranges = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const auto pattern = "r[" + randomText(random, "[]0019--,", 6) + "]";
    CAPTURE(pattern);
    try {
      const auto names = expandRanges(pattern);
      REQUIRE(names.front().find_first_of("[]") == std::string::npos);
      ranges += names.size() > 1 ? 1 : 0;
    } catch (const Error& error) {
      REQUIRE(!std::string_view(error.what()).empty());
    }
  }
  CHECK(ranges > 50);
}

TEST_CASE("natural order compares numbers by value and is a strict order") {
  CHECK(naturalLess("r2", "r10"));
  CHECK(naturalLess("r2-c18", "r10-c01"));
  CHECK(naturalLess("r99999999999999999999998", "r99999999999999999999999"));
  std::mt19937 random(3);  // NOLINT(cert-*)
  for (int trial = 0; trial < 5000; ++trial) {
    const auto a = randomText(random, "0019-r", 4);
    const auto b = randomText(random, "0019-r", 4);
    const auto c = randomText(random, "0019-r", 4);
    REQUIRE((a == b || naturalLess(a, b) != naturalLess(b, a)));
    REQUIRE((!naturalLess(a, b) || !naturalLess(b, c) || naturalLess(a, c)));
  }
}

TEST_CASE("a list splits only at the commas outside brackets") {
  CHECK(splitPatterns("r[1,2], cp01") == Names{"r[1,2]", "cp01"});
  CHECK(splitPatterns("a,") == Names{"a", ""});
}

TEST_CASE("globs match whole texts, without exponential backtracking") {
  CHECK(globMatches("HGX_FW_GPU_*", "HGX_FW_GPU_0"));
  CHECK(globMatches("*ERoT*", "ERoT"));
  CHECK(globMatches("c?7", "c07"));
  CHECK_FALSE(globMatches("FW_BMC_0", "HGX_FW_BMC_0"));
  CHECK_FALSE(globMatches("c?", "c"));
  CHECK_FALSE(globMatches("*a*a*a*a*a*a*a*a*a*a*b", std::string(500, 'a')));
}

TEST_CASE("the nearest word is offered only if it is close") {
  const Names keys{"power", "bios", "bootOrder", "bmc"};
  CHECK(nearest("pwoer", keys) == "power");
  CHECK(nearest("boot_order", keys) == "bootOrder");
  CHECK(nearest("BMC", keys) == "bmc");
  CHECK_FALSE(nearest("colour", keys).has_value());
}

}  // namespace
}  // namespace rackform
