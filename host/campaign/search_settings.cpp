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

void merge_text(CampaignStore& store, const char* name, std::optional<std::string>& text,
                const char* otherwise) {
  if (!text) text = store.value(name).value_or(otherwise);
  store.set_value(name, *text);
}

void merge_number(CampaignStore& store, const char* name, std::optional<std::uint64_t>& number,
                  std::optional<std::uint64_t> otherwise) {
  if (!number) number = parse_integer(store.value(name).value_or(""));
  if (!number) number = otherwise;
  if (number) store.set_value(name, std::to_string(*number));
}

}  // namespace

void SearchSettings::merge_with(CampaignStore& store) {
  merge_text(store, "strategy", strategy, "guided");
  merge_text(store, "alphabet", alphabet, "bytes");
  merge_text(store, "prefix", prefix, "");
  merge_number(store, "seed", seed, std::random_device()());
  merge_number(store, "max-len", max_len, std::nullopt);
  merge_number(store, "overapprox", overapprox, 1);

  std::vector<Bytes> words = store.list("dictionary");
  std::set<Bytes> known(words.begin(), words.end());
  for (const Bytes& word : dictionary) {
    if (known.insert(word).second) words.push_back(word);
  }
  dictionary = std::move(words);
  store.set_list("dictionary", dictionary);

  parse_alphabet(*alphabet, dictionary);
  if (*strategy == "exhaustive" && !max_len) {
    throw UsageError("--strategy exhaustive needs a bound", "add --max-len, such as --max-len 4");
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
  return options;
}

std::vector<std::string> strategy_names() { return {"guided", "classic", "exhaustive"}; }

std::unique_ptr<Strategy> make_strategy(const std::string& name, const SearchOptions& options) {
  if (name == "classic") return make_classic(options);
  if (name == "exhaustive") return make_exhaustive(options);
  return make_guided(options);
}

}  // namespace feeler
