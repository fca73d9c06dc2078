#include "host/campaign/search_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/search/alphabet.hpp"
#include "host/search/classic.hpp"
#include "host/search/exhaustive.hpp"
#include "host/search/guided/guided.hpp"

namespace feeler {
namespace {

/// Inputs longer than this are seldom worth their time on the link, unless the user says so.
constexpr std::size_t longest_by_default = 1024;

/// The first is the default.
const std::vector<StrategyKind>& strategies() {
  static const std::vector<StrategyKind> all{
      {.name = "guided", .make = make_guided, .is_adaptive = true},
      {.name = "classic", .make = make_classic},
      {.name = "exhaustive", .make = make_exhaustive, .is_exhaustive = true},
  };
  return all;
}

void merge_text(CampaignStore& store, const key::Text& name, std::optional<std::string>& text,
                const std::string& otherwise) {
  if (!text) text = store.get(name).value_or(otherwise);
  store.set(name, *text);
}

void merge_number(CampaignStore& store, const key::Number& name, std::optional<std::uint64_t>& number,
                  std::optional<std::uint64_t> otherwise) {
  if (!number) number = store.get(name);
  if (!number) number = otherwise;
  if (number) store.set(name, *number);
}

}  // namespace

void SearchSettings::merge_with(CampaignStore& store) {
  merge_text(store, key::strategy, strategy, strategies().front().name);
  merge_text(store, key::alphabet, alphabet, "bytes");
  merge_text(store, key::prefix, prefix, "");
  merge_number(store, key::seed, seed, std::random_device()());
  merge_number(store, key::max_len, max_len, std::nullopt);
  merge_number(store, key::overapprox, overapprox, 1);

  std::vector<Bytes> words = store.get(key::dictionary);
  std::set<Bytes> known(words.begin(), words.end());
  for (const Bytes& word : dictionary) {
    if (known.insert(word).second) words.push_back(word);
  }
  dictionary = std::move(words);
  store.set(key::dictionary, dictionary);

  parse_alphabet(*alphabet, dictionary);
  if (kind().is_exhaustive && !max_len) {
    throw UsageError("--strategy " + *strategy + " needs a bound", "add --max-len, such as --max-len 4");
  }
}

SearchOptions SearchSettings::options_for(const DeviceInfo& device) const {
  SearchOptions options{
      .seed = *seed,
      .max_len = std::min<std::size_t>(max_len.value_or(longest_by_default), device.max_input),
      .prefix = *prefix,
      .alphabet = parse_alphabet(*alphabet, dictionary),
      .dictionary = dictionary,
      .overapprox = *overapprox,
      .device = device,
      .framing = framing};
  if (options.prefix.size() > options.max_len) {
    throw UsageError(fmt::format("--prefix has {}, and inputs can have at most {}",
                                 count_of(options.prefix.size(), "byte"), options.max_len),
                     "shorten it, raise --max-len, or give the shim more memory");
  }
  if (framing && kind().is_adaptive && options.prefix.size() + framing->overhead() >= options.max_len) {
    throw UsageError(
        fmt::format(
            "the checksum takes {} and --prefix {}, which leaves none of the {} that an input can have",
            count_of(framing->overhead(), "byte"), options.prefix.size(), options.max_len),
        "raise --max-len, shorten --prefix, or give the shim more memory");
  }
  return options;
}

const StrategyKind& SearchSettings::kind() const {
  const auto found = std::ranges::find(strategies(), *strategy, &StrategyKind::name);
  return found != strategies().end() ? *found : strategies().front();
}

std::vector<std::string> strategy_names() {
  std::vector<std::string> names;
  for (const StrategyKind& kind : strategies()) names.push_back(kind.name);
  return names;
}

}  // namespace feeler
