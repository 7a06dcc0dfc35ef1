#include "providers/sim/seeded.hpp"

#include <fmt/format.h>

#include <cmath>

namespace rackform::sim {

std::string seededUuid(std::string_view subject, std::string_view purpose) {
  const std::uint64_t high = seeded(subject, purpose);
  const std::string digits = fmt::format("{:016x}{:016x}", high, seeded(std::to_string(high)));
  return fmt::format("{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4),
                     digits.substr(12, 4), digits.substr(16, 4), digits.substr(20));
}

double seededNoise(std::uint64_t seed, std::uint64_t draw) {
  std::uint64_t bits = seed + (draw + 1) * 0x9e3779b97f4a7c15;  // SplitMix64.
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  bits ^= bits >> 31U;
  double sum = 0;
  for (const unsigned shift : {0U, 21U, 42U}) {
    sum += std::ldexp(static_cast<double>((bits >> shift) & 0x1fffffU), -21);
  }
  return 2 * (sum - 1.5);
}

}  // namespace rackform::sim
