#include "host/core/carry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace feeler {
namespace {

constexpr ByteView carry_opening = "{{reply:", carry_closing = "}}";
constexpr std::size_t longest_source = 16, longest_carry_text = 64;

/// Reads "SOURCE:OFFSET:SIZE".
std::optional<Carry> parse_carry(ByteView text) {
  const std::size_t colon = text.find(':');
  const auto source = colon == ByteView::npos ? std::nullopt : from_hex(text.substr(0, colon));
  if (!source) return std::nullopt;
  Carry carry{*source};
  const char* const end = text.data() + text.size();
  const auto offset = std::from_chars(text.data() + colon + 1, end, carry.offset);
  if (offset.ec != std::errc() || offset.ptr == end || *offset.ptr != ':') return std::nullopt;
  const auto size = std::from_chars(offset.ptr + 1, end, carry.size);
  const bool fits = carry.size >= 1 && carry.size <= Carry::longest && carry.offset <= Carry::last_offset;
  return size.ptr == end && fits ? std::optional(carry) : std::nullopt;
}

}  // namespace

Bytes Carry::text() const {
  return fmt::format("{}{}:{}:{}{}", carry_opening, to_hex(source), offset, size, carry_closing);
}

std::optional<std::size_t> Carry::find_source(const Sequence& messages, std::size_t count) const {
  while (count-- > 0) {
    if (messages[count].starts_with(source)) return count;
  }
  return std::nullopt;
}

Bytes Carry::value_in(ByteView reply) const {
  Bytes value(reply.substr(std::min(offset, reply.size()), size));
  value.resize(size);
  return value;
}

std::vector<PlacedCarry> carries_in(ByteView message) {
  std::vector<PlacedCarry> carries;
  std::size_t written = 0, sent = 0;  // of the carries so far
  for (std::size_t at = 0; (at = message.find(carry_opening, at)) != ByteView::npos; ++at) {
    const ByteView rest = message.substr(at + carry_opening.size(), longest_carry_text);
    const std::size_t length = rest.find(carry_closing);
    const auto carry = length == ByteView::npos ? std::nullopt : parse_carry(rest.substr(0, length));
    if (!carry) continue;
    carries.push_back(
        {*carry, at, carry_opening.size() + length + carry_closing.size(), at - written + sent});
    written += carries.back().text_size;
    sent += carry->size;
  }
  return carries;
}

Bytes with_values(ByteView message, const Sequence& earlier, const Sequence& replies) {
  Bytes sent(message);
  for (const PlacedCarry& placed : carries_in(message)) {
    const auto source = placed.carry.find_source(earlier, replies.size());
    sent.replace(placed.sent_at, placed.text_size,
                 placed.carry.value_in(source ? replies[*source] : Bytes()));
  }
  return sent;
}

void Trail::add(Input message, Bytes reply) {
  constexpr std::size_t remembered = 512;
  messages_.push_back(std::move(message));
  replies_.push_back(std::move(reply));
  if (messages_.size() <= remembered) return;
  messages_.erase(messages_.begin());
  replies_.erase(replies_.begin());
}

std::optional<Bytes> name_source(const Sequence& messages, std::size_t index) {
  const Input& message = messages[index];
  std::size_t size = 1;
  for (std::size_t later = index + 1; later < messages.size(); ++later)
    size = std::max(size, common_prefix_size(message, messages[later]) + 1);
  if (size > std::min(message.size(), longest_source)) return std::nullopt;
  return message.substr(0, size);
}

}  // namespace feeler
