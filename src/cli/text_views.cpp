#include "cli/text_views.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::cli {
namespace {

using engine::Action;
using engine::Change;
using engine::Disruption;

/// Longer names, such as an image's, overflow instead of pushing every reason aside.
constexpr std::size_t widest_name = 28;

std::string line_of(const Stream& stream, const Change& change, std::size_t kind_width,
                    std::size_t name_width) {
  constexpr std::array<std::pair<std::string_view, Colour>, 4> signs = {
      {{"+", Colour::green}, {"~", Colour::yellow}, {"!", Colour::red}, {"-", Colour::red}}};
  const auto& [sign, colour] = signs.at(static_cast<std::size_t>(change.action));
  std::string line =
      fmt::format("  {} {:{}}  {:{}}  {}", stream.paint(colour, sign), change.address.kind,
                  kind_width, change.address.name, name_width, change.reason);
  std::string cost = change.action == Action::replace ? "replaced" : "";
  if (change.disruption == Disruption::data_loss) {
    cost += cost.empty() ? "LOSES DATA" : ", LOSES DATA";
  } else if (change.disruption == Disruption::restart && cost.empty()) {
    cost = change.action == Action::remove ? "drained first" : "restarts";
  }
  if (!cost.empty()) {
    line += stream.paint(change.disruption == Disruption::data_loss ? Colour::red : Colour::yellow,
                         " (" + cost + ")");
  }
  line += '\n';
  std::vector<std::string> seen;
  std::string fields;
  for (const std::string& field : change.fields) {
    seen.push_back(field);
    fields += fmt::format("      {}\n", field);
    // The reason may be the first few of them.
    if (join(seen, ", ") == change.reason) fields.clear();
  }
  return line + fields;
}

std::string summary_of(const std::vector<Change>& changes) {
  std::map<Action, int> counts;
  std::set<std::string> restarting;
  for (const Change& change : changes) {
    ++counts[change.action];
    if (change.action == Action::update && change.disruption == Disruption::restart) {
      restarting.insert(change.address.name);
    }
  }
  std::string text = fmt::format("Plan: {} to create, {} to change, {} to replace, {} to delete.",
                                 counts[Action::create], counts[Action::update],
                                 counts[Action::replace], counts[Action::remove]);
  if (!restarting.empty())
    text += fmt::format(" {} will restart, in turn.", counted(restarting.size(), "node"));
  return text;
}

}  // namespace

void print_error(const Stream& stream, const Error& error, const std::string& subject) {
  std::string text = fmt::format("{} {}{}\n", stream.paint(Colour::red, "error:"),
                                 subject.empty() ? "" : subject + ": ", error.what());
  if (!error.hint().empty())
    text += fmt::format("  next: {}\n", replace_all(error.hint(), "\n", "\n    "));
  stream(text);
}

void print_warnings(const Stream& stream, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    stream(fmt::format("{} {}\n", stream.paint(Colour::yellow, "warning:"), warning));
  }
}

void print_changes(const Stream& stream, const std::vector<Change>& changes) {
  if (changes.empty()) return stream("No changes.\n");
  std::vector<std::string> clusters;
  std::size_t kind_width = 0;
  std::size_t name_width = 0;
  for (const Change& change : changes) {
    if (!is_one_of(change.address.cluster, clusters)) clusters.push_back(change.address.cluster);
    kind_width = std::max(kind_width, change.address.kind.size());
    if (change.address.name.size() <= widest_name)
      name_width = std::max(name_width, change.address.name.size());
  }
  std::string text;
  for (const std::string& cluster : clusters) {
    text += stream.paint(Colour::bold, cluster.empty() ? "fleet" : "cluster " + cluster) + "\n";
    for (const Change& change : changes) {
      if (change.address.cluster == cluster)
        text += line_of(stream, change, kind_width, name_width);
    }
  }
  stream(text + stream.paint(Colour::bold, summary_of(changes)) + "\n");
}

void print_table(const Stream& stream, const std::vector<std::vector<std::string>>& rows,
                 const std::string& indent) {
  std::map<std::size_t, std::size_t> widths;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line = indent;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:{}}", row[i], widths[i] + 2);
    stream(line.erase(line.find_last_not_of(' ') + 1) + "\n");
  }
}

}  // namespace slipway::cli
