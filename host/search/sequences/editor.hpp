// Changes single messages. It keeps the user's prefix and alphabet, carried values and the framing intact.
#pragma once

#include "base/random.hpp"
#include "host/search/strategy.hpp"

namespace feeler::sequences {

/// A message without its checksum, around a part that may be changed.
struct Segment {
  Bytes before, middle, after;

  Input whole() const { return before + middle + after; }
};

class Editor {
 public:
  Editor(const SearchOptions& options, Random& random);

  /// Whether messages are lines of text.
  bool is_text() const { return is_text_; }
  /// The plainest byte.
  char filler() const { return filler_; }
  /// The bytes that a message may hold.
  const Bytes& bytes() const { return bytes_; }
  /// The longest that a message may be, without its checksum.
  std::size_t room() const { return options_.max_len - std::min(options_.max_len, framing.overhead()); }

  Input body_of(const Input& message) const { return framing.unwrap(message).value_or(message); }
  /// The parts between the carried values, of which there is at least one.
  std::vector<Segment> segments_of(const Input& message) const;

  /// Makes one random change to the middle, and returns where in it that was.
  std::size_t change(Segment& segment, ByteView donor);
  /// `count` values for a byte that now has this one: neighbours, limits and others.
  std::vector<Bytes> values_near(char value, std::size_t count);
  /// A few bytes to put into a message.
  Bytes some_string(ByteView donor);

  /// The query for head + candidate + tail, framed.
  Query sweep(Setup setup, Bytes head, std::vector<Bytes> candidates, Bytes tail) const;

  void add_token(const Bytes& token);

  Framing framing;

 private:
  char allowed(unsigned value);
  void follow_length(Bytes& middle, std::size_t old_size, std::size_t changed_at);

  const SearchOptions& options_;
  Random& random_;
  Bytes bytes_;
  std::vector<Bytes> tokens_;
  bool is_text_ = false;
  char filler_ = 0;
};

}  // namespace feeler::sequences
