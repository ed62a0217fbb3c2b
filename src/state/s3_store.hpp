#pragma once

// Every change is a conditional PUT. Two habits of MinIO shape the rest:
//  - DELETE ignores If-Match. So a document is first swapped for a tombstone, which counts as
//    missing and which nobody writes over until its DELETE has had time to arrive.
//  - Before September 2025, If-Match on a missing key creates it. Where the probe finds that, each
//    write looks first, so that a run that wakes late cannot bring a destroyed cluster back.

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "clients/s3/bucket.hpp"
#include "state/s3_probe.hpp"
#include "state/store.hpp"

namespace slipway::state {

/// One object a document. Reading changes nothing; the first write creates a missing bucket, and
/// refuses a store that does not honour conditional writes.
class S3Store final : public Store {
 public:
  /// `prefix` is empty or ends in a slash.
  S3Store(std::unique_ptr<s3::Bucket> bucket, std::string prefix, Clock& clock);

  [[nodiscard]] std::string location(const std::string& name) const override;
  std::optional<Stored> read(const std::string& name) override;
  std::optional<std::string> write(const std::string& name, const std::string& bytes,
                                   const std::optional<std::string>& expected) override;
  bool remove(const std::string& name, const std::string& expected) override;
  std::vector<std::string> list() override;

 private:
  using Version = std::optional<std::string>;

  [[nodiscard]] std::string key_of(const std::string& name) const;
  S3Habits habits();
  Version swap(const std::string& key, const std::string& bytes, const Version& expected);
  Version put(const std::string& key, const std::string& bytes, const Version& over);
  bool may_write_over(const std::string& key, const std::optional<s3::Object>& stored,
                      const Version& expected);
  std::optional<s3::Object> read_past_tombstone(const std::string& key);

  std::unique_ptr<s3::Bucket> bucket_;
  std::string prefix_;
  Clock& clock_;
  std::mutex mutex_;
  std::optional<S3Habits> habits_;
  /// The digests of writes that got no answer, by key and by the version that they were to replace.
  std::map<std::pair<std::string, Version>, std::set<std::string>> unanswered_;
};

}  // namespace slipway::state
