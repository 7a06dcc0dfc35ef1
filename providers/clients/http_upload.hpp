#pragma once

// Private to this folder.

#include <curl/curl.h>

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "engine/base/digest.hpp"
#include "engine/base/files.hpp"
#include "providers/clients/http.hpp"

namespace rackform::http {

/// A form, or one bare file. Files are read, and hashed, as libcurl sends them.
/// It lives no longer than `parts`.
class Upload {
 public:
  /// Opens every file now. Throws a TransportError of kind BadRequest.
  Upload(CURL* handle, const std::vector<Part>& parts);

  /// Makes it the body of the handle's request.
  void attach(CURL* handle);
  /// Empty for a form, whose type libcurl gives.
  std::string contentType() const;

  /// Why the body was cut short; empty if it was not.
  std::string failure() const;

 private:
  struct Stream {
    explicit Stream(const Part& source);
    std::size_t read(char* buffer, std::size_t capacity);
    void verify();

    const Part& part;
    Descriptor input;
    std::size_t remaining = 0;
    Sha256 digest;
    std::string failure;
  };

  static std::size_t onRead(char* buffer, std::size_t size, std::size_t count, void* stream);

  Stream& open(const Part& part);

  std::deque<Stream> streams_;                             // libcurl holds their addresses.
  std::unique_ptr<curl_mime, void (*)(curl_mime*)> form_;  // Null for a bare file.
};

}  // namespace rackform::http
