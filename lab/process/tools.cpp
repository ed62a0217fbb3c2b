#include "lab/process/tools.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/process.hpp"

namespace slipway::lab {

std::string tools_directory() {
  Environment environment = current_environment();
  const std::string& cache = environment["XDG_CACHE_HOME"];
  return (cache.empty() ? environment["HOME"] + "/.cache" : cache) + "/slipway/tools/bin";
}

std::string find_tool(const std::string& name) {
  const std::string pinned = tools_directory();
  if (auto path = find_program(name, pinned + ":" + current_environment()["PATH"])) return *path;
  throw Error(fmt::format("the lab needs {}, which is neither in {} nor on the PATH", name, pinned),
              "run scripts/demo or scripts/test once: they install the programs that the lab uses");
}

}  // namespace slipway::lab
