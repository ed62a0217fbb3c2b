#include "cli/program.hpp"

#include <memory>

#include "cli/context.hpp"
#include "cli/request_log.hpp"
#include "cli/text_views.hpp"

namespace slipway::cli {
namespace {

ExitStatus status_for(ErrorKind kind) {
  if (kind == ErrorKind::bad_input) return ExitStatus::bad_input;
  if (kind == ErrorKind::locked) return ExitStatus::locked;
  return kind == ErrorKind::needs_consent ? ExitStatus::changes_pending : ExitStatus::failed;
}

ExitStatus dispatch(std::vector<std::string> words, Console& console, workspace::Runtime runtime) {
  if (words == std::vector<std::string>{"--version"}) words = {"version"};
  const std::vector<Command> commands = all_commands();
  const ParsedLine line = parse_command_line(commands, words);
  if (line.command == nullptr) {
    console.out(line.help);
    return ExitStatus::done;
  }
  Environment variables = runtime.environment;
  const bool is_dumb = variables["TERM"] == "dumb";
  const bool may_colour = !line.arguments.has("--no-color") && variables["NO_COLOR"].empty();
  for (Stream* stream : {&console.out, &console.err}) {
    stream->is_terminal = stream->is_terminal && !is_dumb;
    stream->has_colour = stream->is_terminal && may_colour;
  }
  runtime.notify = [&console](const std::string& text) {
    console.err(console.err.paint(Colour::bold, text) + "\n");
  };

  RequestLog log(runtime.outside, console.err);
  if (line.arguments.has("--verbose")) {
    // It holds references, so it cannot be assigned to.
    std::construct_at(&runtime.outside, node::Outside{log, log, runtime.outside.clock});
  }
  Context context(line.arguments, console, std::move(runtime));
  return line.command->run(context);
}

}  // namespace

int run_program(const std::vector<std::string>& words, Console console,
                workspace::Runtime runtime) {
  try {
    return static_cast<int>(dispatch(words, console, std::move(runtime)));
  } catch (const InputError& error) {
    console.err(std::string(error.what()) + "\n");
    return static_cast<int>(ExitStatus::bad_input);
  } catch (const Error& error) {
    print_error(console.err, error);
    return static_cast<int>(status_for(error.kind()));
  } catch (const std::exception& error) {
    print_error(console.err,
                Error(std::string("internal error: ") + error.what(), "please report this"));
    return static_cast<int>(ExitStatus::failed);
  }
}

}  // namespace slipway::cli
