#include "tests/rigs/awkward_device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "transports/wrapper.hpp"

namespace feeler::test {
namespace {

/// Each is also the address of its crash.
enum Planted : std::uint32_t { none = 0, deep = 0x1100, shallow = 0x2200, flaky = 0x3300, leak = 0x4400 };
constexpr std::uint32_t busy_loop = 0x5500;
constexpr std::size_t longest_payload = 4;

class SmallFifo final : public Wrapper<Stream, Stream> {
 public:
  SmallFifo(Clock& clock, std::unique_ptr<Stream> line, std::size_t size)
      : Wrapper(std::move(line)), clock_(clock), size_(size) {}

  void write(ByteView bytes) override {
    if (clock_.now() > burst_at_ + 1ms) room_ = size_;
    burst_at_ = clock_.now();
    stats_.sent += bytes.size();
    bytes = bytes.substr(0, room_);
    room_ -= bytes.size();
    if (!bytes.empty()) inner().write(bytes);
  }
  Bytes read(Time deadline) override { return inner().read(deadline); }

 private:
  Clock& clock_;
  std::size_t size_, room_ = size_;
  Time burst_at_;
};

class AwkwardRun {
 public:
  explicit AwkwardRun(const AwkwardDevice& device) : device_(device) {
    std::iota(codes_.begin(), codes_.end(), 0);
    for (std::size_t i = codes_.size(); i > 1; --i) std::swap(codes_[i - 1], codes_[random_.below(i)]);
    config_.name = "awkward";
    if (device.fifo != 0) {
      config_.open_link = [this, open = config_.open_link] {
        return std::make_unique<SmallFifo>(
            clock_, std::unique_ptr<Stream>(dynamic_cast<Stream*>(open().release())), device_.fifo);
      };
    }
    if (device.has_link_faults) {
      board_.line().flip = board_.line().drop = board_.line().repeat = 0.0002;
      weather_ = clock_.spawn([this] { make_trouble(); });
    }
  }

  AwkwardResult run(Duration time) {
    run_campaign(time, device_.stop_after);
    const bool was_stopped = device_.stop_after < time && result_.error.empty();
    if (was_stopped && !result_.found_deep_bug) run_campaign(time, std::nullopt);
    judge_end();
    return std::move(result_);
  }

 private:
  // The meanings of the first of `codes_`. The shallow crashes come after them.
  enum Code : std::size_t {
    plain_command,
    deep_command,
    flaky_command,
    leaky_command,
    deep_key,
    first_shallow
  };
  bool is(ByteView input, std::size_t at, Code code) const { return byte_at(input, at) == codes_[code]; }

  feeler_verdict parse(ByteView input) const {
    if (input.empty()) return feeler_incomplete();
    if (std::find(codes_.begin(), codes_.begin() + deep_key, byte_at(input, 0)) == codes_.begin() + deep_key)
      return feeler_incorrect_at(0);
    if (input.size() < 2) return feeler_incomplete();
    const std::size_t size = 2 + byte_at(input, 1);
    if (size == 2 || size > 2 + longest_payload) return feeler_incorrect_at(1);
    return input.size() < size    ? feeler_incomplete()
           : input.size() == size ? feeler_complete()
                                  : feeler_incorrect_at(size);
  }

  /// The bug that this input can cause.
  Planted bug_of(ByteView input) const {
    const auto* const fatal = codes_.begin() + first_shallow;
    if (!input.empty() && std::count(fatal, fatal + device_.shallow_crashes, byte_at(input, 0)) != 0)
      return shallow;
    if (parse(input).kind != FEELER_COMPLETE) return none;
    if (device_.has_deep_bug && is(input, 0, deep_command) && is(input, 2, deep_key)) return deep;
    if (device_.flaky_period != 0 && is(input, 0, flaky_command) && input.size() > 3) return flaky;
    return device_.leak_after != 0 && is(input, 0, leaky_command) ? leak : none;
  }

  feeler_verdict execute(ByteView input) {
    longest_pause_ = std::max(longest_pause_, clock_.now() - std::exchange(last_sign_, clock_.now()));
    const feeler_verdict verdict = parse(input);
    const bool is_slow = verdict.kind == FEELER_COMPLETE && is(input, 0, deep_command);
    if (is_slow) board_.spend(device_.slow_command);
    // The clock stands still during a poll, and the board's own time goes on.
    if (device_.watchdog && board_.now() - clock_.now() > *device_.watchdog)
      board_.crash(busy_loop, FEELER_FAULT_WATCHDOG);
    const Planted bug = bug_of(input);
    if (bug == none || (bug == flaky && random_.below(device_.flaky_period) != 0)) return verdict;
    if (bug == leak && ++leaked_ < device_.leak_after) return verdict;
    first_crashes_.try_emplace(bug, board_.now());
    if (device_.dies_for_good) {
      is_dead_ = true;
      board_.stall(1000h);
    }
    board_.crash(bug);
  }

  void make_trouble() {
    for (Random random(~device_.seed); !is_dead_;) {
      const Duration length = from_seconds(3 * random.fraction());
      const std::size_t kind = random.below(3);
      clock_.sleep_for(from_seconds(120 * random.fraction()));
      if (kind == 0 && !is_dead_) board_.stall(length);
      if (kind == 1) board_.disconnect(length);
      if (kind == 2) board_.reboot();
    }
  }

  void run_campaign(Duration time, std::optional<Duration> stop_after) {
    CampaignStore store(folder_ / "campaign");
    std::optional<Campaign> campaign;
    CampaignOptions options{.search = {.seed = device_.seed, .max_len = 16}, .limits = {.time = time}};
    if (device_.has_deep_bug) options.limits.runs = most_executions_for_deep_bug - store.totals().executions;
    options.on_note = [&](const std::string& note) {
      result_.notes += note + "\n";
      last_sign_ = clock_.now();
    };
    options.on_finding = [&](const StoredFinding& found) {
      if (!found.finding.confirmed || bug_of(found.finding.reproducer.input()) != deep) return;
      if (!std::exchange(result_.found_deep_bug, true)) campaign->stop();
    };
    campaign.emplace(clock_, store, options).add_board(config_);
    std::optional<Time> stopped_at;
    const Task user = clock_.spawn([&] {
      clock_.sleep_for(stop_after.value_or(1000h));
      stopped_at = clock_.now();
      if (!result_.found_deep_bug) campaign->stop();
    });
    last_sign_ = clock_.now();
    try {
      campaign->run();
    } catch (const Error& error) {
      result_.error = error.what();
      expect(error.status() == ExitStatus::link, "the exit status is not 3: " + result_.error);
    }
    if (stopped_at) result_.time_to_stop = clock_.now() - *stopped_at - device_.rig.boot_time;
    result_.totals = campaign->status().totals;
    result_.findings.clear();
    for (const StoredFinding& stored : store.findings()) result_.findings.push_back(stored.finding);
    judge_findings();
  }

  void expect(bool holds, const std::string& violation) {
    if (!holds) result_.violations.push_back(violation);
  }

  void judge_findings() {
    for (const Finding& finding : result_.findings) {
      const Sequence& inputs = finding.reproducer.inputs;
      const bool is_real =
          std::ranges::any_of(inputs, [&](const Input& input) { return bug_of(input) != none; });
      expect(finding.is_unexamined || (is_real && finding.fault.pc != busy_loop),
             fmt::format("false finding: {} on {}", finding.fault.describe(),
                         inputs.empty() ? "" : to_hex(inputs.back())));
    }
    // A crash has been seen once the board is back with its record, and the link has had time to recover.
    for (const auto& [bug, at] : first_crashes_) {
      const bool was_seen =
          device_.rig.record && !is_dead_ && at + 2 * device_.rig.boot_time + 10s < clock_.now();
      const auto is_it = [pc = bug](const Finding& finding) { return finding.fault.pc == pc; };
      expect(!was_seen || std::ranges::any_of(result_.findings, is_it),
             fmt::format("the crash at {:#x} was lost", +bug));
    }
    // A crash that came too late to be seen is not owed by the next run either.
    first_crashes_.clear();
  }

  void judge_end() {
    expect(result_.time_to_stop <= 5s,
           "a stop took " + format_duration(result_.time_to_stop) + " and a boot");
    expect(longest_pause_ <= 1min, "it stalled without a word for " + format_duration(longest_pause_));
    if (is_dead_) {
      expect(!result_.error.empty(), "the board is gone, and the run ended well");
      const auto is_saved = [&](const Finding& finding) {
        return std::ranges::any_of(finding.reproducer.inputs,
                                   [&](const Input& input) { return bug_of(input) != none; });
      };
      expect(std::ranges::any_of(result_.findings, is_saved), "the board's last fault was not saved");
    } else if (device_.fifo != 0 && !result_.found_deep_bug) {
      expect((result_.error + result_.notes).find("byte_gap") != std::string::npos, "nothing named byte_gap");
    } else {
      expect(result_.error.empty(), "it gave up: " + result_.error);
      expect(result_.found_deep_bug || !device_.has_deep_bug, "the deep bug was not found");
    }
  }

  const AwkwardDevice& device_;
  Random random_{device_.seed};
  std::array<unsigned, 256> codes_{};
  std::size_t leaked_ = 0;
  bool is_dead_ = false;
  std::map<Planted, Time> first_crashes_;
  Time last_sign_;
  Duration longest_pause_{};
  AwkwardResult result_;

  SimulatedClock clock_;
  TemporaryFolder folder_;
  SimulatedBoard board_{clock_,
                        device_.rig,
                        {.run = [this](SimulatedBoard&, const std::uint8_t* data,
                                       std::size_t size) { return execute(view_of(data, size)); },
                         .boot = [this] { leaked_ = 0; }}};
  DeviceConfig config_ = board_.device_config();
  Task weather_;
};

}  // namespace

AwkwardDevice AwkwardDevice::of_seed(std::uint64_t seed) {
  Random random(seed);
  const auto one_of = [&]<class Value>(std::initializer_list<Value> values) {
    return values.begin()[random.below(values.size())];
  };
  AwkwardDevice device{.seed = seed, .has_deep_bug = true};
  device.rig.per_execution = one_of({Duration(50us), Duration(200us), Duration(1ms)});
  device.rig.boot_time = one_of({Duration(50ms), Duration(500ms), Duration(1s), Duration(3s)});
  device.rig.in_flight = static_cast<std::uint8_t>(one_of({1, 4, 4}));
  device.rig.record = random.chance(0.8);
  device.rig.resettable = random.chance(0.85);
  if (random.chance(0.6)) device.slow_command = one_of({5ms, 15ms, 50ms, 200ms});
  if (random.chance(0.5)) device.shallow_crashes = one_of({1U, 2U, 5U});
  if (random.chance(0.3)) device.flaky_period = one_of({2U, 5U});
  if (random.chance(0.2)) device.leak_after = one_of({100U, 2'000U, 50'000U});
  if (random.chance(0.4))
    device.watchdog = std::max<Duration>(one_of({10ms, 200ms, 1000ms}), device.slow_command * 3 / 2);
  if (random.chance(0.05)) device.fifo = one_of({16U, 32U});
  device.has_link_faults = random.chance(0.4);
  device.dies_for_good = random.chance(0.08);
  device.stop_after = from_seconds(60 * random.fraction() * random.fraction());
  return device;
}

std::string AwkwardDevice::describe() const {
  return fmt::format(
      "seed {}: execution {}, boot {}, {} in flight, record {}, reset {}, slow command {}, shallow {}, "
      "flaky {}, leak {}, watchdog {}, FIFO {}, link faults {}, dies {}, stop after {}",
      seed, format_duration(rig.per_execution), format_duration(rig.boot_time), rig.in_flight, rig.record,
      rig.resettable, format_duration(slow_command), shallow_crashes, flaky_period, leak_after,
      format_duration(watchdog.value_or(0s)), fifo, has_link_faults, dies_for_good,
      format_duration(stop_after));
}

AwkwardResult run_awkward_device(const AwkwardDevice& device, Duration time) {
  return AwkwardRun(device).run(time);
}

}  // namespace feeler::test
