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
struct Pump {
  Bytes head, open, middle, close, tail;

  Input with(std::size_t count) const {
    return head + repeated(open, count) + middle + repeated(close, count) + tail;
  }
  std::size_t most(std::size_t max_len) const {
    const std::size_t fixed = head.size() + middle.size() + tail.size();
    return (max_len - std::min(fixed, max_len)) / (open.size() + close.size());
  }
};

Pump choose_pump(Search& search, const Entry& entry, const std::vector<std::size_t>& cuts) {
  Random& random = search.random;
  const std::size_t last = cuts.size() - 1;
  const auto span = [&] { return random.chance(0.5) ? 1 : 1 + random.below(8); };
  const std::size_t a = random.below(last), b = std::min(a + span(), last);
  std::size_t c = b, d = b;
  if (b < last && random.chance(0.5)) {
    c = b + random.below(last - b);
    d = std::min(c + span(), last);
  }
  const auto part = [&](std::size_t from, std::size_t to) {
    return entry.input.substr(cuts[from], cuts[to] - cuts[from]);
  };
  return {entry.input.substr(0, cuts[a]), part(a, b), part(b, c), part(c, d), part(d, last)};
}

/// Finds a part that can be repeated, and repeats it up to the buffer's size or the parser's limit.
Job<> pump(Search& search, const Entry& entry) {
  const auto cuts = search.cuts(entry.input);
  if (cuts.size() < 2) co_return;
  Random& random = search.random;
  const Pump pump = choose_pump(search, entry, cuts);
  const std::size_t most = pump.most(search.options.max_len);
  if (most < 2) co_return;
  const Input twice = pump.with(2);
  Reading reading = co_await search.prober.ask_one(entry.setup, twice);
  if (!is_complete(reading.mark)) {
    // Nesting that is never closed is a near miss worth sending.
    const Input unclosed = pump.with(most);
    if (is_accepted(reading.mark) && random.chance(0.1))
      co_await search.prober.ask_one(entry.setup, unclosed);
    co_return;
  }
  // Like parts in like places have like limits, so they are taken there only now and then.
  std::uint64_t kind = mix(7, pump.head.empty() ? 0 : byte_at(pump.head, pump.head.size() - 1));
  for (const char& byte : pump.open + pump.close) {
    kind = mix(kind, search.model.classes.of(search.alphabet.first_of(ByteView(&byte, 1)).value_or(0)));
  }
  const bool fresh = search.corpus.signatures.insert(kind);
  std::size_t good = 2, bad = most + 1;
  std::size_t count =
      fresh || random.chance(0.1) ? most : std::min(most, 3 + random.below(4U << random.below(4)));
  const bool to_the_limit = count == most;
  while (count > good) {
    const Input input = pump.with(count);
    reading = co_await search.prober.ask_one(entry.setup, input);
    if (kind_of(reading.mark) == Kind::barred) co_return;
    (is_complete(reading.mark) ? good : bad) = count;
    if (!to_the_limit) break;
    count = std::min((good + bad) / 2, 4 * good);
  }
  if (to_the_limit) {
    // Buffers are mostly powers of two, and mistakes are mostly off by one.
    const std::size_t edge = (8U << random.below(5)) + random.below(3) - 1;
    const Input input = pump.with(edge);
    if (edge < good) co_await search.prober.ask_one(entry.setup, input);
  }
  const std::size_t modest = std::min(good, 2 + random.below(8));
  search.keep(entry.setup, pump.with(modest), pump.head.size() + modest * pump.open.size(), Novelty::none);
}

/// A power of two or of ten, or a neighbour of one.
std::uint64_t boundary(Random& random) {
  constexpr std::array widths{7, 8, 15, 16, 31, 32, 63, 64};
  std::uint64_t value = 1;
  if (random.chance(0.15)) {
    for (std::size_t n = random.below(11); n > 0; --n) value *= 10;
  } else {
    const unsigned bits = random.chance(0.6) ? random.pick(widths) : random.below(13);
    value = bits == 64 ? 0 : value << bits;
  }
  return value + random.below(3) - 1;
}

Bytes as_text(std::uint64_t value, Random& random) {
  if (random.chance(0.15)) {
    Bytes digits;
    for (; value > 0 || digits.empty(); value /= 16) digits.insert(0, 1, "0123456789abcdef"[value % 16]);
    return digits;
  }
  return (random.chance(0.25) ? "-" : "") + std::to_string(value);
}

Bytes as_binary(std::uint64_t value, std::size_t width, Random& random) {
  Bytes bytes;
  for (; bytes.size() < width; value >>= 8) push_byte(bytes, value & 0xff);
  if (random.chance(0.5)) std::ranges::reverse(bytes);
  return bytes;
}

Job<> try_numbers(Search& search, const Entry& entry) {
  Random& random = search.random;
  const Input& input = entry.input;
  const std::size_t start = search.options.prefix.size();
  if (input.size() <= start || !search.alphabet.is_bytes()) co_return;
  std::size_t begin = start + random.below(input.size() - start);
  const bool text = std::ranges::all_of(input, is_text);
  std::size_t end = std::min(begin + (2U << random.below(2)), input.size());
  if (text) {
    const auto digit = std::find_if(input.begin() + begin, input.end(), is_digit);
    if (digit == input.end() && random.chance(0.8)) co_return;
    if (digit != input.end()) begin = digit - input.begin();
    while (begin > start && is_digit(input[begin - 1])) --begin;
    for (end = begin + 1; end < input.size() && is_digit(input[end]);) ++end;
  }
  const Site site{entry.setup, input.substr(0, begin), input.substr(end)};
  Candidates numbers;
  for (int i = 0; i < 16; ++i) {
    const std::uint64_t value = i == 0 ? 0 : boundary(random);
    const Bytes number = text ? as_text(value, random) : as_binary(value, end - begin, random);
    if (search.alphabet.spells(number)) numbers.push_back(number);
  }
  const Wants wants;
  const Readings readings = co_await search.prober.ask_surely(site, numbers, wants);
  if (numbers.empty()) co_return;
  const std::size_t i = random.below(numbers.size());
  if (is_complete(readings[i].mark))
    search.keep(site.setup, site.with(numbers[i]), begin + numbers[i].size(), Novelty::none);
}

}  // namespace

Job<> stretch(Search& search) {
  const Entry entry = search.corpus.pick(search.random);
  if (search.random.chance(0.12)) {
    co_await try_numbers(search, entry);
  } else {
    co_await pump(search, entry);
  }
}

}  // namespace feeler::guided
