#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace slipway::cli {
namespace {

const std::vector<Parameter>& global_parameters() {
  static const std::vector<Parameter> parameters = {
      {"-f,--file", "The fleet file (default: fleet.yaml)", "FILE"},
      {"-c,--cluster", "Only this cluster; repeatable (default: all)", "CLUSTER", true},
      {"--json", "Print results as JSON"},
      {"-v,--verbose", "Log each request"},
      {"--no-color", "Print no colour; NO_COLOR does the same"},
  };
  return parameters;
}

void declare(CLI::App& app, const Parameter& parameter, Arguments& arguments) {
  const std::string name = split(parameter.names, ',').back();
  const bool is_flag = name.starts_with('-');
  if (is_flag && parameter.value_name.empty()) {
    app.add_flag_callback(
        parameter.names, [&arguments, name] { arguments.add(name, "1"); }, parameter.help);
    return;
  }
  const auto store = [&arguments, name](const CLI::results_t& values) {
    for (const std::string& value : values) arguments.add(name, value);
    return true;
  };
  CLI::Option* option =
      app.add_option(parameter.names, store, parameter.help)->type_name(parameter.value_name);
  if (parameter.repeats) option->take_all();
  if (parameter.repeats && !is_flag) option->expected(1, -1)->allow_extra_args();
  if (!is_flag && !parameter.is_optional) option->required();
}

[[noreturn]] void refuse_word(const std::vector<Command>& commands, const std::string& word) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(split(command.name, ' ').front());
  const auto guess = closest_match(word, names);
  throw Error(ErrorKind::bad_input, "there is no command \"" + printable(word) + "\"",
              guess ? "did you mean \"" + *guess + "\"?" : "`slipway --help` lists them");
}

}  // namespace

ParsedLine parse_command_line(const std::vector<Command>& commands,
                              const std::vector<std::string>& words) {
  ParsedLine line;
  CLI::App app("Runs Kubernetes clusters on Proxmox VE from one fleet.yaml.", "slipway");
  app.require_subcommand(0, 1);
  for (const Parameter& parameter : global_parameters()) declare(app, parameter, line.arguments);
  std::map<std::string, CLI::App*> groups;
  for (const Command& command : commands) {
    const std::vector<std::string> path = split(command.name, ' ');
    if (path.size() > 1 && !groups.contains(path.front())) {
      groups[path.front()] =
          app.add_subcommand(path.front(), "See `slipway " + path.front() + " --help`")
              ->require_subcommand(1)
              ->fallthrough();
    }
    CLI::App& sub = *(path.size() > 1 ? *groups[path.front()] : app)
                         .add_subcommand(path.back(), command.summary);
    sub.footer("Example: " + command.example);
    sub.callback([&line, &command] { line.command = &command; });
    for (const Parameter& parameter : command.parameters) declare(sub, parameter, line.arguments);
    for (const Parameter& parameter : global_parameters()) declare(sub, parameter, line.arguments);
  }
  try {
    std::vector<std::string> reversed(words.rbegin(), words.rend());
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    line.command = nullptr;
  } catch (const CLI::ParseError& error) {
    const std::vector<std::string> unread = app.remaining();
    if (app.get_subcommands().empty() && !unread.empty() && !unread.front().starts_with('-')) {
      refuse_word(commands, unread.front());
    }
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    throw Error(ErrorKind::bad_input, printable(error.what()),
                "see `slipway " + command + "--help`");
  }
  if (line.command == nullptr) line.help = app.help();
  return line;
}

}  // namespace slipway::cli
