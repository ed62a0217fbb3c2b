#include "tests/nodeconfig/judges.hpp"

#include <cstdlib>

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "fleet/model/versions.hpp"

namespace slipway::nodeconfig {

std::string judge_path(const std::string& name) {
  const char* folder = std::getenv("SLIPWAY_TEST_TALOS_JUDGES");
  if (folder == nullptr) throw Error("SLIPWAY_TEST_TALOS_JUDGES is not set; scripts/test sets it");
  return join_path(folder, name);
}

std::vector<Version> judged_releases() {
  std::vector<Version> releases;
  for (const std::string& name : list_directory(judge_path(""))) {
    if (const auto release = Version::parse(name)) releases.push_back(*release);
  }
  EXPECT_EQ(mapped(releases, &Version::minor),
            mapped(fleet::talos_releases(), &fleet::TalosRelease::minor));
  return releases;
}

std::string ask_judge(const Version& release, std::vector<std::string> arguments,
                      const std::vector<std::string>& files) {
  const TempDir folder;
  arguments.insert(arguments.begin(), judge_path(release.str()));
  for (const std::string& content : files) {
    arguments.push_back(folder / std::to_string(arguments.size()));
    write_file(arguments.back(), content);
  }
  const CommandResult result = run({.arguments = arguments});
  if (result.status != 0) throw Error("refused: " + result.err);
  return result.out;
}

std::string verdict(const Version& release, const MachineConfig& config) {
  const CommandResult result = run({.arguments = {judge_path(release.str()), "check", "/dev/stdin"},
                                    .input = config.text().reveal()});
  return result.status == 0 ? "" : "refused: " + result.err;
}

}  // namespace slipway::nodeconfig
