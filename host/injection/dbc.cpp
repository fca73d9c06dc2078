#include "host/injection/dbc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/url.hpp"

namespace feeler::dbc {
namespace {

constexpr std::uint32_t extended_bit = 1U << 31;
/// Vector's tools keep the signals of no frame under this id.
constexpr std::uint32_t no_frame = 0xC0000000;

/// Reads the fields of one line in turn. After a mismatch it is no longer sound.
class Fields {
 public:
  explicit Fields(std::string_view line) : rest_(line) {}

  bool is_sound() const { return is_sound_; }

  std::string_view word() {
    skip_blanks();
    const std::string_view found = rest_.substr(0, rest_.find_first_of(" \t:"));
    rest_.remove_prefix(found.size());
    return found;
  }

  /// Takes one of these characters.
  char mark(std::string_view choices) {
    skip_blanks();
    is_sound_ = is_sound_ && !rest_.empty() && choices.find(rest_.front()) != std::string_view::npos;
    if (!is_sound_) return 0;
    const char found = rest_.front();
    rest_.remove_prefix(1);
    return found;
  }

  template <class Number>
  Number number() {
    skip_blanks();
    if (rest_.starts_with('+')) rest_.remove_prefix(1);
    Number value{};
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    // Editors write the limits of a double rounded up.
    is_sound_ =
        is_sound_ && (error == std::errc() || (std::is_floating_point_v<Number> && end != rest_.data()));
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  template <class Number>
  Number number_before(std::string_view ending) {
    const auto value = number<Number>();
    mark(ending);
    return value;
  }

 private:
  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size())); }

  std::string_view rest_;
  bool is_sound_ = true;
};

void set_limits(Signal& signal, double factor, double offset, double least, double most) {
  const long double span = std::ldexp(1.0L, static_cast<int>(signal.size));
  const long double lowest = signal.is_signed ? -span / 2 : 0, highest = lowest + span - 1;
  const auto raw = [&](long double value) {
    const long double held = std::clamp(std::round(value), lowest, highest);
    return held < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(held))
                    : static_cast<std::uint64_t>(held);
  };
  const long double from = (least - offset) / factor, to = (most - offset) / factor;
  // [0|0] says that there are no limits.
  const bool has_limits = least < most && std::isfinite(from) && std::isfinite(to);
  signal.least = raw(has_limits ? std::min(from, to) : lowest);
  signal.most = raw(has_limits ? std::max(from, to) : highest);
}

/// NAME [M|mN] : START|SIZE@ORDER SIGN (FACTOR,OFFSET) [LEAST|MOST] ...
std::optional<Signal> read_signal(Fields& fields) {
  Signal signal;
  fields.word();
  const std::string_view role = fields.word();
  signal.is_multiplexer = role == "M";
  if (role.size() > 1 && role.starts_with('m'))
    signal.only_at = Fields(role.substr(1)).number<std::uint64_t>();
  fields.mark(":");
  signal.start = fields.number_before<unsigned>("|");
  signal.size = fields.number_before<unsigned>("@");
  signal.is_big_endian = fields.mark("01") == '0';
  signal.is_signed = fields.mark("+-") == '-';
  fields.mark("(");
  const auto factor = fields.number_before<double>(","), offset = fields.number_before<double>(")");
  fields.mark("[");
  const auto least = fields.number_before<double>("|"), most = fields.number_before<double>("]");
  if (!fields.is_sound() || signal.size == 0 || signal.start >= 1 << 16) return std::nullopt;
  signal.size = std::min(signal.size, 64U);
  set_limits(signal, factor, offset, least, most);
  return signal;
}

/// ID NAME: SIZE SENDER
std::optional<Message> read_message(Fields& fields) {
  const auto number = fields.number<std::uint32_t>();
  fields.word();
  fields.mark(":");
  const auto size = fields.number<unsigned>();
  if (!fields.is_sound()) return std::nullopt;
  const std::uint32_t value = number == no_frame ? number : number & CanId::max_extended;
  return Message{{value, (number & extended_bit) != 0 || value > CanId::max_standard}, frame_size_for(size)};
}

bool has_odd_quotes(std::string_view line) {
  bool is_odd = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"' && (at == 0 || line[at - 1] != '\\')) is_odd = !is_odd;
  }
  return is_odd;
}

}  // namespace

void Signal::write(Bytes& data, std::uint64_t raw) const {
  // A big-endian signal runs down through each byte, and on into the next.
  const unsigned highest = start / 8 * 8 + 7 - start % 8;
  for (unsigned bit = 0; bit < size; ++bit) {
    const unsigned place = is_big_endian ? highest + size - 1 - bit : start + bit;
    const unsigned shift = is_big_endian ? 7 - place % 8 : place % 8;
    if (place / 8 >= data.size()) continue;
    data[place / 8] =
        static_cast<char>((byte_at(data, place / 8) & ~(1U << shift)) | (raw >> bit & 1) << shift);
  }
}

std::vector<Message> parse(std::string_view text, const std::string& origin) {
  std::vector<Message> messages;
  bool in_string = false;        // a comment may run over several lines
  std::size_t hidden_frame = 0;  // the first line in that comment that would be a frame
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_until(text, '\n');
    Fields fields(line);
    const std::string_view keyword = fields.word();
    if (in_string || (keyword != "BO_" && keyword != "SG_") || Fields(fields).word().empty()) {
      if (in_string && keyword == "BO_" && read_message(fields) && hidden_frame == 0) hidden_frame = number;
      // Every keyword ends with "_". Any other line is a remark, whose quotes need not be paired.
      if ((in_string || keyword.ends_with('_')) && has_odd_quotes(line)) in_string = !in_string;
      if (!in_string) hidden_frame = 0;
      continue;
    }
    const auto message = keyword == "BO_" ? read_message(fields) : std::nullopt;
    const auto signal = keyword == "SG_" && !messages.empty() ? read_signal(fields) : std::nullopt;
    if (message) {
      messages.push_back(*message);
    } else if (signal) {
      messages.back().signals.push_back(*signal);
    } else {
      throw UsageError(fmt::format("{}:{}: {} is not a valid {}", origin, number, quote(line),
                                   keyword == "BO_" ? "frame" : "signal"),
                       keyword == "BO_" ? "write it like BO_ 291 Name: 8 Sender"
                                        : "write it under its frame, like SG_ Name : 0|8@1+ (1,0) [0|250]");
    }
  }
  if (hidden_frame != 0) {
    throw UsageError(fmt::format("{}:{}: this frame is inside a text that never ends", origin, hidden_frame),
                     "add the missing quote above it");
  }
  std::erase_if(messages, [](const Message& message) { return message.id.value == no_frame; });
  if (messages.empty())
    throw UsageError(origin + " describes no frame", "give a DBC file, which has lines that start with BO_");
  return messages;
}

}  // namespace feeler::dbc
