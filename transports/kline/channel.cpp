#include "transports/kline/channel.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "transports/inbox.hpp"
#include "transports/wrapper.hpp"

namespace feeler {
namespace {

// The standard's names for these are in the comments.
constexpr Duration idle_before_wake_up = 300ms;  // W5
constexpr Duration wake_up_pulse = 25ms;         // TiniL, and half of TWuP
constexpr Duration slow_bit = 200ms;
constexpr Duration longest_sync_delay = 300ms;  // W1
constexpr Duration longest_byte_gap = 20ms;     // P1, W2 and W3
constexpr Duration handshake_pause = 30ms;      // W4 is 25 to 50 ms
constexpr Duration longest_reply_delay = 50ms;  // P2 and W4

/// At this rate a zero byte holds the line low for the 25 ms of the wake-up pulse.
constexpr unsigned pulse_baud = 360;
constexpr char sync_byte = 0x55;
constexpr ByteView start_request = "\x81";
constexpr char start_reply = '\xC1';
constexpr std::size_t longest_burst = 2048;
constexpr std::size_t shown_bytes = 12;
constexpr Duration longest_chatter = 10s;

class CableChannel final : public Wrapper<KlineChannel, Stream> {
 public:
  CableChannel(Clock& clock, std::unique_ptr<Stream> port, const KlineSettings& settings)
      : Wrapper(std::move(port)),
        clock_(clock),
        settings_(settings),
        connection_(settings.p3_max),
        last_activity_(clock.now()) {
    // Without an echo, nothing would show that the cable is one of those that RTS powers.
    tries_clear_rts_ = settings.sets_rts && settings.echo && inner().set_line(Line::rts, false);
  }

  std::size_t max_message() const override {
    return support_.length_byte ? kline::max_data : kline::max_data_in_format_byte;
  }
  Duration byte_time() const override { return wire_time() + settings_.p4; }

  std::string diagnosis() const override {
    if (!damaged_.empty()) {
      return unless_inner(
          fmt::format("The line carried {}, which is no ISO 14230 frame: check \"baud\", and that the ECU "
                      "speaks that protocol",
                      to_hex(damaged_, " ")));
    }
    if (!pulsed_in_vain_) return unless_inner("");
    return unless_inner(
        "The ECU did not answer the wake-up: try init = \"5-baud\", or pulse = \"byte\" if the cable has a "
        "CH340 chip");
  }

  bool send(ByteView message) override {
    if (!await_idle(settings_.p3_min)) return false;
    if (settings_.init != kline::Init::none && connection_.needs_wake_up(clock_.now())) {
      if (wake_up() && connection_.woken(clock_.now())) ++stats_.restarts;
      if (!await_idle(settings_.p3_min)) return false;
    }
    if (message.empty() || message.size() > max_message()) return false;
    kline::Frame frame{.data = Bytes(message)};
    if (support_.addresses) frame.addresses = settings_.addresses;
    if (!transmit(encode(frame, !support_.length_in_format_byte))) return false;
    connection_.sent(clock_.now());
    stats_.sent += message.size();
    return true;
  }

  std::optional<Bytes> receive(Time deadline) override {
    const auto faults_before = stats_.faults;
    while (messages_.empty() && take_burst(deadline) && clock_.now() < deadline) {
    }
    if (messages_.empty()) {
      const bool waited = clock_.now() >= last_activity_ + longest_reply_delay;
      if (waited && stats_.faults == faults_before) connection_.heard_nothing();
      return std::nullopt;
    }
    return counted(messages_.pop());
  }

  bool call(std::uint8_t address, kline::Init init) override {
    settings_.init_address = settings_.addresses.target = address;
    settings_.init = init;
    connection_ = kline::Connection(settings_.p3_max);
    support_ = {};
    if (init == kline::Init::none) return true;
    // The first call may only show which way the cable wants RTS.
    const bool is_first = tries_clear_rts_;
    if (!wake_up() && !(is_first && wake_up())) return false;
    connection_.woken(clock_.now());
    return true;
  }

  void set_target(std::uint8_t target) override { settings_.addresses.target = target; }

 private:
  Duration wire_time() const { return Duration(10s) / settings_.baud; }

  // ---- Listening ----

  /// Adds to what is unread. False at the deadline.
  bool read(Time deadline) {
    const Bytes bytes = inner().read(deadline);
    if (!bytes.empty()) last_activity_ = clock_.now();
    unread_ += bytes;
    return !bytes.empty();
  }

  std::optional<std::uint8_t> next_byte(Duration within) {
    if (unread_.empty() && !read(clock_.now() + within + wire_time() + settings_.latency))
      return std::nullopt;
    const std::uint8_t byte = byte_at(unread_, 0);
    unread_.erase(0, 1);
    return byte;
  }

  /// The replies in what comes up to the next pause. The pause is what shows that a frame was as long
  /// as its header said, which an 8-bit sum alone would miss once in 256 times.
  std::vector<Bytes> read_burst() {
    auto frames = kline::decode(unread_);
    while (unread_.size() < longest_burst &&
           read(last_activity_ + longest_byte_gap + wire_time() + (frames ? 0ms : settings_.latency))) {
      frames = kline::decode(unread_);
    }
    damaged_ = frames ? "" : unread_.substr(0, shown_bytes);
    unread_.clear();
    if (!frames) count_fault("damaged frames");
    std::vector<Bytes> replies;
    for (auto& frame : frames.value_or(std::vector<kline::Frame>())) {
      if (answers(frame, settings_.addresses)) replies.push_back(std::move(frame.data));
    }
    return replies;
  }

  /// False if nothing began by the deadline.
  bool take_burst(Time deadline) {
    if (unread_.empty() && !read(deadline)) return false;
    for (Bytes& reply : read_burst()) {
      connection_.received(reply);
      messages_.push(std::move(reply));
    }
    return true;
  }

  bool await_idle(Duration idle) {
    const Time give_up = clock_.now() + longest_chatter;
    while (take_burst(last_activity_ + idle)) {
      if (clock_.now() < give_up) continue;
      count_fault("busy line");
      return false;
    }
    return true;
  }

  // ---- Sending ----

  /// Bytes leave on time without waiting for their echoes, which USB may delay by more than P4
  /// allows. A wrong echo stops the frame, so that the ECU drops it.
  bool transmit(ByteView bytes) {
    const auto echo_is_right = [&] {
      return !settings_.echo || bytes.starts_with(ByteView(unread_).substr(0, bytes.size()));
    };
    for (std::size_t at = 0; at < bytes.size() && echo_is_right(); ++at) {
      inner().write(bytes.substr(at, 1));
      const bool last = at + 1 == bytes.size();
      const Time next = clock_.now() + wire_time() + (last ? 0ms : settings_.p4);
      while (read(next) && clock_.now() < next) drop_pulse_echo();
      drop_pulse_echo();
    }
    last_activity_ = clock_.now();
    while (settings_.echo && unread_.size() < bytes.size() && echo_is_right() &&
           read(last_activity_ + settings_.latency))
      drop_pulse_echo();
    pulsed_ = false;
    if (!settings_.echo) return true;
    if (unread_.starts_with(bytes)) {
      unread_.erase(0, bytes.size());
      missing_echoes_ = 0;
      tries_clear_rts_ = false;
      return true;
    }
    fail_echo();
    return false;
  }

  /// A UART reads a low pulse as a zero byte, with which no request after a wake-up begins.
  void drop_pulse_echo() {
    if (pulsed_) unread_.erase(0, unread_.find_first_not_of('\0'));
  }

  void fail_echo() {
    missing_echoes_ = unread_.empty() ? missing_echoes_ + 1 : 0;
    if (unread_.empty() && std::exchange(tries_clear_rts_, false)) {
      inner().set_line(Line::rts, true);
      return;
    }
    if (missing_echoes_ > 1) {
      throw LinkError(fmt::format("nothing echoes on the K-line at {}", name()),
                      "give the cable its 12 V supply, or set echo = false if it hides the echo");
    }
    count_fault("wrong echoes");
    while (unread_.size() < longest_burst && read(last_activity_ + settings_.latency)) {
    }
    unread_.clear();
  }

  // ---- Waking the ECU ----

  bool wake_up() {
    if (!await_idle(idle_before_wake_up)) return false;
    const auto key = settings_.init == kline::Init::fast ? fast_init() : slow_init();
    pulsed_in_vain_ = !key && settings_.init == kline::Init::fast && !settings_.pulse_by_byte;
    if (key) support_ = kline::HeaderSupport::from_key_byte(*key);
    return key.has_value();
  }

  /// Over a pty or a socket there is no way to make the pulse, and no real ECU to need it.
  void send_pulse() {
    const Time start = clock_.now();
    if (!settings_.pulse_by_byte && inner().set_line(Line::brk, true)) {
      clock_.sleep_until(start + wake_up_pulse);
      inner().set_line(Line::brk, false);
    } else if (inner().set_baud(pulse_baud)) {
      inner().write(one_byte(0));
      clock_.sleep_until(start + wake_up_pulse + 10ms);
      inner().set_baud(settings_.baud);
    } else if (settings_.pulse_by_byte) {
      throw LinkError(
          fmt::format("{} cannot be set to the {} baud that pulse = \"byte\" needs", name(), pulse_baud),
          "use pulse = \"break\"");
    }
    clock_.sleep_until(start + 2 * wake_up_pulse);
    pulsed_ = true;
  }

  /// Each kind returns the first key byte.
  std::optional<std::uint8_t> fast_init() {
    send_pulse();
    if (!transmit(encode(kline::Frame{settings_.addresses, Bytes(start_request)}))) return std::nullopt;
    if (unread_.empty() && !read(clock_.now() + longest_reply_delay + settings_.latency)) return std::nullopt;
    for (const Bytes& reply : read_burst()) {
      if (reply[0] == start_reply) return reply.size() > 1 ? byte_at(reply, 1) : 0;
    }
    return std::nullopt;
  }

  /// A start bit, eight bits from the lowest, and the beginning of the stop bit.
  void send_slowly(std::uint8_t byte) {
    const unsigned bits = 0x200U | static_cast<unsigned>(byte) << 1;
    const Time start = clock_.now();
    for (unsigned bit = 0; bit < 10; ++bit) {
      clock_.sleep_until(start + bit * slow_bit);
      if (!inner().set_line(Line::brk, (bits >> bit & 1) == 0)) {
        throw LinkError(fmt::format("{} cannot send a break, which the 5-baud wake-up is made of", name()),
                        "use a real serial port, or init = \"fast\"");
      }
    }
    // What the UART made of the slow bits means nothing.
    for (const Time end = start + 10 * slow_bit; clock_.now() < end; unread_.clear()) read(end);
  }

  std::optional<std::uint8_t> slow_init() {
    const std::uint8_t address = settings_.init_address.value_or(settings_.addresses.target);
    send_slowly(address);
    last_activity_ = clock_.now();
    if (next_byte(longest_sync_delay) != sync_byte) return std::nullopt;
    const auto first_key = next_byte(longest_byte_gap);
    const auto second_key = next_byte(longest_byte_gap);
    if (!first_key || !second_key) return std::nullopt;
    clock_.sleep_for(handshake_pause);
    if (!transmit(one_byte(*second_key ^ 0xFFU))) return std::nullopt;
    if (next_byte(longest_reply_delay) != (address ^ 0xFFU)) return std::nullopt;
    return first_key;
  }

  Clock& clock_;
  KlineSettings settings_;
  kline::Connection connection_;
  kline::HeaderSupport support_;
  Bytes unread_;
  Inbox<> messages_{stats_.faults};
  Time last_activity_;  ///< of anyone on the line
  unsigned missing_echoes_ = 0;
  bool pulsed_ = false, pulsed_in_vain_ = false;
  bool tries_clear_rts_ = false;  ///< until the first echo
  Bytes damaged_;                 ///< the start of the last burst, if that was damaged
};

}  // namespace

std::unique_ptr<KlineChannel> open_kline(Clock& clock, std::unique_ptr<Stream> port,
                                         const KlineSettings& settings) {
  return std::make_unique<CableChannel>(clock, std::move(port), settings);
}

}  // namespace feeler
