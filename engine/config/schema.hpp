#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/config/diagnostics.hpp"
#include "engine/config/node.hpp"

namespace rackform::config {

/// The kinds that schemas/rackform.json knows.
std::vector<std::string> knownKinds();

/// Checks a document against the built-in schema of `kind`, and returns it with unknown keys
/// dropped and wrong values made invalid, so that what remains can be trusted and checked further.
/// Adds the files that the document names to `referredFiles`.
///
/// This is the part of draft-07 that our schemas use. The schema gives a scalar its type, `anyOf`
/// picks its branch by type, and `oneOf` holds only `required`. A `title` says what is expected, an
/// `errorMessage` goes with `not: {}`, and nothing under `writeOnly` is ever quoted.
NodePtr checkDocument(const NodePtr& root, const std::string& kind, Diagnostics& errors,
                      std::vector<std::filesystem::path>& referredFiles);

}  // namespace rackform::config
