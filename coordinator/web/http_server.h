#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/base/names.h"
#include "common/rpc/token.h"

namespace harrow::web {

struct Request {
  std::string method;
  // Without the query.
  std::string path;
  std::string authorization;
  std::string body;
  // The server has a certificate, and the client did not use TLS.
  bool lacks_tls = false;
};

struct Response {
  unsigned status = 200;
  std::string content_type;
  std::string body;
  Values headers;
};

// HTTP/1.1, with one request to a connection, until it is destroyed.
class HttpServer {
 public:
  // It runs on a few workers, so it may block. It must not throw.
  using Handler = std::function<Response(const Request&)>;

  // Throws FailedPrecondition if it cannot listen. Port 0 takes any free port.
  explicit HttpServer(const Address& listen);
  ~HttpServer();

  const Address& address() const { return address_; }

  // Before Serve. The port then takes TLS as well. Throws InvalidInput if the two are no pair.
  void UseCertificate(const std::string& chain_pem, const std::string& key_pem);
  // Once. Connections wait until then.
  void Serve(Handler handler);

 private:
  struct Parts;

  Address address_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace harrow::web
