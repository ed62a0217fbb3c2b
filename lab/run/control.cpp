#include "lab/run/control.hpp"

#include "base/json.hpp"
#include "base/random.hpp"
#include "lab/process/http_client.hpp"

namespace slipway::lab {
namespace {

constexpr const char* address_variable = "SLIPWAY_LAB";

HttpResponse answer(const ControlHandler& handler, const std::string& body) {
  try {
    return {.body = handler(parse_json(body).to_strings())};
  } catch (const Error& error) {
    return {.status = error.kind() == ErrorKind::bad_input ? 400 : 500,
            .body = to_json(Value::list({error.what(), error.hint()}))};
  }
}

}  // namespace

ControlServer::ControlServer(const ControlHandler& handler)
    : path_("/" + random_text(32)), server_({}, [this, handler](const HttpRequest& request) {
        return request.url.ends_with(path_) ? answer(handler, request.body) : HttpResponse{404};
      }) {}

Environment ControlServer::variables() const {
  return {{address_variable, server_.origin() + path_}};
}

std::string ask_lab(const std::vector<std::string>& words) {
  const std::string url = current_environment()[address_variable];
  if (url.empty()) {
    throw Error(ErrorKind::bad_input, "`" + words.at(0) + "` works only inside a lab",
                "start one with `slipway-lab run`");
  }
  const HttpResponse response = HttpClient().send(
      {.method = "POST", .url = url, .body = to_json(Value::strings(words)), .timeout = 5min});
  if (response.ok()) return response.body;
  const Value error = try_parse_json(response.body);
  throw Error(response.status == 400 ? ErrorKind::bad_input : ErrorKind::failed,
              error.is_list() ? error[0].text() : "the lab answered: " + response.reason,
              error[1].text());
}

}  // namespace slipway::lab
