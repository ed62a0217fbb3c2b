#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/yaml.hpp"
#include "fleet/load/load.hpp"

namespace slipway::fleet {

/// What every stage of one load shares.
struct Loading {
  Source& source;
  Problems& problems;
  std::string directory;
  Environment environment;
  NamedFiles& named;
  const Schema& schema;

  [[nodiscard]] Path path(const std::string& written, Mark mark) const;
  /// These report what goes wrong, and then give nullopt.
  [[nodiscard]] std::optional<std::string> read(const Path& file) const;
  [[nodiscard]] std::optional<std::vector<Value>> read_yaml(const Path& file) const;
  /// The first of the variables that is set and not empty, else "".
  [[nodiscard]] std::string variable(const std::vector<std::string>& names) const;
};

/// With the fleet file's limits.
YamlOptions yaml_options(const std::string& file);

/// `did you mean "x"?` when a choice is close to the word, else `otherwise`.
std::string suggest(std::string_view word, const std::vector<std::string>& choices,
                    const std::string& otherwise);

/// The YAML reader quotes tags and aliases, and an unquoted password that starts with ! or * is
/// read as one.
Diagnostic without_quoted_text(Diagnostic diagnostic);

}  // namespace slipway::fleet
