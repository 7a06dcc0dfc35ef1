#pragma once

// A request to the boot server and its answer, apart from the protocol that carries them.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "engine/base/files.hpp"

namespace rackform::boot {

struct Request {
  enum class Method : std::uint8_t { Get, Head, Post };

  Method method = Method::Get;
  std::string path;  // Without its query.
  std::string body;
  std::string peer;  // Its address.
  std::string query;
};

struct Reply {
  int status = 200;
  std::string text;
  std::shared_ptr<const Descriptor> file;  // In place of `text`.
  std::uint64_t fileBytes = 0;
  std::string contentType = "text/plain; charset=utf-8";
  std::function<void()> fileSent;  // Called once its last byte is on its way.
};

/// Called from many threads.
using Handler = std::function<Reply(const Request&)>;

}  // namespace rackform::boot
