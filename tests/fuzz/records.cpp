// What other hosts send, and the records of a campaign folder. What decodes also encodes.
#include "host/store/records.hpp"

#include "host/core/diagnostic_map.hpp"
#include "host/share/message.hpp"
#include "host/store/roster.hpp"
#include "tests/fuzz/fuzz.hpp"

void feeler::fuzz::read(ByteView content) {
  if (const auto message = decode_message(content)) encode_message(*message);
  if (const auto finding = decode_finding(content); finding && !decode_finding(encode_finding(*finding)))
    std::abort();
  if (const auto inputs = decode_inputs(content); inputs && decode_inputs(encode_inputs(*inputs)) != inputs)
    std::abort();
  if (const auto roster = decode_roster(content)) encode_roster(*roster);
  if (const auto map = decode_map(content)) check_message(describe(*map));
}
