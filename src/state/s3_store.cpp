#include "state/s3_store.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace slipway::state {
namespace {

constexpr int most_attempts = 4;
constexpr Duration retry_pause = 250ms;

constexpr std::string_view tombstone_start = "slipway-removed ";
constexpr Bytes largest_tombstone = 64;
/// A tombstone is deleted this soon or not at all; the rest of its grace is for the DELETE's trip.
constexpr Duration delete_within = 10s;
constexpr Duration tombstone_grace = 30s;

/// When it was laid, if the object is a tombstone.
std::optional<Time> tombstone_time(const std::optional<s3::Object>& object) {
  if (!object || !object->body.starts_with(tombstone_start)) return std::nullopt;
  return parse_time(split(object->body, ' ')[1]);
}

std::optional<std::string> version_of(const std::optional<s3::Object>& object) {
  return object ? std::optional(object->etag) : std::nullopt;
}

}  // namespace

S3Store::S3Store(std::unique_ptr<s3::Bucket> bucket, std::string prefix, Clock& clock)
    : bucket_(std::move(bucket)), prefix_(std::move(prefix)), clock_(clock) {}

std::string S3Store::location(const std::string& name) const {
  return bucket_->location(key_of(name));
}

std::optional<Stored> S3Store::read(const std::string& name) {
  auto object = bucket_->get(key_of(name));
  if (!object || tombstone_time(object)) return std::nullopt;
  return Stored{std::move(object->body), std::move(object->etag)};
}

std::optional<std::string> S3Store::write(const std::string& name, const std::string& bytes,
                                          const std::optional<std::string>& expected) {
  const std::string key = key_of(name);
  Version version = swap(key, bytes, expected);
  const std::lock_guard lock(mutex_);
  unanswered_.erase({key, expected});
  return version;
}

S3Store::Version S3Store::swap(const std::string& key, const std::string& bytes,
                               const Version& expected) {
  bool looks_first = habits().if_match_creates && expected.has_value();
  bool may_have_landed = false;
  Version over = expected;
  for (int attempt = 1;; ++attempt, looks_first = true) {
    if (looks_first) {
      const auto stored = expected ? bucket_->get(key) : read_past_tombstone(key);
      if (may_have_landed && stored && stored->body == bytes) return stored->etag;
      if (!may_write_over(key, stored, expected)) return std::nullopt;
      over = version_of(stored);
    }
    if (attempt > most_attempts) {
      throw Error(ErrorKind::transient,
                  fmt::format("writes to {} keep failing", bucket_->location(key)),
                  "check the S3 server");
    }
    try {
      if (auto version = put(key, bytes, over)) return version;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::transient) throw;
      may_have_landed = true;
      {
        const std::lock_guard lock(mutex_);
        unanswered_[{key, expected}].insert(sha256(bytes));
      }
      if (attempt == most_attempts) throw;
      clock_.sleep(retry_pause * attempt);
    }
  }
}

bool S3Store::remove(const std::string& name, const std::string& expected) {
  const Duration start = clock_.elapsed();
  const std::string tombstone =
      fmt::format("{}{} {}\n", tombstone_start, format_time(clock_.now()), random_text(16));
  const auto version = write(name, tombstone, expected);
  if (!version) return false;
  if (clock_.elapsed() - start > delete_within) return true;
  try {
    bucket_->remove(key_of(name), habits().if_match(*version));
  } catch (const s3::Unsupported&) {
    bucket_->remove(key_of(name));
  }
  return true;
}

std::vector<std::string> S3Store::list() {
  std::vector<std::string> names;
  for (const s3::Entry& entry : bucket_->list(prefix_)) {
    if (!entry.key.starts_with(prefix_) || !entry.key.ends_with(document_extension)) continue;
    std::string name = entry.key.substr(prefix_.size());
    name.resize(name.size() - document_extension.size());
    if (entry.size > largest_tombstone || read(name)) names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

std::string S3Store::key_of(const std::string& name) const {
  return prefix_ + name + std::string(document_extension);
}

S3Habits S3Store::habits() {
  const std::lock_guard lock(mutex_);
  if (!habits_) habits_ = probe_conditional_writes(*bucket_, prefix_, clock_);
  return *habits_;
}

S3Store::Version S3Store::put(const std::string& key, const std::string& bytes,
                              const Version& over) {
  return bucket_->put(key, bytes,
                      over ? habits().if_match(*over) : Headers{{"If-None-Match", "*"}});
}

/// An earlier write of ours that landed unanswered is no rival: its caller was told that it failed,
/// and still expects the version before it.
bool S3Store::may_write_over(const std::string& key, const std::optional<s3::Object>& stored,
                             const Version& expected) {
  if (version_of(stored) == expected) return true;
  if (!stored) return false;
  if (!expected && tombstone_time(stored)) return true;
  const std::lock_guard lock(mutex_);
  const auto ours = unanswered_.find({key, expected});
  return ours != unanswered_.end() && ours->second.contains(sha256(stored->body));
}

std::optional<s3::Object> S3Store::read_past_tombstone(const std::string& key) {
  const Duration start = clock_.elapsed();
  for (Duration pause = 50ms;; pause = std::min<Duration>(pause * 2, 2s)) {
    auto object = bucket_->get(key);
    const auto laid = tombstone_time(object);
    if (!laid || std::max(clock_.now() - *laid, clock_.elapsed() - start) > tombstone_grace) {
      return object;
    }
    clock_.sleep(pause);
  }
}

}  // namespace slipway::state
