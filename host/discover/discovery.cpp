#include "host/discover/discovery.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "host/device/diagnostic/replies.hpp"

namespace feeler {

std::string FoundEcu::where() const {
  std::string text = address;
  for (const auto& [key, value] : keys) text += (text.empty() ? "" : " ") + key + "=" + value;
  return text;
}

std::string FoundEcu::value_of(const std::string& key) const {
  const auto row = std::ranges::find_if(keys, [&](const auto& pair) { return pair.first == key; });
  return row != keys.end() ? row->second : "";
}

bool answers_presence(ByteView reply) { return could_answer(Protocol::kwp, presence_request, reply); }

void Discovery::pass(Protocol protocol, ByteView request) {
  if (!allows(protocol, request)) {
    throw UsageError("the deny-list covers \"tester present\" (3E), by which feeler finds ECUs",
                     "narrow the deny-list");
  }
  if (clock.now() < next_request) clock.sleep_until(next_request);
  next_request = clock.now() + spacing;
  ++requests;
}

std::optional<Bytes> Discovery::ask(Channel& channel, Protocol protocol, ByteView request) {
  constexpr Duration longest_pending = 5s;
  if (!allows(protocol, request)) return std::nullopt;
  pass(protocol, request);
  if (!channel.send(request)) return std::nullopt;
  const Time limit = clock.now() + longest_pending;
  for (Time deadline = clock.now() + timeout; clock.now() < deadline;) {
    auto reply = channel.receive(deadline);
    if (!reply || !could_answer(protocol, request, *reply)) continue;
    if (code_of(*reply) != nrc::pending) return reply;
    deadline = std::max(deadline, limit);
  }
  return std::nullopt;
}

void Discovery::add(FoundEcu ecu, Channel& channel) {
  // Only UDS repeats the second byte, and only KWP2000 takes 01 there, or nothing.
  const auto reply = ask(channel, ecu.protocol, presence_request);
  const auto accepts = [&](ByteView request) { return is_positive(ask(channel, Protocol::kwp, request)); };
  if (ecu.protocol == Protocol::uds && reply && !reply->starts_with(ByteView("\x7e\x00", 2)) &&
      (is_positive(reply) || accepts("\x3e\x01") || accepts(one_byte(sid::tester_present)))) {
    ecu.protocol = Protocol::kwp;
  }
  const ByteView read_vin = ecu.protocol == Protocol::uds ? "\x22\xf1\x90" : "\x1a\x90";
  if (const auto vin = ask(channel, ecu.protocol, read_vin);
      is_positive(vin) && vin->size() > read_vin.size())
    ecu.vin = vin->substr(read_vin.size());
  found.push_back(std::move(ecu));
}

}  // namespace feeler
