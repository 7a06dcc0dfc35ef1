#include "engine/base/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <cctype>

namespace rackform {

std::string base64Of(std::string_view bytes) {
  std::string text(4 * ((bytes.size() + 2) / 3) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string bytesOfBase64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](unsigned char c) { return std::isspace(c) != 0; });
  std::string bytes(digits.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(digits.data()),
                                   static_cast<int>(digits.size()));
  const int padding = digits.ends_with("==") ? 2 : static_cast<int>(digits.ends_with('='));
  bytes.resize(std::max(size - padding, 0));
  return bytes;
}

}  // namespace rackform
