#include <doctest/doctest.h>

#include "tests/unit/clients/fixtures.hpp"
#include "tests/unit/clients/loopback_server.hpp"

namespace rackform::testing {

TEST_CASE("pinning after first contact keeps the connection") {
  const Certificate certificate;
  const LoopbackServer server(LoopbackServer::replyOk, certificate);
  http::Client client;
  http::Peer peer = server.peer();
  peer.fingerprint = client.send(peer, {.path = "/"}).fingerprint;
  CHECK(peer.fingerprint == certificate.fingerprint());
  CHECK(client.send(peer, {.method = "POST", .path = "/"}).fingerprint == peer.fingerprint);
  CHECK(server.connections() == 1);
}

TEST_CASE("nothing is sent to a certificate other than the pinned one") {
  const Certificate certificate;
  const LoopbackServer server(LoopbackServer::replyOk, certificate);
  http::Client client;
  std::size_t sentBefore = 0;
  SUBCASE("on a new connection") {}
  SUBCASE("on an open connection") {
    client.send(server.peer(), {.path = "/"});
    sentBefore = 1;
  }
  const http::Peer peer{.origin = server.origin(), .fingerprint = Certificate().fingerprint()};
  const auto error = failureOf(client, peer, {.method = "POST", .path = "/", .body = "secret"});
  CHECK(error.kind() == Failure::PinChanged);
  CHECK(contains(error.what(), peer.fingerprint));
  CHECK(contains(error.what(), certificate.fingerprint()));
  REQUIRE(server.sawClosed(1));
  CHECK(server.requests().size() == sentBefore);
}

TEST_CASE("a new certificate is noticed though the old session could be resumed") {
  LoopbackServer server(
      [](const Received&, Wire& wire) { wire.reply("ok", "Connection: close\r\n"); },
      Certificate());
  http::Client client;
  http::Peer peer = server.peer();
  peer.fingerprint = client.send(peer, {.path = "/"}).fingerprint;
  CHECK(client.send(peer, {.path = "/"}).status == 200);
  server.present(Certificate());
  CHECK(failureOf(client, peer, {.path = "/"}).kind() == Failure::PinChanged);
}

TEST_CASE("a pinned peer is not spoken to without TLS") {
  const LoopbackServer server;
  http::Client client;
  const http::Peer peer{.origin = server.origin(), .fingerprint = Certificate().fingerprint()};
  CHECK(failureOf(client, peer, {.path = "/"}).kind() == Failure::PinChanged);
}

TEST_CASE("a CA file vouches for its own certificates, at their own address") {
  const ScratchDirectory scratch;
  const Certificate certificate;
  const LoopbackServer server(LoopbackServer::replyOk, certificate);
  http::Client client;
  const auto distrust = [&](const LoopbackServer& target, const std::filesystem::path& caFile) {
    const auto error = failureOf(client, {target.origin(), caFile}, {.path = "/"});
    CHECK(error.kind() == Failure::Untrusted);
    return std::string(error.what());
  };

  // Neither this open connection nor the system's CAs may stand in for the file.
  client.send(server.peer(), {.path = "/"});
  const auto own = scratch.write("own.pem", certificate.pem());
  const ScopedVariable systemCas("SSL_CERT_FILE", own);
  CHECK(contains(distrust(server, scratch.write("other.pem", Certificate().pem())), "self-signed"));
  CHECK(contains(distrust(server, scratch.write("junk.pem", "junk")), "junk.pem"));
  CHECK(contains(distrust(server, scratch.path() / "missing.pem"), "missing.pem"));
  CHECK(server.requests().size() == 1);
  CHECK(client.send({server.origin(), own}, {.path = "/"}).status == 200);

  const Certificate misnamed("IP:127.0.0.2");
  const LoopbackServer other(LoopbackServer::replyOk, misnamed);
  CHECK(contains(distrust(other, scratch.write("misnamed.pem", misnamed.pem())), "another name"));
}

TEST_CASE("a proxy is used when the peer names it, whatever the environment says") {
  const Certificate certificate;
  const LoopbackServer server(LoopbackServer::replyOk, certificate);
  const LoopbackServer proxy([&](const Received&, Wire& wire) {
    wire.write("HTTP/1.1 200 Connected\r\nVia: proxy\r\n\r\n");
    wire.relayTo(server.port());
  });
  http::Client client;

  const ScopedVariable httpsProxy("https_proxy", proxy.origin());
  const ScopedVariable allProxy("ALL_PROXY", proxy.origin());
  {
    const ScopedVariable noExceptions("no_proxy", "example.invalid");
    client.send(server.peer(), {.path = "/"});
    CHECK(proxy.connections() == 0);
  }

  const ScopedVariable noProxy("no_proxy", "*");
  const http::Peer peer{
      .origin = server.origin(), .fingerprint = certificate.fingerprint(), .proxy = proxy.origin()};
  CHECK(client.send(peer, {.path = "/"}).body == "ok");
  CHECK(client.send(peer, {.method = "POST", .path = "/"}).header("via").empty());
  REQUIRE(proxy.requests().size() == 1);
  CHECK(proxy.requests()[0].line() ==
        "CONNECT 127.0.0.1:" + std::to_string(server.port()) + " HTTP/1.1");
}

TEST_CASE("a proxy's refusal means that nothing was sent") {
  const LoopbackServer server(LoopbackServer::replyOk, Certificate());
  const LoopbackServer proxy([](const Received&, Wire& wire) {
    wire.write("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
  });
  http::Client client;
  const auto error = failureOf(client, {.origin = server.origin(), .proxy = proxy.origin()},
                               {.method = "POST", .path = "/"});
  CHECK(error.kind() == Failure::NotSent);
  CHECK(std::string(error.what()) == "the proxy refused the connection with HTTP 403");
}

}  // namespace rackform::testing
