#include "engine/config/documents.hpp"

#include <doctest/doctest.h>
#include <sys/stat.h>

#include "engine/base/text.hpp"
#include "engine/config/limits.hpp"
#include "engine/config/secret_ref.hpp"
#include "tests/unit/base/scratch_folder.hpp"

namespace rackform::config {
namespace {

std::string siteNamed(const std::string& name, const std::string& password = "{env: P}") {
  return "apiVersion: rackform/v1\nkind: Site\nmetadata: {name: " + name +
         "}\nspec:\n  bmc:\n    password: " + password + "\n";
}

/// The names of the site's documents, then its errors with files relative to the folder.
std::string contentOf(const std::filesystem::path& folder) {
  Diagnostics errors;
  std::vector<std::string> found;
  for (const auto& document : readDocuments(DiskFiles(folder), errors).documents) {
    if (!document.builtIn) found.push_back(document.name().text);
  }
  for (const auto& [position, message] : errors.list()) {
    found.push_back(position.text().substr(folder.string().size() + 1) + ": " + message);
  }
  return joined(found, "\n");
}

TEST_CASE("a site is its YAML files at any depth, less the hidden ones") {
  const testing::ScratchFolder folder;
  folder.write("b.yaml", siteNamed("b"));
  folder.write("a/deep/a.yml", siteNamed("a"));
  for (const auto* ignored : {".github/ci.yaml", ".sops.yaml", "notes.txt", "b.yaml~"}) {
    folder.write(ignored, "\"");
  }
  CHECK(contentOf(folder.path()) == "a\nb");
}

TEST_CASE("a file that a document refers to is skipped, whatever it holds") {
  const testing::ScratchFolder folder;
  folder.write("sub/site.yaml", siteNamed("a", "{sops: ../secret.yaml, key: k}"));
  folder.write("secret.yaml", siteNamed("b", "{file: other.yaml}") + "---\n\"hunter2");
  folder.write("other.yaml", siteNamed("c"));
  CHECK(contentOf(folder.path()) == "c\na");
}

TEST_CASE("a secret file is not blamed when its reference cannot be read") {
  const testing::ScratchFolder folder;
  folder.write("site.yaml", siteNamed("a", "{file: secret.yaml"));
  folder.write("secret.yaml", "hunter2");
  CHECK(contentOf(folder.path()) == "site.yaml:6:15: this { is not closed");
}

TEST_CASE("links are followed, each file is read once, and loops end") {
  const testing::ScratchFolder folder;
  const auto site = folder.path() / "site";
  folder.write("site/z.yaml", siteNamed("z"));
  folder.write("common/c.yaml", siteNamed("c"));
  folder.write("neighbour.yaml", siteNamed("n"));
  std::filesystem::create_symlink("z.yaml", site / "again.yaml");
  std::filesystem::create_symlink("../common", site / "common");
  std::filesystem::create_symlink(".", site / "self");
  std::filesystem::create_symlink("..", site / "up");
  CHECK(contentOf(site) == "c\nz");
}

TEST_CASE("a YAML file that cannot be read is an error, not a wait") {
  const testing::ScratchFolder folder;
  REQUIRE(::mkfifo((folder.path() / "fifo.yaml").c_str(), 0600) == 0);
  std::filesystem::create_symlink("loop.yaml", folder.path() / "loop.yaml");
  folder.write("huge.yaml", "");
  std::filesystem::resize_file(folder.path() / "huge.yaml", kMaxFileBytes + 1);
  CHECK(contentOf(folder.path()) ==
        "fifo.yaml: cannot read the file: not a regular file\n"
        "huge.yaml: the file is larger than 16 MiB\n"
        "loop.yaml: cannot read the file: Too many levels of symbolic links");
}

TEST_CASE("a command's description leaves out its arguments") {
  SecretRef secret{.source = SecretRef::Source::Exec, .command = {"echo", "hunter2"}};
  CHECK(secret.describe() == "{exec: [echo, ...]}");
  secret.command = {"echo hunter2"};
  CHECK(secret.describe() == "{exec: [echo, ...]}");
}

}  // namespace
}  // namespace rackform::config
