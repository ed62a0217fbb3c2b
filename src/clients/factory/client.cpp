#include "clients/factory/client.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/http_retry.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::factory {
namespace {

[[noreturn]] void throw_refusal(const std::string& action, const HttpResponse& response) {
  throw Error(kind_of_status(response.status),
              fmt::format("cannot {}: the Image Factory answered {}: {}", action, response.status,
                          printable(response.body.empty() ? response.reason : response.body)),
              "check talos.version and talos.extensions, or set mirrors.imageFactory");
}

}  // namespace

Client::Client(HttpTransport& transport, std::string url, TlsSettings tls)
    : transport_(transport), url_(std::move(url)), tls_(std::move(tls)) {}

std::optional<std::vector<std::string>> Client::extensions(const std::string& version) {
  const HttpResponse response = send(
      {.url = fmt::format("{}/version/{}/extensions/official", url_, percent_encode(version))});
  if (response.status == 404) return std::nullopt;
  const Value reply = try_parse_json(response.body);
  std::vector<std::string> names;
  for (const Value& extension : reply.items()) names.push_back(extension["name"].text());
  if (!response.ok() || !reply.is_list() || is_one_of("", names)) {
    throw_refusal("list extensions for " + version, response);
  }
  return names;
}

void Client::submit(const std::string& schematic, const std::string& expected_id) {
  const std::lock_guard lock(submit_mutex_);
  if (submitted_.contains(expected_id)) return;
  const HttpResponse response = send({.method = "POST",
                                      .url = url_ + "/schematics",
                                      .headers = {{"Content-Type", "application/yaml"}},
                                      .body = schematic});
  if (!response.ok()) throw_refusal("submit a schematic", response);
  if (const std::string id = try_parse_json(response.body)["id"].text(); id != expected_id) {
    throw Error(fmt::format("the Image Factory at {} calls schematic {} \"{}\"", url_, expected_id,
                            printable(id)),
                "use a factory that needs no login, as one that does changes every id");
  }
  submitted_.insert(expected_id);
}

std::string Client::download(const std::string& url,
                             const std::function<bool(Bytes, Bytes)>& on_progress) {
  const std::lock_guard lock(download_mutex_);
  if (downloaded_.contains(url)) return downloaded_[url];
  if (!downloads_) downloads_ = std::make_unique<TempDir>();
  const std::string path = *downloads_ / std::to_string(downloaded_.size());
  // The factory builds an image when first asked, and sends nothing meanwhile.
  const HttpResponse response =
      send({.url = url, .download_to = path, .timeout = 10min, .on_progress = on_progress});
  if (response.status != 200) throw_refusal("download " + url, response);
  return downloaded_[url] = path;
}

HttpResponse Client::send(HttpRequest request) {
  request.tls = tls_;
  return transport_.send(request);
}

}  // namespace slipway::factory
