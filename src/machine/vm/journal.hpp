#pragma once

#include "machine/vm/record.hpp"

namespace slipway::vm {

/// Where VMs' records are kept. Safe to use from any thread.
class Journal {
 public:
  virtual ~Journal() = default;
  /// For what could be found out again: it is stored with the next commit.
  virtual void note(const VmRecord& record) = 0;
  /// For intent. Returns once the record is stored, which also proves that this run may still act.
  virtual void commit(const VmRecord& record) = 0;
};

}  // namespace slipway::vm
