#include "lab/scaler/fit.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"

namespace slipway::lab::scaler {
namespace {

/// CPU, memory and pods.
using Amounts = std::array<double, 3>;

double amount(const Value& quantity) {
  static const std::map<std::string, double> units = {{"", 1},        {"m", 1e-3},   {"k", 1e3},
                                                      {"M", 1e6},     {"G", 1e9},    {"Ki", 0x1p10},
                                                      {"Mi", 0x1p20}, {"Gi", 0x1p30}};
  const std::string& text = quantity.text();
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(text.substr(end));
  return unit == units.end() ? 0 : unit->second * parse_real(text.substr(0, end)).value_or(0);
}

Amounts requests_of(const Value& pod) {
  Amounts total = {0, 0, 1};
  for (const Value& container : pod["spec"]["containers"].items()) {
    total[0] += amount(container["resources"]["requests"]["cpu"]);
    total[1] += amount(container["resources"]["requests"]["memory"]);
  }
  return total;
}

bool tolerates(const Value& pod, const Value& taint) {
  return taint["effect"] == "PreferNoSchedule" ||
         std::ranges::any_of(pod["spec"]["tolerations"].items(), [&](const Value& toleration) {
           const auto agrees = [&](const char* key) {
             return toleration[key].text().empty() || toleration[key].text() == taint[key].text();
           };
           return agrees("key") && agrees("effect") &&
                  (toleration["operator"] == "Exists" ||
                   toleration["value"].text() == taint["value"].text());
         });
}

bool may_run_on(const Value& pod, const Value& node) {
  return std::ranges::all_of(pod["spec"]["nodeSelector"].entries(),
                             [&](const Value::Entry& wanted) {
                               return node["metadata"]["labels"][wanted.key] == wanted.value;
                             }) &&
         std::ranges::all_of(node["spec"]["taints"].items(),
                             [&](const Value& taint) { return tolerates(pod, taint); });
}

bool take_from(Amounts& room, const Amounts& wanted) {
  if (!std::ranges::equal(room, wanted, std::greater_equal())) return false;
  std::ranges::transform(room, wanted, room.begin(), std::minus());
  return true;
}

}  // namespace

int pack(std::vector<const Value*>& pods, const Value& node, int most) {
  const Value& allocatable = node["status"]["allocatable"];
  const Amounts empty = {amount(allocatable["cpu"]), amount(allocatable["memory"]),
                         amount(allocatable["pods"])};
  std::vector<Amounts> nodes;
  std::erase_if(pods, [&](const Value* pod) {
    if (!may_run_on(*pod, node)) return false;
    const Amounts wanted = requests_of(*pod);
    for (Amounts& room : nodes) {
      if (take_from(room, wanted)) return true;
    }
    Amounts fresh = empty;
    if (std::ssize(nodes) >= most || !take_from(fresh, wanted)) return false;
    nodes.push_back(fresh);
    return true;
  });
  return static_cast<int>(nodes.size());
}

}  // namespace slipway::lab::scaler
