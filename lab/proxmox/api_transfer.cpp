// Getting files in: uploads, and downloads by the host.

#include <cctype>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/machine/os_image.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {
namespace {

VolumeName target_file(const Call& call) {
  std::string name = call.text("filename");
  name.erase(0, name.find_last_of("/\\") + 1);
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '.' && c != '-') c = '_';
  }
  const std::string content = call.text("content");
  if (content == "import") {
    if (!matches(R"(.+\.(ova|raw|qcow2|vmdk))", name)) {
      reject("filename", "invalid filename or wrong extension");
    }
  } else if (!matches(content == "iso" ? R"(.+\.([iI][sS][oO]|[iI][mM][gG]))"
                                       : R"(.+\.tar(\.(gz|xz|zst|bz2))?)",
                      name)) {
    reject("filename", "wrong file extension");
  }
  return parse_volume(call.cluster, call.text("storage") + ":" + content + "/" + name);
}

/// Why the bytes do not have the call's checksum, or "".
std::string checksum_problem(const Call& call, const std::string& bytes) {
  if (!call.has("checksum")) return {};
  const std::string got = checksum(call.text("checksum-algorithm"), bytes);
  if (got == to_lower(call.text("checksum"))) return {};
  return "checksum mismatch: got '" + got + "' != expect '" + call.text("checksum") + "'";
}

/// Why qemu-img refuses the file as what its name says, or "".
std::string image_problem(const VolumeName& file, const std::string& path,
                          const std::string& bytes) {
  if (file.format != "vmdk" && (file.format != "qcow2" || is_qcow2(bytes))) return {};
  if (file.format == "vmdk" && bytes.starts_with("KDMV")) return {};
  return "qemu-img: Could not open '" + path + "': Image is not in " + file.format + " format";
}

Value upload(Call& call) {
  const std::string host = call.text("node");
  const Storage& storage = enabled_storage(call.cluster, host, call.text("storage"));
  if (!storage.holds_files()) fail("can't upload to storage type '" + storage.type + "'");
  if (!call.upload) fail("missing temporary file name");
  const VolumeName file = target_file(call);
  if (!storage.takes(file.content)) {
    fail("storage '" + storage.name + "' does not support '" + file.content + "' content");
  }
  if (!call.cluster.is_up(host)) {
    fail("ssh: connect to host " + call.cluster.find_host(host)->address.str() +
         " port 22: No route to host");
  }
  active_storage(call.cluster, host, storage.name);
  Work work{.type = "imgcopy", .duration = durations::upload_copy};
  const auto is_partial = std::make_shared<bool>(false);
  work.begin = [call, host, file, is_partial](Task&) {
    const std::string& bytes = *call.upload;
    const std::string spooled = "/var/tmp/pveupload-" + checksum("md5", file.name);
    for (const std::string& why :
         {checksum_problem(call, bytes), image_problem(file, spooled, bytes)}) {
      if (!why.empty()) fail(why);
    }
    // The copy is not atomic: the file is listed under its final name while it grows.
    store_file(call.cluster, host, file, bytes.substr(0, bytes.size() / 2));
    *is_partial = true;
  };
  work.finish = [call, host, file](Task& task) {
    store_file(call.cluster, host, file, *call.upload);
    task.log.emplace_back("finished file import successfully");
  };
  work.undo = [call, host, file, is_partial] {
    if (*is_partial) storage_named(call.cluster, file.storage).shelf(host).erase(file.name);
  };
  return spawn(call, std::move(work));
}

HttpResponse fetch_url(const Call& call, const std::string& method) {
  if (call.cluster.faults.downloads_refused) return {403, "Forbidden"};
  if (!call.cluster.fetch) {
    throw TransportError(TransportError::Cause::unreachable, "unable to resolve host address");
  }
  return call.cluster.fetch(call.node,
                            {.method = method,
                             .url = call.text("url"),
                             .tls = {.insecure = call.text("verify-certificates") == "0"}});
}

std::string run_wget(const Call& call, Task& task) {
  try {
    HttpResponse response = fetch_url(call, "GET");
    task.log.push_back(fmt::format("HTTP request sent, awaiting response... {} {}", response.status,
                                   response.reason));
    if (response.ok()) return std::move(response.body);
    task.log.push_back(fmt::format("ERROR {}: {}.", response.status, response.reason));
    fail("download failed: exit code 8");
  } catch (const TransportError& error) {
    task.log.push_back(std::string("wget: ") + error.what());
    if (error.cause() != TransportError::Cause::untrusted) fail("download failed: exit code 4");
    fail(fmt::format("download failed: ERROR: The certificate of '{}' doesn't have a known issuer.",
                     Url::parse(call.text("url")).value_or(Url()).host));
  }
}

struct Download {
  VolumeName file;
  std::string path;
  /// nullopt when the file is already there.
  std::optional<std::string> bytes = {};
  int logged_percent = 0;
};

void begin_download(const Call& call, Download& download, Task& task) {
  const std::string compression = call.text("compression");
  if (!compression.empty() && download.file.content != "iso") {
    fail("decompression not supported for " + download.file.content);
  }
  if (!is_one_of(compression, {"", "gz", "lzo", "zst", "bz2"}))
    fail("no decompression method found");
  if (const auto existing = find_volume(call.cluster, call.node, download.file.id())) {
    if (!call.has("checksum")) fail("refusing to override existing file '" + download.path + "'");
    if (const std::string why = checksum_problem(call, existing->image); !why.empty()) {
      task.log.push_back(why);
      fail("refusing to override existing file '" + download.path + "'");
    }
    task.log.emplace_back("OK, got correct file already, no need to download");
    task.work.duration = {};
    return;
  }
  task.log.push_back("downloading " + call.text("url") + " to " + download.path);
  download.bytes = run_wget(call, task);
  task.log.push_back(fmt::format("Length: {} [application/octet-stream]", download.bytes->size()));
}

/// As `wget --progress=dot:giga` does, a line at a time.
void log_progress(Download& download, Task& task, int percent) {
  constexpr int percent_per_line = 10;
  if (!download.bytes || percent < download.logged_percent + percent_per_line) return;
  const Bytes offset = std::ssize(*download.bytes) * download.logged_percent / 100;
  task.log.push_back(fmt::format("{:>6}K ........ ........ ........ ........ {:>2}% 110M 9s",
                                 offset / kib, percent));
  download.logged_percent = percent;
}

void finish_download(const Call& call, Download& download, Task& task) {
  if (!download.bytes) return;
  if (const std::string why = checksum_problem(call, *download.bytes); !why.empty()) fail(why);
  if (!call.text("compression").empty()) {
    const auto compression = parse_compression(call.text("compression"));
    download.bytes = compression ? decompress(*download.bytes, *compression) : std::nullopt;
    if (!download.bytes) fail("decompression failed: exit code 1");
  }
  if (const std::string why = image_problem(download.file, download.path, *download.bytes);
      !why.empty()) {
    fail("failed to verify file: " + why);
  }
  store_file(call.cluster, call.node, download.file, *download.bytes);
  task.log.push_back("download of '" + call.text("url") + "' to '" + download.path + "' finished");
}

Value download_url(Call& call) {
  const Storage& storage = enabled_storage(call.cluster, call.node, call.text("storage"));
  if (!storage.holds_files()) {
    fail("can't upload to storage type '" + storage.type + "', not a file based storage!");
  }
  if (!storage.takes(call.text("content"))) {
    fail("storage '" + storage.name + "' is not configured for content-type '" +
         call.text("content") + "'");
  }
  const VolumeName file = target_file(call);
  active_storage(call.cluster, call.node, storage.name);
  const auto download = std::make_shared<Download>(Download{file, storage.path_of(file)});
  return spawn(
      call,
      {.type = "download",
       .id = file.name.substr(file.name.find('/') + 1),
       .duration = durations::download,
       .begin = [call, download](Task& task) { begin_download(call, *download, task); },
       .progress = [download](Task& task, int percent) { log_progress(*download, task, percent); },
       .finish = [call, download](Task& task) { finish_download(call, *download, task); }});
}

Value query_url(Call& call) {
  HttpResponse response;
  try {
    response = fetch_url(call, "HEAD");
  } catch (const TransportError& error) {
    response = {500, std::string("Can't connect (") + error.what() + ")"};
  }
  if (!response.ok()) {
    fail(fmt::format("invalid server response: '{} {}'", response.status, response.reason));
  }
  const std::string url = call.text("url").substr(0, call.text("url").find('?'));
  Value facts = Value::map({{"filename", url.substr(url.rfind('/') + 1)},
                            {"mimetype", find_header(response.headers, "Content-Type")}});
  if (const auto size = parse_int(find_header(response.headers, "Content-Length"))) {
    facts.set("size", *size);
  }
  return facts;
}

}  // namespace

Routes transfer_routes() {
  const std::string path = "/nodes/{node}/storage/{storage}";
  const std::string file =
      "content:!text(iso|vztmpl|import) filename:!text[..255] checksum:text^checksum-algorithm "
      "checksum-algorithm:text(md5|sha1|sha224|sha256|sha384|sha512)^checksum ";
  const std::string url = "url:!text~https?://.* verify-certificates:bool ";
  const std::string may_store = "/storage/{storage} Datastore.AllocateTemplate";
  const std::string may_fetch = "/ Sys.Audit+Sys.Modify or /nodes/{node} Sys.AccessNetwork";
  return {
      {"POST", path + "/upload", file + "tmpfilename:text~/var/tmp/pveupload-[0-9a-f]+", may_store,
       upload},
      {"POST", path + "/download-url", file + url + "compression:text",
       may_store + " and " + may_fetch, download_url},
      {"GET", "/nodes/{node}/query-url-metadata", url, may_fetch, query_url},
  };
}

}  // namespace slipway::lab::proxmox
