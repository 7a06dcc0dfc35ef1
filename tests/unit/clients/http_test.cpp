#include <doctest/doctest.h>

#include <array>
#include <atomic>

#include "tests/unit/clients/fixtures.hpp"
#include "tests/unit/clients/loopback_server.hpp"

namespace rackform::testing {

TEST_CASE("a response brings its status, headers and body") {
  const LoopbackServer server([](const Received&, Wire& wire) {
    wire.write(
        "HTTP/1.1 100 Continue\r\nX-Interim: yes\r\n\r\n"
        "HTTP/1.1 404 Not Found\r\nETag:  W/\"1\" \r\nAllow: GET\r\nALLOW: PATCH\r\n"
        "Transfer-Encoding: chunked\r\n\r\n2\r\nno\r\n3\r\npe!\r\n0\r\n\r\n");
  });
  const auto response = http::Client().send(server.peer(), {.path = "/"});
  CHECK(response.status == 404);
  CHECK(response.body == "nope!");
  CHECK(response.header("etag") == "W/\"1\"");
  CHECK(response.header("allow") == "GET, PATCH");
  CHECK(response.header("x-interim").empty());
  CHECK(response.fingerprint.empty());
}

TEST_CASE("requests share a connection and nothing else") {
  const LoopbackServer server([](const Received& request, Wire& wire) {
    wire.write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n");
    if (!request.head.starts_with("HEAD")) wire.write("ok");
  });
  http::Client client;
  const std::string body("{\0}", 3);
  client.send(server.peer(), {.method = "PATCH",
                              .path = "/a",
                              .headers = {{"Content-Type", "application/json"}, {"X-Empty", ""}},
                              .body = body});
  client.send(server.peer(), {.path = "/b/../c d?$expand=.($levels=1)"});
  client.send(server.peer(), {.method = "HEAD", .path = "/"});
  CHECK(client.send(server.peer(), {.method = "POST", .path = "/"}).body == "ok");

  const auto seen = server.requests();
  REQUIRE(seen.size() == 4);
  CHECK(server.connections() == 1);
  CHECK(seen[0].line() == "PATCH /a HTTP/1.1");
  CHECK(seen[0].body == body);
  CHECK(contains(seen[0].head, "\r\nContent-Type: application/json\r\nX-Empty:\r\n"));
  CHECK(seen[1].line() == "GET /b/../c%20d?$expand=.($levels=1) HTTP/1.1");
  CHECK_FALSE(contains(seen[1].head, "Content-"));
  CHECK_FALSE(contains(seen[1].head, "Accept-Encoding"));
  CHECK(contains(seen[3].head, "Content-Length: 0\r\n"));
  CHECK_FALSE(contains(seen[3].head, "Content-Type"));
}

TEST_CASE("a redirect is returned, not followed") {
  const LoopbackServer server([](const Received&, Wire& wire) {
    wire.write("HTTP/1.1 302 Found\r\nLocation: /there\r\nContent-Length: 0\r\n\r\n");
  });
  CHECK(http::Client().send(server.peer(), {.path = "/"}).header("location") == "/there");
  CHECK(server.requests().size() == 1);
}

TEST_CASE("an unsafe request opens no connection") {
  const LoopbackServer server;
  http::Client client;
  for (const http::Request& request : std::vector<http::Request>{
           {.path = ""},
           {.path = "redfish"},
           {.path = "/a\r\nX: y"},
           {.path = std::string("/a\0b", 4)},
           {.method = "GET /", .path = "/"},
           {.path = "/", .headers = {{"X-Auth-Token", "hunter2\nX: y"}}},
           {.path = "/", .headers = {{"X: y", "z"}}},
           {.method = "POST", .path = "/", .parts = {{.name = "a", .contentType = "b\r\nX: y"}}}}) {
    const auto error = failureOf(client, server.peer(), request);
    CHECK(error.kind() == Failure::BadRequest);
    CHECK_FALSE(contains(error.what(), "hunter2"));
  }
  const std::string address = "127.0.0.1:" + std::to_string(server.port());
  for (const std::string& origin :
       {address, "ftp://" + address, "http://me@" + address, "http://" + address + "/x"}) {
    CHECK(failureOf(client, {.origin = origin}, {.path = "/"}).kind() == Failure::BadRequest);
  }
  CHECK(server.connections() == 0);
}

TEST_CASE("the least recently used connection is closed first") {
  const LoopbackServer first;
  const LoopbackServer second;
  const LoopbackServer third;
  http::Client client(2, 2);
  for (const auto* server : {&first, &second, &first, &third, &first, &third}) {
    client.send(server->peer(), {.path = "/"});
  }
  CHECK(second.sawClosed(1));
  CHECK(first.connections() == 1);
  CHECK(third.connections() == 1);

  client.disconnect(first.peer());
  CHECK(first.sawClosed(1));
  CHECK(third.sawClosed(0));
}

TEST_CASE("room is made for connections that are wanted again, up to a limit") {
  const std::array<LoopbackServer, 3> servers;
  const auto connectionsFor = [&](std::size_t mostRoom) {
    const auto before = servers[0].connections();
    http::Client client(1, mostRoom);
    for (int round = 0; round < 6; ++round) {
      for (const auto& server : servers) client.send(server.peer(), {.path = "/"});
    }
    return servers[0].connections() - before;
  };
  CHECK(connectionsFor(3) == 2);
  CHECK(connectionsFor(2) == 6);
}

TEST_CASE("threads that share a client each get their own response") {
  const LoopbackServer server([](const Received& request, Wire& wire) { wire.reply(request.body); },
                              Certificate());
  http::Client client;
  std::atomic<int> matched = 0;
  std::vector<std::jthread> threads(8);
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread([&, thread] {
      for (std::size_t round = 0; round < 25; ++round) {
        const http::Request request{
            .method = "POST", .path = "/", .body = std::to_string(thread * 100 + round)};
        if (client.send(server.peer(), request).body == request.body) ++matched;
      }
    });
  }
  threads.clear();
  CHECK(matched.load() == 200);
  CHECK(server.connections() < 50);
}

TEST_CASE("Retry-After is read as seconds or as a date") {
  using std::chrono::seconds;
  const auto wait = [](const std::string& value, const std::string& date = "") {
    return http::Response{.headers = {{"retry-after", value}, {"date", date}}}.retryAfter();
  };
  CHECK(wait("120") == seconds(120));
  CHECK(wait("0") == seconds(0));
  CHECK(wait("99999999999999999999999") == std::chrono::days(365));
  CHECK(wait("Thu, 01 Jan 1970 00:02:00 GMT", "Thu, 01 Jan 1970 00:00:30 GMT") == seconds(90));
  CHECK(wait("Thu, 01 Jan 1970 00:02:00 GMT") == seconds(0));
  CHECK_FALSE(wait("soon"));
  CHECK_FALSE(wait("-5"));
  CHECK_FALSE(http::Response().retryAfter());
}

TEST_CASE("basic authorization is base64 with its padding") {
  CHECK(http::basicAuthorization("Aladdin", "open sesame") == "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
  CHECK(http::basicAuthorization("a", "b") == "Basic YTpi");
}

}  // namespace rackform::testing
