#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/shell_support.hpp"

namespace slipway::cli {
namespace {

void declare(CLI::App& app, const Parameter& parameter, Arguments& arguments,
             const std::string& heading = "Options") {
  const std::string name = split(parameter.names, ',').back();
  const bool is_flag = name.starts_with('-');
  if (is_flag && parameter.value_name.empty()) {
    app.add_flag_callback(
           parameter.names, [&arguments, name] { arguments.add(name, "1"); }, parameter.help)
        ->group(heading);
    return;
  }
  const auto store = [&arguments, name](const CLI::results_t& values) {
    for (const std::string& value : values) arguments.add(name, value);
    return true;
  };
  CLI::Option* option = app.add_option(parameter.names, store, parameter.help)
                            ->type_name(parameter.value_name)
                            ->group(heading);
  if (parameter.repeats) option->take_all();
  if (parameter.repeats && !is_flag) option->expected(1, -1)->allow_extra_args();
  if (!is_flag && !parameter.is_optional) option->required();
}

/// `group` is "slipway", or as in "slipway state".
[[noreturn]] void refuse_word(const std::vector<Command>& commands, const std::string& group,
                              const std::string& word) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    const std::string whole = "slipway " + command.name;
    if (whole.starts_with(group + " "))
      names.push_back(split(whole.substr(group.size() + 1), ' ').front());
  }
  const auto guess = closest_match(word, names);
  throw Error(ErrorKind::bad_input, "there is no command \"" + printable(word) + "\"",
              guess ? "did you mean \"" + *guess + "\"?" : "`" + group + " --help` lists them");
}

/// `name` is as in "slipway state list".
std::string usage_hint(const std::vector<Command>& commands, const std::string& name) {
  for (const Command& command : commands) {
    if ("slipway " + command.name != name) continue;
    return fmt::format("write it as in `{}`, or see `{} --help`", command.example, name);
  }
  return fmt::format("see `{} --help`", name);
}

/// The innermost command on the line.
const CLI::App& chosen(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : chosen(*app.get_subcommands().front());
}

/// As in "slipway state list".
std::string names_of(const CLI::App& app) {
  return (app.get_parent() != nullptr ? names_of(*app.get_parent()) + " " : "") + app.get_name();
}

ParsedLine parse_hidden(const std::vector<std::string>& words) {
  static const std::vector<Command> hidden = {complete_command(), manual_command()};
  ParsedLine line;
  for (const Command& command : hidden) {
    if (words.empty() || words.front() != command.name) continue;
    line.command = &command;
    for (std::size_t index = 1; index < words.size(); ++index)
      line.arguments.add("WORD", words[index]);
  }
  return line;
}

/// Adds the first word of a command that has two. Its help lists the second words.
CLI::App* add_group(CLI::App& app, const std::vector<Command>& commands, const std::string& word) {
  std::vector<std::string> members;
  for (const Command& command : commands) {
    if (command.name.starts_with(word + " ")) members.push_back(split(command.name, ' ').back());
  }
  return app.add_subcommand(word, "One of: " + join(members, ", "))
      ->require_subcommand(1)
      ->fallthrough()
      ->group("Commands")
      ->footer("`slipway " + word + " COMMAND --help` has more.");
}

}  // namespace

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

ParsedLine parse_command_line(const std::vector<Command>& commands,
                              const std::vector<std::string>& words) {
  ParsedLine line = parse_hidden(words);
  if (line.command != nullptr) return line;
  CLI::App app(std::string(program_summary) + ".", "slipway");
  app.require_subcommand(0, 1);
  app.footer(
      "Start with `slipway init`. `slipway COMMAND --help` has a command's options and an "
      "example.");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  for (const Parameter& parameter : global_parameters()) declare(app, parameter, line.arguments);
  std::map<std::string, CLI::App*> groups;
  for (const Command& command : commands) {
    const std::vector<std::string> path = split(command.name, ' ');
    if (path.size() > 1 && !groups.contains(path.front())) {
      groups[path.front()] = add_group(app, commands, path.front());
    }
    CLI::App& sub = *(path.size() > 1 ? *groups[path.front()] : app)
                         .add_subcommand(path.back(), command.summary);
    sub.group("Commands")->footer("Example: " + command.example);
    sub.callback([&line, &command] { line.command = &command; });
    for (const Parameter& parameter : command.parameters) declare(sub, parameter, line.arguments);
    for (const Parameter& parameter : global_parameters()) {
      declare(sub, parameter, line.arguments, "Options of every command");
    }
  }
  try {
    std::vector<std::string> reversed(words.rbegin(), words.rend());
    if (!words.empty() && words.front() == "help") {
      reversed.pop_back();
      reversed.insert(reversed.begin(), "--help");
    }
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    line.command = nullptr;
  } catch (const CLI::ParseError& error) {
    const std::vector<std::string> unread = app.remaining(true);
    const bool lacks_command = &chosen(app) == &app || chosen(app).get_require_subcommand_min() > 0;
    if (lacks_command && !unread.empty() && !unread.front().starts_with('-')) {
      refuse_word(commands, names_of(chosen(app)), unread.front());
    }
    throw Error(ErrorKind::bad_input, printable(error.what()),
                usage_hint(commands, names_of(chosen(app))));
  }
  if (line.command == nullptr) {
    const CLI::App& subject = chosen(app);
    line.help =
        subject.help(subject.get_parent() != nullptr ? names_of(*subject.get_parent()) : "");
  }
  return line;
}

}  // namespace slipway::cli
