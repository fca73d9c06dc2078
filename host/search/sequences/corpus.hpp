// The cases whose last message showed a behaviour that none had shown before.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_set>

#include "host/core/counter.hpp"
#include "host/search/sequences/costs.hpp"

namespace feeler::sequences {

/// In rising order of interest.
enum class Novelty : std::uint8_t {
  none,
  cycles,   ///< a known verdict and detail, after another number of cycles
  limit,    ///< the lowest or highest value that a field accepts
  verdict,  ///< a verdict or a detail that is new for this type of message
};

struct Entry {
  Setup setup;
  Input message;
  Outcome outcome = Outcome::unknown;
  Novelty novelty = Novelty::none;
  Yield yield;
};

/// The messages that share a command byte, a first word or a diagnostic service.
struct MessageType {
  std::vector<std::size_t> entries;
  bool is_known = false;  ///< some message of the type was more than incorrect
  bool is_accepted = false;
  bool has_noisy_details = false;
  unsigned faults = 0, limits = 0;
  std::set<std::uint16_t> details;
};

/// The verdict and its detail, as one number.
inline std::uint64_t verdict_code(const Result& result) {
  return static_cast<std::uint64_t>(result.outcome) << 20 | result.detail.value_or(0);
}

class Corpus {
 public:
  static constexpr std::size_t most_entries = 4096;

  /// `start` is the size of the prefix that all messages have.
  Corpus(const DeviceInfo& device, const CounterGauge& gauge, std::size_t start)
      : selector(start), device_(device), gauge_(gauge) {}

  Bytes type_name(ByteView message) const;
  MessageType& type_of(ByteView message) { return types[type_name(message)]; }
  /// See MessageType::is_known.
  bool knows(const Bytes& type) const;

  Novelty judge(ByteView message, const Result& result) const;
  /// Most types of message of this size have this result, so it does not show that the device knows one.
  void note_usual(ByteView message, const Result& result);
  /// Whether this is the first time that the byte at `at` is seen as a limit.
  bool claim_limit(ByteView message, std::size_t at);
  /// Whether the two count as one behaviour of this message.
  bool agree(ByteView message, const Result& a, const Result& b) const;
  void add(Entry entry, const Result& result);
  /// Adds an entry whose behaviour is among `seen` already.
  void index(Entry entry);

  std::deque<Entry> entries;
  /// The entries that are new by more than their cycles. Each state is sent all of them.
  std::vector<std::size_t> examples;
  std::map<Bytes, MessageType> types;
  std::unordered_set<std::uint64_t> seen;
  /// Where a binary message has its type. It moves past leading bytes that prove not to matter.
  std::size_t selector;

 private:
  struct Keys {
    std::uint64_t verdict, typed, timed;
  };
  /// A parser that compares only the start of a word answers all of its endings alike.
  bool is_one_of_many_endings(const Bytes& type, std::uint64_t verdict) const;
  Keys keys_of(const Bytes& type, const Result& result) const;

  const DeviceInfo& device_;
  const CounterGauge& gauge_;
  /// By the key of a verdict with its detail: how many types of message have shown it.
  std::map<std::uint64_t, unsigned> types_with_;
};

}  // namespace feeler::sequences
