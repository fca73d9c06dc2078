#include "host/replay/rack_replay.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"

namespace feeler {
namespace {

/// How many entries the fastest board may be ahead of the slowest.
constexpr std::size_t widest_window = 1 << 16;
constexpr Duration rack_stop_check = 100ms;

/// The part of a result that has to be the same on every board.
std::string describe(const Result& result, Compared compared) {
  std::string text(name_of(result.outcome));
  if (compared == Compared::all && result.offset) text += fmt::format(" at {}", *result.offset);
  if (compared == Compared::outcome) return text;
  if (result.reply) return text + " with the reply " + to_hex(*result.reply);
  return result.detail.value_or(0) == 0 ? text : fmt::format("{} with detail {}", text, *result.detail);
}

void mark_differences(ReplayedEntry& entry, const ReplayedEntry& reference, Compared compared) {
  for (std::size_t i = 0; i < entry.inputs.size(); ++i) {
    const std::string here = describe(entry.inputs[i].result, compared);
    const std::string there = describe(reference.inputs[i].result, compared);
    if (here == there) continue;
    entry.inputs[i].change =
        fmt::format("{} on {}, but {} on {}", here, printable_name(entry.inputs[i].board), there,
                    printable_name(reference.inputs[i].board));
  }
}

}  // namespace

struct RackReplay::Worker final : EntrySource {
  Worker(RackReplay& owner, PooledBoard& pooled) : rack(owner), board(pooled) {}

  std::optional<Entry> next() override { return rack.next_for(*this); }
  std::string name() const { return escape(board.name()); }

  RackReplay& rack;
  PooledBoard& board;
  Device& device = board.device();
  KnownFaults known;
  std::optional<Replayer> replayer;
  std::deque<std::uint64_t> running;  ///< the numbers of its entries, oldest first
  std::uint64_t next_entry = 0;       ///< if it runs them all
  bool is_in_use = true;
};

RackReplay::RackReplay(Clock& clock, const std::vector<DeviceConfig>& boards, const ReplayJob& job,
                       ReplayHooks hooks)
    : clock_(clock), job_(job), hooks_(std::move(hooks)) {
  for (const DeviceConfig& board : boards)
    workers_.push_back(std::make_unique<Worker>(*this, pool_.add(board)));
}

RackReplay::~RackReplay() = default;

void RackReplay::connect() {
  // With no replayer yet, a board's work ends once it is connected.
  pool_.start(*this);
  pool_.join();
  if (Worker& only = *workers_.front(); workers_.size() == 1) {
    only.replayer.emplace(only.device, only.known, job_.options, hooks_);
    return;
  }
  const Device& first = (*std::ranges::find_if(workers_, &Worker::is_in_use))->device;
  for (const auto& worker : workers_) {
    if (!worker->is_in_use) continue;
    const std::string& firmware = worker->device.info().identity;
    if (firmware != first.info().identity) {
      hooks_.note(fmt::format("{} runs the firmware {}, and {} runs {}{}", escape(first.config().name),
                              quote(first.info().identity), worker->name(), quote(firmware),
                              job_.on_each_board ? "" : ", so it is left out; --each compares them"));
      worker->is_in_use = job_.on_each_board;
    }
    const auto named = [&board = *worker](const std::function<void(const std::string&)>& say) {
      return [&board, say](const std::string& text) { say(board.name() + ": " + text); };
    };
    worker->replayer.emplace(
        worker->device, worker->known, job_.options,
        ReplayHooks{
            .on_entry = [this, &board = *worker](ReplayedEntry entry) { take(board, std::move(entry)); },
            .on_stray_fault = named(hooks_.on_stray_fault),
            .note = named(hooks_.note),
            .should_stop = [this] { return pool_.failure() || hooks_.should_stop(); }});
  }
}

void RackReplay::run(EntrySource& source) {
  source_ = &source;
  pool_.start(*this);
  pool_.join();
}

void RackReplay::work(PooledBoard& board) {
  Worker& worker = *workers_[board.index()];
  if (!worker.replayer || !worker.is_in_use) return;
  if (workers_.size() == 1) return worker.replayer->run(*source_);
  // A board with nothing to do stays, since another may be lost and leave it work.
  for (worker.replayer->run(worker); !is_finished(); worker.replayer->run(worker))
    changed_.wait_until(clock_.now() + rack_stop_check);
}

bool RackReplay::is_finished() const {
  return pool_.failure() || hooks_.should_stop() || (source_ == nullptr && window_.empty());
}

std::optional<Entry> RackReplay::next_for(Worker& worker) {
  std::uint64_t number = first_ + window_.size();
  if (job_.on_each_board) {
    if (worker.next_entry == number && !read_ahead()) return std::nullopt;
    number = worker.next_entry++;
  } else if (!to_run_again_.empty()) {
    number = to_run_again_.front();
    to_run_again_.pop_front();
  } else if (!read_ahead()) {
    return std::nullopt;
  }
  worker.running.push_back(number);
  return window_[number - first_].entry;
}

bool RackReplay::read_ahead() {
  if (source_ == nullptr || window_.size() >= widest_window) return false;
  std::optional<Entry> entry = source_->next();
  if (!entry) {
    source_ = nullptr;
    return false;
  }
  if (entry->time && !job_.on_each_board) {
    throw UsageError("the requests of a bus log depend on their order, so they cannot be spread over a rack",
                     "add --each, or name one board as RACK#NAME");
  }
  window_.push_back({std::move(*entry)});
  window_.back().results.resize(job_.on_each_board ? workers_.size() : 1);
  return true;
}

void RackReplay::take(Worker& worker, ReplayedEntry result) {
  Slot& slot = window_[worker.running.front() - first_];
  // A board that is being lost hands over what it has, which may be part of an entry, or a later one.
  if (!std::ranges::equal(result.inputs, slot.entry.content.inputs, {}, &Replayed::input)) return;
  worker.running.pop_front();
  slot.results[job_.on_each_board ? worker.board.index() : 0] = std::move(result);
  release();
}

bool RackReplay::give_back(PooledBoard& board, bool /*is_news*/) {
  Worker& worker = *workers_[board.index()];
  const Error& error = *board.trouble();
  if (error.status() != ExitStatus::link) throw UsageError(error.what(), "");
  if (workers_.size() == 1) throw LinkError(error.what(), "");
  worker.is_in_use = false;
  // One entry must not take the whole rack down, board after board.
  const bool is_second_loss = !job_.on_each_board && !worker.running.empty() &&
                              std::exchange(window_[worker.running.front() - first_].has_lost_a_board, true);
  if (is_second_loss || std::ranges::none_of(workers_, &Worker::is_in_use)) {
    const char* why = is_second_loss ? "a second board was lost at the same input" : "no board is left";
    throw LinkError(fmt::format("{}: {}: {}", why, worker.name(), error.what()), "");
  }
  hooks_.note(fmt::format("going on without {}: {}", worker.name(), error.what()));
  if (!job_.on_each_board)
    to_run_again_.insert(to_run_again_.end(), worker.running.begin(), worker.running.end());
  release();
  changed_.notify();
  return false;
}

void RackReplay::release() {
  const auto is_done = [&](const Slot& slot) {
    if (!job_.on_each_board) return slot.results[0].has_value();
    return std::ranges::all_of(workers_, [&](const auto& worker) {
      return !worker->is_in_use || slot.results[worker->board.index()];
    });
  };
  while (!window_.empty() && is_done(window_.front())) {
    auto results = std::move(window_.front().results);
    window_.pop_front();
    ++first_;
    std::erase_if(results, [](const auto& result) { return !result; });
    for (std::size_t i = 1; i < results.size(); ++i)
      mark_differences(*results[i], *results[0], job_.compared);
    for (auto& result : results) hooks_.on_entry(std::move(*result));
    changed_.notify();
  }
}

void RackReplay::check_complete() const {
  for (const auto& worker : workers_) {
    if (job_.on_each_board && worker->board.trouble())
      throw LinkError(
          fmt::format("{} did not run everything: {}", worker->name(), worker->board.trouble()->what()), "");
  }
}

std::size_t RackReplay::copies() const {
  return job_.on_each_board ? static_cast<std::size_t>(std::ranges::count_if(workers_, &Worker::is_in_use))
                            : 1;
}

std::uint64_t RackReplay::answered() const {
  std::uint64_t count = 0;
  for (const auto& worker : workers_) count += worker->replayer ? worker->replayer->answered() : 0;
  return count;
}

}  // namespace feeler
