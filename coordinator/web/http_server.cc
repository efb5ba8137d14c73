#include "coordinator/web/http_server.h"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>
#include <thread>

#include "common/base/error.h"

namespace harrow::web {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

constexpr size_t kMaxBodyBytes = size_t{1} << 20;
constexpr std::chrono::seconds kTimeToAsk(10);
constexpr std::chrono::seconds kTimeToReceive(120);

// One request and its answer. All but the handler runs on the server's one thread.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  // `tls` may be null.
  Exchange(Tcp::socket socket, asio::ssl::context* tls, asio::thread_pool& workers, const HttpServer::Handler& handler)
      : socket_(std::move(socket)),
        tls_(tls),
        deadline_(socket_.get_executor()),
        workers_(workers),
        handler_(handler) {}

  // The first byte tells a TLS handshake from a request.
  void Start() {
    constexpr char kHandshake = 0x16;
    CloseAfter(kTimeToAsk);
    socket_.async_receive(
        asio::buffer(first_byte_), Tcp::socket::message_peek, [self = shared_from_this()](error_code error, size_t) {
          if (!error) {
            self->tls_ != nullptr && self->first_byte_[0] == kHandshake ? self->ShakeHands() : self->Receive();
          }
        });
  }

 private:
  void ShakeHands() {
    secure_.emplace(socket_, *tls_)
        .async_handshake(asio::ssl::stream_base::server, [self = shared_from_this()](error_code error) {
          if (!error) self->Receive();
        });
  }

  void Receive() {
    parser_.body_limit(kMaxBodyBytes);
    const auto done = [self = shared_from_this()](error_code error, size_t) {
      if (error) return;
      self->CloseAfter(kTimeToReceive);
      asio::post(self->workers_, [self = self]() mutable {
        self->Answer();
        const auto executor = self->socket_.get_executor();
        asio::post(executor, [self = std::move(self)] { self->Send(); });
      });
    };
    secure_ ? http::async_read(*secure_, buffer_, parser_, done) : http::async_read(socket_, buffer_, parser_, done);
  }

  void CloseAfter(std::chrono::seconds time) {
    deadline_.expires_after(time);
    deadline_.async_wait([weak = weak_from_this()](error_code error) {
      if (const auto self = weak.lock(); self && !error) self->socket_.close();
    });
  }

  void Answer() {
    auto& asked = parser_.get();
    const std::string target(asked.target());
    Response answer = handler_({.method = std::string(asked.method_string()),
                                .path = target.substr(0, target.find('?')),
                                .authorization = std::string(asked[http::field::authorization]),
                                .body = std::move(asked.body()),
                                .lacks_tls = tls_ != nullptr && !secure_});
    response_.result(answer.status);
    response_.set(http::field::content_type, answer.content_type);
    for (const auto& [name, value] : answer.headers) response_.set(name, value);
    response_.keep_alive(false);
    response_.content_length(answer.body.size());
    if (asked.method() != http::verb::head) response_.body() = std::move(answer.body);
  }

  void Send() {
    const auto done = [self = shared_from_this()](error_code, size_t) {};
    secure_ ? http::async_write(*secure_, response_, done) : http::async_write(socket_, response_, done);
  }

  Tcp::socket socket_;
  asio::ssl::context* tls_;
  std::array<char, 1> first_byte_ = {};
  std::optional<asio::ssl::stream<Tcp::socket&>> secure_;
  asio::steady_timer deadline_;
  asio::thread_pool& workers_;
  const HttpServer::Handler& handler_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::string_body> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

struct HttpServer::Parts {
  void Accept() {
    acceptor.async_accept([this](error_code error, Tcp::socket socket) {
      if (error) {
        // Out of descriptors, most likely, and trying again at once would only spin.
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      } else {
        std::make_shared<Exchange>(std::move(socket), tls.get(), workers, handler)->Start();
      }
      Accept();
    });
  }

  Handler handler;
  std::unique_ptr<asio::ssl::context> tls;
  asio::io_context context;
  Tcp::acceptor acceptor{context};
  asio::thread_pool workers{4};
  std::jthread thread;
};

HttpServer::HttpServer(const Address& listen) : address_(listen), parts_(std::make_unique<Parts>()) {
  try {
    const auto endpoints = Tcp::resolver(parts_->context).resolve(listen.BareHost(), std::to_string(listen.port));
    parts_->acceptor = Tcp::acceptor(parts_->context, endpoints.begin()->endpoint());
  } catch (const boost::system::system_error& error) {
    throw FailedPrecondition("cannot serve HTTP on {}: {}; choose another address with --http", listen.ToString(),
                             error.code().message());
  }
  address_.port = parts_->acceptor.local_endpoint().port();
}

HttpServer::~HttpServer() { parts_->context.stop(); }

void HttpServer::UseCertificate(const std::string& chain_pem, const std::string& key_pem) try {
  parts_->tls = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_server);
  parts_->tls->set_options(asio::ssl::context::no_tlsv1 | asio::ssl::context::no_tlsv1_1);
  parts_->tls->use_certificate_chain(asio::buffer(chain_pem));
  parts_->tls->use_private_key(asio::buffer(key_pem), asio::ssl::context::pem);
} catch (const boost::system::system_error& error) {
  throw InvalidInput("--http-cert and --http-key must be a certificate and its key, in PEM and with no password: {}",
                     error.what());
}

void HttpServer::Serve(Handler handler) {
  parts_->handler = std::move(handler);
  parts_->Accept();
  parts_->thread = std::jthread([this] { parts_->context.run(); });
}

}  // namespace harrow::web
