#include "lab/proxmox/request_body.hpp"

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::lab::proxmox {
namespace {

constexpr Bytes max_body = 512 * kib;
constexpr std::size_t max_header_lines = 64;
constexpr Bytes max_header_bytes = 8 * kib;

void add(Settings& parameters, const std::string& key, const std::string& value) {
  const auto [entry, is_new] = parameters.emplace(key, value);
  if (!is_new) entry->second += '\0' + value;
}

Settings read_form(std::string_view text, bool cuts_at_equals) {
  Settings parameters;
  for (const std::string& pair : split(replace_all(replace_all(text, ";", "&"), "+", " "), '&')) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos) continue;
    std::string value = pair.substr(equals + 1);
    if (cuts_at_equals) value = value.substr(0, value.find('='));
    add(parameters, percent_decode(pair.substr(0, equals)), percent_decode(value));
  }
  return parameters;
}

Settings read_json(const std::string& text) {
  const Value object = try_parse_json(text);
  if (!object.is_map()) throw HttpRefusal(500, "malformed JSON string");
  Settings parameters;
  for (const auto& [key, value, mark] : object.entries()) {
    if (value.is_map()) reject(key, "type check ('string') failed - got HASH");
    for (const Value& item : value.items()) add(parameters, key, item.text());
    if (value.type() == Value::Type::boolean) {
      parameters[key] = value.is_true() ? "1" : "0";
    } else if (value.is_scalar()) {
      parameters[key] = value.text();
    }
  }
  return parameters;
}

/// pveproxy looks for its three fields in a fixed order, and takes all that follows the file's
/// headers, up to the closing boundary, for the file.
void read_multipart(RequestBody& read, std::string_view body, const std::string& boundary) {
  const std::string delimiter = "--" + boundary + "\r\n";
  const std::string opening = delimiter + "Content-Disposition: form-data; name=\"";
  body.remove_prefix(std::min(body.find(delimiter), body.size()));
  const std::size_t file_headers = body.find("\"; filename=\"");
  std::string_view fields = body.substr(0, file_headers);
  for (const std::string name : {"content", "checksum-algorithm", "checksum"}) {
    const std::size_t start = fields.find("name=\"" + name + "\"");
    const std::size_t value = fields.find("\r\n\r\n", start);
    const std::size_t end = fields.find(delimiter, value);
    if (end == std::string_view::npos) continue;
    read.parameters[name] = trim(fields.substr(value, end - value));
    fields.remove_prefix(end);
  }
  const std::size_t data = body.find("\r\n\r\n", file_headers);
  const std::size_t end = body.rfind("\r\n--" + boundary + "--");
  if (data == std::string_view::npos || end == std::string_view::npos || end < data + 4 ||
      !fields.starts_with(opening) || contains(fields.substr(opening.size()), "\n")) {
    throw HttpRefusal(500, "upload failed");
  }
  if (const std::string field(fields.substr(opening.size())); field != "filename") {
    throw HttpRefusal(500, "wrong field name '" + field + "' for file upload, expected 'filename'");
  }
  const std::string_view name = body.substr(file_headers + 13);
  read.parameters["filename"] = name.substr(0, name.find('"'));
  read.upload = std::make_shared<std::string>(body.substr(data + 4, end - data - 4));
}

}  // namespace

void check_framing(const HttpRequest& request) {
  if (!is_one_of(request.method, {"GET", "POST", "PUT", "DELETE"})) {
    throw HttpRefusal(501, "method '" + request.method + "' not available");
  }
  Bytes header_bytes = 0;
  for (const auto& [name, value] : request.headers) {
    header_bytes += std::ssize(name) + std::ssize(value) + 4;
  }
  if (request.headers.size() >= max_header_lines) {
    throw HttpRefusal(500, "too many http header lines (> 64)");
  }
  if (header_bytes >= max_header_bytes) throw HttpRefusal(500, "http header too large");
  if (contains(to_lower(find_header(request.headers, "Transfer-Encoding")), "chunked")) {
    throw HttpRefusal(501, "chunked transfer encoding not supported");
  }
  const bool has_body = !request.body.empty() || !request.body_file.empty();
  if (has_body && request.method != "POST" && request.method != "PUT") {
    throw HttpRefusal(501, "Unexpected content for method '" + request.method + "'");
  }
}

RequestBody read_body(const HttpRequest& request, const std::string& query) {
  RequestBody read;
  const std::string body = request.body +
                           (request.body_file.empty() ? "" : read_file(request.body_file)) +
                           request.body_tail;
  const std::string header = find_header(request.headers, "Content-Type");
  const std::string type(trim(header.substr(0, header.find(';'))));
  if (type == "multipart/form-data" && contains(header, "boundary=")) {
    read_multipart(read, body, header.substr(header.find("boundary=") + 9));
  } else if (!body.empty()) {
    if (!is_one_of(type, {"", "application/x-www-form-urlencoded", "application/json"})) {
      throw HttpRefusal(506, "upload 'Content-Type '" + header + "' not implemented");
    }
    if (std::ssize(body) > max_body) throw HttpRefusal(501, "for data too large");
    read.parameters = type == "application/json" ? read_json(body) : read_form(body, true);
  }
  for (const auto& [key, value] : read_form(query, false)) read.parameters[key] = value;
  return read;
}

}  // namespace slipway::lab::proxmox
