#include <fmt/format.h>

#include "cli/stand_ins.hpp"
#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"

namespace rackform::cli {

void substituteBundles(Site& site, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  for (auto& [name, baseline] : site.baselines) {
    for (auto& bundle : baseline.bundles) {
      std::string content = "A stand-in for the bundle " + bundle.sha256 + "\n";
      for (const auto& [id, version] : bundle.versions)
        content += fmt::format("{} {}\n", id, version);
      bundle.sha256 = sha256(content);
      bundle.file = directory / (bundle.sha256 + ".bin");
      replaceFile(bundle.file, content);
    }
  }
}

}  // namespace rackform::cli
