#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/config/diagnostics.hpp"
#include "engine/config/node.hpp"

namespace rackform::config {

/// The only way that the loader reaches a site's files, wherever they are kept.
class SiteFiles {
 public:
  SiteFiles() = default;
  SiteFiles(const SiteFiles&) = delete;
  SiteFiles& operator=(const SiteFiles&) = delete;
  virtual ~SiteFiles() = default;

  /// The site as the operator named it.
  virtual std::string name() const = 0;
  /// Absolute: the site's folder, or the one that holds its only file.
  virtual std::filesystem::path directory() const = 0;

  /// The YAML files that are not hidden, each once, in an order that depends only on their names.
  virtual std::vector<SourceFile> list(Diagnostics& errors) const = 0;
  /// Throws an Error, which does not name the file, if it is unreadable or over kMaxFileBytes.
  virtual std::string read(const std::filesystem::path& file) const = 0;

  virtual bool isFile(const std::filesystem::path& path) const = 0;
  /// Equal for two paths to one file.
  virtual std::filesystem::path identity(const std::filesystem::path& file) const = 0;
};

/// A folder, or one file, on this machine. Symbolic links are followed.
class DiskFiles final : public SiteFiles {
 public:
  explicit DiskFiles(std::filesystem::path path) : path_(std::move(path)) {}

  std::string name() const override { return path_.string(); }
  std::filesystem::path directory() const override;
  std::vector<SourceFile> list(Diagnostics& errors) const override;
  std::string read(const std::filesystem::path& file) const override;
  bool isFile(const std::filesystem::path& path) const override;
  std::filesystem::path identity(const std::filesystem::path& file) const override;

 private:
  std::filesystem::path path_;
};

}  // namespace rackform::config
