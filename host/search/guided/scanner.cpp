#include "host/search/guided/scanner.hpp"

#include <algorithm>
#include <map>

#include "host/core/recipe.hpp"
#include "host/search/guided/review.hpp"

namespace feeler::guided {
namespace {

using Groups = std::map<std::pair<Mark, std::int64_t>, std::vector<Symbol>>;

std::uint32_t median_cycles(Readings readings) {
  const auto middle = readings.begin() + std::ssize(readings) / 2;
  std::ranges::nth_element(readings, middle, {}, &Reading::cycles);
  return middle->cycles;
}

/// Takes the counts that lie above the usual one again, since an interrupt only ever adds cycles.
Job<> mend_counts(Common& common, SetupId setup, const Query& query, Readings& readings) {
  for (int round = 0; round < 2; ++round) {
    const std::uint32_t usual = median_cycles(readings);
    std::vector<std::size_t> slow;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (readings[i].cycles > usual + common.prober.counter.tolerance(usual)) slow.push_back(i);
    }
    if (slow.size() * 4 > readings.size() && round > 0) break;
    const Query again = query.subset(slow);
    const Readings second = co_await common.prober.run(setup, again);
    for (std::size_t n = 0; n < slow.size(); ++n)
      readings[slow[n]].cycles = std::min(readings[slow[n]].cycles, second[n].cycles);
  }
}

Groups group_alike(const CounterGauge& counter, const Readings& readings) {
  const std::uint32_t usual = median_cycles(readings);
  const std::int64_t step = counter.tolerance(usual) + 1;
  const std::vector<Mark> marks = marks_of(readings);
  Groups groups;
  for (Symbol symbol = 0; symbol < readings.size(); ++symbol) {
    if (kind_of(marks[symbol]) == MarkKind::barred) continue;
    groups[{marks[symbol], (std::int64_t{readings[symbol].cycles} - usual) / step}].push_back(symbol);
  }
  return groups;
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

/// Sweeps the recipe's place, and gives the symbols that the parser newly singles out there.
Job<Candidates> find_leads(Common& common, const Member& member, Recipe recipe, std::uint8_t byte_before) {
  const CounterGauge& counter = common.prober.counter;
  recipe.framing = common.population.framings[member.checksum];
  Query query = recipe.framing.empty() && !recipe.marker
                    ? Query{.prefix = recipe.head, .candidates = common.alphabet.all(), .tail = recipe.tail}
                    : query_from(recipe, common.alphabet.all());
  query.wants = scan_wants(common, member);
  Readings readings = co_await run_and_review(common, member, query);
  if (query.wants.cycles && counter.quality() != CounterQuality::exact)
    co_await mend_counts(common, member.setup, query, readings);

  Candidates leads, slower;
  const Groups groups = group_alike(counter, readings);
  // More groups than that come from a length, or from arithmetic on the byte.
  if (groups.size() < 2 || groups.size() > tuning::most_branches) co_return leads;
  for (const auto& group : groups) {
    const std::vector<Symbol>& symbols = group.second;
    const bool is_single = symbols.size() == 1;
    const Observation branch = Branch{
        group.first.first, mix(mix(symbols.front(), symbols.back()), symbols.size()), is_single, byte_before};
    const Input input = query.input(symbols.front());
    const Novelty novelty = co_await adopt(common, branch, member, input, readings[symbols.front()].mark);
    if (novelty != Novelty::none && is_single) leads.push_back(common.alphabet[symbols.front()]);
    if (is_single && group.first.second > 0) slower.push_back(common.alphabet[symbols.front()]);
  }
  // A shorter input may have shown the start of a magic value already, and had no room for the rest.
  co_return leads.empty() && recipe.marker ? slower : leads;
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
    // One input may be the member for several keys.
    if (!common.population.scanned.insert(
            mix(stable_hash(member->body, member->setup), fills ? SIZE_MAX : at)))
      break;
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
