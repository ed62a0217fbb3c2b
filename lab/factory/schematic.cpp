#include "lab/factory/schematic.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::lab {
namespace {

struct Field {
  enum class Shape { text, plain, texts, object, objects, anything };

  std::string name;
  Shape shape;
  std::string go_type = {};
  std::vector<Field> fields = {};
};
using enum Field::Shape;

const Field& schematic_type() {
  static const Field type{
      "",
      object,
      "Schematic",
      {{"owner", text},
       {"overlay", object, "Overlay", {{"image", text}, {"name", text}, {"options", anything}}},
       {"customization",
        object,
        "Customization",
        {{"extraKernelArgs", texts},
         {"meta", objects, "MetaValue", {{"key", plain}, {"value", text}}},
         {"systemExtensions", object, "SystemExtensions", {{"officialExtensions", texts}}},
         {"bootloader", text},
         {"secureboot",
          object,
          "SecureBootCustomization",
          {{"includeWellKnownCertificates", plain}}}}}}};
  return type;
}

/// Quotes as Go's YAML writer does: double for text that looks like another type, else single.
std::string scalar(const std::string& value) {
  if (value.empty() || parse_real(value) ||
      is_one_of(to_lower(value), {"true", "false", "null", "~", "yes", "no", "on", "off"})) {
    return '"' + value + '"';
  }
  const bool is_plain = !contains("#,[]{}&*!|>'\"%@` ", value.substr(0, 1)) &&
                        !value.starts_with("- ") && value != "-" && !value.ends_with(' ') &&
                        !value.ends_with(':') && !contains(value, ": ") && !contains(value, " #");
  return is_plain ? value : "'" + replace_all(value, "'", "''") + "'";
}

void require(bool condition, const Field& field, const Value& value) {
  if (condition) return;
  throw Error("yaml: unmarshal errors: cannot unmarshal " + std::string(value.type_name()) +
              " into " + (field.name.empty() ? "schematic.Schematic" : field.name));
}

std::string write_fields(const Field& type, const Value& value, const std::string& indent);

std::string write_items(const Field& field, const Value& list, const std::string& indent) {
  require(list.is_list(), field, list);
  std::string lines;
  for (const Value& item : list.items()) {
    if (field.shape == objects) {
      lines += indent + "- " + std::string(trim(write_fields(field, item, indent + "  "))) + "\n";
    } else {
      require(item.is_scalar(), field, item);
      lines += indent + "- " + scalar(item.text()) + "\n";
    }
  }
  return lines;
}

std::string write_options(const Value& options, const std::string& indent) {
  std::vector<std::string> lines;
  for (const auto& [key, value, mark] : options.entries()) {
    lines.push_back(indent + key + ": " +
                    (value.is_string() ? scalar(value.text()) : value.text()) + "\n");
  }
  std::ranges::sort(lines);
  return join(lines, "");
}

std::string write_fields(const Field& type, const Value& value, const std::string& indent) {
  require(value.is_map(), type, value);
  for (const auto& entry : value.entries()) {
    if (std::ranges::find(type.fields, entry.key, &Field::name) != type.fields.end()) continue;
    throw Error("yaml: unmarshal errors: field " + entry.key + " not found in type schematic." +
                type.go_type);
  }
  std::string lines;
  for (const Field& field : type.fields) {
    const Value& child = value[field.name];
    if (child.is_null()) continue;
    if (field.shape == text || field.shape == plain) {
      require(child.is_scalar(), field, child);
      if (child.text().empty() || child == Value(false)) continue;
      lines += indent + field.name + ": " +
               (field.shape == text ? scalar(child.text()) : child.text()) + "\n";
      continue;
    }
    const std::string deeper = indent + "    ";
    const std::string body = field.shape == object     ? write_fields(field, child, deeper)
                             : field.shape == anything ? write_options(child, deeper)
                                                       : write_items(field, child, deeper);
    if (!body.empty()) lines += indent + field.name + ":\n" + body;
  }
  return lines;
}

}  // namespace

std::string canonical_schematic(const Value& schematic) {
  const std::string lines = write_fields(schematic_type(), schematic, "");
  return contains("\n" + lines, "\ncustomization:\n") ? lines : lines + "customization: {}\n";
}

}  // namespace slipway::lab
