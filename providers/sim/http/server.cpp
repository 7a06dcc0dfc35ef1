#include "providers/sim/http/server.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/http/parser.hpp>
#include <csignal>
#include <functional>
#include <limits>
#include <list>
#include <tuple>

#include "engine/base/error.hpp"
#include "engine/base/text.hpp"
#include "providers/sim/http/body_reader.hpp"

namespace rackform::sim {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

constexpr std::size_t kFloodBlock = 64 << 10;
constexpr std::size_t kFloodBlocks = 16 << 10;

/// A Beast body that hands its bytes on instead of keeping them. Beast chooses these names.
// NOLINTBEGIN(readability-identifier-naming)
struct StreamedBody {
  using value_type = std::optional<BodyReader>;

  struct reader {
    template <class Header>
    reader(Header& /*header*/, value_type& value) : body(value) {}
    static void init(const boost::optional<std::uint64_t>& /*size*/, error_code& error) {
      error = {};
    }
    static void finish(error_code& error) { error = {}; }

    template <class Buffers>
    std::size_t put(const Buffers& buffers, error_code& error) {
      for (const auto buffer : boost::beast::buffers_range_ref(buffers)) {
        body->add({static_cast<const char*>(buffer.data()), buffer.size()});
      }
      error = {};
      return asio::buffer_size(buffers);
    }

    value_type& body;
  };
};
// NOLINTEND(readability-identifier-naming)

std::string responseHead(const Response& response, bool keepAlive) {
  const auto reason = http::obsolete_reason(static_cast<http::status>(response.status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, std::string(reason));
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  if (response.delivery == Delivery::Send && response.status != 204 && response.status != 304) {
    head += fmt::format("Content-Length: {}\r\n", response.body.size());
  }
  return head + (keepAlive ? "\r\n" : "Connection: close\r\n\r\n");
}

/// Lives as long as one of its operations is pending, and closes its socket when none is.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, Endpoint& endpoint, const Clock& clock)
      : socket_(std::move(socket)),
        delay_(socket_.get_executor()),
        endpoint_(endpoint),
        clock_(clock) {}

  void start(asio::ssl::context* tls) {
    error_code ignored;
    std::ignore = socket_.set_option(Tcp::no_delay(true), ignored);
    if (!endpoint_.acceptsConnections()) return reset();
    if (tls == nullptr) return beginRequest();
    tls_.emplace(socket_, *tls);
    tls_->async_handshake(asio::ssl::stream_base::server,
                          [self = shared_from_this()](error_code error) {
                            if (!error) self->beginRequest();
                          });
  }

 private:
  using Next = void (Connection::*)();
  // One handler type keeps the number of Asio instantiations, and so the build time, down.
  using Handler = std::function<void(error_code, std::size_t)>;

  void read(Next next) {
    Handler handler = [self = shared_from_this(), next](error_code error, std::size_t count) {
      if (error) return;
      self->input_.append(self->block_.data(), count);
      (*self.*next)();
    };
    if (tls_) return tls_->async_read_some(asio::buffer(block_), std::move(handler));
    socket_.async_read_some(asio::buffer(block_), std::move(handler));
  }

  void write(Next next) {
    Handler handler = [self = shared_from_this(), next](error_code error, std::size_t /*count*/) {
      if (!error) (*self.*next)();
    };
    if (tls_) return asio::async_write(*tls_, asio::buffer(output_), std::move(handler));
    asio::async_write(socket_, asio::buffer(output_), std::move(handler));
  }

  void beginRequest() {
    const bool reused = parser_.has_value();
    parser_.emplace();
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    request_ = {.reusedConnection = reused};
    parse();
  }

  void parse() {
    auto& body = parser_->get().body();
    while (!parser_->is_done()) {
      if (input_.empty()) return read(&Connection::parse);
      error_code error;
      input_.erase(0, parser_->put(asio::buffer(input_), error));
      if (error == http::error::need_more && input_.size() < 2 * block_.size()) {
        return read(&Connection::parse);
      }
      if (error) return respond({.status = 400}, false);
      if (!body && parser_->is_header_done()) return readHead();
    }
    body->finish();
    respond(*guarded([&] { return endpoint_.handle(request_); }), parser_->keep_alive());
  }

  void readHead() {
    auto& message = parser_->get();
    request_.method = message.method_string();
    request_.target = message.target();
    for (const auto& field : message) {
      request_.headers[lowercase(field.name_string())] = field.value();
    }
    request_.bodySize = parser_->content_length().value_or(0);
    if (request_.bodySize > Endpoint::kUnscreenedBody) {
      if (const auto refusal = guarded([&] { return endpoint_.screen(request_); })) {
        return respond(*refusal, false);
      }
    }
    message.body().emplace(request_);
    if (lowercase(request_.header("expect")) != "100-continue") return parse();
    output_ = "HTTP/1.1 100 Continue\r\n\r\n";
    write(&Connection::parse);
  }

  /// One device's trouble, such as a full disk, must not stop the others.
  static std::optional<Response> guarded(const std::function<std::optional<Response>()>& ask) {
    try {
      return ask();
    } catch (const std::exception& error) {
      return Response{.status = 500, .body = fmt::format("simulator: {}\n", error.what())};
    }
  }

  void respond(const Response& response, bool keepAlive) {
    if (response.delivery == Delivery::Drop) return reset();
    if (response.delivery == Delivery::Hang) return discardInput();
    const bool floods = response.delivery == Delivery::Flood;
    output_ = responseHead(response, keepAlive && !floods);
    if (request_.method != "HEAD") output_ += response.body;
    Next next = keepAlive ? &Connection::beginRequest : &Connection::closeGently;
    if (floods) next = &Connection::flood;

    const Duration delay = clock_.realTimeUntil(clock_.now() + response.latency);
    if (delay == Duration{0} || delay == Duration::max()) return write(next);
    delay_.expires_after(delay);
    delay_.async_wait([self = shared_from_this(), next](error_code) { self->write(next); });
  }

  void flood() {
    if (floodedBlocks_++ == kFloodBlocks) return;
    output_.assign(kFloodBlock, ' ');
    write(&Connection::flood);
  }

  /// Closing with unread input would reset the connection, and the client could lose the reply.
  void closeGently() {
    error_code ignored;
    std::ignore = socket_.shutdown(Tcp::socket::shutdown_send, ignored);
    discardInput();
  }

  void discardInput() {
    input_.clear();
    read(&Connection::discardInput);
  }

  void reset() {
    error_code ignored;
    std::ignore = socket_.set_option(asio::socket_base::linger(true, 0), ignored);
    std::ignore = socket_.close(ignored);
  }

  Tcp::socket socket_;
  std::optional<asio::ssl::stream<Tcp::socket&>> tls_;
  asio::steady_timer delay_;
  Endpoint& endpoint_;
  const Clock& clock_;
  std::array<char, 16 << 10> block_{};
  std::string input_;
  std::string output_;
  Request request_;
  std::optional<http::request_parser<StreamedBody>> parser_;
  std::size_t floodedBlocks_ = 0;
};

struct Listener {
  Tcp::acceptor acceptor;
  asio::steady_timer pause;
  asio::ssl::context* tls;
  Endpoint& endpoint;
  const Clock& clock;

  void accept() {
    acceptor.async_accept([this](error_code error, Tcp::socket socket) {
      if (error) {  // Most likely out of descriptors, until some connection ends.
        pause.expires_after(std::chrono::milliseconds(50));
        pause.async_wait([this](error_code) { accept(); });
        return;
      }
      accept();
      std::make_shared<Connection>(std::move(socket), endpoint, clock)->start(tls);
    });
  }
};

}  // namespace

std::string loopbackAddress(const std::string& host) {
  std::string literal = host == "localhost" ? "127.0.0.1" : host;
  if (literal.starts_with('[') && literal.ends_with(']')) {
    literal = literal.substr(1, literal.size() - 2);
  }
  error_code error;
  const auto address = asio::ip::make_address(literal, error);
  if (error || !address.is_loopback()) {
    throw Error("the simulator listens only on loopback (127.0.0.0/8 or ::1), not on " + host);
  }
  return address.to_string();
}

struct HttpServer::Sockets {
  const Clock& clock;
  std::map<std::filesystem::path, asio::ssl::context> tlsByCertificate{};
  asio::io_context io{1};
  asio::signal_set signals{io, SIGINT, SIGTERM};
  std::list<Listener> listeners{};

  asio::ssl::context& tls(const CertificateFiles& files) {
    const auto [entry, added] =
        tlsByCertificate.try_emplace(files.certificate, asio::ssl::context::tls_server);
    if (added) {
      entry->second.use_certificate_chain_file(files.certificate);
      entry->second.use_private_key_file(files.key, asio::ssl::context::pem);
    }
    return entry->second;
  }
};

HttpServer::HttpServer(const Clock& clock) : sockets_(new Sockets{clock}) {
  sockets_->signals.async_wait([this](error_code, int) { stop(); });
}

HttpServer::~HttpServer() = default;

int HttpServer::listen(const Address& address, const CertificateFiles& certificate,
                       Endpoint& endpoint) {
  const Tcp::endpoint local(asio::ip::make_address(loopbackAddress(address.host)),
                            static_cast<std::uint16_t>(address.port));
  try {
    // Lets a restarted simulator have its ports back at once.
    const bool reuse = address.port != 0;
    auto& listener = sockets_->listeners.emplace_back(
        Listener{Tcp::acceptor(sockets_->io, local, reuse), asio::steady_timer(sockets_->io),
                 address.tls ? &sockets_->tls(certificate) : nullptr, endpoint, sockets_->clock});
    listener.accept();
    return listener.acceptor.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on {}:{}: {}", address.host, address.port,
                            error.code().message()));
  }
}

void HttpServer::run() {
  sockets_->io.run();
}

void HttpServer::stop() {
  sockets_->io.stop();
}

}  // namespace rackform::sim
