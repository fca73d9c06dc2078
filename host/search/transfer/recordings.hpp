// Picks out of a tester's recorded traffic what an ECU's search can build on: each download or upload with
// the requests that lead up to it, and each way into an unlocked session.
#pragma once

#include <set>

#include "host/core/diagnostics.hpp"

namespace feeler {

class Recordings {
 public:
  /// `may_send` tells whether the guard allows a request as a step of a set-up.
  Recordings(Protocol protocol, std::function<bool(ByteView)> may_send)
      : protocol_(protocol), may_send_(std::move(may_send)) {}

  /// Takes the next requests. They follow those before if they come from the same recording.
  void add(const std::string& recording, const Sequence& requests);
  /// The distinct sequences. Of a long transfer only the first blocks are kept, and no exit.
  std::vector<Sequence> finish();
  /// The first bytes of the requests that those lack because the guard refuses them.
  const std::set<Bytes>& left_out() const { return left_out_; }
  /// How many more sequences there were than a search can use.
  std::size_t surplus() const { return surplus_.size(); }

 private:
  void take(const Bytes& request);
  bool admits(const Bytes& request);
  void take_unlock(const Bytes& seed_request, const Bytes& key);
  void take_transfer_step(const Bytes& request);
  void end_transfer();
  void start_over();
  void keep(Sequence sequence);

  Protocol protocol_;
  std::function<bool(ByteView)> may_send_;
  std::string recording_;
  Sequence lead_, transfer_;
  std::size_t transfer_bytes_ = 0;
  Bytes seed_request_;
  std::set<Bytes> refused_, left_out_;
  std::vector<Sequence> found_;
  std::set<std::uint64_t> surplus_;
};

/// The same for two recordings that differ only in their keys.
std::uint64_t hash_of_recording(const Sequence& sequence);

}  // namespace feeler
