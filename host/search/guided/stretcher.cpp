#include "host/search/guided/stretcher.hpp"

#include <algorithm>

namespace feeler::guided {
namespace {

Bytes repeated(const Bytes& text, std::size_t count) {
  Bytes result;
  while (count--) result += text;
  return result;
}

/// An input in five parts, of which the second and the fourth are repeated together.
struct RepeatedPart {
  Bytes head, open, middle, close, tail;

  Input with(std::size_t count) const {
    return head + repeated(open, count) + middle + repeated(close, count) + tail;
  }
  std::size_t most(std::size_t max_len) const {
    const std::size_t fixed = head.size() + middle.size() + tail.size();
    return (max_len - std::min(fixed, max_len)) / (open.size() + close.size());
  }
};

RepeatedPart choose_part(Common& common, const Entry& entry, const std::vector<std::size_t>& cuts) {
  Random& random = common.random;
  const std::size_t last = cuts.size() - 1;
  const auto span = [&] { return random.chance(0.5) ? 1 : 1 + random.below(8); };
  const std::size_t a = random.below(last), b = std::min(a + span(), last);
  std::size_t c = b, d = b;
  if (b < last && random.chance(0.5)) {
    c = b + random.below(last - b);
    d = std::min(c + span(), last);
  }
  const auto piece = [&](std::size_t from, std::size_t to) {
    return entry.input.substr(cuts[from], cuts[to] - cuts[from]);
  };
  return {entry.input.substr(0, cuts[a]), piece(a, b), piece(b, c), piece(c, d), piece(d, last)};
}

/// Finds a part that can be repeated, and repeats it up to the buffer's size or the parser's limit.
Job<> repeat_part(Common& common, const Classes& classes, const Entry& entry) {
  const auto cuts = common.cuts(entry.input);
  if (cuts.size() < 2) co_return;
  Random& random = common.random;
  const RepeatedPart part = choose_part(common, entry, cuts);
  const std::size_t most = part.most(common.options.max_len);
  if (most < 2) co_return;
  const Input twice = part.with(2);
  Reading reading = co_await common.prober.ask_one(entry.setup, twice);
  if (!is_complete(reading.mark)) {
    // Nesting that is never closed is a near miss worth sending.
    const Input unclosed = part.with(most);
    if (is_accepted(reading.mark) && random.chance(tuning::unclosed_chance))
      co_await common.prober.ask_one(entry.setup, unclosed);
    co_return;
  }
  // Like parts in like places have like limits, so they are taken there only now and then.
  std::uint64_t kind = mix(7, part.head.empty() ? 0 : byte_at(part.head, part.head.size() - 1));
  for (const char& byte : part.open + part.close) {
    kind = mix(kind, classes.of(common.alphabet.first_of(ByteView(&byte, 1)).value_or(0)));
  }
  const bool fresh = common.feedback.observe(Event{Event::repeated_part, kind}) != Novelty::none;
  std::size_t good = 2, bad = most + 1;
  std::size_t count = fresh || random.chance(tuning::known_limit_chance)
                          ? most
                          : std::min(most, 3 + random.below(4U << random.below(4)));
  const bool to_the_limit = count == most;
  while (count > good) {
    const Input input = part.with(count);
    reading = co_await common.prober.ask_one(entry.setup, input);
    if (!reading.has_result()) co_return;
    (is_complete(reading.mark) ? good : bad) = count;
    if (!to_the_limit) break;
    count = std::min((good + bad) / 2, 4 * good);
  }
  if (to_the_limit) {
    // Buffers are mostly powers of two, and mistakes are mostly off by one.
    const std::size_t edge = (8U << random.below(5)) + random.below(3) - 1;
    const Input input = part.with(edge);
    if (edge < good) co_await common.prober.ask_one(entry.setup, input);
  }
  const std::size_t modest = std::min(good, 2 + random.below(8));
  common.keep(entry.setup, part.with(modest), part.head.size() + modest * part.open.size(), Novelty::none);
}

/// A power of two or of ten, or a neighbour of one.
std::uint64_t boundary(Random& random) {
  constexpr std::array widths{7, 8, 15, 16, 31, 32, 63, 64};
  std::uint64_t value = 1;
  if (random.chance(tuning::power_of_ten_chance)) {
    for (std::size_t n = random.below(11); n > 0; --n) value *= 10;
  } else {
    const unsigned bits = random.chance(tuning::type_limit_chance) ? random.pick(widths) : random.below(13);
    value = bits == 64 ? 0 : value << bits;
  }
  return value + random.below(3) - 1;
}

Bytes as_text(std::uint64_t value, Random& random) {
  if (random.chance(tuning::hex_chance)) {
    Bytes digits;
    for (; value > 0 || digits.empty(); value /= 16) digits.insert(0, 1, "0123456789abcdef"[value % 16]);
    return digits;
  }
  return (random.chance(tuning::negative_chance) ? "-" : "") + std::to_string(value);
}

Bytes as_binary(std::uint64_t value, std::size_t width, Random& random) {
  Bytes bytes;
  for (; bytes.size() < width; value >>= 8) push_byte(bytes, value & 0xff);
  if (random.chance(0.5)) std::ranges::reverse(bytes);
  return bytes;
}

Job<> try_numbers(Common& common, const Entry& entry) {
  Random& random = common.random;
  const Input& input = entry.input;
  const std::size_t start = common.options.prefix.size();
  if (input.size() <= start || !common.alphabet.is_bytes()) co_return;
  std::size_t begin = start + random.below(input.size() - start);
  const bool text = std::ranges::all_of(input, is_text);
  std::size_t end = std::min(begin + (2U << random.below(2)), input.size());
  if (text) {
    const auto digit = std::find_if(input.begin() + begin, input.end(), is_digit);
    if (digit == input.end() && !random.chance(tuning::without_digits_chance)) co_return;
    if (digit != input.end()) begin = digit - input.begin();
    while (begin > start && is_digit(input[begin - 1])) --begin;
    for (end = begin + 1; end < input.size() && is_digit(input[end]);) ++end;
  }
  const Site site{entry.setup, input.substr(0, begin), input.substr(end)};
  Candidates numbers;
  for (int i = 0; i < 16; ++i) {
    const std::uint64_t value = i == 0 ? 0 : boundary(random);
    const Bytes number = text ? as_text(value, random) : as_binary(value, end - begin, random);
    if (common.alphabet.spells(number)) numbers.push_back(number);
  }
  const Readings readings = co_await common.prober.ask_surely(site, numbers);
  if (numbers.empty()) co_return;
  const std::size_t i = random.below(numbers.size());
  if (is_complete(readings[i].mark)) common.keep(site, numbers[i]);
}

}  // namespace

Job<> stretch(Common& common, const Classes& classes) {
  const Entry entry = common.corpus.pick(common.random);
  if (common.tries(tuning::boundary_numbers)) {
    co_await try_numbers(common, entry);
  } else {
    co_await repeat_part(common, classes, entry);
  }
}

}  // namespace feeler::guided
