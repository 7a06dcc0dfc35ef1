#include "providers/sim/http/body_reader.hpp"

#include <doctest/doctest.h>

namespace rackform::sim {
namespace {

Request readForm(std::string_view body, std::size_t chunk) {
  Request request{.headers = {{"content-type", "multipart/form-data; boundary=\"Edge\""}}};
  BodyReader reader(request);
  for (std::size_t at = 0; at < body.size(); at += chunk) reader.add(body.substr(at, chunk));
  reader.finish();
  return request;
}

}  // namespace

TEST_CASE("a form reads the same however its bytes arrive, and its file is not kept") {
  const std::string image = std::string(40'000, 'x') + "\r\n--Edg\r\n";
  const std::string form =
      "--Edge\r\nContent-Disposition: form-data; name=\"UpdateParameters\"\r\n\r\n{}\r\n"
      "--Edge\r\ncontent-disposition: form-data; filename=\"a.bin\"; name=\"UpdateFile\"\r\n"
      "Content-Type: application/octet-stream\r\n\r\n" +
      image + "\r\n--Edge--\r\n";
  for (const std::size_t chunk : {1, 7, 4096, 100'000}) {
    const Request request = readForm(form, chunk);
    CHECK_FALSE(request.malformedBody);
    REQUIRE(request.parts.size() == 2);
    CHECK(request.parts[0].start == "{}");
    CHECK(request.parts[1].name == "UpdateFile");
    CHECK(request.parts[1].contentType == "application/octet-stream");
    CHECK(request.parts[1].sha256 == sha256(image));
    CHECK(request.parts[1].start.size() < image.size());
  }
  CHECK(readForm(form.substr(0, 20'000), 4096).malformedBody);
}

}  // namespace rackform::sim
