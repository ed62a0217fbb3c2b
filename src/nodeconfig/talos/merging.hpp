#pragma once

// Adding minted credentials to the files of kubectl and talosctl. A cluster is known by its CA.
// Another cluster's entry of the same name is an Error, unless it has the same address: that is
// usually this cluster's forerunner, and is kept under another name.

#include <string>

#include "base/value.hpp"

namespace slipway::nodeconfig {

/// `path` is for errors.
void merge_kubeconfig(Value& into, const Value& minted, const std::string& path);
/// For a file that kubectl reads after the one that is written, whose names would hide its own.
void check_hides_nothing(const Value& later, const Value& minted, const std::string& path);

void merge_talosconfig(Value& into, const Value& minted, const std::string& path);

}  // namespace slipway::nodeconfig
