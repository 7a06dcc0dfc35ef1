// RACKFORM_FUZZ_RUNS and RACKFORM_FUZZ_SEED make it longer, or another.

#include <doctest/doctest.h>

#include <array>
#include <cstdlib>
#include <random>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/package.hpp"
#include "tests/unit/firmware/synthetic_package.hpp"

namespace rackform::testing {
namespace {

std::size_t fuzzSetting(const char* name, std::size_t fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : fallback;
}

void mutate(std::string& bytes, std::size_t headerSize, std::mt19937_64& random) {
  if (bytes.empty()) return;
  const auto place = [&] { return random() % std::min(bytes.size(), headerSize); };
  const auto at = place();
  const std::size_t length = 1 + random() % 8;
  switch (random() % 16) {
    case 0:
      bytes.resize(random() % bytes.size());
      break;
    case 1:
      bytes.erase(at, length);
      break;
    case 2:
      bytes.insert(at, bytes.substr(place(), length));
      break;
    case 3:
    case 4:
      bytes.replace(at, length, length, random() % 2 == 0 ? '\0' : '\xff');
      break;
    case 5:
    case 6:
      bytes[at] = ",:_*\x03\x04\x05"[random() % 7];  // Separators, and the types of UTF-16.
      break;
    case 7:
    case 8:
    case 9:
      bytes[at] = static_cast<char>(bytes[at] + (random() % 2 == 0 ? 1 : -1));
      break;
    default:
      bytes[at] = static_cast<char>(random());
  }
}

bool keepsItsPromises(const PackageHeader& header, std::size_t fileBytes) {
  bool sound = header.size <= fileBytes && !header.components.empty() &&
               header.name == printable(header.name);
  for (const auto& image : header.components) {
    sound = sound && image.offset >= header.size &&
            std::uint64_t{image.offset} + image.size <= fileBytes &&
            image.version == printable(image.version);
  }
  for (const auto& record : header.records) {
    sound = sound && record.setVersion == printable(record.setVersion);
    for (const auto at : record.components) sound = sound && at < header.components.size();
  }
  return sound;
}

}  // namespace

TEST_CASE("fuzz: a mutated package is refused with a cause, or read within its bounds") {
  const auto runs = fuzzSetting("RACKFORM_FUZZ_RUNS", 10'000);
  const auto seed = fuzzSetting("RACKFORM_FUZZ_SEED", 1);
  std::mt19937_64 random(seed);
  std::array<std::string, 4> originals;
  for (std::size_t at = 0; at < originals.size(); ++at)
    originals[at] = gb300HmcPackage(static_cast<int>(at)).bytes();
  constexpr std::array kRoles{"hmc", "bmc", "switch-cpld", "dpu-bmc", "its-own"};

  std::size_t accepted = 0;
  std::size_t refusedPastChecksum = 0;
  for (std::size_t run = 0; run < runs; ++run) {
    CAPTURE(seed);
    CAPTURE(run);
    const auto& original = originals[run % 4];
    const auto headerSize = original.size() - 700;
    auto bytes = original;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) mutate(bytes, headerSize, random);
    // Or else the checksum would keep nearly every mutation from the fields behind it.
    const bool resealed = random() % 8 != 0;
    if (resealed) resealHeader(bytes, static_cast<int>(run % 4));
    try {
      const auto header = parsePackageHeader(bytes, bytes.size());
      if (!header) continue;
      ++accepted;
      REQUIRE(keepsItsPromises(*header, bytes.size()));
      PayloadCheck payload(*header);
      payload.add(bytes);
      payload.finish();
      REQUIRE((resealed || bytes.starts_with(original.substr(0, headerSize))));
      for (const auto& image : packageFor(kRoles[random() % kRoles.size()], *header).images)
        REQUIRE_FALSE((image.ids.empty() || image.version.empty()));
    } catch (const Error& error) {
      const std::string cause = error.what();
      REQUIRE(cause.starts_with("is "));
      if (cause.starts_with("is corrupt") && !cause.ends_with("checksum")) ++refusedPastChecksum;
    }
  }
  CHECK(accepted >= runs / 20);
  CHECK(refusedPastChecksum >= runs / 20);
}

}  // namespace rackform::testing
