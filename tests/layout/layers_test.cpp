#include <map>
#include <set>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "tests/support/paths.hpp"

namespace slipway {
namespace {

/// The arrows of docs/architecture.md: what each folder of src/ builds on directly.
const std::map<std::string, std::vector<std::string>> arrows = {
    {"base", {}},
    {"pki", {"base"}},
    {"catalog", {"base"}},
    {"engine", {"base"}},
    {"fleet", {"catalog", "pki"}},
    {"nodeconfig", {"fleet"}},
    {"gitops", {"fleet"}},
    {"transport", {"base"}},
    {"clients", {"transport"}},
    {"secrets", {"clients", "fleet"}},
    {"state", {"clients"}},
    {"resources", {"engine", "gitops", "nodeconfig", "secrets", "state"}},
    {"autoscaler", {"resources"}},
    {"compose", {"autoscaler"}},
    {"cli", {"compose"}},
};

bool may_include(const std::string& folder, const std::string& other) {
  if (folder == other) return true;
  return std::ranges::any_of(arrows.at(folder),
                             [&](const std::string& below) { return may_include(below, other); });
}

/// For each source under the folder, the first part of each path that it includes.
void collect_includes(const std::string& folder,
                      std::map<std::string, std::set<std::string>>& found) {
  constexpr std::string_view directive = "#include \"";
  for (const std::string& name : list_directory(test::source_path(folder))) {
    const std::string path = folder + "/" + name;
    if (!contains(name, ".")) collect_includes(path, found);
    if (!name.ends_with("pp")) continue;
    for (const std::string& line : split(read_file(test::source_path(path)), '\n')) {
      if (line.starts_with(directive) && contains(line, "/"))
        found[path].insert(split(line.substr(directive.size()), '/').front());
    }
  }
}

std::map<std::string, std::set<std::string>> includes_under(const std::string& folder) {
  std::map<std::string, std::set<std::string>> found;
  collect_includes(folder, found);
  EXPECT_FALSE(found.empty());
  return found;
}

TEST(Layers, EachFolderIncludesOnlyWhatAnArrowLeadsFrom) {
  for (const auto& [path, included] : includes_under("src")) {
    const std::string folder = split(path, '/').at(1);
    ASSERT_TRUE(arrows.contains(folder)) << folder << " has no place among the layers";
    for (const std::string& other : included)
      EXPECT_TRUE(may_include(folder, other)) << path << " includes " << other;
  }
}

TEST(Layers, TheLabSharesOnlyBaseAndPkiWithTheProduct) {
  for (const auto& [path, included] : includes_under("lab"))
    EXPECT_THAT(included, testing::IsSubsetOf({"base", "lab", "pki"})) << path;
}

}  // namespace
}  // namespace slipway
