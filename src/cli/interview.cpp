#include "cli/interview.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/text_views.hpp"

namespace slipway::cli {
namespace {

std::string answer_or_stop(const std::optional<std::string>& line) {
  if (!line) throw Error("stopped; nothing was written");
  return std::string(trim(*line));
}

}  // namespace

bool Interview::can_ask() const {
  return context_.console().read_line && !context_.arguments().has("--yes");
}

void Interview::ask_unless(bool is_obvious, const Question& question, const Take& take) const {
  const Arguments& arguments = context_.arguments();
  const bool is_given = arguments.has(question.flag);
  if (is_given || is_obvious || !can_ask()) {
    if (!is_given && !question.fallback) {
      throw Error(ErrorKind::bad_input,
                  fmt::format("{} is needed: {}", question.flag, question.text),
                  "give it, or answer the questions at a terminal, without --yes");
    }
    try {
      take(is_given ? join(arguments.values(question.flag), ",") : *question.fallback);
    } catch (const Error& error) {
      throw Error(ErrorKind::bad_input, fmt::format("{}: {}", question.flag, error.what()),
                  error.hint());
    }
    return;
  }
  const Stream& err = context_.console().err;
  if (!question.preface.empty()) err("\n" + question.preface + "\n");
  const std::string fallback = question.fallback.value_or("");
  const std::string shown =
      question.fallback ? fmt::format(" [{}]", fallback.empty() ? "none" : printable(fallback))
                        : "";
  while (true) {
    const std::string answer = read(question.text + shown + ": ");
    if (answer.empty() && !question.fallback) {
      err("This has no default. Ctrl-C stops, and writes nothing.\n");
      continue;
    }
    try {
      take(answer.empty() || (answer == "none" && question.fallback == "") ? fallback : answer);
      return;
    } catch (const Error& error) {
      print_error(err, error);
    }
  }
}

std::string Interview::read(const std::string& prompt) const {
  const Console& console = context_.console();
  console.err(console.err.paint(Colour::bold, prompt));
  return answer_or_stop(console.read_line());
}

Secret Interview::read_secret(const std::string& prompt) const {
  const Console& console = context_.console();
  console.set_echo(false);
  console.err(console.err.paint(Colour::bold, prompt));
  const std::optional<std::string> line = console.read_line();
  console.set_echo(true);
  console.err("\n");
  return Secret(answer_or_stop(line));
}

bool Interview::confirm(const std::string& question) const {
  return is_one_of(to_lower(read(question + " [y/N] ")), {"y", "yes"});
}

}  // namespace slipway::cli
