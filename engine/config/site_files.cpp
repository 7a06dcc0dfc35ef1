#include "engine/config/site_files.hpp"

#include <algorithm>
#include <set>
#include <system_error>

#include "engine/base/files.hpp"
#include "engine/base/text.hpp"
#include "engine/config/limits.hpp"

namespace rackform::config {
namespace {

namespace fs = std::filesystem;

fs::path realPath(const fs::path& path) {
  std::error_code failure;
  const auto absolute = fs::absolute(path, failure);
  auto real = fs::weakly_canonical(absolute, failure);
  return failure ? absolute : real;
}

/// A file that is a link keeps its own folder, which is where its relative paths start.
SourceFile sourceFileAt(const fs::path& path) {
  return {path.string(),
          realPath(path.has_parent_path() ? path.parent_path() : ".") / path.filename()};
}

bool hasYamlExtension(const fs::path& path) {
  const auto extension = lowercase(path.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

/// Links wait until everything else has been seen, so a file with two names goes by its real one.
class FolderWalk {
 public:
  FolderWalk(fs::path root, Diagnostics& errors) : root_(std::move(root)), errors_(errors) {}

  std::vector<SourceFile> run() {
    // A link to a folder above the site would pull in its neighbours.
    for (auto above = realPath(root_); above.has_relative_path();) {
      above = above.parent_path();
      seen_.insert(above);
    }
    pending_.emplace(false, root_);
    while (!pending_.empty()) {
      if (entries_ > kMaxFolderEntries) {
        errors_.add({root_.string()},
                    "the folder holds more than " + std::to_string(kMaxFolderEntries) + " entries");
        return {};
      }
      visit(pending_.extract(pending_.begin()).value().second);
    }
    std::ranges::sort(files_, {}, &SourceFile::name);
    return std::move(files_);
  }

 private:
  void visit(const fs::path& path) {
    std::error_code failure;
    const bool folder = fs::is_directory(path, failure);
    if ((!folder && !hasYamlExtension(path)) || !seen_.insert(realPath(path)).second) return;
    if (!folder) {
      files_.push_back(sourceFileAt(path));
      return;
    }
    for (fs::directory_iterator entry(path, failure), end;
         !failure && entry != end && ++entries_ <= kMaxFolderEntries; entry.increment(failure)) {
      if (entry->path().filename().string().starts_with('.')) continue;
      std::error_code ignored;
      pending_.emplace(entry->is_symlink(ignored), entry->path());
    }
    if (failure) errors_.add({path.string()}, "cannot list the folder: " + failure.message());
  }

  fs::path root_;
  Diagnostics& errors_;
  std::set<std::pair<bool, fs::path>> pending_;  // Whether it is a link, and its path.
  std::set<fs::path> seen_;
  std::size_t entries_ = 0;
  std::vector<SourceFile> files_;
};

}  // namespace

fs::path DiskFiles::directory() const {
  std::error_code failure;
  if (fs::is_directory(path_, failure)) return realPath(path_);
  return sourceFileAt(path_).location.parent_path();
}

std::vector<SourceFile> DiskFiles::list(Diagnostics& errors) const {
  std::error_code failure;
  const bool folder = fs::is_directory(path_, failure);
  if (failure) {
    errors.add({path_.empty() ? "''" : name()}, "cannot read the site: " + failure.message());
    return {};
  }
  return folder ? FolderWalk(path_, errors).run() : std::vector{sourceFileAt(path_)};
}

std::string DiskFiles::read(const fs::path& file) const {
  std::error_code failure;
  // Opening a FIFO would wait for a writer.
  if (!fs::is_regular_file(file, failure)) {
    throw Error("cannot read the file: " + (failure ? failure.message() : "not a regular file"));
  }
  if (fs::file_size(file, failure) > kMaxFileBytes && !failure) {
    throw Error("the file is larger than " + std::to_string(kMaxFileBytes >> 20U) + " MiB");
  }
  try {
    return readFile(file, kMaxFileBytes);
  } catch (const Error& error) {
    const std::string message = error.what();
    throw Error("cannot read the file" +
                message.substr(std::min(message.rfind(": "), message.size())));
  }
}

bool DiskFiles::isFile(const fs::path& path) const {
  std::error_code failure;
  return fs::is_regular_file(path, failure);
}

fs::path DiskFiles::identity(const fs::path& file) const {
  return realPath(file);
}

}  // namespace rackform::config
