// Each case in bad-input/ is "=== title", its a.yaml, and its exact errors after "! ". Unless the
// title has the word Site, a plain one is added. RACKFORM_UPDATE_GOLDEN=1 rewrites the errors.

#include <doctest/doctest.h>

#include <cstdlib>
#include <random>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "tests/unit/kinds/memory_site.hpp"

namespace rackform::testing {
namespace {

struct BadCase {
  std::string title;
  std::string yaml;
  std::string errors;
};

std::vector<BadCase> readCases(const std::filesystem::path& file) {
  std::vector<BadCase> cases;
  for (const auto& line : split(readFile(file, 100'000), '\n')) {
    if (line.starts_with("=== ")) {
      cases.push_back({line});
    } else if (!line.empty()) {
      (line.starts_with("! ") ? cases.back().errors : cases.back().yaml) += line + "\n";
    }
  }
  return cases;
}

std::string errorsOf(const BadCase& bad) {
  std::map<std::string, std::string> files{{"a.yaml", bad.yaml}};
  if (bad.title.find("Site") == std::string::npos) files["site.yaml"] = plainSite();
  std::string text;
  try {
    loadSite(MemoryFiles(files));
  } catch (const InvalidInput& error) {
    for (const auto& line : split(error.what(), '\n')) text += "! " + line + "\n";
  }
  return text;
}

TEST_CASE("each bad input gets exactly its errors, and none shows a secret") {
  const bool update = std::getenv("RACKFORM_UPDATE_GOLDEN") != nullptr;  // NOLINT(*-mt-unsafe)
  int count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(RACKFORM_SOURCE_DIR "/tests/unit/kinds/bad-input")) {
    std::vector<std::string> rewritten;
    for (const auto& bad : readCases(file)) {
      CAPTURE(bad.title);
      const auto errors = errorsOf(bad);
      CHECK_FALSE(errors.empty());
      CHECK(errors.find("hunter") == std::string::npos);
      if (!update) CHECK(errors == bad.errors);
      rewritten.push_back(bad.title + "\n" + bad.yaml + errors);
      ++count;
    }
    if (update) replaceFile(file, joined(rewritten, "\n"));
  }
  CHECK(count > 30);
}

TEST_CASE("the reference's site, with values swapped at random, loads or is refused") {
  std::vector<std::string> lines;
  bool inBlock = false;
  for (const auto& line : split(readFile(RACKFORM_SOURCE_DIR "/docs/site.md", 100'000), '\n')) {
    if (line.starts_with("```")) inBlock = line == "```yaml";
    if (inBlock) lines.push_back(line == "```yaml" ? "---" : line);
  }
  const auto loads = [](const std::vector<std::string>& yaml) {
    try {
      const Site site = loadSite(MemoryFiles({{"a.yaml", joined(yaml, "\n")}}));
      return !site.settingsOf(site.inventory.devices().back().name).empty();
    } catch (const InvalidInput&) {
      return false;
    }
  };
  REQUIRE(loads(lines));

  // Three racks keep each trial quick.
  for (auto& line : lines) {
    if (line == "  name: r[001-128]") line = "  name: r[002,064,121]";
  }
  REQUIRE(loads(lines));
  const std::vector<std::string> values{"", "null", "[]", "{}", "[[a]]", "{a: b}", "''", "0", "x"};
  std::mt19937 random(5);  // NOLINT(cert-*): a failure must be repeatable.
  int loaded = 0;
  for (int trial = 0; trial < 100; ++trial) {
    auto mutated = lines;
    auto& line = mutated[random() % mutated.size()];
    const auto colon = line.find(": ", random() % (line.size() + 1));
    const auto start = colon != std::string::npos ? colon : line.find(": ");
    if (start == std::string::npos) {
      line.clear();
    } else {
      const auto length = line.find_first_of(",}", start) - start;
      line.replace(start, length, ": " + values[random() % values.size()]);
    }
    CAPTURE(line);
    loaded += loads(mutated) ? 1 : 0;
  }
  CHECK(loaded > 0);
  CHECK(loaded < 50);
}

TEST_CASE("a path that does not exist is an error that names it") {
  CHECK_THROWS_WITH_AS(loadSite("no/such/site"),
                       "no/such/site: cannot read the site: No such file or directory",
                       InvalidInput);
}

}  // namespace
}  // namespace rackform::testing
