#pragma once

#include <string_view>
#include <vector>

namespace rackform {

struct EmbeddedFile {
  std::string_view path;  // From the project's root, such as "schemas/rack.json".
  std::string_view text;
};

/// Everything under schemas/, and the Python under programs/, sorted by path.
const std::vector<EmbeddedFile>& embeddedFiles();

}  // namespace rackform
