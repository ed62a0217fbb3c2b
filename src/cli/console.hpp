#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace slipway::cli {

enum class Colour { none, bold, dim, red, green, yellow };

struct Stream {
  std::function<void(std::string_view)> write;
  bool is_terminal = false;
  bool has_colour = false;

  void operator()(std::string_view text) const { write(text); }
  [[nodiscard]] std::string paint(Colour colour, std::string_view text) const;
};

struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

struct Console {
  /// Results go to `out`; progress, questions and errors to `err`.
  Stream out;
  Stream err;
  /// Unset without a terminal. Gives nullopt at the end of input, or on Ctrl-C.
  std::function<std::optional<std::string>()> read_line = {};
  /// Whether what is typed is shown.
  std::function<void(bool)> set_echo = [](bool /*is_on*/) {};
  std::function<TerminalSize()> size = [] { return TerminalSize{}; };
};

/// The process's own streams.
Console standard_console();

}  // namespace slipway::cli
