#include "engine/domain/judge/decoder.hpp"

#include <iconv.h>

#include <cerrno>
#include <cstdint>

#include "engine/base/error.hpp"

namespace rackform {
namespace {

constexpr std::size_t kSniffedBytes = 512;

}  // namespace

LogDecoder::~LogDecoder() {
  if (converter_ != nullptr) ::iconv_close(converter_);
}

void LogDecoder::feed(std::string_view bytes) {
  if (binary_) return;
  if (begun_ && converter_ == nullptr) return sink_(bytes);
  pending_ += bytes;
  if (begun_) {
    convert();
  } else if (pending_.size() >= kSniffedBytes) {
    begin();
  }
}

void LogDecoder::end() {
  if (!begun_) begin();
}

void LogDecoder::begin() {
  begun_ = true;
  if (pending_.starts_with("\xff\xfe") || pending_.starts_with("\xfe\xff")) {
    iconv_t opened = ::iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(opened) == -1) throw systemError("cannot read UTF-16");
    converter_ = opened;
    return convert();
  }
  binary_ = pending_.find('\0') < kSniffedBytes;
  if (!binary_)
    sink_(std::string_view(pending_).substr(pending_.starts_with("\xef\xbb\xbf") ? 3 : 0));
  pending_.clear();
}

void LogDecoder::convert() {
  std::string text(2 * pending_.size(), '\0');
  char* from = pending_.data();
  char* to = text.data();
  std::size_t left = pending_.size();
  std::size_t room = text.size();
  while (::iconv(converter_, &from, &left, &to, &room) == static_cast<std::size_t>(-1) &&
         errno == EILSEQ) {
    from += 2;  // Half of a surrogate pair.
    left -= 2;
  }
  sink_({text.data(), text.size() - room});
  pending_.erase(0, pending_.size() - left);
}

}  // namespace rackform
