#pragma once

#include <filesystem>

#include "engine/base/digest.hpp"

namespace rackform::sim {

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directories(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("rackform-sim-" + randomHex(8));
};

}  // namespace rackform::sim
