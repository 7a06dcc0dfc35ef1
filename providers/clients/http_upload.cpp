#include "providers/clients/http_upload.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "engine/base/text.hpp"

namespace rackform::http {

// Without O_NONBLOCK, opening a FIFO would wait for a writer.
Upload::Stream::Stream(const Part& source)
    : part(source), input(openFile(source.file, O_RDONLY | O_NONBLOCK)) {
  struct stat status{};
  if (::fstat(input.number(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw Error(part.file.string() + " is not a regular file");
  }
  remaining = static_cast<std::size_t>(status.st_size);
  if (remaining == 0) verify();
}

std::size_t Upload::Stream::read(char* buffer, std::size_t capacity) {
  if (remaining == 0) return 0;
  ssize_t result = 0;
  while ((result = ::read(input.number(), buffer, std::min(capacity, remaining))) < 0) {
    if (errno != EINTR) throw systemError("cannot read " + part.file.string());
  }
  if (result == 0) throw Error(part.file.string() + " shrank while it was being sent");
  const auto count = static_cast<std::size_t>(result);
  if (!part.sha256.empty()) digest.add({buffer, count});
  remaining -= count;
  if (remaining == 0) verify();
  return count;
}

void Upload::Stream::verify() {
  if (part.sha256.empty()) return;
  const std::string found = digest.finish();
  if (found != lowercase(part.sha256)) {
    throw Error(part.file.string() + " has SHA-256 " + found + ", not " + part.sha256);
  }
}

std::size_t Upload::onRead(char* buffer, std::size_t size, std::size_t count, void* stream) {
  auto& self = *static_cast<Stream*>(stream);
  try {
    return self.read(buffer, size * count);
  } catch (const std::exception& error) {
    self.failure = error.what();
    return CURL_READFUNC_ABORT;
  }
}

Upload::Stream& Upload::open(const Part& part) {
  try {
    return streams_.emplace_back(part);
  } catch (const Error& error) {
    throw TransportError(TransportError::Kind::BadRequest, error.what());
  }
}

Upload::Upload(CURL* handle, const std::vector<Part>& parts) : form_(nullptr, curl_mime_free) {
  if (parts.size() == 1 && parts[0].name.empty() && !parts[0].file.empty()) {
    open(parts[0]);
    return;
  }
  form_.reset(curl_mime_init(handle));
  for (const Part& part : parts) {
    curl_mimepart* field = curl_mime_addpart(form_.get());
    curl_mime_name(field, part.name.c_str());
    if (!part.contentType.empty()) curl_mime_type(field, part.contentType.c_str());
    if (part.file.empty()) {
      curl_mime_data(field, part.text.data(), part.text.size());
      continue;
    }
    Stream& stream = open(part);
    curl_mime_filename(field, part.file.filename().c_str());
    curl_mime_data_cb(field, static_cast<curl_off_t>(stream.remaining), onRead, nullptr, nullptr,
                      &stream);
  }
}

void Upload::attach(CURL* handle) {
  if (form_) {
    curl_easy_setopt(handle, CURLOPT_MIMEPOST, form_.get());
    return;
  }
  Stream& stream = streams_.front();
  curl_easy_setopt(handle, CURLOPT_POST, 1L);
  curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(stream.remaining));
  curl_easy_setopt(handle, CURLOPT_READFUNCTION, onRead);
  curl_easy_setopt(handle, CURLOPT_READDATA, &stream);
}

std::string Upload::contentType() const {
  return form_ ? "" : streams_.front().part.contentType;
}

std::string Upload::failure() const {
  for (const Stream& stream : streams_) {
    if (!stream.failure.empty()) return stream.failure;
  }
  return {};
}

}  // namespace rackform::http
