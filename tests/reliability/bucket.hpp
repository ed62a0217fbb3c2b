#pragma once

#include <map>
#include <string>

#include "base/clock.hpp"
#include "base/http.hpp"

namespace slipway::test {

/// As much of S3 as state needs, in memory, since a real server would not fork with the test.
class MemoryBucket {
 public:
  struct Object {
    std::string body;
    Time modified;
  };

  HttpResponse handle(const HttpRequest& request, Time now);

  std::map<std::string, Object> objects;

 private:
  [[nodiscard]] HttpResponse list(const std::string& query) const;
};

}  // namespace slipway::test
