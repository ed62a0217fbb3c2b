#include "state/s3_probe.hpp"

#include <fmt/core.h>

#include "base/random.hpp"
#include "base/text.hpp"

namespace slipway::state {
namespace {

constexpr std::string_view scratch_name = ".slipway-probe-";
constexpr int most_probes = 3;
constexpr Duration abandoned_after = 1min;

Error unfit(const s3::Bucket& bucket, std::string_view fault) {
  return Error(fmt::format("{} cannot hold shared state: it {}", bucket.location(), fault),
               "locks need conditional writes: use AWS, MinIO from May 2024 on, or local state");
}

S3Habits try_conditions(s3::Bucket& bucket, const std::string& key) {
  const Headers if_missing = {{"If-None-Match", "*"}};
  const auto first = bucket.put(key, "first", if_missing);
  if (!first) throw unfit(bucket, "refuses If-None-Match for a new object");
  if (bucket.put(key, "second", if_missing)) throw unfit(bucket, "ignores If-None-Match");

  S3Habits habits;
  if (!bucket.put(key, "third", habits.if_match(*first))) {
    habits.wants_bare_etags = true;
    if (!bucket.put(key, "third", habits.if_match(*first))) {
      throw unfit(bucket, "refuses If-Match with an object's own ETag");
    }
  }
  if (bucket.put(key, "fourth", habits.if_match(*first))) throw unfit(bucket, "ignores If-Match");

  bucket.remove(key);
  habits.if_match_creates = bucket.put(key, "fifth", habits.if_match(*first)).has_value();
  return habits;
}

/// Removes ours, and those of runs that were killed in mid-probe. Ages go by the store's clock.
void remove_scratch(s3::Bucket& bucket, const std::string& stem, const std::string& ours,
                    Time now) {
  const std::vector<s3::Entry> entries = bucket.list(stem);
  for (const s3::Entry& entry : entries) {
    if (entry.key.starts_with(ours)) now = entry.modified;
  }
  for (const s3::Entry& entry : entries) {
    if (entry.key.starts_with(ours) || now - entry.modified > abandoned_after) {
      bucket.remove(entry.key);
    }
  }
}

}  // namespace

Headers S3Habits::if_match(const std::string& etag) const {
  return {{"If-Match", wants_bare_etags ? replace_all(etag, "\"", "") : etag}};
}

S3Habits probe_conditional_writes(s3::Bucket& bucket, const std::string& prefix, Clock& clock) {
  const std::string stem = prefix + std::string(scratch_name);
  const std::string ours = stem + random_text(16);
  const auto tidy = [&] {
    try {
      remove_scratch(bucket, stem, ours, clock.now());
    } catch (const Error&) {
      // A later probe removes what is left.
    }
  };
  for (int attempt = 1;; ++attempt) {
    try {
      const S3Habits habits = try_conditions(bucket, fmt::format("{}-{}", ours, attempt));
      tidy();
      return habits;
    } catch (const s3::Unsupported&) {
      tidy();
      throw unfit(bucket, "does not implement conditional writes");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient) tidy();
      if (error.kind() != ErrorKind::transient || attempt == most_probes) throw;
      clock.sleep(250ms * attempt);
    }
  }
}

}  // namespace slipway::state
