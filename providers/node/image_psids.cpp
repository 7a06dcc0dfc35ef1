#include "providers/node/image_psids.hpp"

#include "engine/base/files.hpp"

namespace rackform::node {
namespace {

constexpr std::size_t kPsidLength = 13;

bool isNvidiaPsid(std::string_view text) {
  return text.size() == kPsidLength && text.starts_with("MT_") &&
         text.find_first_not_of("0123456789", 3) == std::string_view::npos;
}

}  // namespace

std::set<std::string> psidsIn(const std::filesystem::path& image) {
  constexpr std::size_t kMostPsids = 1000;
  std::set<std::string> psids;
  std::string window;
  readInChunks(image, [&](std::string_view chunk) {
    window += chunk;
    for (auto at = window.find("MT_"); at != std::string::npos; at = window.find("MT_", at + 1)) {
      const std::string found = window.substr(at, kPsidLength);
      if (isNvidiaPsid(found) && psids.size() < kMostPsids) psids.insert(found);
    }
    if (window.size() > kPsidLength) window.erase(0, window.size() - kPsidLength);
  });
  return psids;
}

bool isForAnotherBoard(const std::set<std::string>& psids, const std::string& adapter) {
  return isNvidiaPsid(adapter) && !psids.empty() && !psids.contains(adapter);
}

}  // namespace rackform::node
