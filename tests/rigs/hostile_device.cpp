#include "tests/rigs/hostile_device.hpp"

#include <malloc.h>

#include "host/triage/runner.hpp"
#include "tests/rigs/honest_peers.hpp"
#include "tests/rigs/scripted_port.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizers' own name
extern "C" __attribute__((weak)) std::size_t __sanitizer_get_current_allocated_bytes();

namespace feeler::test {
namespace {

std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) return __sanitizer_get_current_allocated_bytes();
  const struct mallinfo2 info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

struct Stuck {};

/// What lasts from one connection to the next.
struct Villain {
  HonestPeer peer;
  ByteView script;
  Duration byte_time;
  Ordeal ordeal;
  std::size_t heap_before = heap_in_use();
  Bytes last_words, babble;
  Duration babble_pause{};
  bool is_mute = false;
  Time stuck_at = never;
  std::uint64_t reads = 0;

  Bytes take(std::size_t size) {
    const ByteView taken = script.substr(0, size);
    script.remove_prefix(taken.size());
    return Bytes(taken);
  }
  unsigned take_byte() { return byte_at(take(1) + '\0', 0); }
};

class HostilePort final : public ScriptedPort {
 public:
  HostilePort(Clock& clock, Villain& villain) : ScriptedPort(clock), villain_(villain) {}

  void write(ByteView heard) override {
    Villain& v = villain_;
    Words words = v.peer.answer(heard);
    if (words.empty() || v.is_mute) return;
    Duration delay = 1ms;
    switch (static_cast<Deed>(v.take_byte() % kinds_of_deed)) {
      case Deed::answer:
        break;
      case Deed::ignore:
        return;
      case Deed::delay:
        delay += v.take_byte() * 250ms;
        break;
      case Deed::edit:
        edit(words.payloads.empty() ? words.before : words.payloads.back());
        break;
      case Deed::invent:
        words.payloads = {v.take(v.take_byte())};
        break;
      case Deed::noise:
        words = {.before = v.take(v.take_byte())};
        break;
      case Deed::babble:
        v.babble = v.last_words;
        v.babble_pause = v.take_byte() * 4ms;
        // With no pause it comes in blocks, as from a driver.
        while (v.babble_pause == 0s && !v.babble.empty() && v.babble.size() < 256) v.babble += v.last_words;
        break;
      case Deed::mute:
        v.is_mute = true;
        return;
    }
    v.last_words = words.before;
    for (const Bytes& payload : words.payloads) v.last_words += v.peer.frame(payload);
    say_at(clock_.now() + delay, v.last_words + words.after);
  }

  Bytes read(Time deadline) override {
    Villain& v = villain_;
    if (clock_.now() > v.stuck_at) throw Stuck();
    if (++v.reads % 256 == 0)
      v.ordeal.most_heap =
          std::max(v.ordeal.most_heap, std::max(heap_in_use(), v.heap_before) - v.heap_before);
    if (v.babble.empty()) return ScriptedPort::read(deadline);
    Bytes bytes = ScriptedPort::read(std::min(deadline, next_babble_));
    if (clock_.now() < next_babble_) return bytes;
    next_babble_ = clock_.now() + v.babble_pause + v.byte_time * static_cast<long>(v.babble.size());
    return bytes + v.babble;
  }

 private:
  void edit(Bytes& bytes) {
    const unsigned place = villain_.take_byte();
    const unsigned value = villain_.take_byte();
    if (!bytes.empty()) bytes[place % bytes.size()] = static_cast<char>(value);
  }

  Villain& villain_;
  Time next_babble_;
};

}  // namespace

std::vector<std::string> hostile_stacks() {
  std::vector<std::string> names;
  for (const auto& [name, make] : honest_peers()) names.push_back(name);
  return names;
}

Ordeal run_ordeal(const std::string& stack, ByteView script, unsigned baud) {
  SimulatedClock clock;
  Villain villain{honest_peers().at(stack)(), script, Duration(10s) / baud};
  Ordeal& ordeal = villain.ordeal;
  const auto open = [&] { return villain.peer.link(clock, std::make_unique<HostilePort>(clock, villain)); };
  Device device(clock,
                {.name = stack, .open_link = open, .make_dialect = villain.peer.dialect, .boot_time = 3s});
  KnownFaults known;
  Runner runner(device, known, {.limits = {.trials = 8}});
  try {
    villain.stuck_at = clock.now() + 1h;
    device.connect();
    for (; ordeal.answered < queries_in_ordeal; ++ordeal.answered) {
      villain.stuck_at = clock.now() + 1h;
      // The last candidate takes several frames on CAN.
      const Answer answer = runner.ask({.prefix = villain.peer.valid,
                                        .candidates = {"a", "b", "0123456789"},
                                        .wants = {.offset = true, .detail = true}});
      ordeal.complete += std::ranges::count(answer.results, Outcome::complete, &Result::outcome);
    }
  } catch (const Error& error) {
    ordeal.error = error.what();
  } catch (const Stuck&) {
    ordeal.is_stuck = true;
  }
  return ordeal;
}

}  // namespace feeler::test
