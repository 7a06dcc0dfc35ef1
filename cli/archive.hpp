#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "engine/base/clock.hpp"

struct gzFile_s;

namespace rackform::cli {

/// Streams a .tar.gz in the POSIX format, for its owner alone. It appears whole or not at all.
/// Members throw std::runtime_error, which no reader of a device takes for that device's Error.
class Archive {
 public:
  Archive(std::filesystem::path file, Time now);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive();

  void add(const std::string& path, std::string_view content);
  void finish();

 private:
  void addEntry(std::string_view name, char type, std::string_view content);
  void write(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::filesystem::path draft_;
  Time now_;
  gzFile_s* stream_ = nullptr;
};

}  // namespace rackform::cli
