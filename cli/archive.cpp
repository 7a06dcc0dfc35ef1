#include "cli/archive.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdio>
#include <stdexcept>
#include <utility>

#include "engine/base/digest.hpp"
#include "engine/base/error.hpp"

namespace rackform::cli {
namespace {

constexpr std::size_t kTarBlock = 512;
constexpr std::size_t kTarNameBytes = 100;

/// "<length> path=<path>\n", where the length counts its own digits.
std::string paxPathRecord(const std::string& path) {
  const std::string rest = " path=" + path + "\n";
  std::size_t length = rest.size();
  while (std::to_string(length).size() + rest.size() != length) ++length;
  return std::to_string(length) + rest;
}

}  // namespace

Archive::Archive(std::filesystem::path file, Time now)
    : file_(std::move(file)), draft_(file_.string() + "." + randomHex(4) + ".part"), now_(now) {
  const int descriptor = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor >= 0) stream_ = ::gzdopen(descriptor, "wb");
  if (stream_ == nullptr) fail();
}

Archive::~Archive() {
  if (stream_ != nullptr) ::gzclose(stream_);
  ::unlink(draft_.c_str());
}

void Archive::fail() const {
  throw std::runtime_error(systemError("cannot write " + file_.string()).what());
}

void Archive::write(std::string_view bytes) {
  if (::gzfwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void Archive::addEntry(std::string_view name, char type, std::string_view content) {
  std::string header(kTarBlock, '\0');
  const auto put = [&](std::size_t at, std::string_view field) {
    header.replace(at, field.size(), field);
  };
  put(0, name.substr(0, kTarNameBytes));
  put(100, "0000644");
  put(108, "0000000");
  put(116, "0000000");
  put(124, fmt::format("{:011o}", content.size()));
  put(136, fmt::format("{:011o}", now_.time_since_epoch().count() / 1000));
  put(148, "        ");  // The checksum counts its own place as spaces.
  header[156] = type;
  put(257, "ustar");
  put(263, "00");
  unsigned sum = 0;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  put(148, fmt::format("{:06o}{}", sum, '\0'));
  write(header);
  write(content);
  write(std::string((kTarBlock - content.size() % kTarBlock) % kTarBlock, '\0'));
}

void Archive::add(const std::string& path, std::string_view content) {
  if (path.size() > kTarNameBytes) addEntry("PaxHeader", 'x', paxPathRecord(path));
  addEntry(path, '0', content);
}

void Archive::finish() {
  write(std::string(2 * kTarBlock, '\0'));
  if (::gzclose(std::exchange(stream_, nullptr)) != Z_OK) fail();
  if (std::rename(draft_.c_str(), file_.c_str()) != 0) fail();
}

}  // namespace rackform::cli
