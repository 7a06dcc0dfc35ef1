#include "engine/base/text.hpp"

#include <doctest/doctest.h>

namespace rackform {
namespace {

TEST_CASE("text is trimmed, split and joined") {
  CHECK(trimmed(" \ta b\r\n") == "a b");
  CHECK(trimmed("  ").empty());
  CHECK(lowercase("GB300 Nvl") == "gb300 nvl");
  CHECK(joined(split("a,,b,", ','), "|") == "a||b");
  CHECK(counted(1, "tray") == "1 tray");
  CHECK(counted(0, "tray") == "0 trays");
}

TEST_CASE("printable text keeps UTF-8 and loses what could steer a terminal") {
  CHECK(printable("Zürich 東京") == "Zürich 東京");
  CHECK(printable("a\x1b[2J\nb") == "a?[2J?b");
  CHECK(printable("\xc2\x9b \xc0\xaf \xed\xa0\x80 \xe6") == "?? ?? ??? ?");
  CHECK(printable("abcdef", 3) == "abc...");
  CHECK(printable("abc", 3) == "abc");
}

TEST_CASE("a shell word is quoted only if it must be") {
  CHECK(shellWord("sites/dh4.yaml") == "sites/dh4.yaml");
  CHECK(shellWord("r[1-2]") == "'r[1-2]'");
  CHECK(shellWord("it's") == R"('it'\''s')");
  CHECK(shellWord("") == "''");
}

TEST_CASE("durations show their two largest units, and times are UTC") {
  CHECK(formatDuration(std::chrono::seconds(45)) == "45s");
  CHECK(formatDuration(std::chrono::seconds(690)) == "11m 30s");
  CHECK(formatDuration(Duration(59'900)) == "1m");
  CHECK(formatDuration(std::chrono::hours(76)) == "3d 4h");
  CHECK(formatDuration(std::chrono::seconds(-5)) == "0s");
  CHECK(formatTime(Time(std::chrono::seconds(1'000'000'000))) == "2001-09-09T01:46:40Z");
}

}  // namespace
}  // namespace rackform
