#include "providers/clients/masking.hpp"

#include <doctest/doctest.h>

namespace rackform {

TEST_CASE("every occurrence is masked, and overlapping values leave no remnant") {
  CHECK(masked("a pw and pw", {"pw"}) == "a *** and ***");
  CHECK(masked("<abcdef>", {"abcd", "cdef"}) == "<***>");
  CHECK(masked("<secret-2>", {"secret", "secret-2"}) == "<***>");
  CHECK(masked("ababa", {"aba"}) == "***");
}

TEST_CASE("a value is masked however JSON spells it") {
  const std::vector<std::string> values{"a\"b\\c/d\n<é€😀"};
  CHECK(masked(R"(["a\"b\\c/d\n<é€😀"])", values) == R"(["***"])");
  CHECK(masked(R"(["a\u0022b\\c\/d\u000A\u003c\u00e9\u20AC\ud83d\ude00"])", values) ==
        R"(["***"])");
  CHECK(masked(R"("[\"a\\\"b\\\\c/d\\n<é€😀\"]")", values) == R"("[\"***\"]")");
  CHECK(masked(R"(raw x\ny)", {R"(x\ny)"}) == "raw ***");
}

TEST_CASE("other text is left as it is, broken escapes included") {
  for (const std::string text : {"", R"(a\nb \q \u12 \uzzzz \ud83d \)", R"(\ud83d\ud)"}) {
    CHECK(masked(text, {"pw", ""}) == text);
  }
}

}  // namespace rackform
