#include "cli/bundles.hpp"

namespace rackform::cli {

void readBundles(Site& site, Fetch /*fetch*/) {
  for (auto& [name, baseline] : site.baselines) {
    for (auto& bundle : baseline.bundles) {
      std::error_code absent;
      const auto bytes = std::filesystem::file_size(bundle.file, absent);
      if (!absent) bundle.bytes = static_cast<std::int64_t>(bytes);
    }
  }
}

}  // namespace rackform::cli
