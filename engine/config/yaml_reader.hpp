#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/config/diagnostics.hpp"
#include "engine/config/node.hpp"

namespace rackform::config {

struct YamlDocument {
  NodePtr root;  // Invalid after a syntax error.
  std::string text;
};

/// The documents of one file that are not empty. Their weight is taken from `nodesLeft`.
std::vector<YamlDocument> readYaml(const std::shared_ptr<const SourceFile>& file,
                                   std::string_view bytes, std::size_t& nodesLeft,
                                   Diagnostics& errors);

}  // namespace rackform::config
