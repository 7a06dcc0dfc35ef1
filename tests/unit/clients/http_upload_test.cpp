#include <doctest/doctest.h>

#include "engine/base/digest.hpp"
#include "tests/unit/clients/fixtures.hpp"
#include "tests/unit/clients/loopback_server.hpp"

namespace rackform::testing {

namespace {

http::Request uploadOf(const std::filesystem::path& file, const std::string& digest) {
  return {.method = "POST",
          .path = "/update",
          .parts = {{.name = "UpdateParameters", .contentType = "application/json", .text = "{}"},
                    {.name = "UpdateFile",
                     .contentType = "application/octet-stream",
                     .file = file,
                     .sha256 = digest}}};
}

}  // namespace

TEST_CASE("a form carries its text and its file") {
  const ScratchDirectory scratch;
  const std::string image = randomHex(1'000'000) + std::string("\0end", 4);
  const LoopbackServer server(LoopbackServer::replyOk, Certificate());
  http::Client client;
  client.send(server.peer(), uploadOf(scratch.write("hmc.fwpkg", image), sha256(image)));
  client.send(server.peer(), {.path = "/"});

  const auto seen = server.requests();
  REQUIRE(seen.size() == 2);
  CHECK(contains(seen[0].head, "Content-Type: multipart/form-data; boundary="));
  CHECK_FALSE(contains(seen[0].head, "Expect"));
  CHECK(contains(seen[0].body,
                 "name=\"UpdateParameters\"\r\nContent-Type: application/json\r\n\r\n{}\r\n"));
  CHECK(contains(seen[0].body,
                 "name=\"UpdateFile\"; filename=\"hmc.fwpkg\"\r\n"
                 "Content-Type: application/octet-stream\r\n\r\n" +
                     image + "\r\n--"));
  CHECK(seen[1].body.empty());
}

TEST_CASE("a file with another digest never arrives whole") {
  const ScratchDirectory scratch;
  const std::string image = randomHex(200'000) + "tail";
  const LoopbackServer server;
  http::Client client;
  const auto error =
      failureOf(client, server.peer(), uploadOf(scratch.write("image", image), sha256("other")));
  CHECK(error.kind() == Failure::BadRequest);
  CHECK(contains(error.what(), sha256(image)));
  REQUIRE(server.sawClosed(1));
  const auto seen = server.requests();
  REQUIRE(seen.size() == 1);
  CHECK_FALSE(seen[0].complete);
  CHECK_FALSE(contains(seen[0].body, "tail"));
}

TEST_CASE("a missing file, a folder or an emptied file opens no connection") {
  const ScratchDirectory scratch;
  const LoopbackServer server;
  http::Client client;
  for (const auto& file : {scratch.path() / "gone", scratch.path(), scratch.write("empty", "")}) {
    const auto error = failureOf(client, server.peer(), uploadOf(file, sha256("image")));
    CHECK(error.kind() == Failure::BadRequest);
    CHECK(contains(error.what(), file));
  }
  CHECK(server.connections() == 0);
}

TEST_CASE("an upload keeps to its bandwidth") {
  const ScratchDirectory scratch;
  const LoopbackServer server;
  http::Request request = uploadOf(scratch.write("image", std::string(1'000'000, 'x')), "");
  request.maxBytesPerSecond = 2'000'000;
  const auto start = std::chrono::steady_clock::now();
  CHECK(http::Client().send(server.peer(), request).status == 200);
  CHECK(std::chrono::steady_clock::now() - start > Duration(350));
}

}  // namespace rackform::testing
