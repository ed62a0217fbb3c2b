#include "fleet/load/check_shape.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/load/schema.hpp"

namespace slipway::fleet {
namespace {

using Kind = Shape::Kind;

std::string place(const std::string& path) { return path.empty() ? "the top level" : path; }

bool is_map_kind(const Shape& shape) {
  return shape.kind == Kind::record || shape.kind == Kind::named;
}

std::size_t key_length(std::string_view text) {
  const auto* const end = std::ranges::find_if_not(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
  return static_cast<std::size_t>(end - text.begin());
}

void replace_keeping_mark(Value& value, Value replacement) {
  replacement.set_mark(value.mark());
  value = std::move(replacement);
}

/// The path of a key of that name just below the record, for a key written one level too high.
std::optional<std::string> find_below(const Shape& shape, const std::string& name) {
  for (const Key& key : shape.keys) {
    if (key.shape->kind == Kind::record && key.shape->find(name) != nullptr) return key.name;
  }
  return std::nullopt;
}

class Checker {
 public:
  explicit Checker(const Loading& context) : context_(context) {}

  void check(Value& value, const Shape& shape, const std::string& path) {
    if (shape.sensitive) context_.source.hide(value);
    switch (shape.kind) {
      case Kind::text:
        return check_text(value, *shape.format, path);
      case Kind::integer:
        return check_integer(value, shape, path);
      case Kind::boolean:
        return check_boolean(value, path);
      case Kind::word:
        return check_word(value, shape, path);
      case Kind::text_or_secret:
        if (value.is_scalar() && !trim(value.text()).empty()) return;
        return check_reference(value, shape, path);
      case Kind::secret:
        return check_reference(value, shape, path);
      case Kind::list:
        return check_list(value, shape, path);
      case Kind::record:
        if (value.is_scalar() && !shape.words.empty()) return check_word(value, shape, path);
        return check_map(value, shape, path);
      case Kind::named:
        return check_map(value, shape, path);
      case Kind::document:
        return check_document(value, path);
      case Kind::patch:
        if (value.is_string() || value.is_map() || value.is_list()) return;
        return reject_type(value, path, "a patch", "write the patch itself, or its file's path");
    }
  }

 private:
  void reject(Value& value, std::string problem, std::string hint) const {
    context_.problems.add(value.mark(), std::move(problem), std::move(hint));
    value = rejected_value(value.mark());
  }

  void reject_type(Value& value, const std::string& path, std::string_view wanted,
                   std::string hint) const {
    if (!value.is_scalar()) context_.source.hide(value);
    reject(value, fmt::format("{} must be {}, not {}", place(path), wanted, value.type_name()),
           std::move(hint));
  }

  /// Quoted when that is safe, else "this".
  static std::string mention(const std::string& text, const Format& format) {
    return format.quotable ? fmt::format("\"{}\"", printable(text, 80)) : "this";
  }

  void check_text(Value& value, const Format& format, const std::string& path) const {
    if (value.is_map() && value.size() == 1 && value.contains("cluster")) {
      return reject_type(value, path, format.noun, "quote a name that starts with {cluster}");
    }
    if (!value.is_scalar()) return reject_type(value, path, format.noun, format.hint);
    if (format.accepts(value.text())) return;
    if (!format.quotable && contains(value.text(), "@")) context_.source.hide(value);
    reject(value, fmt::format("{}: {} is not {}", path, mention(value.text(), format), format.noun),
           format.hint);
  }

  void check_integer(Value& value, const Shape& shape, const std::string& path) const {
    const std::string hint = fmt::format("write a number from {} to {}", shape.least, shape.most);
    if (!value.is_scalar()) return reject_type(value, path, "a whole number", hint);
    // Read from the spelling, so that `vlan: 010` is 10 with or without quotes, never octal.
    auto number = parse_int(trim(value.text()));
    if (!number) number = value.to_int();
    if (number && *number >= shape.least && *number <= shape.most) {
      return replace_keeping_mark(value, *number);
    }
    reject(value,
           fmt::format("{}: \"{}\" is {}", path, printable(value.text(), 80),
                       number ? "out of range" : "not a whole number"),
           hint);
  }

  void check_boolean(Value& value, const std::string& path) const {
    const std::string text = to_lower(value.text());
    const bool is_true = is_one_of(text, {"true", "yes", "on", "1"});
    if (is_true || is_one_of(text, {"false", "no", "off", "0"})) {
      return replace_keeping_mark(value, is_true);
    }
    reject_type(value, path, "true or false", "write true or false");
  }

  void check_word(Value& value, const Shape& shape, const std::string& path) const {
    if (is_one_of(value.text(), shape.words)) return;
    const std::string choices = "write one of: " + join(shape.words, ", ");
    if (!value.is_scalar()) return reject_type(value, path, "a word", choices);
    reject(value, fmt::format("{} cannot be \"{}\"", path, printable(value.text(), 80)),
           suggest(value.text(), shape.words, choices));
  }

  [[nodiscard]] std::string reference_forms() const {
    std::vector<std::string> forms;
    forms.reserve(context_.schema.reference_kinds.size());
    for (const ReferenceKind& kind : context_.schema.reference_kinds)
      forms.push_back(fmt::format("{{{}: {}}}", kind.name, kind.form));
    const std::string last = forms.back();
    forms.pop_back();
    return join(forms, ", ") + " or " + last;
  }

  /// Whatever is wrong here may be the secret itself, so nothing of it is quoted.
  void check_reference(Value& value, const Shape& shape, const std::string& path) const {
    const Key* key =
        value.is_map() && value.size() == 1 ? shape.find(value.entries()[0].key) : nullptr;
    if (key != nullptr && key->shape->format->accepts(value[key->name].text())) return;
    context_.source.hide(value);
    const std::string forms = "write one of " + reference_forms();
    if (key != nullptr) {
      const Format& format = *key->shape->format;
      reject(value, fmt::format("{}.{} is not {}", path, key->name, format.noun), format.hint);
    } else if (value.is_scalar() && shape.kind == Kind::secret) {
      reject(value, path + " is a secret, and takes a reference rather than a literal value",
             "move the value to .env or a store, and " + forms);
    } else {
      const bool one_key = value.is_map() && value.size() == 1;
      reject(value, path + " is not a reference",
             one_key ? suggest(value.entries()[0].key, shape.key_names(), forms) : forms);
    }
  }

  void check_list(Value& value, const Shape& shape, const std::string& path) {
    if (!value.is_list()) {
      check(value, *shape.item, path);
      // A lone map stays one until the layers are merged, because maps merge and lists do not.
      if (value.is_map() && shape.item->kind == Kind::record) return;
      return replace_keeping_mark(value, Value::list({value}));
    }
    check_count(value, shape, path);
    for (Value& item : value.edit_items()) check(item, *shape.item, path);
  }

  void check_count(const Value& value, const Shape& shape, const std::string& path) const {
    if (shape.most == 0 || value.size() <= static_cast<std::size_t>(shape.most)) return;
    context_.problems.add(value.mark(), fmt::format("{} has {} entries", path, value.size()),
                          fmt::format("the most is {}", shape.most));
  }

  void check_map(Value& value, const Shape& shape, const std::string& path) {
    if (!value.is_map()) {
      if (shape.may_hold_secret()) context_.source.hide(value);
      return reject_type(value, path, "a map",
                         shape.kind == Kind::record
                             ? "its keys are " + join(shape.key_names(), ", ")
                             : "write each entry as name: value, without a dash");
    }
    // Labels and the like are not ours to interpret, so an `x-` name among them is a real one.
    const bool holds_anchors = shape.kind == Kind::record || shape.item->kind == Kind::record;
    Value checked = Value::map();
    for (Value::Entry& entry : value.edit_entries()) {
      if (holds_anchors && entry.key.starts_with("x-")) {
        if (entry.value.is_scalar()) context_.source.hide(entry.value);
        continue;
      }
      const Shape* inner = shape.child(entry.key);
      if (inner == nullptr) {
        const auto meant = report_unknown(entry, shape, path);
        // The key that was meant is then not also reported as missing.
        if (meant && !value.contains(*meant) && !checked.contains(*meant)) {
          checked.edit_entries().push_back(
              {*meant, rejected_value(entry.key_mark), entry.key_mark});
        }
      } else if (check_entry(entry, shape, *inner, path)) {
        checked.edit_entries().push_back({entry.key, std::move(entry.value), entry.key_mark});
      }
    }
    replace_keeping_mark(value, std::move(checked));
    check_count(value, shape, path);
  }

  /// False when the entry is to be dropped.
  bool check_entry(Value::Entry& entry, const Shape& map, const Shape& inner,
                   const std::string& path) {
    const bool is_named = map.kind == Kind::named;
    if (is_named && !map.format->accepts(entry.key)) {
      if (!map.format->quotable) context_.source.hide_line(entry.key_mark.line);
      context_.problems.add(
          entry.key_mark,
          fmt::format("{}: {} is not {}", path, mention(entry.key, *map.format), map.format->noun),
          map.format->hint);
      if (!is_map_kind(inner)) {
        if (inner.may_hold_secret()) context_.source.hide(entry.value);
        return false;
      }
    }
    if (entry.value.is_null()) {
      if (entry.value.is_written_null()) return true;
      if (!is_named) return false;
      replace_keeping_mark(entry.value, is_map_kind(inner) ? Value::map() : Value(""));
    }
    check(entry.value, inner, path_to(path, entry.key));
    return true;
  }

  /// Gives the key that was probably meant.
  [[nodiscard]] std::optional<std::string> report_unknown(const Value::Entry& entry,
                                                          const Shape& shape,
                                                          const std::string& path) const {
    // `{token:abc}` is one key, and its tail may be a secret.
    const std::string name = entry.key.substr(0, key_length(entry.key));
    const bool is_cut = name != entry.key;
    auto meant = closest_match(name, shape.key_names());
    const Shape* likely = meant ? shape.child(*meant) : nullptr;
    const bool is_harmless =
        entry.value.type() == Value::Type::boolean || entry.value.is_null() ||
        (likely != nullptr && !likely->may_hold_secret() && entry.value.is_scalar());
    if (!is_harmless) context_.source.hide(entry.value);
    if (is_cut) context_.source.hide_line(entry.key_mark.line);

    std::string hint = "the keys here are " + join(shape.key_names(), ", ");
    if (meant == name) {
      hint = "put a colon and a space after the key";
    } else if (meant) {
      hint = fmt::format("did you mean \"{}\"?", *meant);
    } else if (const auto below = find_below(shape, name)) {
      hint = fmt::format("it belongs under \"{}\"; check its indentation", *below);
    }
    context_.problems.add(entry.key_mark,
                          fmt::format("unknown key \"{}{}\" in {}", printable(name, 80),
                                      is_cut ? "..." : "", place(path)),
                          hint);
    return meant;
  }

  void check_document(Value& value, const std::string& path) const {
    if (value.is_map()) return;
    if (!value.is_string() || !formats::path.accepts(value.text()) ||
        contains(value.text(), ": ")) {
      return reject_type(value, path, "a map or a file's path",
                         "write the map itself, without quotes or a |");
    }
    const Path file = context_.path(value.text(), value.mark());
    context_.named.documents[path] = file;
    const auto documents = context_.read_yaml(file);
    if (!documents) {
      value = rejected_value(value.mark());
    } else if (documents->size() > 1 || (!documents->empty() && !documents->front().is_map())) {
      reject(value, fmt::format("{}: {} must hold one map", path, file.resolved),
             "write key: value lines there, in a single YAML document");
    } else {
      replace_keeping_mark(value, documents->empty() ? Value::map() : documents->front());
    }
  }

  const Loading& context_;
};

void gather_keys(const Shape& shape, std::set<std::string>& plain, std::set<std::string>& risky) {
  if (shape.item) gather_keys(*shape.item, plain, risky);
  for (const Key& key : shape.keys) {
    const bool is_risky = shape.kind == Kind::secret ||
                          (key.shape->may_hold_secret() && key.shape->kind != Kind::record);
    (is_risky ? risky : plain).insert(key.name);
    gather_keys(*key.shape, plain, risky);
  }
}

}  // namespace

void check_shape(Value& file, const Loading& context) {
  Checker(context).check(file, *context.schema.file, "");
}

void check_required(const Field& field, Problems& problems) {
  if (!field.present()) return;
  if (field.shape().kind == Kind::list) {
    for (const Field& item : field.items()) check_required(item, problems);
  }
  if (!is_map_kind(field.shape()) || field.value().is_scalar()) return;
  // Your own component takes no catalogue keys, whatever its name.
  const bool is_own_component =
      field.shape().find("manifests") != nullptr &&
      (field["chart"].written() || field["manifests"].written() || field["git"].written());
  for (const Key& key : field.shape().keys) {
    if (!key.required || field[key.name].written() || is_own_component) continue;
    const std::string& about = key.description;
    problems.add(field.mark(), fmt::format("{} needs \"{}\"", place(field.path()), key.name),
                 fmt::format("add it ({}{})", to_lower(about.substr(0, 1)),
                             about.substr(1, about.size() - 2)));
  }
  for (const Field& entry : field.entries()) {
    const bool is_layer =
        field.path().empty() && is_one_of(entry.name(), {"components", "defaults", "clusters"});
    if (!is_layer) check_required(entry, problems);
  }
}

bool has_only_plain_keys(const Schema& schema, std::string_view line) {
  std::set<std::string> plain;
  std::set<std::string> risky;
  gather_keys(*schema.file, plain, risky);
  bool starts_with_key = false;
  for (std::size_t at = line.find_first_not_of(" \t-"); at < line.size();) {
    const std::size_t length = key_length(line.substr(at));
    const std::string word(line.substr(at, length));
    const bool is_key = line.substr(at + length).starts_with(':') &&
                        (at + length + 1 == line.size() || line[at + length + 1] == ' ');
    if (risky.contains(word) || (is_key ? !plain.contains(word) : !starts_with_key)) return false;
    starts_with_key = true;
    at += length + 1;
  }
  return starts_with_key;
}

}  // namespace slipway::fleet
