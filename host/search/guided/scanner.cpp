#include "host/search/guided/scanner.hpp"

#include <algorithm>
#include <numeric>

#include "host/search/guided/faint_counts.hpp"
#include "host/search/guided/review.hpp"
#include "host/search/guided/tracer.hpp"

namespace feeler::guided {
namespace {

std::optional<char> unused_byte(const Common& common, const Input& body) {
  std::optional<char> unused;
  for (const Bytes& symbol : common.alphabet.all()) {
    if (body.find(symbol) == Input::npos) unused = symbol[0];
  }
  return unused;
}

/// Inserts a run of each byte in turn before the last byte, which may end a line.
Job<> sweep_run(Common& common, const Member& member) {
  Recipe recipe{.head = member.body,
                .framing = common.population.framings[member.checksum],
                .marker = unused_byte(common, member.body)};
  if (!recipe.marker || member.body.size() == common.options.prefix.size()) co_return;
  recipe.head.insert(recipe.head.size() - 1, tuning::run_size, *recipe.marker);
  if (!common.population.scanned.insert(stable_hash(recipe.head, member.setup))) co_return;
  Query query = query_from(std::move(recipe), common.alphabet.all());
  query.wants = with_offsets;
  co_await run_and_review(common, member, query);
}

/// Marks the bytes that can change with no effect, as Redqueen's colorization does. The parser ignores
/// these, or compares them with a value that they do not have, so one sweep can try them all.
/// With `is_led`, some byte has just been found to matter, perhaps by less than the jitter.
Job<std::optional<Recipe>> free_bytes_swept(Common& common, const Member& member, bool is_led) {
  const Framing framing = common.population.framings[member.checksum];
  const Input& body = member.body;
  const std::size_t end = std::min(body.size(), common.options.prefix.size() + tuning::longest_filled);
  Recipe recipe{.head = body, .marker = unused_byte(common, body)};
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
    query.wants = fork_wants(common, member);
    const Readings readings = co_await common.prober.run(member.setup, query);
    if (!readings[0].has_result() || !readings[1].has_result()) co_return std::nullopt;
    const Reading& usual = readings[readings[1].cycles < readings[0].cycles ? 1 : 0];
    std::vector<double> means;
    const CounterGauge& counter = common.prober.counter;
    if (is_led && needs_means(common, query)) {
      std::vector<std::size_t> all(readings.size());
      std::iota(all.begin(), all.end(), 0);
      means = co_await mean_counts(common.prober, member.setup, query, all, tuning::runs_of_a_mean);
    }
    for (std::size_t n = 0; n < places.size(); ++n) {
      const Reading& reading = readings[n + 2];
      const bool takes_as_long = means.empty()
                                     ? counter.agree(reading.cycles, usual.cycles)
                                     : !means_differ(counter, (means[0] + means[1]) / 2, means[n + 2]);
      if (reading.mark == usual.mark && reading.offset == usual.offset && takes_as_long)
        recipe.head[places[n]] = *recipe.marker;
    }
  }
  if (recipe.head == body) co_return std::nullopt;
  co_return recipe;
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
  const bool can_fill = device.assist || !device.sweeps;
  // Until something is valid, no other work repeats parts of inputs.
  if (can_fill && common.corpus.empty() && kind_of(member->mark) == MarkKind::rejected &&
      common.tries(tuning::runs))
    co_await sweep_run(common, *member);
  const bool fills = member->scans == 0 && can_fill && common.tries(tuning::filling);
  const std::size_t focus = std::max<std::size_t>(member->focus, fixed + 1) - fixed - 1;
  std::size_t at = fixed + (focus + member->scans) % (member->body.size() - fixed + 1);
  std::uint8_t byte_before = at > 0 && !fills ? byte_at(member->body, at - 1) : 0;
  for (unsigned step = 0; step < tuning::longest_lead && (fills || at <= member->body.size()); ++step, ++at) {
    if (!note_scan(common, *member, fills ? SIZE_MAX : at)) break;
    std::optional<Recipe> recipe;
    if (fills) recipe = co_await free_bytes_swept(common, *member, step > 0);
    if (!fills) recipe = one_byte_swept(*member, at);
    if (!recipe || (fills && !common.population.scanned.insert(stable_hash(recipe->head, member->setup))))
      break;
    const Candidates leads = co_await find_leads(common, *member, *recipe, byte_before);
    if (leads.empty()) break;
    const Bytes& lead = common.random.pick(leads);
    member->body = recipe->build(lead);
    byte_before = byte_at(lead, 0);
  }
}

}  // namespace feeler::guided
