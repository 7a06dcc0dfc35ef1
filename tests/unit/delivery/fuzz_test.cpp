// Seeded mutation of good inputs. RACKFORM_FUZZ_RUNS and RACKFORM_FUZZ_SEED give longer and other
// runs.

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <set>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"
#include "engine/config/decode.hpp"
#include "engine/config/yaml_edit.hpp"
#include "engine/domain/addressing.hpp"
#include "engine/domain/delivery/csv.hpp"
#include "engine/kinds/import/sheet.hpp"
#include "tests/unit/delivery/dock.hpp"

namespace rackform::testing {
namespace {

using Texts = std::vector<std::string>;

unsigned long fuzzSetting(const char* variable, unsigned long fallback) {
  const char* text = std::getenv(variable);  // NOLINT(*-mt-unsafe)
  return text != nullptr ? std::stoul(text) : fallback;
}

class Mutator {
 public:
  Mutator(Texts seeds, Texts words) : seeds_(std::move(seeds)), words_(std::move(words)) {}

  static unsigned long runs() { return fuzzSetting("RACKFORM_FUZZ_RUNS", 2000); }

  std::string next() {
    std::string text = pick(seeds_);
    for (auto left = 1 + below(3); left > 0; --left) {
      const auto at = below(text.size() + 1);
      const auto kind = below(6);
      if (kind == 0) text.erase(at, 1 + below(8));
      if (kind == 1) text.insert(at, text.substr(below(text.size() + 1), below(40)));
      if (kind == 2) text.replace(at, 1, 1, static_cast<char>(below(256)));
      if (kind == 3) text.replace(at, 1, 1, static_cast<char>('0' + below(10)));
      if (kind >= 4) text.insert(at, pick(words_));
    }
    return text;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  const std::string& pick(const Texts& texts) { return texts[below(texts.size())]; }

  std::mt19937 random_{static_cast<unsigned>(fuzzSetting("RACKFORM_FUZZ_SEED", 4))};
  Texts seeds_;
  Texts words_;
};

Mutator sheetMutator() {
  return {{kHeadings + rowOf("r1,compute,1", 1) + rowOf("r1,switch,3", 2) + rowOf("2,DPU 2,4", 3),
           "sep=;\r\nTitle\r\nRack;Slot;S/N;Password;DPU1 BMC MAC\r\n1;c1;=\"01\";\"hunter;\"\"\";"
           "0200.0000.0001\r\n;p1;B;hunter\r\n"},
          {"\"", "\"\"", ",", ";", "\t", "\n", "\r", " ", "\xEF\xBB\xBF", "\xFF\xFE", "\u00a0",
           "E+11", "99999999999999999999", "-", "#", ": ", "\\", "dpu", std::string(1, '\0')}};
}

TEST_CASE("fuzz: rows that were parsed survive being written and parsed again") {
  auto mutator = sheetMutator();
  for (auto run = Mutator::runs(); run > 0; --run) {
    const auto text = mutator.next();
    CAPTURE(text);
    const char separator = run % 2 == 0 ? ',' : ';';
    std::vector<Texts> cells;
    std::string written;
    int line = 0;
    for (const auto& row : delivery::parseCsv(text, separator)) {
      REQUIRE(row.line > line);
      line = row.line;
      if (row.badQuotes) continue;
      cells.push_back(row.cells);
      for (const auto& cell : row.cells) {
        written += '"';
        for (const char c : cell) written.append(c == '"' ? 2 : 1, c);
        written += {'"', separator};
      }
      written.back() = '\n';
    }
    REQUIRE(line <= std::ranges::count(text, '\n') + 1);
    std::vector<Texts> again;
    for (auto& row : delivery::parseCsv(written, separator)) again.push_back(std::move(row.cells));
    REQUIRE(again == cells);
  }
}

TEST_CASE("fuzz: a sheet gives sound rows or an error, and no error shows a password") {
  auto mutator = sheetMutator();
  unsigned long accepted = 0;
  for (auto run = Mutator::runs(); run > 0; --run) {
    const auto text = mutator.next();
    CAPTURE(text);
    config::Diagnostics errors;
    config::Diagnostics warnings;
    const auto rows = delivery::readSheet("f.csv", text, errors, warnings);
    REQUIRE(std::string(InvalidInput(errors.list()).what()).find("hunter") == std::string::npos);
    if (!errors.empty()) continue;
    ++accepted;
    REQUIRE_FALSE(rows.empty());
    for (const auto& row : rows) {
      REQUIRE(row.particulars.identifies());
      REQUIRE_FALSE(row.rack.empty());
      REQUIRE(row.rack.find('/') == std::string::npos);
      for (const auto& mac : {row.particulars.bmcMac, row.particulars.hostMac}) {
        REQUIRE((mac.empty() || normalMac(mac) == mac));
      }
    }
  }
  CHECK(accepted > Mutator::runs() / 20);
}

TEST_CASE("fuzz: an import is refused, or gives a site that a second one leaves alone") {
  auto mutator = sheetMutator();
  Dock start;
  start.deliver(rowOf("r1,compute,1", 7));
  for (auto run = Mutator::runs() / 50; run > 0; --run) {
    const auto text = mutator.next();
    CAPTURE(text);
    Dock dock = start;
    const auto message = dock.refusal({text});
    REQUIRE(message.find("changed in place") == std::string::npos);
    if (message != "it was imported") continue;
    REQUIRE(dock.device("r1-c01").bmc.host == "10.20.0.2");
    REQUIRE(dock.import({text}).files.empty());
  }
}

TEST_CASE("fuzz: an edit of any text succeeds, or is refused with an Error") {
  Mutator mutator(
      {"d:\n  a: 'x' # c\n  b:\n  c: {e: [1, 2], f: \"y\"}\n", "d: {b: 1, a: ~, c: {}}\n"},
      {"\n", "  ", "&x ", "*x", "<<: ", "{", "}", ",", "#", " # ", "? ", "!!str ", "|\n"});
  const std::vector<config::YamlEdit> edits{
      {{"d", "a"}, "1"}, {{"d", "b"}, {}}, {{"d", "c", "e"}, "2"}};
  unsigned long edited = 0;
  for (auto run = Mutator::runs(); run > 0; --run) {
    const auto text = config::decodeText(mutator.next());
    CAPTURE(text);
    try {
      config::editYaml(text, 1, edits);
      ++edited;
    } catch (const Error&) {
      // Any other exception fails the test.
    }
  }
  CHECK(edited > Mutator::runs() / 20);
}

TEST_CASE("fuzz: a range is refused, or stands for bounded names that fold back") {
  Mutator mutator(
      {"r[001-004]-c[01-03,07]", "10.0.[1-2].[8-11]", "[fd00::[1-9]]:443", "cp[1,3],r[9-10]"},
      {"[", "]", "-", ",", ":", "0", " ", "[1-2]", "99999999999999999999", "[0-99999]"});
  unsigned long expanded = 0;
  for (auto run = Mutator::runs(); run > 0; --run) {
    const auto pattern = mutator.next();
    CAPTURE(pattern);
    REQUIRE(joined(splitPatterns(pattern), ",").size() <= pattern.size());
    Texts names;
    try {
      names = expandRanges(pattern);
    } catch (const Error&) {
      continue;
    }
    ++expanded;
    REQUIRE_FALSE(names.empty());
    REQUIRE(names.size() <= kMaxRangeSize);
    if (pattern.find('[') == std::string::npos) REQUIRE(names == Texts{pattern});
    if (names.size() > 300 || names.front().find('[') != std::string::npos) continue;
    std::multiset<std::string> unfolded;
    for (const auto& folded : foldNames(names)) {
      for (auto& name : expandRanges(folded)) unfolded.insert(std::move(name));
    }
    const std::set unique(names.begin(), names.end());
    REQUIRE(std::ranges::equal(unfolded, unique));
  }
  CHECK(expanded > Mutator::runs() / 20);
}

}  // namespace
}  // namespace rackform::testing
