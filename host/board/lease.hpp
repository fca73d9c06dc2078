// The right to use a board, from the first opening of its link until nothing refers to it any more:
// a lock against other feelers, and the board file's acquire and release hooks.
#pragma once

#include "base/descriptor.hpp"
#include "host/board/draft.hpp"

namespace feeler {

class Lease {
 public:
  /// Either hook may be null. No lock is taken for an empty `lock_name`.
  Lease(std::string board, std::string lock_name, std::function<void()> acquire,
        std::function<void()> release);
  /// Runs the release hook, on whatever path the program ends.
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  /// Does nothing once it has succeeded. Throws BusyError.
  void take();

 private:
  void lock();

  std::string board_, lock_name_;
  std::function<void()> acquire_, release_;
  Descriptor lock_;
  bool taken_ = false;
  bool owes_release_ = false;
};

/// Reads [hooks].
std::shared_ptr<Lease> read_lease(const BoardDraft& draft);

}  // namespace feeler
