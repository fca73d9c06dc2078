#include "transports/rfc2217/stream.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/endian.hpp"
#include "base/error.hpp"
#include "transports/paced_stream.hpp"
#include "transports/rfc2217/telnet.hpp"
#include "transports/wrapper.hpp"

namespace feeler {
namespace {

using namespace telnet;

enum Option : std::uint8_t { binary = 0, no_go_ahead = 3, com_port = 44 };
enum Setting : std::uint8_t { baud_rate = 1, data_size = 2, parity = 3, stop_size = 4, control = 5 };
/// Values of `control`. One more turns a line off.
enum Control : std::uint8_t {
  no_flow_control = 1,
  hardware_flow_control = 3,
  break_on = 5,
  dtr_on = 8,
  rts_on = 11
};
constexpr unsigned from_server = 100;  ///< added to a setting in its acknowledgement
constexpr Duration server_answer_time = 5s;
constexpr std::size_t longest_banner = 4096;

class Rfc2217Stream final : public Wrapper<Stream, Stream> {
 public:
  Rfc2217Stream(Clock& clock, std::unique_ptr<Stream> connection, const SerialSettings& settings)
      : Wrapper(std::move(connection)), clock_(clock), settings_(settings) {
    try {
      negotiate();
      configure();
    } catch (const LinkError& error) {
      if (data_.empty()) throw;
      // Such as that the port is in use.
      const std::string said = fmt::format("{} said {}", name(), quote(data_, 200));
      if (std::string_view(error.what()).starts_with(said)) throw;
      throw LinkError(said, error.what());
    }
    data_.clear();
  }

  Duration byte_time() const override { return settings_.byte_time(); }

  /// Telnet is no surprise here.
  std::string diagnosis() const override { return {}; }

  void write(ByteView bytes) override {
    stats_.sent += bytes.size();
    inner().write(escape_data(bytes));
  }

  Bytes read(Time deadline) override {
    do {
      take(deadline);
    } while (data_.empty() && clock_.now() < deadline);
    stats_.received += data_.size();
    return std::exchange(data_, {});
  }

  bool set_line(Line line, bool asserted) override {
    const unsigned on = line == Line::dtr ? dtr_on : line == Line::rts ? rts_on : break_on;
    set(control, one_byte(asserted ? on : on + 1));
    return true;
  }

  bool set_baud(unsigned baud) override {
    settings_.baud = baud;
    set(baud_rate, big_endian_bytes(baud, 4));
    return true;
  }

 private:
  void set(Setting setting, const Bytes& value) {
    inner().write(encode({subnegotiation, com_port, one_byte(setting) + value}));
  }

  /// Each is said once, so that the two sides never answer each other's answers for ever.
  void say(Verb verb, std::uint8_t option) {
    if (said_.emplace(verb, option).second) unsent_ += encode({verb, option});
  }

  void take(Time deadline) {
    if (!unsent_.empty()) inner().write(std::exchange(unsent_, {}));
    const auto parts = decoder_.feed(inner().read(deadline));
    data_ += parts.data;
    for (const auto& [verb, option, parameters] : parts.commands) {
      const bool wanted = option == binary || option == no_go_ahead || option == com_port;
      if (verb == will) say(wanted ? do_ : dont, option);
      if (verb == do_) say(wanted ? will : wont, option);
      if (option != com_port) continue;
      if (verb == do_ || verb == dont) agreed_ = verb == do_;
      if (parameters.size() == 5 && byte_at(parameters, 0) == baud_rate + from_server)
        far_baud_ = parameters.substr(1);
    }
  }

  template <class Value>
  void await(const std::optional<Value>& answer) {
    for (const Time end = clock_.now() + server_answer_time; !answer && clock_.now() < end;) {
      take(end);
      data_.resize(std::min(data_.size(), longest_banner));
    }
  }

  void negotiate() {
    say(will, com_port);
    for (const Option option : {binary, no_go_ahead}) {
      say(will, option);
      say(do_, option);
    }
    await(agreed_);
    if (agreed_ != true) {
      throw LinkError(fmt::format("{} does not speak RFC 2217", name()),
                      "turn that on in the server, or use tcp:// for a raw port");
    }
  }

  /// The baud rate goes last, so that its acknowledgement covers the rest.
  void configure() {
    using Parity = SerialSettings::Parity;
    set(data_size, one_byte(settings_.data_bits));
    set(parity, one_byte(settings_.parity == Parity::none ? 1 : settings_.parity == Parity::odd ? 2 : 3));
    set(stop_size, one_byte(settings_.stop_bits));
    set(control, one_byte(settings_.rts_cts ? hardware_flow_control : no_flow_control));
    if (settings_.dtr) set_line(Line::dtr, *settings_.dtr);
    if (settings_.rts) set_line(Line::rts, *settings_.rts);
    set_baud(settings_.baud);
    await(far_baud_);
    if (far_baud_ != big_endian_bytes(settings_.baud, 4)) {
      throw LinkError(fmt::format("the port at {} was not set to {} baud", name(), settings_.baud),
                      "choose a rate that the server supports");
    }
  }

  Clock& clock_;
  SerialSettings settings_;
  Decoder decoder_;
  Bytes data_;
  Bytes unsent_;  ///< one write, since a second would fail before a refusing server's words were read
  std::set<std::pair<Verb, std::uint8_t>> said_;
  std::optional<bool> agreed_;
  std::optional<Bytes> far_baud_;
};

}  // namespace

std::unique_ptr<Stream> open_rfc2217(Clock& clock, std::unique_ptr<Stream> connection,
                                     const SerialSettings& settings) {
  return paced(clock, std::make_unique<Rfc2217Stream>(clock, std::move(connection), settings),
               settings.byte_gap);
}

}  // namespace feeler
