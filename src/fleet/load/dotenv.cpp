#include "fleet/load/dotenv.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/diagnostics.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "fleet/load/load.hpp"

namespace slipway::fleet {
namespace {

class DotenvReader {
 public:
  DotenvReader(std::string_view text, const std::string& file) : text_(text), file_(file) {}

  Environment read() {
    for (; at_ < text_.size(); at_ = line_end() + 1) {
      skip_blanks();
      if (!at_end_of_content()) read_assignment();
    }
    if (!found_.empty()) throw InputError(std::move(found_));
    return variables_;
  }

 private:
  [[nodiscard]] std::size_t next_of(const char* characters) const {
    return std::min(text_.find_first_of(characters, at_), text_.size());
  }
  [[nodiscard]] std::size_t line_end() const { return next_of("\n"); }
  [[nodiscard]] bool at_end_of_content() const { return at_ == line_end() || text_[at_] == '#'; }
  void skip_blanks() { at_ = std::min(text_.find_first_not_of(" \t", at_), text_.size()); }

  void fail(std::size_t position, std::string problem, std::string hint) {
    found_.push_back({file_, mark_at(text_, position), std::move(problem), std::move(hint)});
  }

  std::string read_word() {
    const std::size_t start = at_;
    at_ = next_of("= \t\n");
    std::string word = text_.substr(start, at_ - start);
    skip_blanks();
    return word;
  }

  void read_assignment() {
    const std::size_t start = at_;
    std::string name = read_word();
    if (name == "export" && text_[at_] != '=') {
      name = read_word();
      if (formats::variable.accepts(name) && at_end_of_content()) return;
    }
    // A line that fails here may be part of a secret, so not even its start is quoted.
    if (!formats::variable.accepts(name) || text_[at_] != '=') {
      return fail(start, "this line is not NAME=value",
                  "put a value that spans lines in quotes, and start a comment with #");
    }
    const std::size_t after_equals = ++at_;
    skip_blanks();
    if (text_[at_] == '"' || text_[at_] == '\'') return read_quoted(name);
    const std::string_view rest =
        std::string_view(text_).substr(after_equals, line_end() - after_equals);
    variables_[name] = trim(rest.substr(0, std::min(rest.find(" #"), rest.find("\t#"))));
  }

  void read_quoted(const std::string& name) {
    const std::size_t opening = at_;
    const char quote = text_[at_++];
    std::string value;
    for (; at_ < text_.size() && text_[at_] != quote; ++at_) {
      constexpr std::string_view escapes = "nrt\"\\$`";
      constexpr std::string_view meanings = "\n\r\t\"\\$`";
      const std::size_t escape = quote == '"' && text_[at_] == '\\' ? escapes.find(text_[at_ + 1])
                                                                    : std::string_view::npos;
      value += escape == std::string_view::npos ? text_[at_] : meanings[escape];
      if (escape != std::string_view::npos) ++at_;
    }
    if (at_ == text_.size()) {
      return fail(opening, fmt::format("the quote that opens {} is never closed", name),
                  "end the value with the same quote");
    }
    ++at_;
    skip_blanks();
    if (!at_end_of_content()) {
      return fail(at_, fmt::format("text follows the quote that closes {}", name),
                  "quote the whole value, with the kind of quote that it does not hold");
    }
    variables_[name] = std::move(value);
  }

  std::string text_;
  const std::string& file_;
  std::size_t at_ = 0;
  Environment variables_;
  std::vector<Diagnostic> found_;
};

}  // namespace

Environment parse_dotenv(std::string_view text, const std::string& file) {
  return DotenvReader(text, file).read();
}

Environment with_dotenv(const std::string& directory, const Environment& real) {
  const std::string path = join_path(directory, ".env");
  // Python's virtual environments are often a folder of this name.
  if (path_exists(join_path(path, "."))) return real;
  Environment all = real;
  all.merge(parse_dotenv(read_text_file_if_present(path, max_file_bytes).value_or(""), path));
  return all;
}

}  // namespace slipway::fleet
