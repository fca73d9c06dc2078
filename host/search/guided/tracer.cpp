#include "host/search/guided/tracer.hpp"

#include <algorithm>

#include "host/search/guided/faint_counts.hpp"
#include "host/search/guided/review.hpp"

namespace feeler::guided {
namespace {

void add_lead(Common& common, Member member, const Input& input, Mark mark, std::size_t at,
              double doubt = 0) {
  member.body = input.substr(0, input.size() - common.population.framings[member.checksum].overhead());
  member.mark = mark;
  common.leads.add({std::move(member), at}, doubt);
}

/// Counts must mostly be above zero and agree with one another, and no single byte shows which is wrong. So
/// this fills the `size` bytes that the parser waits for with ones of each width and byte order. It also
/// takes the last byte for the size of a payload that holds one such number.
Job<> fill_with_ones(Common& common, const Member& member, std::size_t size, Mark with_zeros) {
  using namespace std::string_view_literals;
  const Framing framing = common.population.framings[member.checksum];
  std::vector<Input> inputs;
  for (const ByteView one : {"\1"sv, "\0\1"sv, "\1\0"sv, "\0\0\0\1"sv, "\1\0\0\0"sv}) {
    Bytes fields;
    while (fields.size() < size) fields += one;
    const Input body = member.body + fields.substr(0, size);
    for (const Input& filled : {body, body.substr(0, body.size() - 1) + one_byte(one.size()) + Bytes(one)}) {
      if (common.alphabet.spells(ByteView(filled).substr(member.body.size())))
        inputs.push_back(framing.wrap(filled));
    }
  }
  Query query = query_from(std::move(inputs));
  query.wants = fork_wants(common, member);
  const Readings readings = co_await run_and_review(common, member, query);
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const Mark mark = readings[i].mark;
    const bool is_judged = is_complete(mark) || (kind_of(mark) == MarkKind::rejected && !readings[i].offset);
    const Observation passed = Event{Event::filled_fields, stable_hash(member.body, mark)};
    if (mark == with_zeros || !is_judged) continue;
    const Input input = query.input(i);
    const Novelty novelty = co_await adopt(common, passed, member, input, mark);
    for (std::size_t at = 0; at < size && novelty != Novelty::none; ++at)
      add_lead(common, member, input, mark, member.body.size() + at);
  }
}

/// Pads the input, and leads on to the sizes at which a byte costs another time than the one before.
Job<> pad(Common& common, const Member& member) {
  const Framing framing = common.population.framings[member.checksum];
  std::vector<Input> inputs;
  for (Input body = member.body; inputs.size() < tuning::longest_padding; body += common.alphabet[0])
    inputs.push_back(framing.wrap(body));
  Query query = query_from(std::move(inputs));
  query.wants = fork_wants(common, member);
  const Readings readings = co_await run_and_review(common, member, query);
  const auto is_judged = [](Mark mark) { return kind_of(mark) != MarkKind::open; };
  const std::size_t awaited = std::ranges::find_if(readings, is_judged, &Reading::mark) - readings.begin();
  std::size_t found = 0;
  for (std::size_t n = 2; n < readings.size() && n <= awaited && found < tuning::most_padded_leads; ++n) {
    const auto [before, last, now] = std::tie(readings[n - 2], readings[n - 1], readings[n]);
    if (now.mark == last.mark && common.prober.counter.agree(now.cycles + before.cycles, 2 * last.cycles))
      continue;
    const Event costs{Event::padding_costs,
                      mix(mix(n, now.cycles - last.cycles), last.cycles - before.cycles)};
    if (common.feedback.observe(costs) != Novelty::none)
      add_lead(common, member, query.input(n - 1), last.mark, member.body.size() + n - 1);
    ++found;
  }
  if (awaited < 2 || awaited == readings.size()) co_return;
  // A frame that is judged when whole shows its forks only then, so this lead ranks as a valid input does.
  add_lead(common, member, query.input(awaited), mark_of(Outcome::complete), member.body.size());
  if (common.tries(tuning::ones)) co_await fill_with_ones(common, member, awaited, readings[awaited].mark);
}

/// Whether the parser judged the input at a small value, and waits for more from the next one on.
bool is_length(const Common& common, const Readings& sweep, Symbol next) {
  const auto waits = [&](Symbol symbol) { return kind_of(sweep[symbol].mark) == MarkKind::open; };
  return common.alphabet.size() == 256 && next < tuning::roomy_length && next > 0 && waits(next) &&
         !waits(next - 1) && waits(tuning::roomy_length);
}

Job<> follow_exits(Common& common, const Member& member, const Query& sweep, const Readings& readings,
                   const std::vector<Exit>& exits, std::size_t at) {
  for (const Exit& exit : exits) {
    const Observation way = Event{Event::way_out_of_fork, exit.key};
    if (common.feedback.foresee(way) == Novelty::none) continue;
    const Input taken = sweep.input(exit.symbol);
    add_lead(common, member, taken, exit.mark, at + 1, exit.doubt);
    if (is_length(common, readings, exit.symbol)) {
      const Input roomy = member.body.substr(0, at) + one_byte(tuning::roomy_length);
      add_lead(common, member, common.population.framings[member.checksum].wrap(roomy), exit.mark, at + 1,
               exit.doubt);
    }
    if (!exit.is_distinct) {
      common.feedback.observe(way);
      continue;
    }
    co_await adopt(common, way, member, taken, readings[exit.symbol].mark);
  }
}

}  // namespace

Wants fork_wants(const Common& common, const Member& member) {
  const CounterGauge& counter = common.prober.counter;
  const bool is_cheap =
      counter.quality() == CounterQuality::exact || member.body.size() <= tuning::longest_jittery_scan;
  return {.offset = true, .cycles = common.reads_counts() && is_cheap};
}

Job<Candidates> find_leads(Common& common, const Member& member, Recipe recipe, std::uint8_t byte_before) {
  recipe.framing = common.population.framings[member.checksum];
  Query query = recipe.framing.empty() && !recipe.marker
                    ? Query{.prefix = recipe.head, .candidates = common.alphabet.all(), .tail = recipe.tail}
                    : query_from(recipe, common.alphabet.all());
  query.wants = fork_wants(common, member);
  // Smoothing would hide the one step of a comparison that a sweep of free bytes looks for.
  query.wants.smooth = query.wants.cycles && !recipe.marker;
  Readings readings = co_await common.prober.run(member.setup, query);
  if (query.wants.cycles) co_await mend_counts(common.prober, member.setup, query, readings);
  const Fork fork = group_alike(common.prober.counter, readings);
  const std::vector<bool> is_sure(readings.size(),
                                  query.wants.cycles && fork.size() <= tuning::most_branches);
  co_await review(common, member, query, readings, is_sure);
  const std::size_t at = recipe.head.size();

  Candidates leads, slower, faint;
  if (recipe.marker && needs_means(common, query)) {
    const auto symbols = co_await faintly_slower(common.prober, member.setup, query, readings, member.mark);
    for (const std::size_t symbol : symbols) faint.push_back(common.alphabet[symbol]);
  }
  const bool can_lead = !recipe.marker && query.wants.cycles;
  if (fork.size() == 1 && at == member.body.size() && can_lead) co_await pad(common, member);
  // More ways than that come from a length, or from arithmetic on the byte.
  if (fork.size() < 2 || fork.size() > tuning::most_branches) co_return faint;
  if (can_lead) {
    const std::uint32_t tolerance = common.prober.counter.tolerance(readings[fork[0].symbols[0]].cycles) / 2;
    const std::vector<Exit> exits = common.forks.exits_of(fork, recipe.head, tolerance);
    co_await follow_exits(common, member, query, readings, exits, at);
  }
  for (const auto& [mark, extra_cycles, symbols] : fork) {
    const bool is_single = symbols.size() == 1;
    const Observation branch =
        Branch{mark, mix(mix(symbols.front(), symbols.back()), symbols.size()), is_single, byte_before};
    const Input input = query.input(symbols.front());
    const Novelty novelty = co_await adopt(common, branch, member, input, readings[symbols.front()].mark);
    if (novelty != Novelty::none && is_single) leads.push_back(common.alphabet[symbols.front()]);
    if (is_single && extra_cycles > 0) slower.push_back(common.alphabet[symbols.front()]);
  }
  if (!faint.empty()) co_return faint;
  // A shorter input may have shown the start of a magic value already, and had no room for the rest.
  co_return leads.empty() && recipe.marker ? slower : leads;
}

Recipe one_byte_swept(const Member& member, std::size_t at) {
  return {.head = member.body.substr(0, at),
          .tail = member.body.substr(std::min(at + 1, member.body.size()))};
}

bool note_scan(Common& common, const Member& member, std::size_t at) {
  // One input may be the member for several keys.
  const ByteView body = member.body;
  const std::uint64_t rest = at < body.size() ? stable_hash(body.substr(at + 1)) : at == SIZE_MAX;
  // A place that is swept while the counts wait is still worth a sweep with them.
  const std::uint64_t kind = common.counts_must_wait() ? 2 : 1;
  return common.population.scanned.insert(
      mix(mix(stable_hash(body.substr(0, at), member.setup), rest), kind));
}

Job<> trace(Common& common) {
  const auto [member, at] = common.leads.take();
  if (at > member.body.size() || !note_scan(common, member, at)) co_return;
  const Recipe recipe = one_byte_swept(member, at);
  co_await find_leads(common, member, recipe, at > 0 ? byte_at(member.body, at - 1) : 0);
}

}  // namespace feeler::guided
