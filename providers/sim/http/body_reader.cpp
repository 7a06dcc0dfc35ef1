#include "providers/sim/http/body_reader.hpp"

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform::sim {
namespace {

constexpr std::size_t kMaxTextBody = 1 << 20;
constexpr std::size_t kKeptOfPart = 16 << 10;
constexpr std::size_t kMaxParts = 16;

/// The value of `name` in a header such as `form-data; name="UpdateFile"`.
std::string headerParameter(std::string_view header, const std::string& name) {
  for (const auto& piece : split(header, ';')) {
    auto value = trimmed(piece);
    if (!lowercase(value).starts_with(name + '=')) continue;
    value.remove_prefix(name.size() + 1);
    const bool quoted = value.size() >= 2 && value.front() == '"' && value.back() == '"';
    return std::string(quoted ? value.substr(1, value.size() - 2) : value);
  }
  return {};
}

}  // namespace

BodyReader::BodyReader(Request& request) : request_(request) {
  request_.bodySize = 0;
  const std::string type = lowercase(request.header("content-type"));
  if (type.starts_with("multipart/form-data")) {
    delimiter_ = "\r\n--" + headerParameter(request.header("content-type"), "boundary");
    unread_ = "\r\n";  // The first delimiter has no line break of its own.
    stage_ = Stage::Content;
  } else if (type.starts_with("application/octet-stream")) {
    beginPart({.contentType = type});
    stage_ = Stage::Binary;
  }
}

void BodyReader::add(std::string_view bytes) {
  request_.bodySize += bytes.size();
  if (stage_ == Stage::Text) {
    if (request_.bodySize > kMaxTextBody) stage_ = Stage::Broken;
    request_.body += bytes;
  } else if (stage_ == Stage::Binary) {
    addToPart(bytes);
  } else if (stage_ == Stage::Content || stage_ == Stage::AfterDelimiter) {
    unread_ += bytes;
    while (stage_ == Stage::Content ? readContent() : readPartHeaders()) {
    }
  }
}

void BodyReader::finish() {
  endPart();
  request_.malformedBody =
      stage_ != Stage::Text && stage_ != Stage::Binary && stage_ != Stage::Epilogue;
}

bool BodyReader::readContent() {
  const auto end = unread_.find(delimiter_);
  if (end == std::string::npos) {
    // The tail may be the start of a delimiter.
    const auto certain = unread_.size() - std::min(unread_.size(), delimiter_.size());
    addToPart(std::string_view(unread_).substr(0, certain));
    unread_.erase(0, certain);
    return false;
  }
  addToPart(std::string_view(unread_).substr(0, end));
  endPart();
  unread_.erase(0, end + delimiter_.size());
  stage_ = Stage::AfterDelimiter;
  return true;
}

bool BodyReader::readPartHeaders() {
  if (unread_.starts_with("--")) {
    stage_ = Stage::Epilogue;
    return false;
  }
  const auto end = unread_.find("\r\n\r\n");
  if (end == std::string::npos || request_.parts.size() == kMaxParts) {
    if (unread_.size() > kKeptOfPart) stage_ = Stage::Broken;
    return false;
  }
  Part part;
  for (const auto& line : split(std::string_view(unread_).substr(0, end), '\n')) {
    const std::string lower = lowercase(line);
    if (lower.starts_with("content-disposition:")) part.name = headerParameter(line, "name");
    if (lower.starts_with("content-type:")) {
      part.contentType = trimmed(std::string_view(lower).substr(lower.find(':') + 1));
    }
  }
  beginPart(std::move(part));
  unread_.erase(0, end + 4);
  stage_ = Stage::Content;
  return true;
}

void BodyReader::beginPart(Part part) {
  request_.parts.push_back(std::move(part));
  digest_.emplace();
}

void BodyReader::addToPart(std::string_view bytes) {
  if (!digest_) return;
  Part& part = request_.parts.back();
  part.start += bytes.substr(0, kKeptOfPart - part.start.size());
  part.size += bytes.size();
  digest_->add(bytes);
}

void BodyReader::endPart() {
  if (digest_) request_.parts.back().sha256 = digest_->finish();
  digest_.reset();
}

}  // namespace rackform::sim
