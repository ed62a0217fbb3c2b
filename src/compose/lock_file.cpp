#include "compose/lock_file.hpp"

#include "base/files.hpp"

namespace slipway::compose {

bool is_lock_current(const fleet::Fleet& fleet) {
  const auto text = read_file_if_present(fleet.lock_path);
  return text && fleet::parse_lock(*text, fleet.lock_path) == fleet::updated_lock(fleet);
}

void write_lock(const fleet::Fleet& fleet) {
  if (!is_lock_current(fleet))
    write_file(fleet.lock_path, fleet::format_lock(fleet::updated_lock(fleet)));
}

}  // namespace slipway::compose
