#include "fleet/model/talos_keys.hpp"

#include "base/text.hpp"

namespace slipway::fleet {
namespace {

constexpr const char* main_kind = "v1alpha1";

KeyTable read_key_table() {
  const std::pair<const char*, const char*> files[] = {
#include "talos_keys.inc"
  };
  KeyTable table;
  for (const std::string& line : split(files[0].second, '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    if (const auto release = Version::parse(line)) {
      table.releases[release->minor] = *release;
      continue;
    }
    const std::vector<std::string> words = split(line, ' ');
    const Minors minors{std::stoi(words.at(1)), std::stoi(words.at(2))};
    for (std::size_t index = 3; index < words.size(); ++index) {
      table.keys[words[0] == main_kind ? "" : words[0]][words[index]] = minors;
      if (words[index] == "apiVersion") table.kinds[words[0]] = minors;
    }
  }
  return table;
}

}  // namespace

bool KeyTable::has(const std::string& path, const std::string& key) const {
  const auto found = keys.find(path);
  return found != keys.end() && found->second.contains(key);
}

std::string KeyTable::path_under(const std::string& path, const std::string& key) const {
  return (path.empty() ? "" : path + ".") + (has(path, any_key) ? any_key : key);
}

const KeyTable& talos_keys() {
  static const KeyTable table = read_key_table();
  return table;
}

}  // namespace slipway::fleet
