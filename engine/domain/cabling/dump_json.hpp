#pragma once

// The dumps that are JSON. Private to the readers, which throw Error without the dump's name.

#include <string>

#include "engine/base/json.hpp"
#include "engine/domain/cabling/seen.hpp"

namespace rackform::cabling::dumps {

bool isUfmLinks(JsonView document);
Seen readUfmLinks(JsonView document);

bool isNetqGraph(JsonView document);
Seen readNetqGraph(JsonView document);

/// One device's neighbours, from NVUE or lldpctl. Neither says whose they are.
bool isNeighbours(JsonView document);
Seen readNeighbours(JsonView document, const std::string& device);

}  // namespace rackform::cabling::dumps
