#pragma once

#include <set>
#include <string>

#include "base/size.hpp"

namespace slipway::lab {

/// Copies files within one budget, so that a fleet file in a home directory costs no more than one
/// in a project. Links are followed and never made, so no write to the copy can reach an original.
/// Hidden folders, `.env` files and what cannot be read are left out.
class FolderCopier {
 public:
  static constexpr int most_entries = 3000;
  static constexpr Bytes most_bytes = 64 * mib;

  /// Never copies this file or folder, by whatever path it is reached.
  void leave_out(const std::string& path);
  /// A file, or a folder from the top down. What is there already stays.
  void copy(const std::string& from, const std::string& to);
  [[nodiscard]] bool has_run_out() const { return has_run_out_; }

 private:
  void copy_file(const std::string& from, const std::string& to);

  std::set<std::string> left_out_;
  int entries_ = 0;
  Bytes bytes_ = 0;
  bool has_run_out_ = false;
};

}  // namespace slipway::lab
