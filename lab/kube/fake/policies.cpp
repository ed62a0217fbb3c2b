#include "lab/kube/fake/policies.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/cel/cel.hpp"
#include "lab/kube/fake/refusal.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube::fake {
namespace {

bool covers_deletion(const Value& policy, const Kind& kind) {
  return std::ranges::any_of(policy["spec"]["matchConstraints"]["resourceRules"].items(),
                             [&](const Value& rule) {
                               return is_one_of(kind.group(), rule["apiGroups"].to_strings()) &&
                                      is_one_of(kind.plural, rule["resources"].to_strings()) &&
                                      is_one_of("DELETE", rule["operations"].to_strings());
                             });
}

/// The message of the first validation that fails, or "".
std::string denial_of(const Value& policy, const Value& variables) {
  const auto holds = [&](const Value& rule) {
    return evaluate_policy(rule["expression"].text(), variables);
  };
  try {
    if (!std::ranges::all_of(policy["spec"]["matchConditions"].items(), holds)) return {};
    for (const Value& rule : policy["spec"]["validations"].items()) {
      if (holds(rule)) continue;
      return rule.contains("message") ? rule["message"].text()
                                      : "failed expression: " + rule["expression"].text();
    }
    return {};
  } catch (const Error& error) {
    return policy["spec"]["failurePolicy"] == "Ignore" ? "" : error.what();
  }
}

}  // namespace

void check_deletion(const Store& store, const std::string& user, const Kind& kind,
                    const Value& object) {
  for (const auto& [key, binding] : store.all(builtin("ValidatingAdmissionPolicyBinding"))) {
    const Value* policy =
        store.find(builtin("ValidatingAdmissionPolicy"), "", binding["spec"]["policyName"].text());
    if (policy == nullptr || !covers_deletion(*policy, kind) ||
        !is_one_of("Deny", binding["spec"]["validationActions"].to_strings())) {
      continue;
    }
    const Value* home = store.find(builtin("Namespace"), "", namespace_of(object));
    Value variables =
        Value::map({{"oldObject", object}, {"namespaceObject", home != nullptr ? *home : Value()}});
    variables.at("request").at("userInfo").set("username", user);
    const std::string denial = denial_of(*policy, variables);
    if (denial.empty()) continue;
    throw Refusal(422, "Invalid",
                  forbidden(kind, name_of(object),
                            fmt::format("ValidatingAdmissionPolicy '{}' with binding '{}' denied "
                                        "request: {}",
                                        name_of(*policy), name_of(binding), denial))
                      .what());
  }
}

}  // namespace slipway::lab::kube::fake
