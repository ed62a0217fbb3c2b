#pragma once

// Where in the fleet file things were written, for errors that point there.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/value.hpp"

namespace slipway::fleet {

/// The place of a map, and of each key written in it (or in the `defaults` under it).
struct Marks {
  Mark self;
  /// By the file's own key names.
  std::map<std::string, Mark> keys = {};

  [[nodiscard]] bool stated(const std::string& key) const { return keys.contains(key); }
  /// The key's place, or the map's when the key was left out.
  Mark operator[](const std::string& key) const { return stated(key) ? keys.at(key) : self; }
};

/// The fleet file's text. Only diagnostic() lets a line of it out, and without its comment.
class Source {
 public:
  Source() = default;
  Source(std::string file, std::string_view text)
      : file_(std::move(file)), lines_(source_lines(text)) {}

  [[nodiscard]] const std::string& file() const { return file_; }
  /// Carries the source line, unless that may hold a secret.
  [[nodiscard]] Diagnostic diagnostic(Mark mark, std::string problem, std::string hint) const;

  /// Keeps every line of the value out of diagnostics.
  void hide(const Value& value);
  void hide_line(int number) { hidden_lines_.insert(number); }

 private:
  std::string file_;
  std::vector<std::string> lines_;
  std::set<int> hidden_lines_;
};

/// Gathers a run's mistakes, so that all are reported together.
class Problems {
 public:
  explicit Problems(const Source& source) : source_(source) {}

  /// A mistake in the fleet file.
  void add(Mark mark, std::string problem, std::string hint);
  /// A mistake in another file.
  void add(Diagnostic diagnostic) { elsewhere_.push_back(std::move(diagnostic)); }
  [[nodiscard]] std::size_t count() const { return here_.size() + elsewhere_.size(); }
  /// Throws InputError if there is any.
  void throw_if_any() const;

 private:
  const Source& source_;
  std::vector<Diagnostic> here_;
  std::vector<Diagnostic> elsewhere_;
};

}  // namespace slipway::fleet
