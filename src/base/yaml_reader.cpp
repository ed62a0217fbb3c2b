#include <algorithm>
#include <charconv>
#include <limits>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>
#include <yaml.h>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace slipway {
namespace {

std::string_view view(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

Mark to_mark(const yaml_mark_t& mark) {
  return {static_cast<int>(mark.line) + 1, static_cast<int>(mark.column) + 1};
}

/// A leading zero means octal, as in the Go programs that read what slipway passes on.
std::optional<std::int64_t> read_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int base = text.size() > 1 && text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0o")) {
    base = text[1] == 'x' ? 16 : 8;
    text.remove_prefix(2);
  }
  std::int64_t number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, number, base);
  if (text.starts_with('-') || error != std::errc() || end != last) return std::nullopt;
  return negative ? -number : number;
}

Value resolve_plain(std::string_view text) {
  if (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL") return {};
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  if (const auto integer = read_integer(text)) return *integer;
  if (text == ".inf") return std::numeric_limits<double>::infinity();
  if (text == "-.inf") return -std::numeric_limits<double>::infinity();
  if (text == ".nan") return std::numeric_limits<double>::quiet_NaN();
  if (const auto real = parse_real(text)) return *real;
  return text;
}

class Reader {
 public:
  Reader(std::string_view text, const YamlOptions& options) : text_(text), options_(options) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(
        &parser_, reinterpret_cast<const yaml_char_t*>(text.empty() ? "" : text.data()),
        text.size());
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  std::vector<Value> documents() {
    std::vector<Value> result;
    while (advance() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      advance();
      if (Value document = read_value(1); !document.is_null()) {
        result.push_back(std::move(document));
      }
    }
    return result;
  }

 private:
  static constexpr std::size_t allowed_growth = 4;

  struct Anchor {
    Value value;
    std::size_t values = 0;
    std::size_t bytes = 0;
    std::size_t height = 0;
  };

  [[noreturn]] void fail(Mark mark, std::string problem, std::string hint) const {
    throw InputError({{options_.file, mark, std::move(problem), std::move(hint)}});
  }

  [[noreturn]] void fail_syntax() const {
    const std::string problem = parser_.problem != nullptr ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      fail(mark_at(text_, parser_.problem_offset), "not valid text: " + problem,
           "remove that character");
    }
    const Mark mark = to_mark(parser_.problem_mark);
    std::string context;
    if (parser_.context != nullptr) {
      context = fmt::format(" ({} from line {})", parser_.context, parser_.context_mark.line + 1);
    }
    const bool has_tab = contains(line_at(source_lines(text_), mark), "\t");
    fail(mark, "not valid YAML: " + problem + context,
         has_tab ? "indent with spaces; YAML does not allow tabs there"
                 : "check the indentation, and that each quote and bracket is closed");
  }

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) fail_syntax();
    return event_.type;
  }

  void charge(Mark mark, std::size_t values, std::size_t bytes, std::size_t depth) {
    values_ += values;
    bytes_ += bytes;
    deepest_ = std::max(deepest_, depth);
    if (depth > options_.max_depth) {
      fail(mark, fmt::format("nested more than {} levels deep", options_.max_depth),
           "flatten the structure");
    }
    if (values_ > options_.max_values || bytes_ > allowed_growth * options_.max_bytes) {
      fail(mark,
           fmt::format("more than {} values or {} bytes once aliases are expanded",
                       options_.max_values, allowed_growth * options_.max_bytes),
           "use fewer aliases inside aliases");
    }
  }

  /// Reads the value that starts at the current event.
  Value read_value(std::size_t depth) {
    const Mark mark = to_mark(event_.start_mark);
    if (event_.type == YAML_ALIAS_EVENT) return read_alias(mark, depth);

    const std::size_t values_before = values_;
    const std::size_t bytes_before = bytes_;
    const std::size_t deepest_before = std::exchange(deepest_, 0);
    charge(mark, 1, 0, depth);
    std::string anchor;
    Value value;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = view(event_.data.scalar.anchor);
      value = read_scalar(mark);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = view(event_.data.sequence_start.anchor);
      value = Value::list();
      while (advance() != YAML_SEQUENCE_END_EVENT) value.push(read_value(depth + 1));
    } else {
      anchor = view(event_.data.mapping_start.anchor);
      value = read_map(depth);
    }
    value.set_mark(mark);
    if (!anchor.empty()) {
      keep(anchor, {value, values_ - values_before, bytes_ - bytes_before, deepest_ - depth});
    }
    deepest_ = std::max(deepest_, deepest_before);
    return value;
  }

  /// Anchors inside anchors are each a copy, so these count too.
  void keep(const std::string& name, Anchor anchor) {
    kept_values_ += anchor.values;
    kept_bytes_ += anchor.bytes;
    if (kept_values_ > allowed_growth * options_.max_values ||
        kept_bytes_ > allowed_growth * options_.max_bytes) {
      fail(anchor.value.mark(), "too much is anchored", "use fewer anchors inside anchors");
    }
    anchors_[name] = std::move(anchor);
  }

  Value read_alias(Mark mark, std::size_t depth) {
    const std::string name(view(event_.data.alias.anchor));
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      fail(mark, fmt::format("no anchor named \"{}\" ends before this alias", name),
           fmt::format("define &{} above, or quote the text if it is no alias", name));
    }
    const Anchor& anchor = found->second;
    charge(mark, anchor.values, anchor.bytes, depth + anchor.height);
    return anchor.value;
  }

  Value read_scalar(Mark mark) {
    const auto& scalar = event_.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    charge(mark, 0, text.size(), 0);
    const std::string_view tag = view(scalar.tag);
    if (tag == YAML_STR_TAG || tag == "!") return text;
    if (tag.empty() && scalar.style != YAML_PLAIN_SCALAR_STYLE) return text;
    if (!tag.empty() && tag != YAML_INT_TAG && tag != YAML_FLOAT_TAG && tag != YAML_BOOL_TAG &&
        tag != YAML_NULL_TAG) {
      fail(mark, fmt::format("the tag \"{}\" is not supported", tag),
           "remove the tag, or quote the text");
    }
    Value value = resolve_plain(text);
    if (value.is_null() && (!text.empty() || tag == YAML_NULL_TAG)) return Value::written_null();
    if (options_.as_kubernetes && text.size() <= 3) {
      if (is_one_of(text, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON"})) value = true;
      if (is_one_of(text, {"n", "N", "no", "No", "NO", "off", "Off", "OFF"})) value = false;
    }
    if (value.is_scalar() && !value.is_string()) value.set_spelling(std::string(text));
    return value;
  }

  Value read_map(std::size_t depth) {
    Value map = Value::map();
    std::unordered_map<std::string, int> first_lines;
    std::vector<Value> merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      const bool is_plain =
          event_.type == YAML_SCALAR_EVENT && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      const Mark key_mark = to_mark(event_.start_mark);
      const Value key = read_value(depth + 1);
      if (!key.is_scalar()) {
        fail(key_mark, fmt::format("a key must be text, not {}", key.type_name()),
             "quote the text if it holds brackets or braces");
      }
      advance();
      Value value = read_value(depth + 1);
      if (is_plain && key.text() == "<<") {
        merged.push_back(std::move(value));
      } else if (const auto [first, is_new] = first_lines.emplace(key.text(), key_mark.line);
                 is_new) {
        map.edit_entries().push_back({key.text(), std::move(value), key_mark});
      } else if (options_.as_kubernetes) {
        map.set(key.text(), std::move(value));
      } else {
        report_duplicate(key.text(), key_mark, first->second);
      }
    }
    for (const Value& source : merged) merge_missing(map, source, first_lines);
    return map;
  }

  void report_duplicate(const std::string& key, Mark mark, int first_line) const {
    Diagnostic duplicate{options_.file, mark, fmt::format("duplicate key \"{}\"", key),
                         fmt::format("it is already set on line {}; keep one", first_line)};
    if (options_.duplicates == nullptr) throw InputError({duplicate});
    options_.duplicates->push_back(std::move(duplicate));
  }

  void merge_missing(Value& map, const Value& source,
                     std::unordered_map<std::string, int>& known) const {
    if (!source.is_map() && !source.is_list()) {
      fail(source.mark(), fmt::format("\"<<\" merges a map, not {}", source.type_name()),
           "point it at an anchored map, as in <<: *base");
    }
    for (const Value& item : source.items()) merge_missing(map, item, known);
    for (const Value::Entry& entry : source.entries()) {
      if (known.emplace(entry.key, entry.key_mark.line).second) map.edit_entries().push_back(entry);
    }
  }

  std::string_view text_;
  const YamlOptions& options_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::unordered_map<std::string, Anchor> anchors_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  std::size_t kept_values_ = 0;
  std::size_t kept_bytes_ = 0;
  std::size_t deepest_ = 0;
};

}  // namespace

std::vector<Value> parse_yaml_documents(std::string_view text, const YamlOptions& options) {
  if (text.size() > options.max_bytes) {
    throw InputError({{options.file,
                       {1, 1},
                       fmt::format("larger than the limit of {} bytes", options.max_bytes),
                       "check that this is the right file"}});
  }
  return Reader(text, options).documents();
}

Value parse_yaml(std::string_view text, const YamlOptions& options) {
  std::vector<Value> documents = parse_yaml_documents(text, options);
  if (documents.size() > 1) {
    throw InputError({{options.file, documents[1].mark(), "a second YAML document starts here",
                       "this file holds one document: remove the \"---\" above"}});
  }
  return documents.empty() ? Value() : std::move(documents.front());
}

}  // namespace slipway
