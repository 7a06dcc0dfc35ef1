#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/fabric/commands.hpp"
#include "cli/views/output.hpp"
#include "cli/workspace.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/contract/fabric.hpp"
#include "engine/contract/topology.hpp"
#include "engine/domain/cabling/plan_sheet.hpp"

namespace rackform::cli {
namespace {

namespace fs = std::filesystem;

using Rendering = std::map<std::string, std::string>;  // Content by relative path.

/// Lists the files that `render` wrote, which are the only ones that it replaces or removes.
constexpr const char* kManifest = ".rackform-render";
constexpr const char* kManifestHeading = "rackform render 1";

bool staysInside(const fs::path& path) {
  return !path.empty() && path.is_relative() && std::ranges::count(path, "..") == 0;
}

Rendering renderSite(Workspace& workspace) {
  Rendering files;
  for (auto& file : workspace.render()) {
    const auto path = fs::path("devices") / file.device / fs::path(file.path).relative_path();
    files[path.lexically_normal().string()] = std::move(file.content);
  }
  for (const auto& [name, fabric] : workspace.site().fabrics) {
    if (fabric->design.cables.empty()) continue;
    files["cabling/" + name + ".csv"] = cabling::planSheet(fabric->design);
  }
  for (auto& [name, content] : topologyFilesOf(workspace.site())) {
    files["topology/" + name] = std::move(content);
  }
  return files;
}

/// Its YAML files would be read as the site's.
void refuseFolderInSite(const fs::path& folder, const Options& options) {
  if (!fs::is_directory(options.site)) return;
  const auto inside =
      fs::weakly_canonical(fs::absolute(folder)).lexically_relative(fs::canonical(options.site));
  const auto hidden = [](const fs::path& part) {
    return part != "." && part.string().starts_with('.');
  };
  if (std::ranges::any_of(inside, hidden)) return;  // Outside, it starts with "..".
  throw Error(folder.string() +
              " is inside the site, where its files would be taken for part of "
              "it; choose a folder outside, or a hidden one");
}

std::set<std::string> earlierFiles(const fs::path& folder) {
  if (!fs::exists(folder)) return {};
  if (!fs::is_directory(folder)) throw Error(folder.string() + " is not a folder");
  if (fs::is_empty(folder)) return {};
  constexpr std::size_t kLargestManifest = std::size_t{1} << 26U;
  auto lines = fs::exists(folder / kManifest)
                   ? split(readFile(folder / kManifest, kLargestManifest), '\n')
                   : std::vector<std::string>{};
  if (lines.empty() || lines.front() != kManifestHeading) {
    throw Error(folder.string() + " holds other files, so --out leaves it alone");
  }
  lines.erase(lines.begin());
  std::erase_if(lines, [](const std::string& line) { return !staysInside(line); });
  return {lines.begin(), lines.end()};
}

void writeManifest(const fs::path& folder, const std::vector<std::string>& paths) {
  replaceFile(folder / kManifest, fmt::format("{}\n{}\n", kManifestHeading, joined(paths, "\n")));
}

void removeWithEmptyFolders(const fs::path& folder, fs::path path) {
  std::error_code error;
  while (!path.empty() && fs::remove(folder / path, error)) path = path.parent_path();
}

}  // namespace

int runRender(const Options& options) {
  Workspace workspace(options);
  const fs::path folder = options.out;
  refuseFolderInSite(folder, options);
  const auto earlier = earlierFiles(folder);
  const Rendering files = renderSite(workspace);
  std::vector<std::string> paths;
  for (const auto& [path, content] : files) {
    if (!staysInside(path)) throw Error("cannot render a file named " + printable(path));
    if (!earlier.contains(path) && fs::exists(fs::symlink_status(folder / path))) {
      throw Error(printable((folder / path).string()) +
                  " is not from an earlier rendering, so --out leaves it alone");
    }
    paths.push_back(path);
  }

  fs::create_directories(folder);
  for (const auto& path : earlier) {
    if (!files.contains(path)) removeWithEmptyFolders(folder, path);
  }
  writeManifest(folder, paths);
  for (const auto& [path, content] : files) {
    fs::create_directories((folder / path).parent_path());
    replaceFile(folder / path, content);
  }
  if (options.json) {
    printJson(
        {{"folder", printable(options.out)}, {"files", json::array(paths.begin(), paths.end())}});
  } else {
    printResult(
        fmt::format("Wrote {} to {}.\n", counted(paths.size(), "file"), printable(options.out)));
  }
  return kExitSuccess;
}

}  // namespace rackform::cli
