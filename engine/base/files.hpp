#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace rackform {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// open(2) with O_CLOEXEC added. Like everything here, throws an Error that names the file.
Descriptor openFile(const std::filesystem::path& file, int flags, unsigned mode = 0666);

void readInChunks(const std::filesystem::path& file,
                  const std::function<void(std::string_view)>& consume);

/// Refuses a file of more than `limit` bytes.
std::string readFile(const std::filesystem::path& file, std::size_t limit);

/// Readers see the old content or the new, never a part.
void replaceFile(const std::filesystem::path& file, std::string_view content, unsigned mode = 0666);

/// Raises the limit on open descriptors as far as the system allows, and returns it.
std::size_t raiseDescriptorLimit();

}  // namespace rackform
