#include "transports/can/slcan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <deque>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "transports/wrapper.hpp"

namespace feeler {
namespace {

struct Rate {
  unsigned bits_per_second;
  std::string_view command;
};

// Adapters disagree about S7, so the user names whichever rate theirs means.
constexpr std::array<Rate, 11> rates{{{10'000, "S0"},
                                      {20'000, "S1"},
                                      {50'000, "S2"},
                                      {83'333, "S9"},
                                      {100'000, "S3"},
                                      {125'000, "S4"},
                                      {250'000, "S5"},
                                      {500'000, "S6"},
                                      {750'000, "S7"},
                                      {800'000, "S7"},
                                      {1'000'000, "S8"}}};
constexpr std::array<Rate, 5> data_rates{
    {{1'000'000, "Y1"}, {2'000'000, "Y2"}, {4'000'000, "Y4"}, {5'000'000, "Y5"}, {8'000'000, "Y8"}}};

constexpr std::size_t longest_line = 160;
constexpr std::size_t longest_notice = 5;  ///< such as "z", "F00" or "V1013"
constexpr std::size_t time_stamp_size = 4;
constexpr Duration answer_time = 60ms;
/// Few adapters can say that their queue is full, so no more than this is ever left in it.
constexpr Duration longest_backlog = 4ms;
constexpr unsigned most_restarts = 2;
/// A frame has gone unanswered if the bus is silent for this long after it, which is above any STmin.
constexpr Duration longest_frame_pause = 150ms;
constexpr unsigned unanswered_before_reopening = 2;

std::vector<unsigned> numbers_of(std::span<const Rate> table) {
  std::vector<unsigned> numbers;
  for (const Rate& rate : table) numbers.push_back(rate.bits_per_second);
  return numbers;
}

std::string command_for(std::span<const Rate> table, unsigned bits_per_second) {
  const auto rate = std::ranges::find(table, bits_per_second, &Rate::bits_per_second);
  if (rate == table.end())
    throw UsageError(fmt::format("slcan has no command for {} bit/s", bits_per_second), "");
  return std::string(rate->command);
}

std::optional<std::uint32_t> hex_number(std::string_view text) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

class SlcanBus final : public Wrapper<CanBus, Stream> {
 public:
  SlcanBus(Clock& clock, std::unique_ptr<Stream> port, const SlcanSettings& settings)
      : Wrapper(std::move(port)), clock_(clock), settings_(settings) {
    clock_.sleep_for(settings.open_delay);
    // "_" spoils any half-written line. A bare CR would end it too, but a CANable 2.0 then runs its last
    // command again, even a transmission. An adapter that is already closed refuses "C".
    inner().write("_\rC\r");
    for (const Time end = clock_.now() + answer_time; clock_.now() < end;) inner().read(end);
    if (settings.bitrate) command(command_for(rates, *settings.bitrate));
    if (settings.data_bitrate) command(command_for(data_rates, *settings.data_bitrate));
    command("O");
    stats_.faults.clear();
  }

  ~SlcanBus() override {
    try {
      inner().write("C\r");
    } catch (const LinkError&) {  // NOLINT(bugprone-empty-catch): an unplugged adapter is off the bus
    }
  }

  /// A full classic frame is a line of 22 bytes, and carries 7 of a message.
  Duration byte_time() const override { return std::max(inner().byte_time() * 22, wire_time(8)) / 7; }
  Time drained_at() const override { return drained_at_; }

  std::string diagnosis() const override {
    const std::string& foreign =
        foreign_line_.empty() && line_.size() > longest_notice ? line_ : foreign_line_;
    if (!foreign.empty()) {
      return unless_inner(
          fmt::format("The adapter sent {}, which is not an slcan line that feeler knows: it may speak "
                      "another dialect of slcan or another protocol, or \"baud\" may be wrong",
                      quote(foreign)));
    }
    if (has_heard_bus_) return unless_inner("");
    if (settings_.bitrate)
      return unless_inner(fmt::format("The adapter heard no frame at {} bit/s", *settings_.bitrate));
    return unless_inner(
        "The adapter heard no frame, and no \"bitrate\" is set, so it uses its own: a CANable starts at "
        "125000 bit/s");
  }

  bool send(const CanFrame& frame) override {
    reopen_if_unanswered();
    if (drained_at_ > clock_.now() + longest_backlog) clock_.sleep_until(drained_at_ - longest_backlog / 2);
    const std::string line = to_slcan(frame) + '\r';
    inner().write(line);
    drained_at_ = std::max(drained_at_, clock_.now()) +
                  std::max<Duration>(inner().byte_time() * line.size(), wire_time(frame.data.size()));
    return true;
  }

  std::optional<CanFrame> receive(Time deadline) override {
    while (frames_.empty() && read(deadline) && clock_.now() < deadline) {
    }
    if (frames_.empty()) return std::nullopt;
    CanFrame frame = std::move(frames_.front());
    frames_.pop_front();
    return frame;
  }

 private:
  /// With a 29-bit header and stuff bits.
  Duration wire_time(std::size_t size) const {
    if (!settings_.bitrate) return {};
    return Duration(80s) / *settings_.bitrate +
           Duration(10s) * size / settings_.data_bitrate.value_or(*settings_.bitrate);
  }

  /// Some adapters, such as the CANable 2.0, go bus-off without a word and stay there. That must not
  /// pass for the device's silence.
  void reopen_if_unanswered() {
    if (!std::exchange(awaits_answer_, true) || clock_.now() < drained_at_ + longest_frame_pause) return;
    if (++unanswered_ % unanswered_before_reopening == 0) inner().write("C\rO\r");
  }

  void command(const std::string& text) {
    accepted_.reset();
    inner().write(text + '\r');
    for (const Time end = clock_.now() + answer_time; !accepted_ && clock_.now() < end;) read(end);
    if (accepted_ == false) {
      throw LinkError(fmt::format("the slcan adapter at {} refused the command \"{}\"", name(), text),
                      "set \"bitrate\" to a rate that it supports");
    }
  }

  /// False if nothing came.
  bool read(Time deadline) {
    const Bytes bytes = inner().read(deadline);
    for (const char byte : bytes) {
      if (byte == '\a') {
        accepted_ = false;
        count_fault("full transmit queue");
      } else if (byte == '\r' || byte == '\n') {
        take_line(std::exchange(line_, {}));
      } else if (line_.size() < longest_line) {
        line_ += byte;
      }
    }
    return !bytes.empty();
  }

  /// State lines ("sb256256") and error lines ("e1a") are those that Linux's slcan driver reads.
  void take_line(const std::string& line) {
    if (auto frame = from_slcan(line)) {
      frames_.push_back(std::move(*frame));
      restarts_ = unanswered_ = 0;
      awaits_answer_ = false;
      has_heard_bus_ = true;
    } else if (line.empty()) {
      accepted_ = accepted_.value_or(true);
    } else if (line.starts_with('s') && line.size() == 8) {
      if (line[1] == 'b') restart();
    } else if (line.starts_with('e')) {
      count_fault("bus errors");
    } else if (line.size() > longest_notice) {
      count_fault("damaged frames");
      foreign_line_ = line;
    }
  }

  void restart() {
    count_fault("bus-off");
    if (++restarts_ > most_restarts) {
      throw LinkError(fmt::format("the slcan adapter at {} keeps going bus-off", name()),
                      "check the bit rate, the wiring and the terminators");
    }
    inner().write("C\rO\r");
  }

  Clock& clock_;
  SlcanSettings settings_;
  std::string line_;
  std::string foreign_line_;  ///< the last that was not understood
  std::deque<CanFrame> frames_;
  std::optional<bool> accepted_;  ///< the answer to the last command
  unsigned restarts_ = 0;         ///< since a frame last arrived
  unsigned unanswered_ = 0;       ///< likewise
  bool awaits_answer_ = false, has_heard_bus_ = false;
  Time drained_at_;
};

}  // namespace

std::string to_slcan(const CanFrame& frame) {
  const char kind = frame.remote ? 'r' : !frame.fd ? 't' : frame.bit_rate_switch ? 'b' : 'd';
  std::string line(1, static_cast<char>(frame.id.extended ? std::toupper(kind) : kind));
  line += fmt::format("{}{:X}", frame.id.text(), length_code_for(frame.data.size()));
  for (const unsigned char byte : frame.data) line += fmt::format("{:02X}", byte);
  return line;
}

std::optional<CanFrame> from_slcan(std::string_view line) {
  if (line.find_first_of("trdbTRDBxX") != 0) return std::nullopt;
  const int kind = std::tolower(line[0]);
  // A CANdapter writes "x" for "T".
  CanFrame frame{.id = {.extended = kind != line[0] || kind == 'x'},
                 .fd = kind == 'd' || kind == 'b',
                 .bit_rate_switch = kind == 'b',
                 .remote = kind == 'r'};
  const std::size_t digits = frame.id.extended ? 8 : 3;
  if (line.size() < digits + 2) return std::nullopt;
  const auto id = hex_number(line.substr(1, digits));
  const auto code = hex_number(line.substr(1 + digits, 1));
  const auto data = from_hex(line.substr(2 + digits));
  if (!id || !code || !data || *id > (frame.id.extended ? CanId::max_extended : CanId::max_standard))
    return std::nullopt;
  if (!frame.fd && *code > classic_frame_size) return std::nullopt;
  const std::size_t size = frame.remote ? 0 : size_of_length_code(*code);
  if (data->size() != size && data->size() != size + time_stamp_size / 2) return std::nullopt;
  frame.id.value = *id;
  frame.data = data->substr(0, size);
  return frame;
}

std::vector<unsigned> slcan_bitrates() { return numbers_of(rates); }
std::vector<unsigned> slcan_data_bitrates() { return numbers_of(data_rates); }

std::unique_ptr<CanBus> open_slcan(Clock& clock, std::unique_ptr<Stream> port,
                                   const SlcanSettings& settings) {
  return std::make_unique<SlcanBus>(clock, std::move(port), settings);
}

}  // namespace feeler
