#pragma once

// Generated fabrics, written as each tool prints them, and the real captures.

#include <doctest/doctest.h>

#include <set>
#include <string>
#include <vector>

#include "engine/base/error.hpp"
#include "engine/domain/cabling/seen.hpp"
#include "engine/domain/fabric/design.hpp"

namespace rackform::testing {

doctest::skip withoutFabricCaptures();
/// A file of ../shared/data/fabric.
std::string fabricCapture(const std::string& path);

fabric::Design railDesign(int racks, int hosts, int rails = 4, int tiers = 0);

/// What a dump would show of the expected cables. The switches come first.
cabling::Seen seenOf(const fabric::Design& design);

enum class Format : std::uint8_t { Topology, Ports, LinkInfo, LinkInfoLines, Ufm, Nvue };
inline constexpr Format kInfiniBandFormats[]{Format::Topology, Format::Ports, Format::LinkInfo,
                                             Format::LinkInfoLines, Format::Ufm};
std::string dumpText(const cabling::Seen& seen, Format format);

/// Each cable as a line, to compare what was read.
std::multiset<std::string> cablesOf(const cabling::Seen& seen);
int countOf(const cabling::Seen& seen, cabling::SeenNode::Kind kind);

std::string replaced(std::string text, const std::string& from, const std::string& to);
std::string asUtf16(const std::string& ascii);

/// The message of the Error that `work` throws. Empty if it throws none.
template <typename Work>
std::string refusalOf(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace rackform::testing
