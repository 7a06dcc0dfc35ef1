#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rackform::sim {

/// A number that looks random and is the same for the same words on every run and platform.
constexpr std::uint64_t seeded(std::string_view subject, std::string_view purpose = {}) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const std::string_view word : {subject, purpose}) {
    for (const char c : word) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    hash = (hash ^ (hash >> 31U)) * 0xbf58476d1ce4e5b9;
  }
  return hash ^ (hash >> 29U);
}

std::string seededUuid(std::string_view subject, std::string_view purpose);

/// Bell-shaped around 0, with a standard deviation of 1, and never beyond 3.
double seededNoise(std::uint64_t seed, std::uint64_t draw);

}  // namespace rackform::sim
