#include "cli/console.hpp"

#include <array>
#include <cstdio>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

namespace slipway::cli {
namespace {

Stream stream_of(std::FILE* file) {
  return {[file](std::string_view text) {
            std::fwrite(text.data(), 1, text.size(), file);
            std::fflush(file);
          },
          ::isatty(::fileno(file)) != 0};
}

/// Unbuffered, so that a signal ends the wait.
std::optional<std::string> read_standard_input() {
  std::string line;
  for (char c = 0; ::read(STDIN_FILENO, &c, 1) == 1; line += c) {
    if (c == '\n') return line;
  }
  return std::nullopt;
}

void set_echo(bool is_on) {
  termios mode{};
  if (::tcgetattr(STDIN_FILENO, &mode) != 0) return;
  mode.c_lflag = is_on ? mode.c_lflag | ECHO : mode.c_lflag & ~tcflag_t{ECHO};
  ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

TerminalSize terminal_size() {
  winsize size{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
    return {};
  return {size.ws_col, size.ws_row};
}

}  // namespace

std::string Stream::paint(Colour colour, std::string_view text) const {
  constexpr std::array<int, 6> codes = {0, 1, 2, 31, 32, 33};
  if (!has_colour || colour == Colour::none) return std::string(text);
  return fmt::format("\x1B[{}m{}\x1B[0m", codes.at(static_cast<std::size_t>(colour)), text);
}

Console standard_console() {
  Console console{.out = stream_of(stdout),
                  .err = stream_of(stderr),
                  .set_echo = set_echo,
                  .size = terminal_size};
  if (::isatty(STDIN_FILENO) != 0 && console.err.is_terminal)
    console.read_line = read_standard_input;
  return console;
}

}  // namespace slipway::cli
