#include "providers/boot/http_server.hpp"

#include <fmt/format.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cerrno>

#include "providers/boot/byte_range.hpp"

namespace rackform::boot {
namespace {

namespace wire = boost::beast::http;
using namespace std::chrono_literals;
using Parser = wire::request_parser<wire::string_body>;

constexpr Duration kTimeForRequest = 30s;
constexpr Duration kLongestStall = 2min;
constexpr std::size_t kLargestRequest = 16384;

Reply answerTo(const Parser::value_type& message, const std::string& peer, const Handler& handler) {
  Request request{.body = message.body(), .peer = peer};
  const std::string target(message.target());
  request.path = target.substr(0, target.find('?'));
  request.query = target.substr(std::min(request.path.size() + 1, target.size()));
  if (message.method() == wire::verb::head) {
    request.method = Request::Method::Head;
  } else if (message.method() == wire::verb::post) {
    request.method = Request::Method::Post;
  } else if (message.method() != wire::verb::get) {
    return {405, "only GET, HEAD and POST are served\n"};
  }
  try {
    return handler(request);
  } catch (const std::exception&) {
    return {503, "the boot server cannot use its state\n"};
  }
}

}  // namespace

class HttpServer::Connection {
 public:
  Connection(HttpServer& server, int socket, std::string peer)
      : server_(server), socket_(socket), peer_(std::move(peer)) {}

  void serve() {
    for (bool again = true; again;) {
      Parser parser;
      parser.body_limit(kLargestRequest);
      parser.eager(true);
      if (!read(parser)) return;
      countAnswer(1);
      const std::unique_ptr<Connection, void (*)(Connection*)> counted(
          this, [](Connection* self) { self->countAnswer(-1); });
      const auto& message = parser.get();
      again = message.keep_alive() && !server_.doorman_.dismissed();
      // The files have no validator, so If-Range never holds.
      const std::string range(message.count(wire::field::if_range) == 0
                                  ? message[wire::field::range]
                                  : boost::beast::string_view());
      again &= send(answerTo(message, peer_, server_.handler_), range,
                    message.method() == wire::verb::head, again);
    }
  }

 private:
  void countAnswer(int change) {
    const std::scoped_lock lock(server_.mutex_);
    server_.answering_ += change;
    server_.answered_.notify_all();
  }

  bool read(Parser& parser) {
    const auto deadline = std::chrono::steady_clock::now() + kTimeForRequest;
    while (true) {
      if (!unread_.empty()) {
        boost::beast::error_code problem;
        unread_.erase(0, parser.put(boost::asio::buffer(unread_), problem));
        if (unread_.size() > kLargestRequest || (problem && problem != wire::error::need_more)) {
          send({400, "this is no HTTP request, or too long a one\n"}, "", false, false);
          return false;
        }
        if (parser.is_done()) return true;
      }
      const auto left = deadline - std::chrono::steady_clock::now();
      if (left <= 0s || !server_.clients_.await(socket_, POLLIN, std::chrono::ceil<Duration>(left)))
        return false;
      std::array<char, 4096> piece{};
      const ssize_t count = ::recv(socket_, piece.data(), piece.size(), 0);
      if (count == 0 || (count < 0 && errno != EAGAIN)) return false;
      if (count > 0) unread_.append(piece.data(), count);
    }
  }

  bool send(const Reply& reply, const std::string& rangeHeader, bool headOnly, bool keepAlive) {
    int status = reply.status;
    ByteRange range{.count = reply.text.size()};
    std::string headers;
    if (reply.file) {
      range = byteRangeOf(headOnly ? "" : rangeHeader, reply.fileBytes);
      headers = "Accept-Ranges: bytes\r\n";
      if (range.kind == ByteRange::Kind::Part) {
        status = 206;
        headers += fmt::format("Content-Range: bytes {}-{}/{}\r\n", range.first,
                               range.first + range.count - 1, reply.fileBytes);
      } else if (range.kind == ByteRange::Kind::Unsatisfiable) {
        status = 416;
        headers += fmt::format("Content-Range: bytes */{}\r\n", reply.fileBytes);
      }
    } else {
      headers = "Cache-Control: no-store\r\n";
    }
    const std::string head = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n{}\r\n",
        status, std::string(wire::obsolete_reason(static_cast<wire::status>(status))),
        reply.contentType, range.count, keepAlive ? "keep-alive" : "close", headers);
    if (!sendText(headOnly ? head : head + reply.text)) return false;
    if (headOnly || !reply.file || status == 416) return true;
    if (!sendFile(reply.file->number(), range)) return false;
    if (reply.fileSent && range.first + range.count == reply.fileBytes) reply.fileSent();
    return true;
  }

  bool mayGoOn(ssize_t sent) const {
    return sent > 0 ||
           (sent < 0 && errno == EAGAIN && server_.clients_.await(socket_, POLLOUT, kLongestStall));
  }

  bool sendText(std::string_view text) const {
    while (!text.empty()) {
      const ssize_t sent = ::send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
      if (!mayGoOn(sent)) return false;
      if (sent > 0) text.remove_prefix(sent);
    }
    return true;
  }

  bool sendFile(int file, const ByteRange& range) const {
    auto offset = static_cast<off_t>(range.first);
    const auto end = static_cast<off_t>(range.first + range.count);
    while (offset < end) {
      if (!mayGoOn(::sendfile(socket_, file, &offset, end - offset))) return false;
    }
    return true;
  }

  HttpServer& server_;
  int socket_;
  std::string peer_;
  std::string unread_;
};

HttpServer::HttpServer(Descriptor listener, Handler handler)
    : listener_(std::move(listener)), handler_(std::move(handler)) {
  doorman_.spawn([this] { accept(); });
}

HttpServer::~HttpServer() {
  doorman_.dismiss();
  listener_ = Descriptor();
  std::unique_lock lock(mutex_);
  answered_.wait_for(lock, kLongestStall, [&] { return answering_ == 0; });
  lock.unlock();
  clients_.dismiss();
}

void HttpServer::accept() {
  while (!doorman_.dismissed()) {
    if (!doorman_.await(listener_.number(), POLLIN, 1h)) continue;
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    const auto socket = std::make_shared<Descriptor>(
        ::accept4(listener_.number(), reinterpret_cast<sockaddr*>(&peer), &size,
                  SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (socket->number() < 0) {
      if (errno == EMFILE || errno == ENFILE) doorman_.await(-1, 0, 100ms);
      continue;
    }
    const int on = 1;
    ::setsockopt(socket->number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    clients_.spawn(
        [this, socket, peer] { Connection(*this, socket->number(), addressText(peer)).serve(); });
  }
}

}  // namespace rackform::boot
