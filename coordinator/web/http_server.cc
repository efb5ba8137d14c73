#include "coordinator/web/http_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <thread>

#include "common/error.h"

namespace harrow::web {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

// One request and its answer.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  explicit Exchange(Tcp::socket socket)
      : socket_(std::move(socket)), deadline_(socket_.get_executor(), std::chrono::seconds(10)) {}

  void Start() {
    deadline_.async_wait([weak = weak_from_this()](error_code) {
      if (const auto self = weak.lock()) self->socket_.close();
    });
    http::async_read(socket_, buffer_, request_, [self = shared_from_this()](error_code error, size_t) {
      if (!error) self->Respond();
    });
  }

 private:
  void Respond() {
    const bool found = request_.method() == http::verb::get && request_.target() == "/healthz";
    response_.result(found ? http::status::ok : http::status::not_found);
    response_.set(http::field::content_type, "text/plain");
    response_.keep_alive(false);
    response_.body() = found ? "ok\n" : "not found; try /healthz\n";
    response_.prepare_payload();
    http::async_write(socket_, response_, [self = shared_from_this()](error_code, size_t) {});
  }

  Tcp::socket socket_;
  asio::steady_timer deadline_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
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
        std::make_shared<Exchange>(std::move(socket))->Start();
      }
      Accept();
    });
  }

  asio::io_context context;
  Tcp::acceptor acceptor{context};
  std::thread thread;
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
  parts_->Accept();
  parts_->thread = std::thread([this] { parts_->context.run(); });
}

HttpServer::~HttpServer() {
  parts_->context.stop();
  parts_->thread.join();
}

}  // namespace harrow::web
