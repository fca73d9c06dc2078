// What the emulated peers of these tests are built on.
#pragma once

#include <map>

#include "base/clock.hpp"
#include "base/random.hpp"
#include "transports/link.hpp"

namespace feeler::test {

inline Bytes hex(std::string_view text) { return from_hex(text).value(); }

inline Bytes random_bytes(std::size_t size, std::uint64_t seed) {
  Random random(seed);
  Bytes bytes;
  while (bytes.size() < size) push_byte(bytes, random.below(256));
  return bytes;
}

/// A port whose far end reacts within write(), by planning what it will say and when.
class ScriptedPort : public Stream {
 public:
  explicit ScriptedPort(Clock& clock) : clock_(clock), planned_(clock) {}

  std::string name() const override { return "the test port"; }

  Bytes read(Time deadline) override {
    for (;;) {
      Bytes bytes;
      for (; !plan_.empty() && plan_.begin()->first <= clock_.now(); plan_.erase(plan_.begin())) {
        bytes += plan_.begin()->second;
      }
      if (!bytes.empty() || clock_.now() >= deadline) return bytes;
      planned_.wait_until(plan_.empty() ? deadline : std::min(deadline, plan_.begin()->first));
    }
  }

  void say_at(Time time, ByteView bytes) {
    plan_.emplace(time, bytes);
    planned_.notify();
  }
  void say(ByteView bytes) { say_at(clock_.now(), bytes); }

 protected:
  void cancel_plans() { plan_.erase(plan_.upper_bound(clock_.now()), plan_.end()); }

  Clock& clock_;

 private:
  std::multimap<Time, Bytes> plan_;
  Signal planned_;
};

/// Makes a peer for a link to own, and keeps a way to it.
template <class Peer>
struct Lent {
  explicit Lent(Clock& clock) : owned(std::make_unique<Peer>(clock)), peer(owned.get()) {}
  Peer* operator->() const { return peer; }

  std::unique_ptr<Peer> owned;
  Peer* peer;
};

}  // namespace feeler::test
