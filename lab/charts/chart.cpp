#include "lab/charts/chart.hpp"

#include <memory>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/process/tools.hpp"

namespace slipway::lab::charts {
namespace {

constexpr std::string_view separator = "\n---\n";

const std::map<std::string, std::string_view>& data_files() {
  static const std::map<std::string, std::string_view> files = {
#include "chart_files.inc"
  };
  return files;
}

std::string_view text_of(const std::string& chart) {
  return data_files().at(known_charts().contains(chart) ? chart : "_any");
}

Value header_in(std::string_view text) { return parse_yaml(text.substr(0, text.find(separator))); }

Value definition(const Value& group, const Value::Entry& kind, const char* scope) {
  const std::vector<std::string> api = split(group["api"].text(), '/');
  const Value schema =
      Value::map({{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}});
  Value version = Value::map({{"name", api.at(1)}, {"served", true}, {"storage", true}});
  version.at("schema").set("openAPIV3Schema", schema);
  if (!group["noStatus"].is_true()) version.at("subresources").set("status", Value::map());
  Value made =
      Value::map({{"apiVersion", "apiextensions.k8s.io/v1"}, {"kind", "CustomResourceDefinition"}});
  made.at("metadata").set("name", kind.value.text() + "." + api[0]);
  if (group["large"].is_true()) made.at("metadata").at("annotations").set(large_annotation, "true");
  if (api[0].ends_with(".k8s.io")) {
    made.at("metadata")
        .at("annotations")
        .set("api-approved.kubernetes.io", "unapproved, a stand-in");
  }
  made.at("spec")
      .set("group", api[0])
      .set("scope", scope)
      .set("names", Value::map({{"kind", kind.key}, {"plural", kind.value}}))
      .set("versions", Value::list({version}));
  return made;
}

Value definitions(const Value& header) {
  Value all = Value::list();
  for (const Value& group : header["crds"].items()) {
    for (const Value::Entry& kind : group["kinds"].entries()) {
      all.push(definition(group, kind, "Namespaced"));
    }
    for (const Value::Entry& kind : group["clusterKinds"].entries()) {
      all.push(definition(group, kind, "Cluster"));
    }
  }
  return all;
}

la_ssize_t append_to(archive* /*writer*/, void* target, const void* bytes, std::size_t size) {
  static_cast<std::string*>(target)->append(static_cast<const char*>(bytes), size);
  return static_cast<la_ssize_t>(size);
}

std::string pack(const std::string& folder, const std::map<std::string, std::string>& files) {
  std::string packed;
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_write_new(), archive_write_free);
  archive* writer = owner.get();
  archive_write_add_filter_gzip(writer);
  archive_write_set_filter_option(writer, "gzip", "timestamp", nullptr);
  archive_write_set_format_pax_restricted(writer);
  archive_write_set_bytes_per_block(writer, 0);
  bool is_fine = archive_write_open(writer, &packed, nullptr, append_to, nullptr) == ARCHIVE_OK;
  for (const auto& [name, content] : files) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), (folder + "/" + name).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(content));
    is_fine = is_fine && archive_write_header(writer, entry.get()) == ARCHIVE_OK &&
              archive_write_data(writer, content.data(), content.size()) >= 0;
  }
  if (!is_fine || archive_write_close(writer) != ARCHIVE_OK) {
    throw Error("cannot pack the chart " + folder);
  }
  return packed;
}

}  // namespace

const std::map<std::string, Value>& known_charts() {
  static const std::map<std::string, Value> headers = [] {
    std::map<std::string, Value> found;
    for (const auto& [name, text] : data_files()) {
      if (!name.starts_with('_')) found[name] = header_in(text);
    }
    return found;
  }();
  return headers;
}

RealChart RealChart::read(const std::string& path) {
  const auto show = [&](const char* part) {
    const CommandResult result = run({{find_tool("helm"), "show", part, path}});
    if (result.status != 0) throw Error(ErrorKind::bad_input, printable(trim(result.err)));
    return parse_yaml_documents(result.out);
  };
  return {show("chart").at(0), show("crds"), read_file(path)};
}

Value Chart::metadata() const {
  if (real) return real->metadata;
  Value fields = Value::map({{"apiVersion", "v2"},
                             {"name", name},
                             {"version", version},
                             {"description", "A stand-in from slipway-lab"}});
  const auto known = known_charts().find(name);
  if (known != known_charts().end() && known->second.contains("kubeVersion")) {
    fields.set("kubeVersion", known->second["kubeVersion"]);
  }
  return fields;
}

std::vector<Value> Chart::folder_crds() const {
  if (real) return real->folder_crds;
  const Value header = header_in(text_of(name));
  return header["crdsInFolder"].is_true() ? definitions(header).items() : std::vector<Value>();
}

std::string Chart::archive() const {
  if (real) return real->archive;
  const std::string_view text = text_of(name);
  const Value header = header_in(text);
  const auto define = [](const char* part, std::string_view content) {
    return fmt::format("{{{{ define \"lab.{}\" }}}}\n{}\n{{{{ end }}}}\n", part, content);
  };
  std::map<std::string, std::string> files = {
      {"Chart.yaml", to_yaml(metadata())},
      {"values.yaml", to_yaml(header["values"])},
      {"templates/_expand.tpl", std::string(data_files().at("_expand"))},
      {"templates/_items.tpl",
       define("items", text.substr(text.find(separator) + separator.size())) +
           define("crds", to_json(definitions(header)))},
      {"templates/objects.yaml", "{{ include \"lab.render\" . }}\n"}};
  for (const Value& crd : folder_crds()) {
    files["crds/" + crd["metadata"]["name"].text() + ".yaml"] = to_yaml(crd);
  }
  return pack(name, files);
}

}  // namespace slipway::lab::charts
