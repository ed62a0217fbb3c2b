#include "lab/kube/fake/server.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "lab/kube/fake/admission.hpp"
#include "lab/kube/fake/budgets.hpp"
#include "lab/kube/fake/field_owners.hpp"
#include "lab/kube/fake/paths.hpp"
#include "lab/kube/fake/policies.hpp"
#include "lab/kube/fake/selectors.hpp"
#include "lab/kube/fake/tokens.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube::fake {

namespace {

/// Whether a strategic merge could differ from a plain one.
bool needs_strategy(const Value& patch) {
  return patch.is_list() || std::ranges::any_of(patch.entries(), [](const Value::Entry& entry) {
           return entry.key.starts_with('$') ||
                  (entry.key != "managedFields" && needs_strategy(entry.value));
         });
}

}  // namespace

struct Server::Call {
  const User& user;
  const ApiRequest& request;
  Target target;

  [[nodiscard]] std::string parameter(std::string_view name) const {
    const auto found = std::ranges::find(request.query, name, &Parameters::value_type::first);
    return found == request.query.end() ? "" : found->second;
  }
  [[nodiscard]] bool is_dry_run() const { return parameter("dryRun") == "All"; }
  [[nodiscard]] bool is_apply() const { return request.content_type.starts_with(apply_patch_type); }
};

namespace {

void copy_field(const Value& from, Value& to, std::string_view key) {
  if (from.contains(key)) {
    to.set(key, from[key]);
  } else {
    to.erase(key);
  }
}

/// Checks that a body is the object that its path names, and fills in what the path implies.
void place(const Target& target, Value& object) {
  const Kind& kind = target.kind;
  if (const std::string mismatch = type_mismatch(kind, object); !mismatch.empty()) {
    throw bad_request(fmt::format("cannot be handled as a {}: {}", kind.name, mismatch));
  }
  const Ref named = Ref::of(object);
  if (!object.is_map() || (!named.kind.empty() && named.kind != kind.name)) {
    throw bad_request("the request body cannot be handled as a " + kind.name);
  }
  if (!target.name.empty() && named.name != target.name) {
    throw bad_request(
        fmt::format("the name of the object ({}) does not match the name on the URL ({})",
                    named.name, target.name));
  }
  if (kind.is_namespaced && !named.ns.empty() && named.ns != target.ns) {
    throw bad_request(
        "the namespace of the provided object does not match the namespace sent on the request");
  }
  Value& metadata =
      object.set("apiVersion", kind.api_version).set("kind", kind.name).at("metadata");
  metadata.erase("namespace");
  if (kind.is_namespaced) metadata.set("namespace", target.ns);
}

bool is_released(const Value& object) {
  const Value& metadata = object["metadata"];
  return is_terminating(object) && metadata["finalizers"].empty() &&
         metadata["deletionGracePeriodSeconds"].to_int() == 0;
}

Value success(int code) {
  return Value::map(
      {{"kind", "Status"}, {"apiVersion", "v1"}, {"status", "Success"}, {"code", code}});
}

}  // namespace

void Server::create_defaults() {
  const auto ensure = [this](const Kind& kind, const std::string& name, const Value& content) {
    if (store_.find(kind, "", name) != nullptr) return;
    Value object = new_object(kind.api_version, kind.name, "", name);
    merge_patch(object, content);
    create(kind, object);
  };
  for (const char* name : {"default", "kube-system", "kube-public", "kube-node-lease"}) {
    ensure(builtin("Namespace"), name, Value::map());
  }
  const Value all = Value::list({"*"});
  const Value rule = Value::map({{"apiGroups", all}, {"resources", all}, {"verbs", all}});
  ensure(builtin("ClusterRole"), "cluster-admin", Value::map({{"rules", Value::list({rule})}}));
  const Value review = Value::map({{"apiGroups", Value::list({"authentication.k8s.io"})},
                                   {"resources", Value::list({"tokenreviews"})},
                                   {"verbs", Value::list({"create"})}});
  ensure(builtin("ClusterRole"), "system:auth-delegator",
         Value::map({{"rules", Value::list({review})}}));
}

ApiReply Server::handle(const User& user, const ApiRequest& request) {
  try {
    return route(user, request);
  } catch (const Refusal& refusal) {
    return refusal.reply();
  } catch (const Error& error) {
    // Value throws where a body has, say, text in the place of a list.
    return bad_request(error.what()).reply();
  }
}

ApiReply Server::route(const User& user, const ApiRequest& request) {
  if (request.path == "/metrics") return {200, join({metrics_.begin(), metrics_.end()}, "")};
  // Of the deprecated APIs it counts this one, and serves none.
  if (request.path == "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas") {
    metrics_.insert(
        "apiserver_requested_deprecated_apis{group=\"flowcontrol.apiserver.k8s.io\",removed_"
        "release=\"1.32\",resource=\"flowschemas\",subresource=\"\",version=\"v1beta3\"} 1\n");
  }
  std::optional<Target> target = find_target(store_.kinds(), request.path);
  if (!target) {
    if (request.method != "GET") throw no_such_method();
    return describe(request.path);
  }
  const Call call{user, request, std::move(*target)};
  const std::string verb = verb_of(request.method, call.target);
  authorize(store_, user, verb, call.target);
  if (call.target.subresource == "token") {
    return {201, issue_token(store_, existing(call.target), request.body)};
  }
  if (call.target.kind.name == "TokenReview") return {201, review_token(store_, request.body)};
  if (verb == "list") return list(call);
  if (verb == "patch") return patch(call);
  if (verb == "delete") return erase(call);
  if (verb == "update") return write(call, existing(call.target), request.body);
  if (verb == "create")
    return call.target.name.empty() ? write(call, {}, request.body) : evict(call);
  return {200, Value(existing(call.target)).set("apiVersion", call.target.kind.api_version)};
}

ApiReply Server::describe(const std::string& path) const {
  if (is_one_of(path, {"/readyz", "/livez", "/healthz"})) return {200, "ok"};
  if (path == "/version") {
    const Version version = Version::parse(version_).value_or(Version{});
    return {200, Value::map({{"major", std::to_string(version.major)},
                             {"minor", std::to_string(version.minor)},
                             {"gitVersion", version_},
                             {"platform", "linux/amd64"}})};
  }
  Value document = discovery_document(store_.kinds(), path);
  if (document.is_null()) throw no_such_path();
  return {200, std::move(document)};
}

const Value& Server::existing(const Target& target) const {
  const Value* object = store_.find(target.kind, target.ns, target.name);
  if (object == nullptr) throw not_found(target.kind, target.name);
  return *object;
}

ApiReply Server::list(const Call& call) const {
  if (Value(call.parameter("watch")).is_true()) throw no_such_method();
  const Kind& kind = call.target.kind;
  const Value labels = parse_label_selector(call.parameter("labelSelector"));
  const Value fields = parse_field_selector(kind, call.parameter("fieldSelector"));
  const bool is_builtin =
      std::ranges::count(builtin_kinds(), kind.api_version, &Kind::api_version) > 0;
  Value reply = Value::map(
      {{"kind", kind.name + "List"},
       {"apiVersion", kind.api_version},
       {"metadata", Value::map({{"resourceVersion", std::to_string(store_.revision())}})}});
  std::vector<Value>& items = reply.at("items").edit_items();
  for (const auto& [key, object] : store_.all(kind)) {
    if (!call.target.ns.empty() && namespace_of(object) != call.target.ns) continue;
    if (!matches_labels(labels, object) || !matches_fields(fields, object)) continue;
    Value& item = items.emplace_back(object).set("apiVersion", kind.api_version);
    if (is_builtin) {
      item.erase("apiVersion");
      item.erase("kind");
    }
  }
  return {200, std::move(reply)};
}

ApiReply Server::patch(const Call& call) {
  if (call.is_apply()) return apply(call);
  const std::string& type = call.request.content_type;
  const bool is_strategic =
      type.starts_with("application/strategic-merge-patch+json") &&
      std::ranges::count(builtin_kinds(), call.target.kind.api_version, &Kind::api_version) > 0;
  if (is_strategic && needs_strategy(call.request.body))
    throw bad_request("this server takes a strategic patch only without lists and directives");
  if (!is_strategic && !type.starts_with(merge_patch_type)) {
    throw Refusal(415, "UnsupportedMediaType", "415: Unsupported Media Type");
  }
  const Value& before = existing(call.target);
  Value after = before;
  merge_patch(after, call.request.body);
  return write(call, before, std::move(after));
}

ApiReply Server::apply(const Call& call) {
  const auto& [kind, ns, name, subresource] = call.target;
  const std::string manager = call.parameter("fieldManager");
  if (manager.empty()) {
    throw invalid({"meta.k8s.io/v1", "PatchOptions", ""}, "",
                  "fieldManager: Required value: is required for apply patch");
  }
  Value applied = call.request.body;
  if (applied["apiVersion"].text() != kind.api_version || applied["kind"].text() != kind.name) {
    throw bad_request("invalid object type: " + applied["apiVersion"].text() +
                      ", Kind=" + applied["kind"].text());
  }
  if (!applied["metadata"]["managedFields"].is_null()) {
    throw bad_request("metadata.managedFields must be nil");
  }
  const std::string unknown = unknown_field(kind, applied);
  const std::string fault = unknown.empty() ? type_mismatch(kind, applied)
                                            : "." + unknown + ": field not declared in schema";
  if (!fault.empty()) {
    throw Refusal(
        500, "",
        fmt::format("failed to create typed patch object ({}/{}; {}, Kind={}): {}", ns, name,
                    (kind.group().empty() ? "/" : "") + kind.api_version, kind.name, fault));
  }
  if (kind.has_status && subresource.empty()) applied.erase("status");
  const Value* stored = subresource.empty() ? store_.find(kind, ns, name) : &existing(call.target);
  if (stored == nullptr) authorize(store_, call.user, "create", call.target);
  const Value before = stored == nullptr ? Value() : *stored;
  const bool force = Value(call.parameter("force")).is_true();
  return write(call, before, apply_fields(before, applied, manager, force));
}

ApiReply Server::write(const Call& call, const Value& before, Value after) {
  const Kind& kind = call.target.kind;
  const bool is_new = before.is_null();
  place(call.target, after);
  for (std::string field; !(field = unknown_field(kind, after)).empty(); after.erase(field)) {
    if (call.parameter("fieldValidation") == "Strict") {
      throw bad_request(fmt::format(R"(strict decoding error: unknown field "{}")", field));
    }
  }
  const Value& version = after["metadata"]["resourceVersion"];
  if (!is_new && !version.text().empty() && version != before["metadata"]["resourceVersion"]) {
    throw conflict(kind, name_of(before),
                   "the object has been modified; please apply your changes to the latest version "
                   "and try again");
  }
  if (call.target.subresource == "status") {
    after = Value(before).set("status", after["status"]);
  } else {
    if (kind.has_status && (!is_new || kind.name != "Node")) copy_field(before, after, "status");
    const std::string manager = call.parameter("fieldManager");
    if (!call.is_apply()) record_update(before, after, manager.empty() ? "unknown" : manager);
    if (kind.resource() == "nodes") restrict_node(call.user, before, after);
    after = admit(kind, before, std::move(after));
    call_webhooks(store_, kind, is_new ? "CREATE" : "UPDATE");
  }
  const int status = is_new ? 201 : 200;
  if (call.is_dry_run()) return {status, std::move(after)};
  if (!is_released(after)) return {status, store_.put(kind, std::move(after))};
  store_.erase(kind, after);
  return {status, std::move(after)};
}

Value Server::admit(const Kind& kind, const Value& before, Value after) const {
  const bool is_new = before.is_null();
  Value& metadata = after.at("metadata");
  for (const char* key : {"uid", "creationTimestamp", "generation", "deletionTimestamp",
                          "deletionGracePeriodSeconds"}) {
    copy_field(before["metadata"], metadata, key);
  }
  if (is_new) {
    metadata.set("uid", random_uuid()).set("creationTimestamp", format_time(store_.clock().now()));
    if (name_of(after).empty() && metadata.contains("generateName")) {
      metadata.set("name", metadata["generateName"].text() + random_text(5));
    }
    check_namespace(store_, kind, after);
  }
  set_defaults(kind, after, is_new);
  validate(kind, before, after);
  if (after["spec"] != before["spec"]) {
    after.at("metadata")
        .set("generation", before["metadata"]["generation"].to_int().value_or(0) + 1);
  }
  if (!is_new) return after;
  if (kind.resource() == "pods") admit_pod(store_, pod_security_, after);
  if (store_.find(kind, namespace_of(after), name_of(after)) != nullptr) {
    throw Refusal(409, "AlreadyExists",
                  fmt::format(R"({} "{}" already exists)", kind.resource(), name_of(after)));
  }
  return after;
}

Value Server::create(const Kind& kind, Value object) {
  return store_.put(kind, admit(kind, {}, std::move(object)));
}

Value Server::remove(const Kind& kind, Value object, std::optional<std::int64_t> grace_seconds) {
  std::int64_t grace = 0;
  if (kind.resource() == "pods" && !object["spec"]["nodeName"].text().empty() &&
      !has_finished(object)) {
    grace = grace_seconds.value_or(
        object["spec"]["terminationGracePeriodSeconds"].to_int().value_or(30));
  }
  Value& metadata = object.at("metadata");
  if (!is_terminating(object) || grace == 0) metadata.set("deletionGracePeriodSeconds", grace);
  if (!is_terminating(object)) {
    metadata.set("deletionTimestamp", format_time(store_.clock().now() + grace * 1s));
  }
  // A namespace stays until its controller has emptied it.
  if (kind.resource() == "namespaces") {
    metadata.erase("deletionGracePeriodSeconds");
    object.at("status").set("phase", "Terminating");
  }
  if (!is_released(object)) return store_.put(kind, std::move(object));
  store_.erase(kind, object);
  return object;
}

ApiReply Server::erase(const Call& call) {
  const Kind& kind = call.target.kind;
  const Value& object = existing(call.target);
  const Value& options = call.request.body;
  const Value& uid = options["preconditions"]["uid"];
  if (!uid.is_null() && uid != object["metadata"]["uid"]) {
    // This message alone names the kind where others name the resource.
    throw conflict({kind.api_version, kind.name, kind.name}, name_of(object),
                   fmt::format("the UID in the precondition ({}) does not match the UID in record "
                               "({}). The object might have been deleted and then recreated",
                               uid.text(), object["metadata"]["uid"].text()));
  }
  if (kind.resource() == "namespaces" &&
      is_one_of(name_of(object), {"default", "kube-system", "kube-public"})) {
    throw forbidden(kind, name_of(object), "this namespace may not be deleted");
  }
  check_deletion(store_, call.user.name, kind, object);
  if (call.is_dry_run()) return {200, object};
  const auto grace = parse_int(call.parameter("gracePeriodSeconds"));
  return {200, remove(kind, object, grace ? grace : options["gracePeriodSeconds"].to_int())};
}

ApiReply Server::evict(const Call& call) {
  if (name_of(call.request.body) != call.target.name) {
    throw bad_request("name in URL does not match name in Eviction object");
  }
  const Value& pod = existing(call.target);
  check_eviction(store_, pod);
  if (!call.is_dry_run()) {
    remove(call.target.kind, pod,
           call.request.body["deleteOptions"]["gracePeriodSeconds"].to_int());
    update_budgets(store_);
  }
  return {201, success(201)};
}

}  // namespace slipway::lab::kube::fake
