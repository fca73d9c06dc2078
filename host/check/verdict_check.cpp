#include "host/check/verdict_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "host/check/state.hpp"
#include "host/core/counter_advice.hpp"

namespace feeler {
namespace {

using enum Flaw::Kind;

constexpr Outcome verdict_kinds[] = {Outcome::complete, Outcome::incomplete,   Outcome::incorrect,
                                     Outcome::blocked,  Outcome::wrong_length, Outcome::unknown};
/// Runs of each order of two inputs that must agree before state, and not chance, is blamed.
constexpr int confirmations = 5;

/// "Blocked" is how a device says that its state matters, so it contradicts nothing.
bool comparable(const Result& a, const Result& b) {
  const auto firm = [](Outcome outcome) { return is_verdict(outcome) && outcome != Outcome::blocked; };
  return firm(a.outcome) && firm(b.outcome);
}

bool contradict(const Result& a, const Result& b) {
  return comparable(a, b) && (a.outcome != b.outcome || a.offset != b.offset);
}

class Checker {
 public:
  Checker(const Examinee& device, const CheckPlan& plan) : device_(device), plan_(plan), survey_(device) {}

  VerdictReport run() {
    survey_.explore(plan_.samples, plan_.is_enough);
    trials_ = std::clamp<std::size_t>(survey_.verdicts() / (device_.info.sweeps ? 400 : 100), 16, 600);
    // The other tests compare runs, which means nothing if runs differ anyway.
    if (check_repeatable() && plan_.has_adapter && check_variety()) {
      check_prefixes();
      check_offsets();
      check_trailing_bytes();
    }
    if (survey_.offset_past_end) add(offset_past_end, {line(*survey_.offset_past_end)});
    const bool is_sound = plan_.has_adapter && std::ranges::none_of(report_.flaws, &Flaw::is_serious);
    if (is_sound && device_.info.sweeps) find_obstacles();
    if (const auto flaw =
            is_sound && device_.info.sweeps ? find_undeclared_state(device_, survey_) : std::nullopt)
      report_.flaws.push_back(*flaw);

    for (const Outcome outcome : verdict_kinds) {
      if (survey_.count(outcome) > 0) report_.counts[outcome] = survey_.count(outcome);
    }
    if (const auto valid = survey_.sample(Outcome::complete); !valid.empty()) {
      report_.valid = valid[valid.size() / 4].input;
    } else if (is_sound && !report_.valid) {
      add(nothing_valid, {});
    }
    std::ranges::stable_sort(report_.flaws, {}, &Flaw::kind);
    return report_;
  }

 private:
  static std::string line(const Observation& seen) { return describe(seen.input, seen.result); }
  Observation observe(const Input& input) { return {input, survey_.run(input)}; }
  void add(Flaw::Kind kind, std::vector<std::string> example) {
    report_.flaws.push_back({kind, std::move(example)});
  }

  void find_obstacles() {
    FrameReport frames = examine_frames(device_, survey_, plan_.samples, plan_.framing);
    report_.obstacles = std::move(frames.obstacles);
    report_.valid = std::move(frames.valid);
    if (!device_.info.cycles) return;
    report_.counter = gauge_counter(device_, survey_);
    if (const auto obstacle = useless_counter(*report_.counter)) report_.obstacles.push_back(*obstacle);
  }

  /// Up to `count` of each verdict, short ones among them.
  std::vector<Observation> mixed_sample(std::size_t count) const {
    std::vector<Observation> mixed;
    for (const Outcome outcome : verdict_kinds) {
      const std::vector<Observation> all = survey_.sample(outcome);
      for (std::size_t index = 0; index < all.size(); index += all.size() / count + 1)
        mixed.push_back(all[index]);
    }
    return mixed;
  }

  /// Runs inputs again in a new order, so that each follows another than it did.
  bool check_repeatable() {
    std::vector<Observation> sample = mixed_sample(trials_ / 2);
    std::vector<std::string> details;
    for (int round = 0; round < 3; ++round) {
      survey_.random().shuffle(sample);
      Input previous;
      for (const Observation& first : sample) {
        const Observation again = observe(first.input);
        if (contradict(first.result, again.result)) {
          if (!blame_state(first.input, previous)) add(unstable, {line(first), "and later " + line(again)});
          return false;
        }
        if (details.empty() && comparable(first.result, again.result) &&
            first.result.detail != again.result.detail) {
          details = {line(first), "and later " + line(again)};
        }
        previous = first.input;
      }
    }
    if (!details.empty()) add(unstable_details, details);
    return true;
  }

  Result run_after(const Input& earlier, const Input& input) {
    device_.reset();
    survey_.run(earlier);
    return survey_.run(input);
  }

  /// Looks for two earlier inputs, each of which always leads to its own verdict on one input.
  bool blame_state(const Input& changed, const Input& previous) {
    std::vector<Observation> earlier = mixed_sample(3);
    earlier.insert(earlier.begin(), {.input = previous});
    std::vector<Input> inputs{changed};
    for (const Outcome outcome : {Outcome::incomplete, Outcome::complete}) {
      if (const auto sample = survey_.sample(outcome); !sample.empty())
        inputs.push_back(sample.front().input);
    }
    for (const Input& input : inputs) {
      // Here `input` is what ran first, and `result` is the verdict that followed.
      const Observation one{earlier.front().input, run_after(earlier.front().input, input)};
      for (const Observation& candidate : earlier) {
        const Observation other{candidate.input, run_after(candidate.input, input)};
        if (!contradict(one.result, other.result)) continue;
        if (!always_follows(one, other, input)) break;
        add(leftover_state, {fmt::format("after {}, {}", quote(one.input), describe(input, one.result)),
                             fmt::format("after {}, {}", quote(other.input), describe(input, other.result))});
        return true;
      }
    }
    return false;
  }

  /// The order is random, so that a verdict which merely alternates does not pass.
  bool always_follows(const Observation& one, const Observation& other, const Input& input) {
    std::vector<const Observation*> order(confirmations, &one);
    order.insert(order.end(), confirmations, &other);
    survey_.random().shuffle(order);
    return std::ranges::none_of(order, [&](const Observation* pair) {
      return contradict(run_after(pair->input, input), pair->result);
    });
  }

  bool check_variety() {
    const std::uint64_t total = survey_.verdicts();
    if (total == 0 || (survey_.has_start && survey_.count(Outcome::incorrect) > 0)) return true;
    const Flaw::Kind kind = !survey_.has_start ? nothing_accepted
                            // The empty input may well be told apart.
                            : survey_.count(Outcome::complete) >= total - total / 1000 ? always_complete
                                                                                       : never_incorrect;
    add(kind,
        {line(observe(survey_.has_start ? Input("\x01}\xff<\x7f").substr(0, survey_.max_input()) : "a")),
         fmt::format("and so on, for {} inputs", survey_.has_start ? total : 256)});
    return kind == nothing_accepted;
  }

  /// The longest one, among the prefixes that have not been tried.
  std::optional<Observation> find_incorrect_prefix(const Input& input, std::size_t& runs_left) {
    for (std::size_t size = input.size(); size-- > 1 && runs_left > 0;) {
      const Input prefix = input.substr(0, size);
      if (!sound_prefixes_.insert(prefix).second) continue;
      --runs_left;
      if (Observation seen = observe(prefix); seen.result.outcome == Outcome::incorrect) return seen;
    }
    return {};
  }

  bool check_prefixes_of(std::vector<Input> inputs, std::size_t runs) {
    std::ranges::stable_sort(inputs, {}, &Input::size);
    for (const Input& input : inputs) {
      if (runs == 0) break;
      const Observation whole = observe(input);
      if (whole.result.outcome != Outcome::complete) continue;
      if (const auto prefix = find_incorrect_prefix(input, runs)) {
        add(incorrect_prefix, {line(whole), "but " + line(*prefix)});
        return false;
      }
    }
    return true;
  }

  void check_prefixes() {
    if (check_prefixes_of(plan_.samples, 16 * trials_)) check_prefixes_of(survey_.leaps, 4 * trials_);
  }

  /// Adds bytes after a bad one, and sees whether the offset stays. Only a habit counts: an adapter
  /// may well test for a NUL or a length before it parses.
  void check_offsets() {
    std::vector<Input> ends = survey_.dead_ends;
    ends.resize(std::min(ends.size(), trials_));
    std::ranges::stable_sort(ends, {}, &Input::size);
    std::size_t tried = 0;
    std::map<Flaw::Kind, std::pair<std::size_t, std::vector<std::string>>> late;
    for (const Input& end : ends) {
      const Input longer = (end + Input(end.size() + 2, 'a')).substr(0, survey_.max_input());
      const Observation seen = observe(longer);
      if (!seen.result.offset) continue;
      ++tried;
      if (*seen.result.offset < end.size() || *seen.result.offset > longer.size()) continue;
      auto& [count, example] = late[*seen.result.offset == end.size() ? offsets_one_late : late_offsets];
      if (count++ == 0) example = {line(seen), fmt::format("but {} is already incorrect", quote(end))};
    }
    for (const auto& [kind, found] : late) {
      if (found.first * 2 > tried && !survey_.offset_past_end) add(kind, found.second);
    }
  }

  void check_trailing_bytes() {
    const auto valid = survey_.sample(Outcome::complete);
    if (valid.empty()) return;
    Observation last;
    for (const char* junk : {"\x01\xfe", "\"{(", ")}]'", "xyz"}) {
      last = observe(valid.front().input + junk);
      if (last.result.outcome != Outcome::complete) return;
    }
    add(trailing_bytes, {line(valid.front()), "and " + line(last)});
  }

  const Examinee& device_;
  const CheckPlan& plan_;
  Survey survey_;
  std::size_t trials_ = 0;  ///< scales the tests, which run one input for each round trip
  std::set<Input> sound_prefixes_;
  VerdictReport report_;
};

}  // namespace

VerdictReport check_verdicts(const Examinee& device, const CheckPlan& plan) {
  return Checker(device, plan).run();
}

}  // namespace feeler
