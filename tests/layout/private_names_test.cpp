// A folder is compiled as one unit, where two files' private functions of one name would become
// overloads, and a call could silently go to the wrong one.

#include <map>

#include <gtest/gtest.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "tests/support/paths.hpp"

namespace slipway {
namespace {

/// The name of the free function whose definition starts on this line, or "".
std::string function_defined_by(const std::string& line) {
  const std::size_t open = line.find('(');
  if (open == std::string::npos || line.find_first_of(" /#") == 0 || line.find('=') < open)
    return "";
  const std::size_t space = line.rfind(' ', open);
  const std::string name =
      space == std::string::npos ? "" : line.substr(space + 1, open - space - 1);
  return name.find_first_of(":<>") == std::string::npos ? name : "";
}

/// Returns how many private functions it saw.
std::size_t check_private_names(const std::string& folder) {
  std::map<std::string, std::string> owners;
  std::size_t count = 0;
  for (const std::string& file : list_directory(test::source_path(folder))) {
    const std::string path = folder + "/" + file;
    if (!contains(file, ".")) count += check_private_names(path);
    if (!file.ends_with(".cpp") || file == "main.cpp") continue;
    bool is_private = false;
    for (const std::string& line : split(read_file(test::source_path(path)), '\n')) {
      is_private = line == "namespace {" || (is_private && line != "}  // namespace");
      const std::string name = is_private ? function_defined_by(line) : "";
      if (!name.empty()) {
        EXPECT_EQ(owners.try_emplace(name, path).first->second, path) << "both define " << name;
      }
    }
  }
  return count + owners.size();
}

TEST(PrivateFunctions, HaveNamesThatAreUniqueInTheirFolder) {
  for (const char* top : {"src", "lab"}) EXPECT_GT(check_private_names(top), 100U);
}

}  // namespace
}  // namespace slipway
