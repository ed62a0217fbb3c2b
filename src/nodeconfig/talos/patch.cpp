#include "nodeconfig/talos/patch.hpp"

#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "nodeconfig/talos/layout_choice.hpp"

namespace slipway::nodeconfig {
namespace {

void check_identity(const Value& document, const fleet::Patch& patch) {
  if (!document.is_map()) {
    refuse_patch(patch, document.mark(),
                 fmt::format("a patch is a map or a list, not {}", document.type_name()),
                 "start it with `machine:`, `cluster:`, or `apiVersion:` and `kind:`");
  }
  for (const auto& [given, missing] : {std::pair("kind", "apiVersion"), {"apiVersion", "kind"}}) {
    if (!document.contains(given) || !document[missing].text().empty()) continue;
    refuse_patch(patch, document.mark(), fmt::format("this document has no {}", missing),
                 "give both `apiVersion: v1alpha1` and `kind`, or neither for the main document");
  }
}

}  // namespace

void refuse_patch(const fleet::Patch& patch, Mark place, std::string problem, std::string hint) {
  // The item's own mark is a place in the fleet file, so it serves only an inline patch.
  if (place.line == 0 && patch.path.empty()) place = patch.mark;
  throw InputError({{patch.file, place, std::move(problem), std::move(hint)}});
}

void apply_patch(MachineConfig& config, const fleet::Patch& patch) {
  std::set<std::string> names;
  for (const Value& document : patch.documents) {
    if (document.is_list()) {
      apply_json_patch(config.main, document, patch);
      continue;
    }
    check_identity(document, patch);
    const std::string name = document_name(document);
    const bool deletes_document = document.contains("$patch");
    if (!deletes_document && !names.insert(name).second) {
      refuse_patch(patch, document.mark(),
                   fmt::format("this patch has {} twice",
                               name.empty() ? "the main document" : printable(name)),
                   "join the two, or list them as separate patches");
    }
    (is_moved_document(document) ? merge_moved_document : merge_document)(config, document, patch);
  }
}

}  // namespace slipway::nodeconfig
