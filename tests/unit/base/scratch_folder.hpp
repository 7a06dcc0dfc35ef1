#pragma once

#include <filesystem>
#include <string_view>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"

namespace rackform::testing {

/// A temporary folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  void write(const std::filesystem::path& name, std::string_view content) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    replaceFile(path_ / name, content);
  }

 private:
  std::filesystem::path path_ = std::filesystem::canonical(std::filesystem::temp_directory_path()) /
                                ("rackform-test-" + randomHex(8));
};

}  // namespace rackform::testing
