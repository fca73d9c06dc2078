#include "host/search/guided/scanner.hpp"

#include <algorithm>

#include "host/core/recipe.hpp"
#include "host/search/guided/fork.hpp"
#include "host/search/guided/review.hpp"

namespace feeler::guided {
namespace {

void add_lead(Common& common, Member member, const Input& input, Mark mark, std::size_t at) {
  member.body = input.substr(0, input.size() - common.population.framings[member.checksum].overhead());
  member.mark = mark;
  common.leads.add({std::move(member), at});
}

Wants scan_wants(const Common& common, const Member& member) {
  const CounterGauge& counter = common.prober.counter;
  const bool is_cheap =
      counter.quality() == CounterQuality::exact || member.body.size() <= tuning::longest_jittery_scan;
  return {.offset = true, .cycles = counter.is_useful() && is_cheap};
}

Recipe one_byte_swept(const Member& member, std::size_t at) {
  return {.head = member.body.substr(0, at),
          .tail = member.body.substr(std::min(at + 1, member.body.size()))};
}

/// Marks the bytes that can change with no effect, as Redqueen's colorization does. The parser ignores
/// these, or compares them with a value that they do not have, so one sweep can try them all.
Job<std::optional<Recipe>> free_bytes_swept(Common& common, const Member& member) {
  const Framing framing = common.population.framings[member.checksum];
  const Input& body = member.body;
  const std::size_t end = std::min(body.size(), common.options.prefix.size() + tuning::longest_filled);
  Recipe recipe{.head = body};
  for (const Bytes& symbol : common.alphabet.all()) {
    if (body.find(symbol) == Input::npos) recipe.marker = symbol[0];
  }
  for (std::size_t first = common.options.prefix.size(); first < end && recipe.marker;
       first += tuning::probes_in_a_query) {
    std::vector<Input> inputs(2, framing.wrap(body));
    std::vector<std::size_t> places;
    for (std::size_t at = first; at < std::min(first + tuning::probes_in_a_query, end); ++at) {
      Input changed = body;
      changed[at] ^= 1;
      if (!common.alphabet.spells(ByteView(changed).substr(at, 1))) continue;
      inputs.push_back(framing.wrap(std::move(changed)));
      places.push_back(at);
    }
    Query query = query_from(std::move(inputs));
    query.wants = scan_wants(common, member);
    const Readings readings = co_await common.prober.run(member.setup, query);
    const Reading& usual = readings[readings[1].cycles < readings[0].cycles ? 1 : 0];
    for (std::size_t n = 0; n < places.size(); ++n) {
      const Reading& reading = readings[n + 2];
      if (reading.mark == usual.mark && reading.offset == usual.offset &&
          common.prober.counter.agree(reading.cycles, usual.cycles))
        recipe.head[places[n]] = *recipe.marker;
    }
  }
  if (recipe.head == body) co_return std::nullopt;
  co_return recipe;
}

/// Pads the input, and leads on to the sizes at which a byte costs another time than the one before.
Job<> pad(Common& common, const Member& member) {
  const Framing framing = common.population.framings[member.checksum];
  std::vector<Input> inputs;
  for (Input body = member.body; inputs.size() < tuning::longest_padding; body += common.alphabet[0])
    inputs.push_back(framing.wrap(body));
  Query query = query_from(std::move(inputs));
  query.wants = scan_wants(common, member);
  const Readings readings = co_await run_and_review(common, member, query);
  std::size_t found = 0;
  for (std::size_t n = 2; n < readings.size() && found < tuning::most_padded_leads; ++n) {
    const auto [before, last, now] = std::tie(readings[n - 2], readings[n - 1], readings[n]);
    if (kind_of(last.mark) != MarkKind::open) break;
    if (now.mark == last.mark && common.prober.counter.agree(now.cycles + before.cycles, 2 * last.cycles))
      continue;
    const Event costs{Event::padding_costs,
                      mix(mix(n, now.cycles - last.cycles), last.cycles - before.cycles)};
    if (common.feedback.observe(costs) != Novelty::none)
      add_lead(common, member, query.input(n - 1), last.mark, member.body.size() + n - 1);
    ++found;
  }
}

/// Sweeps the recipe's place, and gives the symbols that the parser newly singles out there.
Job<Candidates> find_leads(Common& common, const Member& member, Recipe recipe, std::uint8_t byte_before) {
  recipe.framing = common.population.framings[member.checksum];
  Query query = recipe.framing.empty() && !recipe.marker
                    ? Query{.prefix = recipe.head, .candidates = common.alphabet.all(), .tail = recipe.tail}
                    : query_from(recipe, common.alphabet.all());
  query.wants = scan_wants(common, member);
  Readings readings = co_await run_and_review(common, member, query);
  if (query.wants.cycles) co_await mend_counts(common, member.setup, query, readings);
  const std::size_t at = recipe.head.size();

  Candidates leads, slower;
  const Fork groups = group_alike(common.prober.counter, readings);
  if (groups.size() == 1 && at == member.body.size() && !recipe.marker && query.wants.cycles)
    co_await pad(common, member);
  // More groups than that come from a length, or from arithmetic on the byte.
  if (groups.size() < 2 || groups.size() > tuning::most_branches) co_return leads;
  const std::uint64_t fork =
      mix(hash_of_fork(groups), groups.size() <= tuning::narrow_fork ? byte_before : 0);
  for (const Way& group : groups) {
    const auto& [mark, is_slow, symbols] = group;
    for (const Symbol symbol : recipe.marker ? std::span<const Symbol>() : group.worth_following()) {
      const Observation way = Event{Event::way_out_of_fork, mix(fork, symbol)};
      const Input taken = query.input(symbol);
      const Novelty novelty = co_await adopt(common, way, member, taken, readings[symbol].mark);
      if (novelty != Novelty::none) add_lead(common, member, taken, mark, at + 1);
    }
    const bool is_single = symbols.size() == 1;
    const Observation branch =
        Branch{mark, mix(mix(symbols.front(), symbols.back()), symbols.size()), is_single, byte_before};
    const Input input = query.input(symbols.front());
    const Novelty novelty = co_await adopt(common, branch, member, input, readings[symbols.front()].mark);
    if (novelty != Novelty::none && is_single) leads.push_back(common.alphabet[symbols.front()]);
    if (is_single && is_slow) slower.push_back(common.alphabet[symbols.front()]);
  }
  // A shorter input may have shown the start of a magic value already, and had no room for the rest.
  co_return leads.empty() && recipe.marker ? slower : leads;
}

/// False if that has been done. One input may be the member for several keys.
bool note_scan(Common& common, const Member& member, std::size_t at) {
  const ByteView body = member.body;
  const std::uint64_t rest = at < body.size() ? stable_hash(body.substr(at + 1)) : at == SIZE_MAX;
  return common.population.scanned.insert(mix(mix(stable_hash(body.substr(0, at), member.setup), rest), 1));
}

/// Counts the scan in the population, and gives the member as it was before.
std::optional<Member> pick_for_scan(Common& common) {
  if (!common.corpus.empty() && common.random.chance(tuning::valid_scan_chance)) {
    const Entry entry = common.corpus.pick(common.random);
    Member valid = common.population.as_member(entry.setup, entry.input, mark_of(Outcome::complete));
    if (common.random.chance(0.5)) valid.scans = 1 + common.random.below(valid.body.size() + 1);
    return valid;
  }
  Member* picked = common.population.pick_to_scan(common.random);
  if (!picked) return {};
  Member before = *picked;
  ++picked->scans;
  return before;
}

}  // namespace

Job<> trace(Common& common) {
  const auto [member, at] = common.leads.take();
  if (at > member.body.size() || !note_scan(common, member, at)) co_return;
  const Recipe recipe = one_byte_swept(member, at);
  co_await find_leads(common, member, recipe, at > 0 ? byte_at(member.body, at - 1) : 0);
}

Job<> scan(Common& common) {
  std::optional<Member> member = pick_for_scan(common);
  const std::size_t fixed = common.options.prefix.size();
  if (!member || member->body.size() < fixed) co_return;
  // Filled inputs differ all over, so they are dear where a sweep would have spared the link.
  const DeviceInfo& device = common.options.device;
  const bool fills = member->scans == 0 && (device.assist || !device.sweeps) && common.tries(tuning::filling);
  const std::size_t focus = std::max<std::size_t>(member->focus, fixed + 1) - fixed - 1;
  std::size_t at = fixed + (focus + member->scans) % (member->body.size() - fixed + 1);
  std::uint8_t byte_before = at > 0 && !fills ? byte_at(member->body, at - 1) : 0;
  for (unsigned step = 0; step < tuning::longest_lead && (fills || at <= member->body.size()); ++step, ++at) {
    if (!note_scan(common, *member, fills ? SIZE_MAX : at)) break;
    std::optional<Recipe> recipe;
    if (fills) recipe = co_await free_bytes_swept(common, *member);
    if (!fills) recipe = one_byte_swept(*member, at);
    if (!recipe) break;
    const Candidates leads = co_await find_leads(common, *member, *recipe, byte_before);
    if (leads.empty()) break;
    const Bytes& lead = common.random.pick(leads);
    member->body = recipe->build(lead);
    byte_before = byte_at(lead, 0);
  }
}

}  // namespace feeler::guided
