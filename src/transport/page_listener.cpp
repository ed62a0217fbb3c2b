#include "transport/page_listener.hpp"

#include <thread>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "base/text.hpp"

namespace slipway::transport {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr Duration visit_deadline = 10s;

/// One connection, for one request. It lives for as long as an operation holds it.
struct Visit {
  explicit Visit(tcp::socket accepted)
      : socket(std::move(accepted)), deadline(socket.get_executor(), visit_deadline) {}

  tcp::socket socket;
  asio::steady_timer deadline;
  boost::beast::flat_buffer buffer;
  http::request<http::empty_body> request;
  http::response<http::string_body> response;
};

}  // namespace

class PageListener::Server {
 public:
  Server(const std::string& address, Handler handler) : handler_(std::move(handler)) {
    const std::size_t colon = address.rfind(':');
    const auto port = static_cast<std::uint16_t>(parse_int(address.substr(colon + 1)).value_or(0));
    try {
      acceptor_ = tcp::acceptor(context_, {asio::ip::make_address(address.substr(0, colon)), port});
    } catch (const boost::system::system_error& error) {
      throw Error("cannot listen on " + address + ": " + error.code().message(),
                  "check that it is this machine's, and that nothing else uses the port");
    }
    accept();
    thread_ = std::jthread([this] { context_.run(); });
  }

  ~Server() { context_.stop(); }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!error) {
        read(std::make_shared<Visit>(std::move(socket)));
        return accept();
      }
      // Most likely out of descriptors, which trying again at once would not mend.
      pause_.expires_after(1s);
      pause_.async_wait([this](error_code /*error*/) { accept(); });
    });
  }

  void read(const std::shared_ptr<Visit>& visit) {
    visit->deadline.async_wait([watched = std::weak_ptr(visit)](error_code error) {
      if (const auto late = watched.lock())
        late->socket.close(error);  // NOLINT(bugprone-unused-return-value)
    });
    http::async_read(visit->socket, visit->buffer, visit->request,
                     [this, visit](error_code error, std::size_t /*size*/) {
                       if (!error) answer(visit);
                     });
  }

  void answer(const std::shared_ptr<Visit>& visit) {
    const std::string target(visit->request.target());
    const HttpResponse page = visit->request.method() == http::verb::get
                                  ? handler_(target.substr(0, target.find('?')))
                                  : HttpResponse{.status = 405, .body = "only GET\n"};
    visit->response.result(static_cast<unsigned>(page.status));
    visit->response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    visit->response.keep_alive(false);
    visit->response.body() = page.body;
    visit->response.prepare_payload();
    http::async_write(visit->socket, visit->response,
                      [visit](error_code /*error*/, std::size_t /*size*/) {});
  }

  Handler handler_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  std::jthread thread_;
};

PageListener::PageListener(const std::string& address, Handler handler)
    : server_(std::make_unique<Server>(address, std::move(handler))) {}

PageListener::~PageListener() = default;

}  // namespace slipway::transport
