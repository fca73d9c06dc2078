#include "host/search/guided/havoc.hpp"

#include <algorithm>

#include "host/core/recipe.hpp"
#include "host/search/guided/lengths.hpp"
#include "host/search/guided/review.hpp"

namespace feeler::guided {
namespace {

Member pick_parent(Common& common, const Model& model) {
  Random& random = common.random;
  if (!common.corpus.empty() && random.chance(tuning::valid_parent_chance)) {
    const Entry entry = common.corpus.pick(random);
    return common.population.as_member(entry.setup, entry.input, mark_of(Outcome::complete));
  }
  if (!common.population.empty() && !random.chance(tuning::state_parent_chance))
    return common.population.pick(random);
  const State& state = random.pick(model.states);
  return {state.setup, state.nodes.empty() ? common.options.prefix : random.pick(state.nodes).prefix};
}

/// A word, or the start or a piece of another input.
Bytes pick_donor(Common& common, const Model& model) {
  Random& random = common.random;
  const std::vector<Bytes>& given = common.options.dictionary;
  Bytes donor = pick_parent(common, model).body.erase(0, common.options.prefix.size());
  if (random.chance(tuning::word_donor_chance)) {
    if (!common.corpus.tokens.empty()) donor = random.pick(common.corpus.tokens).text;
    if (!given.empty() && random.chance(0.5)) donor = random.pick(given);
  }
  const std::size_t longest = tuning::longest_donor;
  return donor.substr(donor.size() > longest && random.chance(0.5) ? random.below(donor.size() - longest) : 0,
                      longest);
}

/// Without the assist each mutant crosses the link, so most batches change only a short window.
Query mutants_made_here(Common& common, Recipe recipe) {
  Random& random = common.random;
  Mutation& mutation = *recipe.mutation;
  Site site{.head = recipe.head.substr(0, mutation.fixed)};
  Input window = recipe.head.substr(mutation.fixed);
  if (window.size() > tuning::mutation_window && random.chance(tuning::window_chance)) {
    const std::size_t skipped = random.below(window.size() - tuning::mutation_window + 1);
    site = {0, site.head + window.substr(0, skipped), window.substr(skipped + tuning::mutation_window)};
    window = window.substr(skipped, tuning::mutation_window);
  }
  if (!site.head.empty()) mutation.length_at.reset();
  mutation.fixed = 0;
  mutation.capacity -= site.size();
  std::vector<Input> inputs;
  for (std::size_t bytes = 0; bytes < tuning::mutant_bytes;) {
    const Bytes mutant = mutation.apply(window, inputs.size());
    bytes += mutant.size() + 1;
    inputs.push_back(recipe.framing.wrap(site.with(mutant)));
  }
  return query_from(std::move(inputs));
}

/// Single changes to a short or much visited input soon run out, so its mutants then get more of them.
/// False if that is not enough.
bool deepen_past_repeats(const Common& common, SetupId setup, Recipe& recipe) {
  // Without one extra change, a batch would repeat itself.
  for (unsigned& extra = recipe.mutation->extra = 1;; ++extra) {
    std::size_t repeats = 0;
    for (std::size_t number = 0; number < tuning::mutants_sampled; ++number)
      repeats += common.prober.recent.contains(setup, recipe.build(one_byte(number)));
    if (repeats <= tuning::most_sampled_repeats) return true;
    if (extra == tuning::most_extra_changes) return repeats <= tuning::hopeless_repeats;
  }
}

/// Leaves out the mutants that the alphabet cannot spell, and if asked those that have run lately.
void drop_unfit(Common& common, SetupId setup, bool drops_repeats, Query& query) {
  const bool any_bytes = common.alphabet.size() == 256;
  std::vector<std::size_t> allowed;
  for (std::size_t i = 0; i < query.candidates.size(); ++i) {
    const Input input = query.input(i);
    if (!any_bytes && !common.alphabet.spells(ByteView(input).substr(common.options.prefix.size()))) continue;
    if (!drops_repeats || common.prober.recent.insert(setup, input)) allowed.push_back(i);
  }
  if (allowed.size() < query.candidates.size()) query = query.subset(allowed);
}

/// On a slow link, even the verdicts of a batch take about as long as running it.
Wants quiet_wants(Common& common) {
  const unsigned bits = common.news.cycle_bits();
  // A counter that has not proved useful is only audited.
  return {.offset = common.news.wants_offsets(),
          .cycles = wants_cycles(common) && (bits > 0 || !common.prober.counter.is_useful()),
          .only_new = true,
          .quiet = true,
          .precision = static_cast<std::uint8_t>(bits)};
}

void note_news(Common& common, const Query& query, const Readings& readings, std::size_t size) {
  const bool jitters = query.wants.cycles && common.prober.counter.quality() == CounterQuality::jittery;
  const auto is_news = [](const Reading& reading) { return !reading.is_filtered && !reading.is_avoided; };
  const double bytes =
      std::ranges::count_if(readings, is_news) * (jitters ? tuning::jittery_news_bytes : tuning::news_bytes);
  if (!readings.empty())
    common.news.note(bytes / (common.prober.bytes_while_running(size) * readings.size()));
}

}  // namespace

Job<> havoc(Common& common, const Model& model) {
  Random& random = common.random;
  const SearchOptions& options = common.options;
  Member parent = pick_parent(common, model);
  if (Member* original = common.population.find(parent.key)) ++original->visits;
  if (common.prober.skipped.shuns(parent.body)) co_return;
  const bool text =
      common.alphabet.is_text() || (model.textual() && random.chance(tuning::text_mutation_chance));
  if (!text) co_await look_for_length(common, parent);
  const std::vector<Framing>& framings = common.population.framings;
  if (parent.checksum == 0 && framings.size() > 1 && random.chance(tuning::other_checksum_chance)) {
    parent.checksum = 1 + random.below(framings.size() - 1);
    parent.body = framings[parent.checksum].unwrap(parent.body).value_or(parent.body);
  }

  Recipe recipe{.head = parent.body, .framing = framings[parent.checksum]};
  if (recipe.framing.overhead() > options.max_len) co_return;
  const std::size_t capacity =
      std::min(options.max_len - recipe.framing.overhead(), Mutation::longest_mutant);
  if (capacity <= options.prefix.size() + 1 || !recipe.head.starts_with(options.prefix)) co_return;
  // The device holds the parent, the donor and a number in one buffer.
  recipe.head.resize(std::min(recipe.head.size(), capacity - 1));
  const bool drops_repeats = !options.device.assist || !options.device.has_slow_link();
  recipe.mutation = {.seed = static_cast<std::uint32_t>(random.below(Mutation::seeds)),
                     .fixed = options.prefix.size(),
                     .capacity = capacity,
                     .depth = static_cast<unsigned>((drops_repeats ? 1 : 0) + random.below(tuning::depths)),
                     .text = text,
                     .length_at = parent.length_at,
                     .donor = pick_donor(common, model).substr(0, capacity - 1 - recipe.head.size())};
  if (!drops_repeats && !deepen_past_repeats(common, parent.setup, recipe)) co_return;
  Query query;
  if (options.device.assist) {
    const std::size_t sent = tuning::assist_header_bytes + recipe.head.size() + recipe.mutation->donor.size();
    std::vector<Bytes> numbers(common.prober.batch_size(recipe.head.size(), sent));
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = one_byte(i);
    query = query_from(std::move(recipe), std::move(numbers));
  } else {
    query = mutants_made_here(common, std::move(recipe));
  }
  if (drops_repeats || common.alphabet.size() != 256) drop_unfit(common, parent.setup, drops_repeats, query);
  query.wants = drops_repeats ? Wants{.offset = true, .cycles = wants_cycles(common), .only_new = true}
                              : quiet_wants(common);
  const Readings readings = co_await run_and_review(common, parent, query);
  if (query.wants.quiet && query.wants.only_new) note_news(common, query, readings, parent.body.size());
  // Valid inputs may differ in ways that no signal shows, so later mutations build on one of them.
  if (readings.empty() || common.corpus.empty() || common.prober.trust.noisy()) co_return;
  const std::size_t any = random.below(readings.size());
  if (is_complete(readings[any].mark) && common.tries(tuning::drifting)) {
    const Input input = query.input(any);
    common.keep(parent.setup, input, common_prefix_size(parent.body, input), Novelty::none);
  }
}

}  // namespace feeler::guided
