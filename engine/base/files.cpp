#include "engine/base/files.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "engine/base/error.hpp"

namespace rackform {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor openFile(const std::filesystem::path& file, int flags, unsigned mode) {
  const int number = ::open(file.c_str(), flags | O_CLOEXEC, mode);
  if (number < 0) throw systemError("cannot open " + file.string());
  return Descriptor(number);
}

void readInChunks(const std::filesystem::path& file,
                  const std::function<void(std::string_view)>& consume) {
  const Descriptor input = openFile(file, O_RDONLY);
  std::array<char, 65536> buffer{};
  while (const auto count = ::read(input.number(), buffer.data(), buffer.size())) {
    if (count > 0) {
      consume({buffer.data(), static_cast<std::size_t>(count)});
    } else if (errno != EINTR) {
      throw systemError("cannot read " + file.string());
    }
  }
}

std::string readFile(const std::filesystem::path& file, std::size_t limit) {
  std::string content;
  std::error_code unknown;
  if (const auto size = std::filesystem::file_size(file, unknown); !unknown && size <= limit) {
    content.reserve(size);
  }
  readInChunks(file, [&](std::string_view chunk) {
    if (content.size() + chunk.size() > limit) {
      throw Error(file.string() + " is larger than " + std::to_string(limit) + " bytes");
    }
    content += chunk;
  });
  return content;
}

void replaceFile(const std::filesystem::path& file, std::string_view content, unsigned mode) {
  const std::string draft = file.string() + ".part" + std::to_string(::gettid());
  const Descriptor output(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  bool written = output.number() >= 0;
  while (written && !content.empty()) {
    const auto count = ::write(output.number(), content.data(), content.size());
    written = count >= 0 || errno == EINTR;
    if (count > 0) content.remove_prefix(static_cast<std::size_t>(count));
  }
  if (written && std::rename(draft.c_str(), file.c_str()) == 0) return;
  const int cause = errno;
  ::unlink(draft.c_str());
  errno = cause;
  throw systemError("cannot write " + file.string());
}

std::size_t raiseDescriptorLimit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace rackform
