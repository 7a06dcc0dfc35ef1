// The cache holds a download at v1/sha256/DIGEST/NAME. It keeps the last part of its URL as NAME,
// because some controllers tell an image's type by its file name.

#include "providers/clients/artifacts.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "providers/clients/http_download.hpp"

namespace rackform {
namespace {

/// Empty if the environment gives the user no home.
std::filesystem::path artifactCache() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value != nullptr ? value : "");
  };
  if (const auto own = variable("RACKFORM_CACHE"); !own.empty()) return absolute(own);
  if (const auto xdg = variable("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "rackform";
  const auto home = variable("HOME");
  return home.empty() ? home : absolute(home) / ".cache" / "rackform";
}

std::filesystem::path cacheFolderOf(const Artifact& artifact) {
  const auto cache = artifactCache();
  return cache.empty() ? cache : cache / "v1" / "sha256" / artifact.sha256;
}

std::string cachedNameOf(const Artifact& artifact) {
  constexpr std::size_t kLongestName = 200;
  std::string name = http::publicPartOf(artifact.url);
  name.erase(0, name.rfind('/') + 1);
  if (name.size() > kLongestName) name.erase(0, name.size() - kLongestName);
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '-') c = '_';
  }
  return name.empty() || name.starts_with('.') ? "download" + name : name;
}

/// Changes whenever the file does.
std::string stampOfFile(const std::filesystem::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) throw systemError("cannot read " + file.string());
  if (!S_ISREG(status.st_mode)) throw Error(file.string() + " is not a regular file");
  return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/// Hashes a file once for as long as it stays the same, however many threads ask.
std::string rememberedDigestOf(const std::filesystem::path& file) {
  struct Memory {
    std::mutex mutex;
    std::string stamp;
    std::string digest;
  };
  static std::mutex memoriesMutex;
  static std::map<std::string, Memory> memories;
  std::unique_lock findLock(memoriesMutex);
  Memory& memory = memories[file.string()];
  findLock.unlock();

  const std::scoped_lock lock(memory.mutex);
  if (auto stamp = stampOfFile(file); stamp != memory.stamp) {
    memory.digest = sha256OfFile(file);
    memory.stamp = std::move(stamp);
  }
  return memory.digest;
}

Error wrongDigest(const Artifact& artifact, const std::string& found) {
  return Error{fmt::format("{} has the SHA-256 {}, not the declared {}", sourceOf(artifact), found,
                           artifact.sha256)};
}

void appendTo(const Descriptor& output, std::string_view bytes, const std::filesystem::path& name) {
  while (!bytes.empty()) {
    const auto written = ::write(output.number(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw systemError("cannot write " + name.string());
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void downloadInto(const std::filesystem::path& draft, const Artifact& artifact) {
  const Descriptor output = openFile(draft, O_WRONLY | O_CREAT | O_TRUNC);
  Sha256 digest;
  try {
    http::download(artifact.url, [&](std::string_view bytes) {
      digest.add(bytes);
      appendTo(output, bytes, draft);
    });
  } catch (const Error& error) {
    throw Error(fmt::format("cannot download {}: {}", sourceOf(artifact), error.what()));
  }
  if (const auto found = digest.finish(); found != artifact.sha256)
    throw wrongDigest(artifact, found);
  if (::fsync(output.number()) != 0) throw systemError("cannot write " + draft.string());
}

std::optional<std::filesystem::path> soundCopyOf(const Artifact& artifact) {
  auto cached = locate(artifact);
  if (cached && rememberedDigestOf(*cached) != artifact.sha256) cached.reset();
  return cached;
}

std::filesystem::path obtainFromUrl(const Artifact& artifact) {
  if (auto cached = soundCopyOf(artifact)) return *cached;
  const auto folder = cacheFolderOf(artifact);
  if (folder.empty()) throw Error("there is no folder for downloads; set RACKFORM_CACHE");
  create_directories(folder);
  // The lock keeps out threads and processes alike, and ends with whoever held it.
  const Descriptor lock = openFile(folder / ".lock", O_RDWR | O_CREAT);
  while (::flock(lock.number(), LOCK_EX) != 0) {
    if (errno != EINTR) throw systemError("cannot lock " + folder.string());
  }
  if (auto cached = soundCopyOf(artifact)) return *cached;
  while (const auto damaged = locate(artifact)) std::filesystem::remove(*damaged);

  const auto draft = folder / ".part";
  try {
    downloadInto(draft, artifact);
  } catch (const Error&) {
    std::error_code ignored;
    std::filesystem::remove(draft, ignored);
    throw;
  }
  auto file = folder / cachedNameOf(artifact);
  std::filesystem::rename(draft, file);
  return file;
}

}  // namespace

std::filesystem::path obtain(const Artifact& artifact) {
  try {
    if (artifact.file.empty()) return obtainFromUrl(artifact);
    if (const auto found = rememberedDigestOf(artifact.file); found != artifact.sha256)
      throw wrongDigest(artifact, found);
    return artifact.file;
  } catch (const Error& error) {
    throw InvalidInput({{artifact.origin, error.what()}});
  } catch (const std::filesystem::filesystem_error& error) {
    throw InvalidInput(
        {{artifact.origin, fmt::format("cannot use the cache at {}: {}; set RACKFORM_CACHE",
                                       artifactCache().string(), error.code().message())}});
  }
}

std::optional<std::filesystem::path> locate(const Artifact& artifact) {
  std::error_code absent;
  if (!artifact.file.empty())
    return exists(artifact.file, absent) ? std::optional(artifact.file) : std::nullopt;
  for (const auto& entry : std::filesystem::directory_iterator(cacheFolderOf(artifact), absent)) {
    if (!entry.path().filename().string().starts_with('.') && entry.is_regular_file(absent))
      return entry.path();
  }
  return std::nullopt;
}

std::string sourceOf(const Artifact& artifact) {
  return artifact.file.empty() ? http::publicPartOf(artifact.url) : artifact.file.string();
}

}  // namespace rackform
