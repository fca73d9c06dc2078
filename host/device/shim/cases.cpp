#include "host/device/shim/cases.hpp"

#include <map>
#include <tuple>

#include "feeler/wire.h"
#include "host/core/carry.hpp"
#include "host/device/shim/replies.hpp"

namespace feeler::shim {
namespace {

void push_u16(Bytes& bytes, std::size_t value) {
  push_byte(bytes, value & 0xff);
  push_byte(bytes, value >> 8 & 0xff);
}

std::size_t u16_at(ByteView bytes, std::size_t at) {
  return byte_at(bytes, at) | byte_at(bytes, at + 1) << 8;
}

unsigned last_operation(Wants wants) { return wants.reply ? FEELER_CASE_LAST_WITH_REPLY : FEELER_CASE_LAST; }

/// Writes the operations of one case. A TAKE follows the step whose reply has a value, and holds the room
/// for it; a PUT precedes the message that needs it.
class CaseWriter {
 public:
  explicit CaseWriter(const Query& query) : setup_(query.setup) {
    for (std::size_t step = 0; step < setup_.size(); ++step) plan_takes(setup_[step], step);
    plan_takes(query.prefix, setup_.size());
    plan_takes(query.tail, setup_.size());

    auto take = rooms_.begin();
    for (std::size_t step = 0; step < setup_.size(); ++step) {
      write_step(step);
      for (; take != rooms_.end() && std::get<0>(take->first) == step; ++take) {
        const auto [source, offset, size] = take->first;
        push_byte(bytes_, FEELER_CASE_TAKE);
        push_u16(bytes_, offset);
        push_byte(bytes_, size);
        take->second = bytes_.size();
        bytes_.append(size, '\0');
      }
    }
    write_puts(query.prefix, setup_.size(), false);
    write_puts(query.tail, setup_.size(), true);
    push_byte(bytes_, last_operation(query.wants));
  }

  const Bytes& bytes() const { return bytes_; }

 private:
  void plan_takes(ByteView message, std::size_t step) {
    for (const PlacedCarry& placed : carries_in(message)) {
      const Carry& carry = placed.carry;
      if (const auto source = carry.find_source(setup_, step))
        rooms_[{*source, carry.offset, carry.size}] = 0;
    }
  }

  void write_puts(ByteView message, std::size_t step, bool from_end) {
    for (const PlacedCarry& placed : carries_in(message)) {
      const Carry& carry = placed.carry;
      const auto source = carry.find_source(setup_, step);
      if (!source) continue;
      push_byte(bytes_, FEELER_CASE_PUT);
      push_u16(bytes_, rooms_.at({*source, carry.offset, carry.size}));
      push_byte(bytes_, carry.size);
      push_u16(bytes_, from_end ? FEELER_CASE_FROM_END + with_values(message).size() - placed.sent_at
                                : placed.sent_at);
    }
  }

  void write_step(std::size_t step) {
    write_puts(setup_[step], step, false);
    const Bytes message = with_values(setup_[step]);
    if (message.size() < FEELER_CASE_LONG_STEP) {
      push_byte(bytes_, message.size());
    } else {
      push_byte(bytes_, FEELER_CASE_LONG_STEP);
      push_u16(bytes_, message.size());
    }
    bytes_ += message;
  }

  const Setup& setup_;
  /// By the step, the offset and the size of a value: where its room is.
  std::map<std::tuple<std::size_t, std::size_t, std::size_t>, std::size_t> rooms_;
  Bytes bytes_ = FEELER_CASE_MARK;
};

}  // namespace

Query encode_case(const Query& query) {
  const Wants wants = query.wants;
  return {
      .prefix = CaseWriter(query).bytes() + with_values(query.prefix),
      .candidates = query.candidates,
      .tail = with_values(query.tail),
      .wants = {.offset = wants.offset, .detail = wants.detail, .cycles = wants.cycles, .reply = wants.reply},
      .raw = query.raw};
}

Query encode_step(const Input& message, bool continues, Wants wants, bool raw) {
  Query query = encode_case({.candidates = {Bytes()}, .wants = wants, .raw = raw});
  if (continues) query.prefix.insert(FEELER_CASE_MARK_SIZE, one_byte(FEELER_CASE_CONTINUE));
  query.prefix += message;
  return query;
}

Result decode_with_reply(ByteView fetched, Wants wants) {
  constexpr std::size_t trailer_size = 2, chunk_header_size = 3;
  Result malformed{.outcome = Outcome::unknown};
  if (fetched.size() < trailer_size) return malformed;
  const std::size_t end = fetched.size() - trailer_size, size = u16_at(fetched, end);
  if (size > end) return malformed;
  auto chunk = decode_results(Bytes(chunk_header_size, '\0').append(fetched, 0, end - size), wants);
  if (!chunk || chunk->results.size() != 1) return malformed;
  chunk->results[0].reply = fetched.substr(end - size, size);
  return chunk->results[0];
}

Query description_query() {
  Query query = Query::single(FEELER_CASE_MARK + one_byte(FEELER_CASE_DESCRIBE), {.reply = true});
  query.raw = true;
  return query;
}

std::optional<StatefulDescription> decode_description(ByteView fetched) {
  constexpr std::size_t description_size = 3;
  if (fetched.size() < description_size || fetched.starts_with(FEELER_CASE_MARK)) return std::nullopt;
  return StatefulDescription{.replies = (byte_at(fetched, 0) & FEELER_CAN_REPLY) != 0,
                             .restores = (byte_at(fetched, 0) & FEELER_CAN_RESTORE) != 0,
                             .setup_size = u16_at(fetched, 1)};
}

}  // namespace feeler::shim
