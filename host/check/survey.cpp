#include "host/check/survey.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace feeler {
namespace {

constexpr std::size_t sample_size = 200;
constexpr std::size_t longest_walk = 24;

/// Whole words of common formats. Many parsers call every part of them incorrect, so no walk finds them.
constexpr ByteView common_inputs[] = {"true", "null", "[]", "{}", "\"a\"", "-1", "[1.5e1]", "<a/>", "AT\r"};

/// Keeps an even sample of all that it is offered; `seen` counts this item.
template <class Item>
void offer(std::vector<Item>& sample, std::uint64_t seen, Random& random, const auto& make) {
  if (sample.size() < sample_size) {
    sample.push_back(make());
  } else if (const std::size_t place = random.below(seen); place < sample_size) {
    sample[place] = make();
  }
}

bool leads_on(Outcome outcome) {
  return is_verdict(outcome) && outcome != Outcome::incorrect && outcome != Outcome::blocked;
}

}  // namespace

Bytes every_byte() {
  Bytes bytes;
  for (unsigned byte = 0; byte < 256; ++byte) push_byte(bytes, byte);
  return bytes;
}

Survey::Survey(const Examinee& device) : device_(device), batch_(device.info.sweeps ? 256 : 16) {}

std::uint64_t Survey::count(Outcome outcome) const {
  const auto pool = pools_.find(outcome);
  return pool == pools_.end() ? 0 : pool->second.count;
}

std::uint64_t Survey::verdicts() const {
  std::uint64_t total = 0;
  for (const auto& [outcome, pool] : pools_) total += pool.count;
  return total;
}

std::vector<Observation> Survey::sample(Outcome outcome) const {
  if (count(outcome) == 0) return {};
  const Pool& pool = pools_.at(outcome);
  std::vector<Observation> sample{pool.shortest};
  sample.insert(sample.end(), pool.sample.begin(), pool.sample.end());
  std::ranges::stable_sort(sample, {}, [](const Observation& seen) { return seen.input.size(); });
  return sample;
}

void Survey::note(const Query& query, std::size_t index, const Result& result) {
  ++spent_;
  if (!is_verdict(result.outcome)) return;
  const auto observation = [&] { return Observation{query.input(index), result}; };
  const std::size_t size = query.input_size(index);
  Pool& pool = pools_[result.outcome];
  if (++pool.count == 1 || size < pool.shortest.input.size()) pool.shortest = observation();
  offer(pool.sample, pool.count, random_, observation);
  if (!offset_past_end && result.offset && *result.offset > size) offset_past_end = observation();
}

// Queries bypass a fix_up hook, which would change the bytes that a verdict speaks of.
Result Survey::run(const Input& input) {
  Query query = Query::single(input, {.offset = true, .detail = true});
  query.raw = device_.info.fix_up;
  Result result = device_.ask(query).front();
  note(query, 0, result);
  return result;
}

std::vector<Result> Survey::sweep(const Input& prefix, ByteView bytes, const Bytes& tail) {
  Query query{
      .prefix = prefix, .tail = tail, .wants = {.offset = true, .detail = true}, .raw = device_.info.fix_up};
  for (const char byte : bytes) query.candidates.emplace_back(1, byte);
  std::vector<Result> results = device_.ask(query);
  for (std::size_t index = 0; index < results.size(); ++index) note(query, index, results[index]);
  return results;
}

/// All bytes in order, which is cheapest on the link; or else a random few, most often printable ones.
Bytes Survey::some_bytes(std::size_t count) {
  Bytes bytes = every_byte();
  if (count == bytes.size() && device_.info.sweeps) return bytes;
  random_.shuffle(bytes);
  if (random_.chance(0.75)) {
    std::ranges::stable_partition(
        bytes, [](unsigned char byte) { return std::isprint(byte) || std::isspace(byte); });
  }
  return bytes.substr(0, count);
}

/// Some parsers judge nothing before a whole header or block has come. Long inputs also test the link.
void Survey::try_long_inputs() {
  const std::size_t longest = std::min<std::size_t>(max_input(), device_.info.sweeps ? 1024 : 64);
  for (std::size_t size = longest; size > 1; size /= 2) {
    Input noise;
    while (noise.size() < size) push_byte(noise, random_.below(256));
    for (const Input& input : {noise, Input(size, '\0'), Input(size, '\xff')}) {
      if (run(input).outcome == Outcome::complete) leaps.push_back(input);
    }
  }
}

/// A byte that may follow `prefix`.
std::optional<char> Survey::step(const Input& prefix, bool leapt) {
  const Bytes order = some_bytes(256);
  Bytes alive, closers, marks;
  for (std::size_t start = 0; start < order.size() && alive.empty(); start += batch_) {
    const Bytes bytes = order.substr(start, batch_);
    const std::vector<Result> results = sweep(prefix, bytes);
    for (std::size_t index = 0; index < bytes.size(); ++index) {
      const char byte = bytes[index];
      const Outcome outcome = results[index].outcome;
      if (outcome == Outcome::incorrect)
        offer(dead_ends, ++dead_ends_seen_, random_, [&] { return prefix + byte; });
      if (!leads_on(outcome)) continue;
      alive += byte;
      if (outcome == Outcome::complete) closers += byte;
      if (std::ispunct(byte_at(bytes, index)) || byte == '\n' || byte == '\r') marks += byte;
    }
  }
  if (alive.empty()) return {};
  if (leapt && !closers.empty())
    offer(leaps, ++leaps_seen_, random_, [&] { return prefix + closers.front(); });
  // An even choice would seldom leave a name or a string.
  return random_.pick(!closers.empty() && random_.chance(0.3) ? closers
                      : !marks.empty() && random_.chance(0.4) ? marks
                                                              : alive);
}

void Survey::walk(Input prefix, bool leapt) {
  const std::size_t limit = std::min(max_input(), prefix.size() + 2 + random_.below(longest_walk));
  while (prefix.size() < limit && !is_enough_(spent_)) {
    const auto byte = step(prefix, leapt);
    if (!byte) return;
    prefix += *byte;
  }
}

/// Puts bytes between `prefix`, which may be incorrect, and `tail`.
void Survey::look_past(const Input& prefix, const Bytes& tail) {
  if (prefix.size() + 1 + tail.size() > max_input()) return;
  const Bytes bytes = some_bytes(batch_);
  const std::vector<Result> results = sweep(prefix, bytes, tail);
  std::vector<Input> complete, incomplete;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const Outcome outcome = results[index].outcome;
    if (outcome == Outcome::complete) complete.push_back(prefix + bytes[index] + tail);
    if (outcome == Outcome::incomplete) incomplete.push_back(prefix + bytes[index] + tail);
  }
  if (!complete.empty()) {
    offer(leaps, ++leaps_seen_, random_, [&] { return random_.pick(complete); });
  } else if (!incomplete.empty() && tail.empty()) {
    walk(random_.pick(incomplete), true);
  }
}

void Survey::mutate_valid() {
  const Input valid = random_.pick(pools_[Outcome::complete].sample).input;
  const std::size_t cut = random_.below(valid.size() + 1);
  look_past(valid.substr(0, cut) + some_bytes(random_.below(2)), valid.substr(cut));
}

void Survey::explore(const std::vector<Input>& samples, std::function<bool(std::uint64_t)> is_enough) {
  is_enough_ = std::move(is_enough);
  const Bytes first = every_byte();
  const std::vector<Result> results = sweep({}, first);
  std::vector<Input> dead_starts;
  for (std::size_t byte = 0; byte < first.size(); ++byte) {
    if (results[byte].outcome == Outcome::incorrect) dead_starts.push_back(one_byte(byte));
  }
  has_start = dead_starts.size() < first.size();
  random_.shuffle(dead_starts);
  std::ranges::stable_partition(dead_starts,
                                [](const Input& input) { return !std::isprint(byte_at(input, 0)); });

  try_long_inputs();
  for (const ByteView input : common_inputs) {
    if (run(Input(input)).outcome == Outcome::complete) leaps.emplace_back(input);
  }
  for (const Input& input : samples) run(input);

  // Each kind of probe gets the same share, however long its turns are.
  std::array<std::uint64_t, 4> shares{};
  while (!is_enough_(spent_)) {
    const auto share = std::ranges::min_element(shares);
    const std::uint64_t before = spent_;
    const auto turn = share - shares.begin();
    if (turn == 1 && !dead_starts.empty()) {
      look_past(dead_starts.back(), {});
      dead_starts.pop_back();
    } else if (turn == 2 && !dead_ends.empty()) {
      look_past(Input(random_.pick(dead_ends)), {});
    } else if (turn == 3 && count(Outcome::complete) > 0) {
      mutate_valid();
    } else {
      walk({}, false);
    }
    *share += ++spent_ - before;
  }
}

}  // namespace feeler
