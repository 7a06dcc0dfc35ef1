#include "providers/nvos/payload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/domain/package_header.hpp"
#include "providers/clients/artifacts.hpp"

namespace rackform::nvos {
namespace {

/// A record's set version lists the names of its components, in their order.
const PackageHeader::Component& cpldImageIn(const PackageHeader& header) {
  std::set<std::size_t> found;
  for (const auto& record : header.records) {
    const auto names = split(lowercase(record.setVersion), ',');
    for (std::size_t at = 0; at < std::min(names.size(), record.components.size()); ++at) {
      if (trimmed(names[at]).starts_with("cpld")) found.insert(record.components[at]);
    }
  }
  if (found.size() != 1) {
    throw Error(fmt::format("holds {}, and NVOS takes one: declare the .vme file instead",
                            counted(found.size(), "CPLD image")));
  }
  return header.components.at(*found.begin());
}

std::string sha256OfExtent(const std::filesystem::path& file, ssh::Extent left) {
  Sha256 digest;
  readInChunks(file, [&](std::string_view chunk) {
    const auto skipped = std::min<std::uint64_t>(left.offset, chunk.size());
    chunk = chunk.substr(skipped, left.bytes);
    digest.add(chunk);
    left = {left.offset - skipped, left.bytes - chunk.size()};
  });
  return digest.finish();
}

}  // namespace

Payload payloadOf(const Bundle& bundle) {
  Payload payload{.file = obtain(bundle.artifact()), .sha256 = bundle.sha256};
  if (bundle.role != "switch-cpld") return payload;
  try {
    if (const auto header = readPackageHeader(payload.file)) {
      const auto& image = cpldImageIn(*header);
      payload.extent = {image.offset, image.size};
      payload.sha256 = sha256OfExtent(payload.file, payload.extent);
    }
  } catch (const Error& error) {
    throw InvalidInput({{bundle.origin, payload.file.string() + " " + error.what()}});
  }
  return payload;
}

}  // namespace rackform::nvos
