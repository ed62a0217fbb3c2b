#include "lab/doppler/simulator.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace slipway::lab::doppler {
namespace {

constexpr std::size_t value_limit = 50 * kib;
constexpr std::size_t count_limit = 1200;
constexpr int reference_depth_limit = 10;

class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message) : Error(message), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

HttpResponse reply(const Value& body, int status = 200) {
  return {status, "", {{"Content-Type", "application/json; charset=utf-8"}}, to_json(body)};
}

bool is_service_token(const Token& token) { return token.key.starts_with("dp.st."); }

bool is_secret_name(const std::string& name) {
  return !name.empty() && (name[0] < '0' || name[0] > '9') &&
         name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
}

std::string expand(std::string text, const std::map<std::string, std::string>& secrets) {
  for (int depth = 0; depth < reference_depth_limit && text.size() <= value_limit; ++depth) {
    if (!contains(text, "${")) break;
    for (const auto& [name, value] : secrets) text = replace_all(text, "${" + name + "}", value);
  }
  return text;
}

HttpResponse download(const HttpRequest& request, const Value& parameters, const Value& secrets) {
  if (parameters.contains("format") && parameters["format"].text() != "json") {
    throw Refusal(400, "Invalid format");
  }
  HttpResponse response = reply(secrets);
  const std::string tag = "W/\"" + sha256_hex(response.body) + "\"";
  if (find_header(request.headers, "If-None-Match") == tag) response = {304};
  response.headers.emplace_back("ETag", tag);
  return response;
}

}  // namespace

HttpResponse Simulator::handle(const HttpRequest& request) {
  try {
    if (faults_.failures > 0) {
      --faults_.failures;
      throw Refusal(faults_.status,
                    faults_.status == 429 ? "Exceeded rate limit" : "An unexpected error occurred");
    }
    const std::string authorization = find_header(request.headers, "Authorization");
    if (authorization.empty()) throw Refusal(401, "You must provide an API key");
    const auto token = std::ranges::find(state_.tokens, authorization,
                                         [](const Token& each) { return "Bearer " + each.key; });
    if (token == state_.tokens.end()) throw Refusal(401, "Invalid Auth token");
    // A copy, since minting a token moves the others.
    return route(request, Token(*token));
  } catch (const Refusal& refusal) {
    HttpResponse response =
        reply(Value::map({{"messages", Value::list({refusal.what()})}, {"success", false}}),
              refusal.status());
    if (refusal.status() == 429) response.headers.emplace_back("retry-after", "1");
    return response;
  }
}

HttpResponse Simulator::route(const HttpRequest& request, const Token& token) {
  const Url url = Url::parse(request.url).value_or(Url{});
  const std::string call = request.method + " " + url.path;
  if (call == "GET /v3/me") {
    return reply(Value::map({{"type", is_service_token(token) ? "service_token" : "personal"},
                             {"name", token.name},
                             {"slug", sha256_hex(token.key).substr(0, 20)},
                             {"workplace", Value::map({{"name", "Lab"}, {"slug", "lab"}})},
                             {"success", true}}));
  }
  Value parameters = Value::map();
  if (request.method == "POST") {
    parameters = try_parse_json(request.body);
    if (!parameters.is_map() ||
        !find_header(request.headers, "Content-Type").starts_with("application/json")) {
      throw Refusal(400, "Invalid JSON in request body");
    }
  }
  for (const auto& [key, value] : decode_parameters(url.query)) parameters.set(key, value);

  const std::string config = "/v3/configs/config/";
  if (url.path.starts_with(config)) check_scope(token, parameters);
  const std::string wanted = parameters["secrets"].text();
  if (call == "GET " + config + "secrets") return reply(listing(wanted));
  if (call == "GET " + config + "secrets/download") {
    return download(request, parameters, computed(wanted));
  }
  if (call == "GET " + config + "secrets/names") {
    const Value secrets = computed();
    Value names = Value::list();
    for (const Value::Entry& secret : secrets.entries()) names.push(secret.key);
    return reply(Value::map({{"names", names}, {"success", true}}));
  }
  if (call == "POST " + config + "secrets") {
    if (!token.may_write) throw Refusal(403, "You do not have write access to this config");
    write(parameters);
    return reply(listing());
  }
  if (call == "POST " + config + "tokens") {
    if (is_service_token(token)) throw Refusal(403, "This token cannot create service tokens");
    return reply(mint(parameters));
  }
  throw Refusal(404, "Page not found");
}

void Simulator::check_scope(const Token& token, const Value& parameters) const {
  for (const auto& [key, own] :
       Parameters{{"project", state_.project}, {"config", state_.config}}) {
    const std::string& asked = parameters[key].text();
    if (asked == own || (asked.empty() && is_service_token(token))) continue;
    if (asked.empty()) throw Refusal(400, "You must specify a " + key);
    const std::string subject = "requested " + key + " '" + asked + "'";
    if (!is_service_token(token)) throw Refusal(404, "Could not find " + subject);
    throw Refusal(400, "This token does not have access to " + subject);
  }
}

Value Simulator::computed(const std::string& wanted) const {
  std::map<std::string, std::string> all = state_.secrets;
  all["DOPPLER_PROJECT"] = state_.project;
  all["DOPPLER_CONFIG"] = state_.config;
  all["DOPPLER_ENVIRONMENT"] = state_.config.substr(0, state_.config.find('_'));
  Value secrets = Value::map();
  for (const auto& [name, raw] : all) {
    if (wanted.empty() || is_one_of(name, split(wanted, ','))) secrets.set(name, expand(raw, all));
  }
  return secrets;
}

Value Simulator::listing(const std::string& wanted) const {
  Value secrets = computed(wanted);
  for (Value::Entry& secret : secrets.edit_entries()) {
    const auto raw = state_.secrets.find(secret.key);
    secret.value = Value::map({{"raw", raw == state_.secrets.end() ? secret.value : raw->second},
                               {"computed", secret.value},
                               {"note", ""}});
  }
  return Value::map({{"secrets", secrets}, {"success", true}});
}

void Simulator::write(const Value& body) {
  if (body["secrets"].is_map() == body["change_requests"].is_list()) {
    throw Refusal(400, "Specify either secrets or change_requests");
  }
  std::map<std::string, std::string> changed = state_.secrets;
  const auto put = [&](const std::string& name, const Value& value) {
    if (!is_secret_name(name)) throw Refusal(400, "Invalid secret name: " + name);
    if (!value.is_string() || value.text().size() > value_limit) {
      throw Refusal(400, "Invalid value for secret " + name);
    }
    changed[name] = value.text();
  };
  for (const Value::Entry& secret : body["secrets"].entries()) put(secret.key, secret.value);
  for (const Value& change : body["change_requests"].items()) {
    changed.erase(change["originalName"].text());
    if (!change["shouldDelete"].is_true()) put(change["name"].text(), change["value"]);
  }
  if (changed.size() > count_limit) throw Refusal(400, "Too many secrets in this config");
  state_.secrets = std::move(changed);
}

Value Simulator::mint(const Value& body) {
  const std::string access = body.contains("access") ? body["access"].text() : "read";
  if (body["name"].text().empty()) throw Refusal(400, "You must specify a name");
  if (!is_one_of(access, {"read", "read/write"})) throw Refusal(400, "Invalid access");
  const Token token{"dp.st." + state_.config + "." + random_text(43), access != "read",
                    body["name"].text()};
  state_.tokens.push_back(token);
  return Value::map({{"token", Value::map({{"name", token.name},
                                           {"slug", sha256_hex(token.key).substr(0, 20)},
                                           {"key", token.key},
                                           {"access", access},
                                           {"project", state_.project},
                                           {"config", state_.config}})},
                     {"success", true}});
}

}  // namespace slipway::lab::doppler
