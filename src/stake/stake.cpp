#include "stake/stake.hpp"

#include <set>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "stake/volumes.hpp"

namespace slipway::stake {

Losses unknown(const Error& why) {
  return {fmt::format("whatever data it has, as the cluster cannot be asked: {}", why.what())};
}

void charge(engine::Change& change, const Losses& losses) {
  if (!losses.empty()) change.disruption = engine::Disruption::data_loss;
  for (const std::string& loss : losses) change.fields.push_back("loses " + loss);
}

const std::vector<Value>& Listings::all(const std::string& api_version, const std::string& kind,
                                        const std::string& plural, const std::string& fields) {
  const std::string path =
      fmt::format("/{}/{}/{}", api_version == "v1" ? "api" : "apis", api_version, plural);
  const std::string key = path + "?" + fields;
  if (!read_.contains(key)) {
    Value listing = Value::list();
    for (Value& item :
         kube_.list(path, fields.empty() ? Parameters() : Parameters{{"fieldSelector", fields}})) {
      listing.push(std::move(item.set("apiVersion", api_version).set("kind", kind)));
    }
    read_.emplace(key, std::move(listing));
  }
  return read_.at(key).items();
}

const Value& Listings::at(const std::string& path) {
  if (!read_.contains(path)) read_.emplace(path, kube_.get(path).value_or(Value()));
  return read_.at(path);
}

Survey::Survey(kube::Client* kube) {
  if (kube != nullptr) listings_.emplace(*kube);
}

Losses Survey::ask(const std::function<Losses(Listings&)>& question) {
  const std::lock_guard lock(mutex_);
  if (!listings_) return {};
  try {
    if (!failure_) {
      std::set<std::string> lines;
      for (const std::string& line : question(*listings_)) lines.insert(printable(line));
      return {lines.begin(), lines.end()};
    }
  } catch (const Error& error) {
    failure_ = error;
  }
  return unknown(*failure_);
}

Losses Survey::of_cluster() {
  return ask([](Listings& cluster) {
    Losses losses;
    for (const Value& volume : all_volumes(cluster)) {
      if (was_claimed(volume)) losses.push_back(title_of_volume(volume));
    }
    return losses;
  });
}

std::optional<Error> Survey::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Watch::survey(Survey& plan, const Files& files) {
  losses_ = plan.of_files(files);
  is_agreed_ = !losses_.empty();
}

std::optional<engine::Observation> Watch::observe(kube::Client* kube, Files files) {
  if (is_agreed_) return std::nullopt;
  // A pod that this run's own drains have sent here found an empty folder.
  files.follows_pods = false;
  Survey now(kube);
  Losses found = now.of_files(files);
  if (const auto failure = now.failure()) {
    return engine::Observation::unknown(
        fmt::format("the cluster must say what data is on {}, but {}", join(files.nodes, ", "),
                    failure->what()),
        "mend the control planes, then run the command again",
        failure->kind() == ErrorKind::transient ? Duration(15min) : Duration::zero());
  }
  losses_ = std::move(found);
  return std::nullopt;
}

}  // namespace slipway::stake
