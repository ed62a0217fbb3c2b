// Each shell's script only passes the line to `slipway __complete`, so it never goes out of date.

#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "cli/context.hpp"
#include "cli/shell_support.hpp"
#include "fleet/load/load.hpp"
#include "secrets/stores.hpp"

namespace slipway::cli {
namespace {

const std::map<std::string, std::string> completion_scripts = {
    {"bash", R"sh(_slipway() {
  local line word=${COMP_WORDS[COMP_CWORD]}
  [[ $word != = ]] || word=
  COMPREPLY=()
  while IFS= read -r line; do
    if [[ $line == :files ]]; then
      compopt -o default 2>/dev/null
    else
      COMPREPLY+=("${line%%$'\t'*}")
    fi
  done < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$word" 2>/dev/null)
}
complete -F _slipway slipway
)sh"},
    {"zsh", R"sh(#compdef slipway
_slipway() {
  local -a lines
  lines=(${(f)"$("${words[1]}" __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ ${lines[1]} == :files ]]; then
    _files
  else
    lines=("${(@)lines/$'\t'/:}")
    _describe slipway lines
  fi
}
if [[ ${funcstack[1]} == _slipway ]]; then _slipway "$@"; else compdef _slipway slipway; fi
)sh"},
    {"fish", R"sh(function __slipway_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l lines (command $words[1] __complete $words[2..] "$word" 2>/dev/null)
    if test "$lines[1]" = :files
        __fish_complete_path "$word"
    else
        string join \n -- $lines
    end
end
complete -c slipway -f -a '(__slipway_complete)'
)sh"}};

std::vector<std::string> shell_names() {
  std::vector<std::string> names;
  names.reserve(completion_scripts.size());
  for (const auto& [shell, script] : completion_scripts) names.push_back(shell);
  return names;
}

/// Descriptions, by word.
using Candidates = std::map<std::string, std::string>;

class Completer {
 public:
  Completer(const std::vector<std::string>& before, Environment environment)
      : environment_(std::move(environment)), parameters_(global_parameters()) {
    for (const std::string& word : before) take(word);
  }

  [[nodiscard]] std::string complete(const std::string& word) const {
    const Parameter* filled = awaited_ ? &*awaited_ : next_positional();
    const bool wants_flag = !awaited_ && word.starts_with('-');
    if (!wants_flag && filled != nullptr && is_one_of(kind_of(*filled), {"FILE", "DIR", "PLACE"})) {
      return ":files\n";
    }
    Candidates candidates;
    if (!wants_flag && filled != nullptr) {
      candidates = values_for(*filled);
    } else {
      candidates = wants_flag || has_command_ ? flags() : next_command_words();
    }
    std::string lines;
    for (const auto& [name, description] : candidates) {
      if (name.starts_with(word))
        lines += name + (description.empty() ? "" : "\t") + description + "\n";
    }
    return lines;
  }

 private:
  static std::string kind_of(const Parameter& parameter) {
    return is_positional(parameter) ? parameter.names : parameter.value_name;
  }

  void take(const std::string& word) {
    // bash makes three words of `--file=x`.
    if (word == "=") return;
    if (awaited_) {
      if (awaited_->names == "-f,--file") file_ = word;
      awaited_.reset();
    } else if (word.starts_with('-')) {
      if (word.starts_with("--file=")) file_ = word.substr(word.find('=') + 1);
      for (const Parameter& flag : parameters_) {
        if (!flag.value_name.empty() && is_one_of(word, split(flag.names, ','))) awaited_ = flag;
      }
    } else if (has_command_) {
      ++positionals_;
    } else {
      path_ += word + " ";
      for (const Command& command : commands_) {
        if (command.name + " " != path_) continue;
        has_command_ = true;
        parameters_.insert(parameters_.end(), command.parameters.begin(), command.parameters.end());
      }
    }
  }

  [[nodiscard]] const Parameter* next_positional() const {
    std::size_t index = 0;
    for (const Parameter& parameter : parameters_) {
      if (is_positional(parameter) && (index++ == positionals_ || parameter.repeats))
        return &parameter;
    }
    return nullptr;
  }

  [[nodiscard]] Candidates flags() const {
    Candidates candidates = {{"--help", "Print the help"}};
    for (const Parameter& flag : parameters_) {
      if (!is_positional(flag)) candidates[split(flag.names, ',').back()] = flag.help;
    }
    return candidates;
  }

  [[nodiscard]] Candidates next_command_words() const {
    Candidates candidates;
    for (const Command& command : commands_) {
      if (!command.name.starts_with(path_)) continue;
      const std::vector<std::string> rest = split(command.name.substr(path_.size()), ' ');
      std::string& description = candidates[rest.front()];
      description +=
          rest.size() == 1 ? command.summary : (description.empty() ? "" : ", ") + rest[1];
    }
    return candidates;
  }

  [[nodiscard]] Candidates values_for(const Parameter& parameter) const {
    const std::string kind = kind_of(parameter);
    Candidates candidates;
    if (kind == "SHELL") {
      for (const std::string& shell : shell_names()) candidates[shell];
    } else if (kind == "ENGINE") {
      candidates = {{"argocd", ""}, {"flux", ""}};
    } else if (parameter.names == "--component") {
      for (const catalog::Entry& entry : catalog::entries()) candidates[entry.name] = entry.summary;
    } else if (kind == "CLUSTER" || kind == "NODE") {
      candidates = names_in_fleet(kind == "NODE");
    }
    return candidates;
  }

  [[nodiscard]] Candidates names_in_fleet(bool of_nodes) const {
    Candidates candidates;
    const bool is_in_home = file_.starts_with("~/") && environment_.contains("HOME");
    try {
      const fleet::Fleet loaded = fleet::load(
          secrets::fleet_schema(), is_in_home ? environment_.at("HOME") + file_.substr(1) : file_,
          {.environment = environment_});
      for (const fleet::Cluster& cluster : loaded.clusters) {
        if (!of_nodes) candidates[cluster.name];
        for (const fleet::Node& node : cluster.nodes) {
          if (of_nodes) candidates[node.name];
        }
      }
    } catch (const Error&) {
      // The command itself will say what is wrong with the file.
    }
    return candidates;
  }

  Environment environment_;
  std::vector<Command> commands_ = all_commands();
  std::vector<Parameter> parameters_;
  /// The command's words so far, each with a space after it.
  std::string path_;
  bool has_command_ = false;
  std::size_t positionals_ = 0;
  /// A flag whose value comes next.
  std::optional<Parameter> awaited_;
  std::string file_ = "fleet.yaml";
};

ExitStatus complete_line(Context& context) {
  std::vector<std::string> words = context.arguments().values("WORD");
  if (words.empty()) words.emplace_back();
  const Completer completer({words.begin(), words.end() - 1}, context.runtime().environment);
  context.console().out(completer.complete(words.back()));
  return ExitStatus::done;
}

ExitStatus print_completion_script(Context& context) {
  const std::string shell = context.arguments().value("SHELL");
  require_known("shell", shell, shell_names());
  context.console().out(completion_scripts.at(shell));
  return ExitStatus::done;
}

}  // namespace

Command complete_command() { return {"__complete", {}, {}, {}, complete_line}; }

Command completion_command() {
  return {"completion",
          "Print a shell's completion script",
          "source <(slipway completion bash)",
          {{"SHELL", "bash, zsh or fish"}},
          print_completion_script};
}

}  // namespace slipway::cli
