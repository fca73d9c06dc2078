#include "host/device/shim/requests.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "feeler/wire.h"
#include "host/device/shim/frames.hpp"

namespace feeler::shim {
namespace {

/// Type, sequence number, and four numbers of two bytes.
constexpr std::size_t longest_header = 10;
constexpr std::size_t most_candidates = 256;

using Candidates = std::span<const Bytes>;

struct List {
  unsigned kind = FEELER_LIST_BYTES;
  Bytes bytes;
  std::size_t count = 0;
};

List list_bytes(Candidates candidates, std::size_t room) {
  List list{FEELER_LIST_BYTES};
  for (const Bytes& candidate : candidates.first(std::min(room, candidates.size()))) {
    if (candidate.size() != 1) break;
    list.bytes += candidate[0];
  }
  list.count = list.bytes.size();
  return list;
}

List list_ranges(Candidates candidates, std::size_t room) {
  List list{FEELER_LIST_RANGES};
  for (const Bytes& candidate : candidates) {
    if (candidate.size() != 1) break;
    if (!list.bytes.empty() && byte_at(candidate, 0) == byte_at(list.bytes, list.bytes.size() - 1) + 1) {
      list.bytes.back() = candidate[0];
    } else if (list.bytes.size() + 2 <= room) {
      list.bytes.append(2, candidate[0]);
    } else {
      break;
    }
    ++list.count;
  }
  return list;
}

List list_strings(Candidates candidates, std::size_t room) {
  List list{FEELER_LIST_STRINGS};
  for (const Bytes& candidate : candidates) {
    if (list.bytes.size() + 1 + candidate.size() > room) break;
    push_byte(list.bytes, static_cast<unsigned>(candidate.size()));
    list.bytes += candidate;
    ++list.count;
  }
  return list;
}

/// The list that holds the most candidates, and of those the shortest.
List best_list(Candidates candidates, std::size_t room) {
  List best = list_ranges(candidates, room);
  for (const auto make : {list_bytes, list_strings}) {
    if (best.count == candidates.size() && best.bytes.size() <= best.count) break;
    List other = make(candidates, room);
    if (other.count > best.count || (other.count == best.count && other.bytes.size() < best.bytes.size())) {
      best = std::move(other);
    }
  }
  return best;
}

void push_number(Bytes& bytes, std::size_t value) {
  if (value >= 0x80) push_byte(bytes, (value & 0x7f) | 0x80);
  push_byte(bytes, static_cast<unsigned>(value >= 0x80 ? value >> 7 : value));
}

}  // namespace

Request RequestEncoder::next(const Query& query, std::size_t first, std::size_t limit, std::uint8_t sequence,
                             unsigned flags, ByteView assist_header) {
  const std::size_t room =
      slot_size_ - crc_size - longest_header - (assist_header.empty() ? 0 : assist_header.size() + 1);
  const Candidates candidates = Candidates(query.candidates).subspan(first, std::min(limit, most_candidates));

  // A lone candidate, or one too long for a list, is loaded as a part of the held input.
  List list = best_list(candidates, room);
  const bool single = list.count == 0 || (candidates.size() == 1 && query.tail.empty());
  if (single) list = {FEELER_LIST_STRINGS, one_byte(0), 1};
  const bool has_tail = !single && !query.tail.empty();
  const bool held_serves = has_tail && held_.starts_with(query.prefix) && held_.ends_with(query.tail);
  const Bytes wanted = single ? query.input(first) : held_serves ? held_ : query.prefix + query.tail;

  const std::size_t keep = common_prefix_size(held_, wanted);
  const bool only_loads = wanted.size() - keep + list.bytes.size() > room;
  if (only_loads) list = {FEELER_LIST_BYTES};
  const std::size_t add = std::min(wanted.size() - keep, room);
  held_.assign(wanted, 0, keep + add);

  if (!only_loads && !assist_header.empty()) {
    list.bytes.insert(0, one_byte(assist_header.size()).append(assist_header));
    list.bytes[1] = static_cast<char>(list.bytes[1] | std::exchange(list.kind, FEELER_LIST_ASSISTED));
  }

  if (query.wants.offset) flags |= FEELER_RUN_OFFSETS;
  if (query.wants.detail) flags |= FEELER_RUN_DETAILS;
  if (query.wants.cycles) flags |= FEELER_RUN_CYCLES;
  if (query.raw) flags |= FEELER_RUN_RAW;
  if (has_tail && !only_loads) flags |= FEELER_RUN_TAIL;

  Request request{.count = list.count};
  push_byte(request.payload, FEELER_RUN | flags);
  push_byte(request.payload, sequence);
  push_number(request.payload, keep);
  if ((flags & FEELER_RUN_TAIL) != 0) {
    push_number(request.payload, query.prefix.size());
    push_number(request.payload, held_.size() - query.tail.size());
  }
  push_number(request.payload, add << 2 | list.kind);
  request.payload.append(held_, keep).append(list.bytes);
  return request;
}

}  // namespace feeler::shim
