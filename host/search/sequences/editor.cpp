#include "host/search/sequences/editor.hpp"

#include <algorithm>
#include <array>

#include "host/core/carry.hpp"

namespace feeler::sequences {
namespace {

constexpr std::array<std::uint8_t, 14> limit_bytes{0, 1, 2, 3, 4, 6, 8, 16, 32, 64, 127, 128, 254, 255};
constexpr std::array<std::string_view, 8> limit_numbers{"0",   "1",   "-1",    "9",
                                                        "255", "256", "65535", "4294967295"};
constexpr std::size_t most_editor_tokens = 4096, longest_chunk = 16, longest_run = 64;
/// A length field lies within this many bytes of the start, and leaves out no more than that.
constexpr std::size_t header_size = 8;

}  // namespace

Editor::Editor(const SearchOptions& options, Random& random)
    : framing(options.framing.value_or(Framing())), options_(options), random_(random) {
  const bool is_console = !options.device.keeps_setup && !options.device.diagnostics;
  for (const Bytes& symbol : options.alphabet) {
    if (symbol.size() > 1) add_token(symbol);
    for (const char c : symbol) {
      if (bytes_.find(c) == Bytes::npos && (!is_console || (c >= ' ' && c <= '~'))) bytes_ += c;
    }
  }
  if (bytes_.empty()) bytes_ = options.alphabet.front();
  for (const Bytes& word : options.dictionary) add_token(word);
  is_text_ = bytes_.find('\0') == Bytes::npos;
  filler_ = !is_text_ ? '\0' : bytes_.find('0') != Bytes::npos ? '0' : bytes_[0];
}

void Editor::add_token(const Bytes& token) {
  if (!token.empty() && tokens_.size() < most_editor_tokens && std::ranges::count(tokens_, token) == 0)
    tokens_.push_back(token);
}

std::vector<Segment> Editor::segments_of(const Input& message) const {
  const Input body = body_of(message);
  std::vector<Segment> segments;
  std::size_t from = std::min(options_.prefix.size(), body.size());
  const auto add = [&](std::size_t to) {
    segments.push_back({body.substr(0, from), body.substr(from, to - from), body.substr(to)});
  };
  for (const PlacedCarry& placed : carries_in(body)) {
    if (placed.text_at > from) add(placed.text_at);
    from = std::max(from, placed.text_at + placed.text_size);
  }
  add(body.size());
  return segments;
}

char Editor::allowed(unsigned value) {
  const auto byte = static_cast<char>(value);
  return bytes_.size() == 256 || bytes_.find(byte) != Bytes::npos ? byte : random_.pick(bytes_);
}

std::vector<Bytes> Editor::values_near(char value, std::size_t count) {
  std::vector<Bytes> values;
  if (count >= bytes_.size()) {
    for (const char byte : bytes_) values.emplace_back(1, byte);
    return values;
  }
  const unsigned now = static_cast<std::uint8_t>(value);
  Bytes chosen;
  for (std::size_t tries = 0; tries < 2 * count && chosen.size() < count; ++tries) {
    const std::array<std::size_t, 5> choices{random_.pick(limit_bytes), now + random_.below(9) - 4,
                                             now ^ 1U << random_.below(8), random_.below(32), random_.next()};
    const char byte = allowed(static_cast<unsigned>(random_.pick(choices)));
    if (chosen.find(byte) == Bytes::npos) chosen += byte;
  }
  for (const char byte : chosen) values.emplace_back(1, byte);
  return values;
}

Bytes Editor::some_string(ByteView donor) {
  const std::size_t way = random_.below(4);
  if (way == 0 && !tokens_.empty()) return random_.pick(tokens_);
  Bytes string;
  if (way <= 1 && !donor.empty()) {
    string = donor.substr(random_.below(donor.size()), 1 + random_.below(longest_chunk));
  } else if (is_text_ && way == 2) {
    string = random_.pick(limit_numbers);
  } else {
    for (std::size_t size = 1 + random_.below(4); size > 0; --size)
      push_byte(string, random_.chance(0.75) ? random_.pick(limit_bytes) : random_.below(256));
  }
  for (char& c : string) c = allowed(static_cast<std::uint8_t>(c));
  return string;
}

/// A byte of the header that counted nearly all of the message goes on doing so.
void Editor::follow_length(Bytes& middle, std::size_t old_size, std::size_t changed_at) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < std::min({header_size, changed_at, middle.size()}); ++at) {
    const std::size_t value = byte_at(middle, at);
    if (value != 0 && value <= old_size && value + header_size >= old_size) places.push_back(at);
  }
  if (places.empty()) return;
  const std::size_t at =
      *std::ranges::max_element(places, {}, [&](std::size_t place) { return byte_at(middle, place); });
  const std::size_t chosen = random_.chance(0.7) ? at : random_.pick(places);
  middle[chosen] = allowed(static_cast<unsigned>(byte_at(middle, chosen) + middle.size() - old_size));
}

std::size_t Editor::change(Segment& segment, ByteView donor) {
  Bytes& middle = segment.middle;
  const std::size_t old_size = middle.size();
  const std::size_t at = random_.chance(0.2) ? old_size : random_.below(old_size + 1);
  switch (old_size == 0 ? 0 : random_.below(8)) {
    case 0:
    case 1:
      middle.insert(at, some_string(donor));
      break;
    case 2: {
      const Bytes string = some_string(donor);
      middle.replace(at, string.size(), string);
      break;
    }
    case 3:
      middle.erase(std::min(at, old_size - 1), random_.chance(0.25) ? old_size : 1 + random_.below(4));
      break;
    case 4:
      middle.insert(at, 1 + random_.below(random_.chance(0.2) ? longest_run : 8), filler_);
      break;
    case 5:
      middle.replace(at, Bytes::npos, donor.substr(std::min(donor.size(), segment.before.size() + at)));
      break;
    case 6:
      middle.insert(at, middle.substr(random_.below(old_size), 1 + random_.below(longest_chunk)));
      break;
    default: {
      char& byte = middle[std::min(at, old_size - 1)];
      byte = values_near(byte, 1)[0][0];
    }
  }
  const std::size_t around = segment.before.size() + segment.after.size();
  middle.resize(std::min(middle.size(), room() - std::min(room(), around)));
  if (middle.size() != old_size && !is_text_ && random_.chance(0.7)) follow_length(middle, old_size, at);
  return std::min(at, middle.size());
}

Query Editor::sweep(Setup setup, Bytes head, std::vector<Bytes> candidates, Bytes tail) const {
  const std::size_t around = with_values(head + tail).size();
  std::erase_if(candidates, [&](const Bytes& candidate) { return around + candidate.size() > room(); });
  Query query{.setup = std::move(setup),
              .prefix = std::move(head),
              .candidates = std::move(candidates),
              .tail = std::move(tail)};
  if (framing.empty() || query.candidates.empty()) return query;

  std::vector<Input> frames;
  frames.reserve(query.candidates.size());
  for (std::size_t i = 0; i < query.candidates.size(); ++i) frames.push_back(framing.wrap(query.input(i)));
  std::size_t shared = frames[0].size();
  for (const Input& frame : frames) shared = std::min(shared, common_prefix_size(frames[0], frame));
  query.prefix = frames[0].substr(0, shared);
  query.tail.clear();
  for (Input& frame : frames) frame.erase(0, shared);
  query.candidates = std::move(frames);
  return query;
}

}  // namespace feeler::sequences
