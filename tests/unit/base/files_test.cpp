#include "engine/base/files.hpp"

#include <doctest/doctest.h>

#include "engine/base/error.hpp"
#include "tests/unit/base/scratch_folder.hpp"

namespace rackform {
namespace {

TEST_CASE("a file is replaced whole, with the given mode and no draft left behind") {
  const testing::ScratchFolder folder;
  const auto file = folder.path() / "plan.json";
  replaceFile(file, "a longer first version");
  replaceFile(file, "second", 0600);
  CHECK(readFile(file, 6) == "second");
  CHECK(std::filesystem::status(file).permissions() == std::filesystem::perms(0600));
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a file of many chunks reads back, unless it is over the limit") {
  const testing::ScratchFolder folder;
  const std::string content(200'000, 'x');
  folder.write("big", content);
  CHECK(readFile(folder.path() / "big", content.size()) == content);
  CHECK(sha256OfFile(folder.path() / "big") == sha256(content));
  CHECK_THROWS_AS(readFile(folder.path() / "big", content.size() - 1), Error);
}

TEST_CASE("a file error names the file and the cause") {
  const testing::ScratchFolder folder;
  const auto file = folder.path() / "no" / "such";
  const std::string cause = file.string() + ": No such file or directory";
  CHECK_THROWS_WITH_AS(readFile(file, 1), ("cannot open " + cause).c_str(), Error);
  CHECK_THROWS_WITH_AS(replaceFile(file, ""), ("cannot write " + cause).c_str(), Error);
}

}  // namespace
}  // namespace rackform
