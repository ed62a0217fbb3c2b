#pragma once

#include <string>
#include <vector>

#include "cli/console.hpp"
#include "engine/change.hpp"

namespace slipway::cli {

/// `subject` goes before the message.
void print_error(const Stream& stream, const Error& error, const std::string& subject = {});
void print_warnings(const Stream& stream, const std::vector<std::string>& warnings);
/// The changes by cluster, then one line that sums them up.
void print_changes(const Stream& stream, const std::vector<engine::Change>& changes);
/// Columns padded to their widest cell.
void print_table(const Stream& stream, const std::vector<std::vector<std::string>>& rows,
                 const std::string& indent = {});

}  // namespace slipway::cli
