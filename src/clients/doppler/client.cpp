#include "clients/doppler/client.hpp"

#include <fmt/core.h>

#include "base/http_retry.hpp"
#include "base/json.hpp"
#include "base/masking.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::doppler {
namespace {

constexpr std::string_view download_url =
    "https://api.doppler.com/v3/configs/config/secrets/download";

[[noreturn]] void fail(const HttpResponse& response, const Secret& token) {
  const Value reply = response.ok() ? Value() : try_parse_json(response.body);
  std::string cause = join(reply["messages"].to_strings(), "; ");
  if (cause.empty()) cause = "unexpected reply";
  if (!token.empty()) cause = replace_all(cause, token.reveal(), masked);
  const ErrorKind kind = kind_of_status(response.status);
  throw Error(
      kind,
      fmt::format("cannot read Doppler's secrets: {} (HTTP {})", printable(cause), response.status),
      kind == ErrorKind::transient ? "wait a minute, then run the command again"
                                   : "check `token`, `project` and `config` under secrets.doppler");
}

}  // namespace

std::map<std::string, Secret> download_secrets(const Settings& settings, HttpTransport& http,
                                               Clock& clock) {
  Parameters query = {{"format", "json"}};
  if (!settings.project.empty()) query.emplace_back("project", settings.project);
  if (!settings.config.empty()) query.emplace_back("config", settings.config);
  const HttpResponse response =
      send_with_retries(http, clock,
                        {.url = fmt::format("{}?{}", download_url, encode_parameters(query)),
                         .headers = {{"Authorization", "Bearer " + settings.token.reveal()},
                                     {"Accept", "application/json"}}});
  const Value reply = try_parse_json(response.body);
  // Every config has at least the three DOPPLER_* names.
  if (!response.ok() || !reply.is_map() || reply.empty()) fail(response, settings.token);
  std::map<std::string, Secret> secrets;
  for (const Value::Entry& entry : reply.entries()) {
    if (entry.value.is_list() || entry.value.is_map()) fail(response, settings.token);
    secrets[entry.key] = Secret(entry.value.text());
  }
  return secrets;
}

}  // namespace slipway::doppler
