// Seeded mutation of good inputs. RACKFORM_FUZZ_RUNS and RACKFORM_FUZZ_SEED give longer and other
// runs.

#include <cstdlib>
#include <random>

#include "engine/base/text.hpp"
#include "engine/domain/cabling/dump.hpp"
#include "engine/domain/cabling/pattern.hpp"
#include "engine/domain/cabling/plan_sheet.hpp"
#include "tests/unit/dumps/samples.hpp"
#include "tests/unit/fabric_design/requests.hpp"

namespace rackform::testing {
namespace {

unsigned long fuzzSetting(const char* variable, unsigned long fallback) {
  const char* text = std::getenv(variable);  // NOLINT(*-mt-unsafe)
  return text != nullptr ? std::stoul(text) : fallback;
}

struct Fuzz {
  std::size_t below(std::size_t limit) { return random() % limit; }

  std::string mutated(std::string text) {
    static const std::vector<std::string> words{"\"", "[", "]",  "(", "\n", ",",    "'",
                                                "/",  "{", "0x", "0", "-1", "\x1b", "99999999999"};
    for (auto left = 1 + below(3); left > 0; --left) {
      const auto at = below(text.size() + 1);
      const auto kind = below(5);
      if (kind == 0) text.erase(at, 1 + below(8));
      if (kind == 1) text.insert(at, text.substr(below(text.size() + 1), below(80)));
      if (kind == 2) text.replace(at, 1, 1, static_cast<char>(below(256)));
      if (kind == 3) text.replace(at, 1, 1, static_cast<char>('0' + below(10)));
      if (kind == 4) text.insert(at, words[below(words.size())]);
    }
    return text;
  }

  unsigned long runs = fuzzSetting("RACKFORM_FUZZ_RUNS", 1000);
  std::mt19937 random{static_cast<unsigned>(fuzzSetting("RACKFORM_FUZZ_SEED", 4))};
  fabric::Design ethernet =
      fullDesign({.model = kSn5600, .racks = 1, .hostsPerRack = 2, .rails = 2});
};

void checkInstructions(const cabling::Seen& seen) {
  for (const auto& problem : cabling::inferPattern(seen).problems) {
    REQUIRE(printable(problem.detail) == problem.detail);
    REQUIRE(!problem.ports.empty());
  }
}

TEST_CASE_FIXTURE(Fuzz, "fuzz: a dump is refused, or has one cable in each port") {
  std::vector texts{dumpText(seenOf(ethernet), Format::Nvue)};
  for (const auto format : kInfiniBandFormats) {
    texts.push_back(dumpText(seenOf(railDesign(1, 2, 2)), format));
  }
  for (auto run = runs; run > 0; --run) {
    const auto text = mutated(texts[below(texts.size())]);
    CAPTURE(text);
    cabling::Seen seen;
    if (!refusalOf([&] { seen = cabling::readDump(text, "x"); }).empty()) continue;
    std::set<std::pair<int, std::string>> ports;
    for (const auto& [one, other, gbps, speed] : seen.links) {
      REQUIRE(std::max(one.node, other.node) < std::ssize(seen.nodes));
      REQUIRE(ports.emplace(one.node, one.port).second);
      REQUIRE((ports.emplace(other.node, other.port).second || other.node == one.node));
    }
    checkInstructions(seen);
  }
}

TEST_CASE_FIXTURE(Fuzz, "fuzz: a pattern is inferred from any tangle") {
  const auto clean = seenOf(railDesign(3, 6, 3));
  for (auto run = runs / 10; run > 0; --run) {
    auto seen = clean;
    for (auto left = 1 + below(40); left > 0; --left) {
      auto& link = seen.links[below(seen.links.size())];
      const auto kind = below(4);
      if (kind == 0) std::swap(link.other, seen.links[below(seen.links.size())].other);
      if (kind == 1) std::swap(link.one, seen.links[below(seen.links.size())].other);
      if (kind == 2) seen.nodes[below(seen.nodes.size())].name.clear();
      if (kind == 3) seen.links.erase(seen.links.begin() + long(below(seen.links.size())));
    }
    checkInstructions(seen);
  }
}

TEST_CASE_FIXTURE(Fuzz, "fuzz: a plan is refused, or can be written and read again") {
  const std::vector texts{cabling::planSheet(ethernet),
                          replaced(cabling::planSheet(railDesign(1, 2, 2)), " tier", " x")};
  for (auto run = runs / 2; run > 0; --run) {
    const auto text = mutated(texts[below(texts.size())]);
    CAPTURE(text);
    fabric::Design design;
    if (!refusalOf([&] { design = cabling::readPlan({{"x", text}}); }).empty()) continue;
    for (const auto& cable : design.cables) {
      REQUIRE(design.nodeAt(cable.lower).tier <= design.nodeAt(cable.upper).tier);
    }
    REQUIRE(cabling::readPlan({{"x", cabling::planSheet(design)}}).cables.size() ==
            design.cables.size());
  }
}

}  // namespace
}  // namespace rackform::testing
