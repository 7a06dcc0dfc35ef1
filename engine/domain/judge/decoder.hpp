#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace rackform {

/// Turns a file into UTF-8 as it streams: drops a byte order mark, and converts UTF-16 that has
/// one.
class LogDecoder {
 public:
  explicit LogDecoder(std::function<void(std::string_view)> sink) : sink_(std::move(sink)) {}
  LogDecoder(const LogDecoder&) = delete;
  LogDecoder& operator=(const LogDecoder&) = delete;
  ~LogDecoder();

  void feed(std::string_view bytes);
  void end();
  /// There was a zero near its start, and the sink was given nothing. A crash can leave zeros
  /// further on in a log.
  bool binary() const { return binary_; }

 private:
  void begin();
  void convert();

  std::function<void(std::string_view)> sink_;
  std::string pending_;
  void* converter_ = nullptr;  // An iconv_t.
  bool begun_ = false;
  bool binary_ = false;
};

}  // namespace rackform
