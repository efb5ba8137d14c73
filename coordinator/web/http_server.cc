#include "coordinator/web/http_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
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
  Exchange(Tcp::socket socket, asio::thread_pool& workers, const HttpServer::Handler& handler)
      : socket_(std::move(socket)), deadline_(socket_.get_executor()), workers_(workers), handler_(handler) {}

  void Start() {
    CloseAfter(kTimeToAsk);
    parser_.body_limit(kMaxBodyBytes);
    http::async_read(socket_, buffer_, parser_, [self = shared_from_this()](error_code error, size_t) mutable {
      if (error) return;
      self->CloseAfter(kTimeToReceive);
      asio::post(self->workers_, [self]() mutable {
        self->Answer();
        const auto executor = self->socket_.get_executor();
        asio::post(executor, [self = std::move(self)] { self->Send(); });
      });
    });
  }

 private:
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
                                .body = std::move(asked.body())});
    response_.result(answer.status);
    response_.set(http::field::content_type, answer.content_type);
    for (const auto& [name, value] : answer.headers) response_.set(name, value);
    response_.keep_alive(false);
    response_.content_length(answer.body.size());
    if (asked.method() != http::verb::head) response_.body() = std::move(answer.body);
  }

  void Send() {
    http::async_write(socket_, response_, [self = shared_from_this()](error_code, size_t) {});
  }

  Tcp::socket socket_;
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
        std::make_shared<Exchange>(std::move(socket), workers, handler)->Start();
      }
      Accept();
    });
  }

  Handler handler;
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

void HttpServer::Serve(Handler handler) {
  parts_->handler = std::move(handler);
  parts_->Accept();
  parts_->thread = std::jthread([this] { parts_->context.run(); });
}

}  // namespace harrow::web
