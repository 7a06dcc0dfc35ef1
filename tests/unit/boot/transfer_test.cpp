// The two servers, judged by curl.

#include <fcntl.h>
#include <fmt/format.h>

#include <atomic>
#include <latch>
#include <random>
#include <thread>

#include "providers/boot/byte_range.hpp"
#include "providers/boot/http_server.hpp"
#include "providers/boot/tftp_server.hpp"
#include "providers/clients/process.hpp"
#include "tests/unit/boot/boot_lab.hpp"

namespace rackform::testing {
namespace {

class OneFile {
 public:
  explicit OneFile(std::size_t bytes) {
    for (int line = 0; content.size() < bytes; ++line) content += std::to_string(line) + "\n";
    content.resize(bytes);
    folder_.write("file", content);
  }

  boot::Reply answer(const boot::Request& request) const {
    if (request.path != "/a/file") return {404, "no\n"};
    return {.file = std::make_shared<const Descriptor>(openFile(folder_.path() / "file", O_RDONLY)),
            .fileBytes = content.size()};
  }

  std::string content;

 private:
  ScratchFolder folder_;
};

TEST_CASE("HTTP gives a file whole, by its head and by a range") {
  const OneFile file(100'000);
  auto listener = boot::bindSocket(SOCK_STREAM, "127.0.0.1", 0);
  const http::Peer peer{.origin = fmt::format("http://127.0.0.1:{}", portOf(*listener))};
  const boot::HttpServer server(std::move(*listener),
                                [&](const auto& request) { return file.answer(request); });
  http::Client client;
  const auto ranged = [&](const char* range) {
    return client.send(peer, {.path = "/a/file", .headers = {{"Range", range}}});
  };
  CHECK(client.send(peer, {.path = "/a/file?x=1"}).body == file.content);
  CHECK(ranged("bytes=10-19").status == 206);
  CHECK(ranged("bytes=10-19").body == file.content.substr(10, 10));
  CHECK(ranged("bytes=99990-").header("content-range") == "bytes 99990-99999/100000");
  CHECK(ranged("bytes=-5").body == file.content.substr(99'995));
  CHECK(ranged("bytes=100000-").status == 416);
  CHECK(ranged("bytes=1-2,5-6").body == file.content);
  CHECK(client.send(peer, {.method = "DELETE", .path = "/a/file"}).status == 405);
  CHECK(client.send(peer, {.path = "/a/file", .headers = {{"X", std::string(9000, 'x')}}}).status ==
        400);

  // Twice on one connection: a body after the first head would spoil the second.
  const std::string url = peer.origin + "/a/file";
  const auto heads = process::run({{"curl", "-q", "--noproxy", "*", "-sSI", url, url}});
  CHECK(heads.succeeded());
  CHECK(heads.output.find("Content-Length: 100000") < heads.output.rfind("Content-Length: 100000"));
}

TEST_CASE("HTTP serves hundreds of nodes at the same moment") {
  constexpr int kNodes = 300;
  raiseDescriptorLimit();
  const OneFile file(200'000);
  std::latch allHaveAsked(kNodes);
  auto listener = boot::bindSocket(SOCK_STREAM, "127.0.0.1", 0);
  const http::Peer peer{.origin = fmt::format("http://127.0.0.1:{}", portOf(*listener))};
  const boot::HttpServer server(std::move(*listener), [&](const auto& request) {
    allHaveAsked.arrive_and_wait();
    return file.answer(request);
  });
  http::Client client;
  std::atomic<int> whole = 0;
  std::vector<std::jthread> nodes;
  nodes.reserve(kNodes);
  for (int node = 0; node < kNodes; ++node) {
    nodes.emplace_back([&] {
      if (client.send(peer, {.path = "/a/file"}).body == file.content) ++whole;
    });
  }
  nodes.clear();
  CHECK(whole == kNodes);
}

TEST_CASE("no Range header reaches outside its file") {
  std::mt19937 random(4);  // NOLINT(cert-*)
  const std::vector<std::string> pieces{"-", "-", "0", "7", "99", ",", " ", "99999999999999999999"};
  int parts = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string header = "bytes=";
    for (auto count = random() % 5; count > 0; --count) header += pieces[random() % pieces.size()];
    const std::uint64_t size = random() % 120;
    const auto range = boot::byteRangeOf(header, size);
    REQUIRE_MESSAGE((range.first <= size && range.count <= size - range.first), header);
    if (range.kind != boot::ByteRange::Kind::Part) continue;
    REQUIRE(range.count > 0);
    ++parts;
  }
  CHECK(parts > 100);
}

TEST_CASE("TFTP gives a file at any block size, and takes none") {
  const OneFile file(std::size_t{512} * 40);  // The last block is empty.
  auto socket = boot::bindSocket(SOCK_DGRAM, "127.0.0.1", 0);
  const auto url = fmt::format("tftp://127.0.0.1:{}/a/file", portOf(*socket));
  const boot::TftpServer server(std::move(*socket), "127.0.0.1",
                                [&](const auto& request) { return file.answer(request); });
  const auto curl = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"curl", "-q", "--noproxy", "*", "-v"});
    return process::run({words});
  };
  CHECK(curl({"--tftp-no-options", url}).output == file.content);
  const auto large = curl({"--tftp-blksize", "9000", url});
  CHECK(large.output == file.content);
  CHECK(has(large.errors, "option=(blksize) value=(1468)"));
  CHECK(has(large.errors, "option=(tsize) value=(20480)"));
  CHECK(curl({url + "2"}).code == 68);               // Not found.
  CHECK(curl({"-T", "/dev/null", url}).code == 69);  // Not permitted.
}

}  // namespace
}  // namespace rackform::testing
