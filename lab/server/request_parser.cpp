#include "lab/server/request_parser.hpp"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

namespace slipway::lab {

namespace http = boost::beast::http;

struct RequestParser::State {
  http::request_parser<http::string_body> parser;
};

RequestParser::RequestParser(Bytes header_limit, Bytes body_limit)
    : state_(std::make_unique<State>()) {
  state_->parser.header_limit(static_cast<std::uint32_t>(header_limit));
  state_->parser.body_limit(static_cast<std::uint64_t>(body_limit));
}

RequestParser::~RequestParser() = default;

RequestParser::Progress RequestParser::feed(std::string& buffer) {
  auto& parser = state_->parser;
  const bool had_header = parser.is_header_done();
  while (!parser.is_done()) {
    if (buffer.empty()) return Progress::needs_more;
    boost::beast::error_code error;
    buffer.erase(0, parser.put(boost::asio::const_buffer(buffer.data(), buffer.size()), error));
    if (error == http::error::need_more) return Progress::needs_more;
    if (error == http::error::body_limit || error == http::error::header_limit) {
      return Progress::too_large;
    }
    if (error) return Progress::malformed;
    if (!had_header && parser.is_header_done()) return Progress::has_header;
  }
  return Progress::complete;
}

bool RequestParser::is_chunked() const { return state_->parser.chunked(); }

bool RequestParser::wants_keep_alive() const { return state_->parser.keep_alive(); }

HttpRequest RequestParser::header() const {
  const auto& message = state_->parser.get();
  HttpRequest request{.method = message.method_string(), .url = message.target()};
  for (const auto& field : message)
    request.headers.emplace_back(field.name_string(), field.value());
  return request;
}

std::string RequestParser::take_body() { return std::move(state_->parser.get().body()); }

std::string standard_reason(int status) {
  return http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
}

}  // namespace slipway::lab
