#include "engine/kinds/import/commit.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <ranges>

#include "engine/config/secret_table.hpp"

namespace rackform::delivery {
namespace {

class FileTransaction {
 public:
  FileTransaction() = default;
  FileTransaction(const FileTransaction&) = delete;
  FileTransaction& operator=(const FileTransaction&) = delete;

  ~FileTransaction() {
    for (const auto& file : staged_ | std::views::reverse) {
      if (file.placed && !done_) restore(file);
      ::unlink(file.draft.c_str());
    }
    if (done_) return;
    for (const auto& folder : madeFolders_ | std::views::reverse) ::rmdir(folder.c_str());
  }

  void stage(const FileChange& change) {
    const auto folder = change.location.parent_path();
    if (::mkdir(folder.c_str(), change.secret ? 0700 : 0777) == 0) {
      madeFolders_.push_back(folder);
    } else if (errno != EEXIST) {
      throw systemError("cannot create " + folder.string());
    }
    // A link stays one.
    std::error_code failure;
    Staged file{std::filesystem::weakly_canonical(change.location, failure)};
    if (failure) throw Error("cannot write " + change.name + ": " + failure.message());
    file.draft = file.target.parent_path() / ("." + file.target.filename().string() + ".import");
    if (struct stat status{}; ::stat(file.target.c_str(), &status) == 0) {
      file.previous = readFile(file.target, config::kMaxSecretTableBytes);
      file.mode = status.st_mode & 0777U;
    }
    if (change.secret) file.mode = 0600;
    write(staged_.emplace_back(std::move(file)), change.content);
  }

  void commit() {
    for (auto& file : staged_) {
      if (std::rename(file.draft.c_str(), file.target.c_str()) != 0) {
        throw systemError("cannot write " + file.target.string());
      }
      file.placed = true;
    }
    done_ = true;
  }

 private:
  struct Staged {
    std::filesystem::path target;
    std::filesystem::path draft;
    std::optional<std::string> previous;
    std::optional<unsigned> mode;  // Left out, the umask decides.
    bool placed = false;
  };

  static void write(const Staged& file, const std::string& content) {
    replaceFile(file.draft, content, file.mode.value_or(0666));
    const auto written = openFile(file.draft, O_RDONLY);
    if ((file.mode && ::fchmod(written.number(), *file.mode) != 0) ||
        ::fsync(written.number()) != 0) {
      throw systemError("cannot write " + file.target.string());
    }
  }

  static void restore(const Staged& file) {
    try {
      if (file.previous) {
        replaceFile(file.target, *file.previous, *file.mode);
      } else {
        ::unlink(file.target.c_str());
      }
    } catch (const Error&) {
      // The first failure is the one to report, and the same import can finish what is left.
    }
  }

  std::vector<Staged> staged_;
  std::vector<std::filesystem::path> madeFolders_;
  bool done_ = false;
};

}  // namespace

Descriptor lockForImport(const std::filesystem::path& folder) {
  auto lock = openFile(folder, O_RDONLY | O_DIRECTORY);
  // Some network file systems have no locks; an import must still work there.
  if (::flock(lock.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error("another import into " + folder.string() + " is under way");
  }
  return lock;
}

void commitFiles(const std::vector<FileChange>& files) {
  FileTransaction transaction;
  for (const auto& file : files) transaction.stage(file);
  transaction.commit();
}

}  // namespace rackform::delivery
