#include <doctest/doctest.h>

#include <atomic>

#include "tests/unit/clients/loopback_server.hpp"

namespace rackform::testing {

TEST_CASE("a refused connection means that nothing was sent") {
  LoopbackServer server;
  server.stopListening();
  http::Client client;
  const auto error = failureOf(client, server.peer(), {.method = "POST", .path = "/"});
  CHECK(error.kind() == Failure::NotSent);
  CHECK(std::string(error.what()) == "cannot connect: Connection refused");
}

TEST_CASE("a silent server runs out of time") {
  const LoopbackServer server([](const Received&, Wire&) {});
  http::Client client;
  CHECK(failureOf(client, server.peer(), {.path = "/", .timeout = Duration(500)}).kind() ==
        Failure::Timeout);

  // It never answers a handshake either, and then no request has gone out.
  const http::Peer overTls{.origin = "https://127.0.0.1:" + std::to_string(server.port())};
  CHECK(failureOf(client, overTls, {.path = "/", .timeout = Duration(0)}).kind() ==
        Failure::NotSent);
}

TEST_CASE("a reply that is cut short or is not HTTP is broken") {
  for (const std::string reply :
       {"", "<html>hello</html>\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"}) {
    const LoopbackServer server([&](const Received&, Wire& wire) {
      wire.write(reply);
      wire.hangUp();
    });
    http::Client client;
    CHECK(failureOf(client, server.peer(), {.path = "/"}).kind() == Failure::Broken);
  }
}

TEST_CASE("a body may fill its limit and no more") {
  const LoopbackServer server([](const Received&, Wire& wire) { wire.reply("12345"); });
  http::Client client;
  CHECK(client.send(server.peer(), {.path = "/", .maxResponseBytes = 5}).body == "12345");
  CHECK(failureOf(client, server.peer(), {.path = "/", .maxResponseBytes = 4}).kind() ==
        Failure::TooLarge);
}

TEST_CASE("an endless response is cut off") {
  std::string opening = "HTTP/1.1 200 OK\r\n";
  std::string repeated = "X-Filler: " + std::string(1000, 'x') + "\r\n";
  SUBCASE("in its headers") {}
  SUBCASE("in its body") {
    opening += "\r\n";
  }
  SUBCASE("in interim responses") {
    opening = repeated = "HTTP/1.1 100 Continue\r\n\r\n";
  }
  const LoopbackServer server([&](const Received&, Wire& wire) {
    wire.write(opening);
    for (int left = 100'000; left > 0 && wire.write(repeated);) --left;
  });
  http::Client client;
  CHECK(failureOf(client, server.peer(), {.path = "/"}).kind() == Failure::TooLarge);
}

TEST_CASE("when a reused connection dies under a request, only a GET is sent again") {
  std::atomic<int> count = 0;
  LoopbackServer* stopping = nullptr;
  LoopbackServer server(
      [&](const Received&, Wire& wire) {
        if (++count != 2) return wire.reply("ok");
        if (stopping != nullptr) stopping->stopListening();
        wire.hangUp();
      },
      Certificate());
  http::Client client;
  client.send(server.peer(), {.path = "/"});

  const auto expectSentOnce = [&](const http::Request& request) {
    CHECK(failureOf(client, server.peer(), request).kind() == Failure::Broken);
    CHECK(server.requests().size() == 2);
  };
  SUBCASE("GET") {
    CHECK(client.send(server.peer(), {.path = "/"}).body == "ok");
    CHECK(server.requests().size() == 3);
  }
  SUBCASE("POST") {
    expectSentOnce({.method = "POST", .path = "/", .body = "{}"});
  }
  SUBCASE("DELETE") {
    expectSentOnce({.method = "DELETE", .path = "/"});
  }
  SUBCASE("a form") {
    expectSentOnce({.method = "POST", .path = "/", .parts = {{.name = "a", .text = "b"}}});
  }
  SUBCASE("a POST that takes the server down does not pass for unsent") {
    stopping = &server;
    expectSentOnce({.method = "POST", .path = "/", .body = "{}"});
  }
}

TEST_CASE("a write passes over a connection that the server has closed") {
  const LoopbackServer server(
      [](const Received&, Wire& wire) {
        wire.reply("ok");
        wire.hangUp();
      },
      Certificate());
  http::Client client;
  client.send(server.peer(), {.path = "/"});
  REQUIRE(server.sawClosed(1));
  CHECK(client.send(server.peer(), {.method = "POST", .path = "/"}).body == "ok");
  CHECK(server.requests().size() == 2);
}

}  // namespace rackform::testing
