#include "providers/clients/artifacts.hpp"

#include <doctest/doctest.h>

#include <thread>

#include "engine/base/digest.hpp"
#include "providers/clients/http_download.hpp"
#include "tests/unit/clients/fixtures.hpp"
#include "tests/unit/clients/loopback_server.hpp"

namespace rackform::testing {
namespace {

constexpr const char* kDownloadBody = "the bundle's bytes";

void serveDownloads(const Received& request, Wire& wire) {
  const auto answer = [&](const std::string& status, const std::string& location = "") {
    wire.write("HTTP/1.1 " + status + " X\r\nContent-Length: 0\r\n" +
               (location.empty() ? "" : "Location: " + location + "\r\n") + "\r\n");
  };
  const auto asks = [&](const char* path) { return contains(request.line(), path); };
  if (asks("/moved")) return answer("302", "/bmc.ima");
  if (asks("/loop")) return answer("302", "/loop");
  if (asks("/local")) return answer("302", "file:///dev/null");
  if (asks("/gone")) return answer("404");
  if (asks("/other")) return wire.reply("something else");
  if (!asks("/short")) return wire.reply(kDownloadBody);
  wire.write("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart");
  wire.hangUp();
}

struct Downloads {
  ScratchDirectory cache;
  ScopedVariable cacheVariable{"RACKFORM_CACHE", cache.path()};
  ScopedVariable noProxy{"no_proxy", "*"};
  LoopbackServer server{serveDownloads};

  Artifact at(const std::string& path) const {
    return {.url = server.origin() + path, .sha256 = sha256(kDownloadBody)};
  }

  static std::string failureOfObtaining(const Artifact& artifact) {
    try {
      obtain(artifact);
    } catch (const InvalidInput& invalid) {
      return invalid.diagnostics().at(0).message;
    }
    return "it was obtained";
  }
};

}  // namespace

TEST_CASE_FIXTURE(Downloads, "a digest is fetched once, by however many threads and URLs") {
  CHECK_FALSE(locate(at("/bmc.ima")));
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int count = 0; count < 8; ++count)
      threads.emplace_back([&] { obtain(at("/bmc.ima?k=1")); });
  }
  const auto file = obtain(at("/gone"));
  CHECK(server.requests().size() == 1);
  CHECK(file.filename() == "bmc.ima");
  CHECK(readFile(file, 100) == kDownloadBody);
}

TEST_CASE_FIXTURE(Downloads, "a copy that was damaged in the cache is fetched again") {
  replaceFile(obtain(at("/moved")), "rot");
  CHECK(readFile(obtain(at("/bmc.ima")), 100) == kDownloadBody);
  CHECK(server.requests().size() == 3);
}

TEST_CASE_FIXTURE(Downloads,
                  "a failed download names its cause, not its query, and leaves nothing") {
  for (const auto& [path, cause] : std::vector<std::pair<std::string, std::string>>{
           {"/gone", "the server answered HTTP 404"},
           {"/short", "the connection closed before the end of the file"},
           {"/loop", "redirects"},
           {"/local", "other than HTTP or HTTPS"},
           {"/other", "has the SHA-256 " + sha256("something else")}}) {
    const auto failure = failureOfObtaining(at(path + "?token=secret"));
    CAPTURE(failure);
    CHECK(contains(failure, server.origin() + path));
    CHECK(contains(failure, cause));
    CHECK_FALSE(contains(failure, "secret"));
    CHECK_FALSE(locate(at(path)));
  }
  CHECK(http::publicPartOf("https://me:secret@host/a@b#c") == "https://host/a@b");
}

TEST_CASE_FIXTURE(Downloads, "a download goes through the proxy of the environment") {
  const LoopbackServer proxy(serveDownloads);
  const ScopedVariable everyHost("no_proxy", "");
  const ScopedVariable everyHostAgain("NO_PROXY", "");
  const ScopedVariable variable("http_proxy", proxy.origin());
  obtain(at("/bmc.ima"));
  CHECK(server.requests().empty());
  CHECK(proxy.requests().at(0).line() == "GET " + server.origin() + "/bmc.ima HTTP/1.1");
}

TEST_CASE_FIXTURE(Downloads, "the cache falls back to the XDG folder, and says if it is unusable") {
  const ScopedVariable unset("RACKFORM_CACHE", "");
  const ScopedVariable xdg("XDG_CACHE_HOME", cache.path() / "xdg");
  CHECK(obtain(at("/")) ==
        cache.path() / "xdg/rackform/v1/sha256" / sha256(kDownloadBody) / "download");
  const ScopedVariable blocked("RACKFORM_CACHE", cache.write("a-file", ""));
  CHECK(contains(failureOfObtaining(at("/")), "cannot use the cache at"));
}

TEST_CASE_FIXTURE(Downloads, "a file that changes after its check is checked again") {
  const Artifact artifact{.file = cache.write("b", kDownloadBody), .sha256 = sha256(kDownloadBody)};
  CHECK(obtain(artifact) == artifact.file);
  replaceFile(artifact.file, "the bundle's BYTES");
  CHECK(contains(failureOfObtaining(artifact), "not the declared"));
}

}  // namespace rackform::testing
