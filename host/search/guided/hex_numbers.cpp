#include "host/search/guided/hex_numbers.hpp"

#include <algorithm>
#include <map>

#include "host/search/guided/review.hpp"

namespace feeler::guided {
namespace {

/// The code for a special number often reads on by itself, as for the second half of a UTF-16 pair, and may
/// take what follows for something else than the lexer does. So this puts each byte after the shortest such
/// number, and each pair that starts with one that the parser singles out there.
Job<> try_signs_after(Common& common, const Member& parent, const Input& input) {
  const std::size_t end = parent.body.size() + tuning::fewest_hex_digits;
  Query query{.prefix = input.substr(0, end),
              .candidates = common.alphabet.all(),
              .tail = "G" + input.substr(end),
              .wants = with_offsets};
  const Readings readings = co_await run_and_review(common, parent, query);
  const Reading plain = readings[*common.alphabet.first_of("G")];
  Candidates signs;
  for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
    const Bytes& sign = common.alphabet[symbol];
    const bool is_alike = readings[symbol].mark == plain.mark && readings[symbol].offset == plain.offset;
    if (sign[0] > ' ' && is_text(sign[0]) && !is_alike) signs.push_back(sign);
  }
  if (signs.size() > tuning::most_exceptions) co_return;
  for (const Bytes& sign : signs) {
    Query pairs = query;
    pairs.prefix += sign;
    co_await run_and_review(common, parent, pairs);
  }
}

/// Puts the number into each kind of free text, with two bytes that open it, as "\u" and "0x" do.
void note_in_other_texts(Common& common, const Model& model, const Site& site) {
  const std::size_t fixed = common.options.prefix.size();
  if (site.head.size() < fixed + 2) return;
  const Bytes number = site.head.substr(site.head.size() - 2) + Bytes(tuning::fewest_hex_digits, '0');
  for (const State& state : model.states) {
    if (!state.wide || state.nodes.empty() || state.closers.empty()) continue;
    const Node& node = state.nodes.front();
    common.hex_sites.note(
        state.setup, node.prefix + number + node.closer.value_or(state.closers.front().text), false, fixed);
  }
}

}  // namespace

Job<> sweep_hex_number(Common& common, const Model& model) {
  constexpr std::size_t base = 16;
  const Site site = common.hex_sites.take();
  if (!common.alphabet.spells("0123456789ABCDEFG")) co_return;
  const Wants wants{.cycles = common.prober.counter.quality() == CounterQuality::exact};
  const auto result_of = [](const Reading& reading) { return std::pair(reading.mark, reading.cycles); };
  const Candidates trials{"1F", "1G"};
  const Readings tried = co_await common.prober.ask(site, trials, wants);
  if ((!is_complete(tried[0].mark) && !common.hex_sites.is_proven(site)) ||
      result_of(tried[0]) == result_of(tried[1]))
    co_return;
  common.hex_sites.prove(site);
  note_in_other_texts(common, model, site);

  Query query{.prefix = site.head, .tail = site.tail, .wants = wants};
  for (std::size_t value = 0; value < base * base; ++value)
    query.candidates.push_back({hex_digits[value / base], hex_digits[value % base]});
  const Member parent{.setup = site.setup, .body = site.head};
  const Readings readings = co_await run_and_review(common, parent, query);
  std::map<std::pair<Mark, std::uint32_t>, std::vector<std::size_t>> alike;
  for (std::size_t value = 0; value < readings.size(); ++value)
    alike[result_of(readings[value])].push_back(value);
  for (const auto& [result, values] : alike) {
    if (values.size() >= base || kind_of(result.first) == MarkKind::barred) continue;
    const Observation rare = Event{Event::rare_number, mix(mix(values.front(), values.back()), result.first)};
    const Input input = query.input(values.front());
    const Novelty novelty = co_await adopt(common, rare, parent, input, result.first);
    if (novelty != Novelty::none) co_await try_signs_after(common, parent, input);
  }
}

}  // namespace feeler::guided
