// Explores a device's inputs briefly, also where the search would not go, and keeps samples of what
// it said. It does no I/O of its own.
#pragma once

#include <functional>
#include <map>

#include "base/random.hpp"
#include "host/core/device_info.hpp"

namespace feeler {

/// The device under check.
struct Examinee {
  DeviceInfo info;
  /// One result for each candidate.
  std::function<std::vector<Result>(const Query&)> ask;
  /// Reboots it, if there is a way to.
  std::function<void()> reset = [] {};
};

struct Observation {
  Input input;
  Result result;
};

/// All 256, in order.
Bytes every_byte();

class Survey {
 public:
  explicit Survey(const Examinee& device);

  /// Tries each first byte and the samples, and goes on until `is_enough` of the executions so far.
  void explore(const std::vector<Input>& samples, std::function<bool(std::uint64_t)> is_enough);

  Result run(const Input& input);
  std::vector<Result> sweep(const Input& prefix, ByteView bytes, const Bytes& tail = {});
  Random& random() { return random_; }
  std::size_t max_input() const { return device_.info.max_input; }

  std::uint64_t count(Outcome outcome) const;
  std::uint64_t verdicts() const;
  /// An even sample of the inputs with this verdict, shortest first. The shortest of all is in it.
  std::vector<Observation> sample(Outcome outcome) const;

  /// Whether any single byte was more than incorrect.
  bool has_start = false;
  /// Incorrect inputs that are not incorrect without their last byte.
  std::vector<Input> dead_ends;
  /// Complete inputs that were not reached byte by byte.
  std::vector<Input> leaps;
  std::optional<Observation> offset_past_end;

 private:
  struct Pool {
    std::uint64_t count = 0;
    Observation shortest;
    std::vector<Observation> sample;
  };

  void note(const Query& query, std::size_t index, const Result& result);
  Bytes some_bytes(std::size_t count);
  void try_long_inputs();
  void walk(Input prefix, bool leapt);
  std::optional<char> step(const Input& prefix, bool leapt);
  void look_past(const Input& prefix, const Bytes& tail);
  void mutate_valid();

  const Examinee& device_;
  Random random_{1};
  std::size_t batch_;  ///< candidates in one query
  std::uint64_t spent_ = 0;
  std::function<bool(std::uint64_t)> is_enough_;
  std::map<Outcome, Pool> pools_;
  std::uint64_t dead_ends_seen_ = 0, leaps_seen_ = 0;
};

}  // namespace feeler
