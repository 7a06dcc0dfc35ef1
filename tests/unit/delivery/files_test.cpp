#include <doctest/doctest.h>

#include "engine/config/yaml_edit.hpp"
#include "engine/kinds/import/commit.hpp"
#include "tests/unit/base/scratch_folder.hpp"

namespace rackform::testing {
namespace {

namespace fs = std::filesystem;
using config::editYaml;

TEST_CASE("an edit changes its values and no other byte") {
  const std::vector<config::YamlEdit> edits{
      {{"d", "a"}, "\"new\""}, {{"d", "b"}, {}}, {{"d", "c", "e"}, "{f: 1}"}, {{"d", "g"}, "2"}};
  CHECK(editYaml("# top\nd:\n    a: 'it''s' # one\n    b: x # two\n\n    z: [1, {y: ~},]  # "
                 "three\n# end\n",
                 2, edits) ==
        "# top\nd:\n    a: \"new\" # one\n    # two\n\n    z: [1, {y: ~},]  # three\n"
        "    c:\n      e: {f: 1}\n    g: 2\n# end\n");
  CHECK(editYaml("d: 0\n---\nd: {a: x, b: \"}\\\"\"} # one\n---\nd: 1\n", 3, edits) ==
        "d: 0\n---\nd: {a: \"new\", c: {e: {f: 1}}, g: 2} # one\n---\nd: 1\n");
  CHECK(editYaml("{\"d\": {\n  \"b\": 1,\n  \"a\": null,\n  \"c\": {}\n}}\n", 1, edits) ==
        "{\"d\": {\n  \n  \"a\": \"new\",\n  \"c\": {e: {f: 1}}, g: 2\n}}\n");
  CHECK(editYaml("d:\n  b:\n    x: 1\n", 1, {{{"d", "b"}, {}}}) == "d:\n  {}\n");
}

TEST_CASE("an edit that would change a shared value is refused") {
  const std::vector<config::YamlEdit> edits{{{"d", "a"}, "2"}};
  CHECK_THROWS_AS(editYaml("x: &x {a: 1}\nd: *x\n", 1, edits), Error);
  CHECK_THROWS_AS(editYaml("x: &x {a: 1}\nd: {<<: *x}\n", 1, edits), Error);
  CHECK_THROWS_AS(editYaml("d: &x {}\n", 1, edits), Error);
  CHECK_THROWS_AS(editYaml("d:\n  a: >\n    one\n", 1, edits), Error);
}

TEST_CASE("files are written all together or not at all") {
  const ScratchFolder folder;
  const auto at = [&](const char* name) { return folder.path() / name; };
  const auto entries = [&] {
    return std::distance(fs::recursive_directory_iterator(folder.path()), {});
  };
  folder.write("real.yaml", "old");
  fs::permissions(at("real.yaml"), fs::perms(0640));
  fs::create_symlink("real.yaml", at("link.yaml"));
  folder.write("blocked", "a file where a folder must be");
  std::vector<delivery::FileChange> files{{at(".secrets/p"), "p", "hunter2", true},
                                          {at("link.yaml"), "link.yaml", "new"},
                                          {at("blocked/r1.yaml"), "r1.yaml", "rack"}};
  CHECK_THROWS_AS(delivery::commitFiles(files), Error);
  CHECK(entries() == 3);
  CHECK(readFile(at("real.yaml"), 99) == "old");

  fs::remove(at("blocked"));
  delivery::commitFiles(files);
  CHECK(entries() == 6);
  CHECK(readFile(at("real.yaml"), 99) == "new");
  CHECK(fs::is_symlink(at("link.yaml")));
  CHECK(fs::status(at("real.yaml")).permissions() == fs::perms(0640));
  CHECK(fs::status(at(".secrets/p")).permissions() == fs::perms(0600));
  CHECK(fs::status(at(".secrets")).permissions() == fs::perms(0700));
}

TEST_CASE("one import at a time") {
  const ScratchFolder folder;
  {
    const auto lock = delivery::lockForImport(folder.path());
    CHECK_THROWS_AS(delivery::lockForImport(folder.path()), Error);
  }
  CHECK_NOTHROW(delivery::lockForImport(folder.path()));
}

}  // namespace
}  // namespace rackform::testing
