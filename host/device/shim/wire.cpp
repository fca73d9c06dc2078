#include "host/device/shim/wire.hpp"

#include <fmt/core.h>

#include "feeler/wire.h"

namespace feeler::shim {

void Wire::attach(Stream& stream) {
  stream_ = &stream;
  name_ = stream.name();
  first_heard_.clear();
  heard_echo_ = false;
}

void Wire::send(ByteView payload, bool follows_closely) {
  stream_->write(ByteView(encode_frame(payload)).substr(follows_closely ? 1 : 0));
}

std::optional<Bytes> Wire::receive(Time deadline) {
  constexpr std::size_t sample_size = 200;
  while (frames_.empty()) {
    const Bytes bytes = stream_->read(deadline);
    first_heard_.append(bytes, 0, sample_size - first_heard_.size());
    for (Segment& segment : decoder_.feed(bytes)) {
      if (segment.kind == Segment::Kind::text) {
        services_.log(segment.bytes);
      } else if (segment.kind == Segment::Kind::damaged) {
        ++services_.faults["damaged frames"];
      } else if ((byte_at(segment.bytes, 0) & FEELER_FROM_SHIM) != 0) {
        frames_.push_back(std::move(segment.bytes));
      } else {
        heard_echo_ = true;
      }
    }
    if (frames_.empty() && services_.clock.now() >= deadline) return std::nullopt;
  }
  Bytes payload = std::move(frames_.front());
  frames_.pop_front();
  return payload;
}

std::optional<Greeting> Wire::exchange(ByteView payload, Time deadline, Duration interval,
                                       const std::function<void(const Greeting&)>& heard) {
  Clock& clock = services_.clock;
  for (; clock.now() < deadline;
       interval = std::min<Duration>(interval * 3 / 2, std::max<Duration>(interval, 250ms))) {
    send(payload);
    const Time again = std::min(deadline, clock.now() + interval);
    while (const auto reply = receive(again)) {
      const auto greeting = byte_at(*reply, 0) == FEELER_GREETING ? decode_greeting(*reply) : std::nullopt;
      if (greeting && greeting->version != FEELER_WIRE_VERSION) {
        throw LinkError(fmt::format("the shim on {} speaks protocol {}, and this feeler speaks protocol {}",
                                    name_, greeting->version, +FEELER_WIRE_VERSION),
                        "install a newer feeler, or build the firmware with the shim from `feeler init`");
      }
      if (greeting) heard(*greeting);
      if (greeting && greeting->tag == byte_at(payload, 1)) return greeting;
      if (frames_.empty() && clock.now() >= again) break;
    }
  }
  return std::nullopt;
}

void Wire::flush_log() {
  const Bytes rest = decoder_.flush();
  if (!rest.empty() && looks_like_text(rest)) services_.log(rest);
}

LinkError Wire::explain_silence() const {
  const std::string cause = fmt::format("no shim answered on {}: ", name_);
  if (first_heard_.empty()) {
    return {cause + "nothing came back",
            "check the wiring, the baud or bit rate and any addresses, and that the firmware was built with "
            "FEELER_SHIM_ENABLE and "
            "calls feeler_shim_feed() and feeler_shim_poll()"};
  }
  if (heard_echo_) {
    return {cause + "the greeting came back as an echo",
            "check that TX is not joined to RX, and that the firmware gives this port's bytes to the shim"};
  }
  if (looks_like_text(first_heard_)) {
    return {cause + "the device printed " + quote(first_heard_),
            "flash firmware with the shim (see `feeler init`), or use --dialect console for a text shell"};
  }
  return {cause + "only garbage came back (" + to_hex(first_heard_.substr(0, 8), " ") + ")",
          "the baud rate is probably wrong; set the firmware's, as in serial:PORT?baud=9600"};
}

}  // namespace feeler::shim
