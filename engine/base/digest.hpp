#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace rackform {

class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  /// Lower-case hex. Ends the digest.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);

/// Streams the file, so memory does not grow with its size. Throws Error if it cannot be read.
std::string sha256OfFile(const std::filesystem::path& file);

/// Twice `bytes` hex digits from the system's secure generator.
std::string randomHex(std::size_t bytes);

}  // namespace rackform
