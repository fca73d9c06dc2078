#include "host/probe/mailbox.hpp"

#include <algorithm>
#include <cstddef>

#include "base/endian.hpp"
#include "feeler/mailbox.h"

namespace feeler {
namespace {

constexpr std::size_t words_size = sizeof(feeler_mailbox_memory::word), largest_mailbox = 16384;
constexpr std::uint32_t low_half = 0xFFFF;
constexpr Duration shortest_pause = 50us, idle_pause = 20ms;
/// A busy CPU runs this many times as long as a look takes.
constexpr int run_per_look = 8;

}  // namespace

std::optional<Mailbox> Mailbox::find(Clock& clock, gdb::Client& client, std::uint32_t address,
                                     Options options) {
  constexpr std::size_t head_size = offsetof(feeler_mailbox_memory, in);
  const Bytes head = client.read(address, head_size);
  const auto size = little_endian<std::uint32_t>(head, offsetof(feeler_mailbox_memory, size));
  if (little_endian<std::uint32_t>(head, 0) != FEELER_MAILBOX_MAGIC || size < 64 || size > largest_mailbox ||
      size % 4 != 0)
    return std::nullopt;
  return Mailbox(clock, client, address + head_size + size, size, std::move(options));
}

Mailbox::News Mailbox::poll(Time deadline) {
  News news;
  if (!client_->is_running() && rests()) {
    clock_->sleep_until(deadline);
    return news;
  }
  // An idle shim has nothing to tell, so new work goes to it at once.
  const bool has_first_work = is_idle_ && !unsent_.empty();
  if (!client_->is_running() && !has_first_work) {
    client_->resume();
    last_look_ = clock_->now();
  }
  const Duration pause = has_first_work ? 0s : is_idle_ ? idle_pause : pause_;
  if (client_->is_running()) news.stop = client_->wait(std::min(last_look_ + pause, deadline));

  const Time began = clock_->now();
  if (client_->is_running() && !options_.access_while_running) {
    const gdb::Stop stop = client_->halt();
    news.stop = stop.is_trap ? stop : options_.find_dropped_stop();
  }
  exchange(news);
  if (!client_->is_running() && !news.stop && !news.is_stopped && !rests()) client_->resume();
  last_look_ = clock_->now();
  if (!has_first_work) cost_ += (last_look_ - began - cost_) / 4;
  if (news.stop) pause_ = shortest_pause;
  return news;
}

void Mailbox::exchange(News& news) {
  Bytes memory = client_->read(words_, words_size + expected_size_);
  const auto word = [&](std::size_t index) { return little_endian<std::uint32_t>(memory, 4 * index); };
  const std::uint32_t sent = word(FEELER_MAILBOX_SENT), status = word(FEELER_MAILBOX_STATUS);
  std::uint32_t posted = word(FEELER_MAILBOX_POSTED), read = word(FEELER_MAILBOX_READ);
  news.is_intact = word(FEELER_MAILBOX_CHECK) == FEELER_MAILBOX_MAGIC && (sent & low_half) <= size_;
  news.is_stopped = news.is_intact && status == FEELER_MAILBOX_STOPPED;
  if (!news.is_intact) {
    is_idle_ = false;
    return;
  }

  if (const std::size_t size = sent & low_half; size != 0 && read == sent >> 16) {
    if (size > expected_size_)
      memory += client_->read(words_ + memory.size(), (size - expected_size_ + 3) / 4 * 4);
    news.bytes = memory.substr(words_size, size);
    read = (read + size) & low_half;
    expected_size_ = std::min(size_, (std::max(size + size / 2, expected_size_ * 3 / 4) + 32) / 4 * 4);
  }
  const bool is_taken = posted >> 16 == status >> 16;
  const bool has_finished = is_taken && (status & low_half) == FEELER_MAILBOX_IDLE;
  if (!is_idle_)
    pause_ = std::clamp<Duration>(has_finished ? pause_ / 2 : pause_ * 3 / 2, shortest_pause,
                                  std::max<Duration>(run_per_look * cost_, 2ms));
  Bytes block;
  if (is_taken && !unsent_.empty()) {
    const std::size_t size = std::min(unsent_.size(), size_);
    block = Bytes((4 - size % 4) % 4, '\0') + unsent_.substr(0, size);
    unsent_.erase(0, size);
    posted = static_cast<std::uint32_t>(((posted >> 16) + 1) << 16 | size);
  }
  // Output behind bytes that the shim has yet to drop cannot be read, and so is still to come.
  is_idle_ = has_finished && block.empty() && read == (((sent >> 16) + sent) & low_half);
  if (block.empty() && news.bytes.empty()) return;
  client_->write(words_ - block.size(),
                 block + little_endian_bytes(posted, 4) + little_endian_bytes(read, 4));
}

}  // namespace feeler
