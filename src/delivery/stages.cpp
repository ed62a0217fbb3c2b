#include "delivery/stages.hpp"

#include <map>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "delivery/objects.hpp"
#include "delivery/pod_reasons.hpp"

namespace slipway::delivery {
namespace {

bool is_definition(const Value& object) {
  return object["kind"].text() == "CustomResourceDefinition";
}

bool is_foundation(const Value& object) {
  return is_definition(object) || object["kind"].text() == "Namespace";
}

const Value& annotation_of(const Value& object, std::string_view key) {
  return object["metadata"]["annotations"][key];
}

bool is_writable(const Value& live, const Ledger& ledger, const Manner& manner) {
  return ledger.cluster_owns(live) || manner.may_adopt(live);
}

bool is_removable(const Value& live, const Ledger& ledger) {
  return ledger.owns(live) && annotation_of(live, "helm.sh/resource-policy").text() != "keep";
}

}  // namespace

std::optional<Error> obstacle_to_writing(const Value& object, const Value& live,
                                         const Ledger& ledger, const Manner& manner) {
  if (is_foundation(object) || is_writable(live, ledger, manner)) return std::nullopt;
  const engine::Address& address = ledger.address();
  return Error(fmt::format("{} {} of cluster {} would overwrite {}, which slipway did not make",
                           address.kind, address.name, address.cluster, title_of(object)),
               fmt::format("delete it, or give it to slipway with the annotation {}={}", owner_key,
                           ledger.mark()));
}

bool is_never_deleted(const Value& object) {
  return is_foundation(object) ||
         is_one_of(object["kind"].text(), {"PersistentVolume", "PersistentVolumeClaim"});
}

stake::Losses losses_of_removing(kube::Client& kube, const Ledger& ledger,
                                 const std::vector<std::string>& references, bool is_planning) {
  std::vector<Value> objects = mapped(references, object_named_by);
  std::erase_if(objects, is_never_deleted);
  if (objects.empty()) return {};
  const stake::Goes is_listed = stake::one_of(objects);
  stake::Survey survey(&kube);
  stake::Losses losses = survey.of_objects(
      [&](const Value& live) { return is_listed(live) && is_removable(live, ledger); });
  if (const auto failure = survey.failure(); failure && !is_planning) throw Error(*failure);
  return losses;
}

void sort_by(std::vector<Value>& objects, const std::function<std::int64_t(const Value&)>& rank) {
  std::multimap<std::int64_t, Value> ranked;
  for (Value& object : objects) {
    const std::int64_t place = rank(object);
    ranked.emplace(place, std::move(object));
  }
  objects.clear();
  for (auto& [place, object] : ranked) objects.push_back(std::move(object));
}

void Stages::apply(const std::vector<Value>& objects, const std::vector<Value>& hooks) {
  for (const Value& object : objects) {
    if (is_foundation(object)) then([this, object] { return write(object); });
  }
  for (const Value& object : objects) {
    if (!is_definition(object)) continue;
    then([this, name = object_named_by(reference_to(object))] { return await_definition(name); });
  }
  run_hooks(hooks);
  for (const Value& object : objects) {
    if (!is_foundation(object)) then([this, object] { return write(object); });
  }
}

void Stages::run_hooks(std::vector<Value> hooks) {
  sort_by(hooks, [](const Value& hook) {
    return annotation_of(hook, "helm.sh/hook-weight").to_int().value_or(0);
  });
  const auto clear = [this](const Value& hook) {
    if (is_never_deleted(hook)) return;
    then([this, hook] {
      return erase(hook, [this](const Value& live) { return is_writable(live, ledger_, manner_); });
    });
  };
  const auto policy_of = [](const Value& hook) {
    return annotation_of(hook, "helm.sh/hook-delete-policy").text();
  };
  for (const Value& hook : hooks) {
    const bool runs = is_one_of(hook["kind"].text(), {"Job", "Pod"});
    // One that is left from a failed run would otherwise fail every later one.
    if (runs || policy_of(hook).empty() || contains(policy_of(hook), "before-hook-creation")) {
      clear(hook);
    }
    then([this, hook] { return write(hook); });
    if (runs) then([this, hook] { return await_end(hook); });
  }
  for (const Value& hook : hooks) {
    if (contains(policy_of(hook), "hook-succeeded")) clear(hook);
  }
}

void Stages::remove(const std::vector<std::string>& references) {
  for (std::size_t index = references.size(); index-- > 0;) {
    const Value object = object_named_by(references[index]);
    if (is_never_deleted(object)) continue;
    then([this, object] {
      return erase(object, [this](const Value& live) {
        return is_removable(live, ledger_) &&
               !applied_uids_.contains(live["metadata"]["uid"].text());
      });
    });
  }
}

void Stages::record(const Delivered& record) {
  then([this, record] {
    ledger_.write(record);
    return Wait();
  });
}

Stages::Wait Stages::advance() {
  is_fenced_ = false;
  for (; !queue_.empty(); queue_.pop_front()) {
    if (Wait wait = queue_.front()()) return wait;
  }
  return std::nullopt;
}

Stages::Wait Stages::write(Value object) {
  const std::string what = "Kubernetes to accept " + title_of(object);
  const auto path = kube_.path_of(object);
  if (!path) {
    return waiting(what, printable(fmt::format("it has no kind {} in {}", object["kind"].text(),
                                               object["apiVersion"].text())));
  }
  if (const auto live = kube_.get_metadata(*path)) {
    if (const auto obstacle = obstacle_to_writing(object, *live, ledger_, manner_)) {
      throw Error(*obstacle);
    }
    if ((*live)["metadata"].contains("deletionTimestamp")) {
      return waiting(what, "an earlier one is still being deleted");
    }
    if (!is_writable(*live, ledger_, manner_)) return std::nullopt;
  }
  if (!contains(*path, "/namespaces/") || object["kind"].text() == "Namespace") {
    object.at("metadata").erase("namespace");
  }
  object.at("metadata").at("annotations").set(owner_key, ledger_.mark());
  try {
    applied_uids_.insert(kube_.apply(object, manner_.manager)["metadata"]["uid"].text());
    return std::nullopt;
  } catch (const kube::StatusError& error) {
    const Value& message = error.body()["message"];
    // A webhook that is starting, or a namespace or a kind that is on its way.
    if (error.kind() == ErrorKind::transient || error.status() == 404) {
      return waiting(what, quoted(message));
    }
    const bool is_immutable = contains(message.text(), "immutable");
    if (is_immutable && object["kind"].text() == "Job") {
      erase(object, [](const Value& /*live*/) { return true; });
      return waiting(what, "the Job that it replaces is being deleted");
    }
    throw Error(fmt::format("Kubernetes refuses {}: {}", title_of(object), quoted(message)),
                is_immutable
                    ? "undo that change, or delete the object and run `slipway apply` again"
                    : "correct the component's values or manifests");
  }
}

Stages::Wait Stages::erase(const Value& object,
                           const std::function<bool(const Value& live)>& is_to_go) {
  const auto path = kube_.path_of(object);
  auto live = path ? kube_.get_metadata(*path) : std::nullopt;
  if (!live || !is_to_go(*live)) return std::nullopt;
  if (const Value metadata = (*live)["metadata"]; !metadata.contains("deletionTimestamp")) {
    if (!std::exchange(is_fenced_, true)) ledger_.fence();
    kube_.remove(*path, metadata["uid"].text());
    live = kube_.get_metadata(*path);
    if (!live || (*live)["metadata"]["uid"] != metadata["uid"]) return std::nullopt;
  }
  const std::string finalizers = join((*live)["metadata"]["finalizers"].to_strings(), ", ");
  return waiting(title_of(object) + " to be deleted",
                 finalizers.empty() ? "" : "it is held by " + printable(finalizers));
}

Stages::Wait Stages::await_definition(const Value& definition) {
  const Value live = look_up(kube_, definition).value_or(Value());
  if (holds(condition_of(live, "Established"))) return std::nullopt;
  const Value& names = condition_of(live, "NamesAccepted");
  return waiting(title_of(definition) + " to be established",
                 holds(names) ? "" : quoted(names["message"]));
}

Stages::Wait Stages::await_end(const Value& hook) {
  const auto live = look_up(kube_, hook);
  // With ttlSecondsAfterFinished, a Job goes as soon as it has ended.
  if (!live) return std::nullopt;
  const std::string& phase = (*live)["status"]["phase"].text();
  if (holds(condition_of(*live, "Complete")) || phase == "Succeeded") return std::nullopt;
  const std::string reason =
      hook["kind"].text() == "Job" ? reason_in_pods(kube_, *live) : reason_of_pod(kube_, *live);
  const Value& failure = condition_of(*live, "Failed");
  if (!holds(failure) && phase != "Failed") {
    return waiting(fmt::format("the chart's {} to finish", title_of(hook)), reason);
  }
  throw Error(fmt::format("the chart's {} failed: {}", title_of(hook),
                          quoted(failure["message"]) +
                              (failure.is_null() || reason.empty() ? "" : "; ") + reason),
              "read its log with kubectl; `slipway apply` runs it again");
}

engine::Waiting Stages::waiting(std::string what, std::string seen) const {
  return {std::move(what), std::move(seen), manner_.timeout,
          "look at it with kubectl, then run the command again"};
}

}  // namespace slipway::delivery
