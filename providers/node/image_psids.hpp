#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace rackform::node {

/// NVIDIA's own board IDs, "MT_" and ten digits, that a firmware image names. It streams the file.
std::set<std::string> psidsIn(const std::filesystem::path& image);

/// True only if the image is clearly for another board. flint, on the host, has the last word.
bool isForAnotherBoard(const std::set<std::string>& psids, const std::string& adapter);

}  // namespace rackform::node
