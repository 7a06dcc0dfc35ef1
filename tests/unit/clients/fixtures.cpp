#include "tests/unit/clients/fixtures.hpp"

#include <cstdlib>
#include <utility>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"

namespace rackform::testing {

ScratchDirectory::ScratchDirectory()
    : path_(canonical(std::filesystem::temp_directory_path()) / ("rackform-" + randomHex(8))) {
  create_directory(path_);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

std::filesystem::path ScratchDirectory::write(const std::string& name, const std::string& content,
                                              unsigned mode) const {
  replaceFile(path_ / name, content, mode);
  return path_ / name;
}

ScopedVariable::ScopedVariable(std::string name, const std::string& value)
    : name_(std::move(name)) {
  if (const char* before = std::getenv(name_.c_str())) before_ = before;
  ::setenv(name_.c_str(), value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (before_) {
    ::setenv(name_.c_str(), before_->c_str(), 1);
  } else {
    ::unsetenv(name_.c_str());
  }
}

}  // namespace rackform::testing
