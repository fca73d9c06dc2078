#include "host/search/transfer/transfer.hpp"

#include <algorithm>

#include "base/endian.hpp"

namespace feeler::transfer {
namespace {

/// A whole number of sectors in most flash memories, and several blocks on any link.
constexpr std::uint64_t shortened_size = 16 << 10;
constexpr std::size_t usual_maximum = 130, largest_maximum = most_bytes;
constexpr char block_filler = 'A';

std::uint64_t number_in(ByteView bytes) { return decode_number(bytes.substr(0, 8), std::endian::big); }

}  // namespace

std::uint64_t all_ones(std::size_t width) { return width >= 8 ? UINT64_MAX : (1ULL << 8 * width) - 1; }

std::optional<Start> Start::parse(Protocol protocol, ByteView request) {
  constexpr std::size_t kwp_size = 8;
  if (request.size() < 5) return std::nullopt;
  Start start{.service = byte_at(request, 0)};
  if (protocol == Protocol::kwp && request.size() == kwp_size) {
    start.has_widths = false;
    start.address = number_in(request.substr(1, 3));
    start.data_format = byte_at(request, 4);
    start.size = number_in(request.substr(5));
    return start;
  }
  start.data_format = byte_at(request, 1);
  start.address_width = byte_at(request, 2) & 15;
  start.size_width = byte_at(request, 2) >> 4;
  const auto fits = [](std::size_t width) { return width >= 1 && width <= 8; };
  if (!fits(start.address_width) || !fits(start.size_width) ||
      request.size() != 3 + start.address_width + start.size_width) {
    return std::nullopt;
  }
  start.address = number_in(request.substr(3, start.address_width));
  start.size = number_in(request.substr(3 + start.address_width));
  return start;
}

Bytes Start::encode() const {
  const Bytes place = big_endian_bytes(address, address_width), length = big_endian_bytes(size, size_width);
  if (!has_widths) return one_byte(service) + place + one_byte(data_format) + length;
  return one_byte(service) + one_byte(data_format) + one_byte(size_width << 4 | address_width) + place +
         length;
}

Transfer::Transfer(Protocol spoken, const Sequence& sequence) : protocol(spoken) {
  const auto last_start = std::find_if(sequence.rbegin(), sequence.rend(), starts_transfer).base() - 1;
  lead = {sequence.begin(), last_start};
  start = *last_start;
  for (auto step = last_start + 1; step != sequence.end() && !is_whole; ++step) {
    if (byte_at(*step, 0) == sid::transfer_data) blocks.push_back(*step);
    is_whole = byte_at(*step, 0) == sid::transfer_exit && !blocks.empty();
    if (byte_at(*step, 0) == sid::transfer_exit) exit = *step;
  }
  // KWP2000 leaves the counter to the manufacturer.
  const auto counts = [&](std::size_t index) {
    return index >= blocks.size() || (blocks[index].size() > 1 && byte_at(blocks[index], 1) == index + 1);
  };
  has_counter = protocol == Protocol::uds || (!blocks.empty() && counts(0) && counts(1));
}

std::optional<Bytes> Transfer::shortened_start() const {
  auto fields = Start::parse(protocol, start);
  if (is_whole || !fields || fields->size <= most_bytes) return std::nullopt;
  fields->size = shortened_size;
  return fields->encode();
}

std::size_t Transfer::announced_maximum(ByteView reply) const {
  const auto fields = Start::parse(protocol, start);
  const std::size_t at = fields && fields->has_widths ? 2 : 1;
  const std::uint64_t announced = number_in(reply.substr(std::min(at, reply.size())));
  if (announced > header_size()) return std::min<std::uint64_t>(announced, largest_maximum);
  std::size_t longest = 0;
  for (const Bytes& recorded : blocks) longest = std::max(longest, recorded.size());
  return longest > header_size() ? longest : usual_maximum;
}

Bytes Transfer::block(std::size_t index, std::size_t length) const {
  Bytes request = index < blocks.size() ? blocks[index] : one_byte(sid::transfer_data);
  request.resize(std::max(length, header_size()), block_filler);
  if (has_counter) request[1] = static_cast<char>(index + 1);
  request.resize(length);
  return request;
}

Sequence Transfer::steps_after(const Bytes& request, std::size_t most) const {
  Sequence steps;
  const auto fields = Start::parse(protocol, request);
  if (!fields || (is_whole && request == start)) {
    steps.assign(blocks.begin(), blocks.begin() + static_cast<long>(std::min(most, blocks.size())));
    if (steps.empty()) steps.push_back(block(0, is_upload() ? header_size() : maximum));
    if (is_whole && blocks.size() <= most) steps.push_back(exit);
    return steps;
  }
  const bool uploads = fields->service == sid::request_upload;
  const std::size_t usual = !is_upload() && blocks.size() > 1 ? blocks[0].size() : maximum;
  const std::size_t room = std::max(usual, header_size() + 1) - header_size();
  std::uint64_t left = fields->size;
  // An ECU that has accepted a size of zero gets a block too.
  while (steps.size() < most && (left > 0 || steps.empty())) {
    const std::size_t data = left == 0 ? room : std::min<std::uint64_t>(left, room);
    steps.push_back(block(steps.size(), header_size() + (uploads ? 0 : data)));
    left -= std::min<std::uint64_t>(left, data);
  }
  if (left == 0) steps.push_back(exit);
  return steps;
}

}  // namespace feeler::transfer
