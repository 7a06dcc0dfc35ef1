#include "engine/base/base64.hpp"

#include <doctest/doctest.h>

using namespace rackform;

TEST_CASE("base64 keeps every length of padding, and zero bytes at the end") {
  CHECK(base64Of("foob") == "Zm9vYg==");
  CHECK(bytesOfBase64("Zm9v\r\nYmE=\n") == "fooba");
  for (std::size_t size = 0; size < 5; ++size) {
    const std::string zeros(size, '\0');
    CHECK(bytesOfBase64(base64Of(zeros)) == zeros);
  }
  for (const char* malformed : {"Zm9", "Zm9*", "="}) CHECK(bytesOfBase64(malformed).empty());
}
