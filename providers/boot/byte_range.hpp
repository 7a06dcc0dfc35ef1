#pragma once

#include <cstdint>
#include <string_view>

namespace rackform::boot {

struct ByteRange {
  enum class Kind : std::uint8_t { Whole, Part, Unsatisfiable };

  Kind kind = Kind::Whole;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// What a Range header asks of `size` bytes. One that is malformed or lists several asks for all.
ByteRange byteRangeOf(std::string_view header, std::uint64_t size);

}  // namespace rackform::boot
