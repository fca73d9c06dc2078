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
#include "host/search/transfer/recordings.hpp"
#include "host/search/transfer/transfer_search.hpp"
#include "host/store/records.hpp"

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

void merge_recordings(CampaignStore& store, std::vector<Sequence>& recordings) {
  std::vector<Bytes> records = store.get(key::recordings);
  std::vector<Sequence> all;
  for (const Bytes& record : records) {
    if (auto sequence = decode_inputs(record)) all.push_back(std::move(*sequence));
  }
  for (Sequence& sequence : recordings) {
    if (std::ranges::count(all, hash_of_recording(sequence), hash_of_recording) != 0) continue;
    records.push_back(encode_inputs(sequence));
    all.push_back(std::move(sequence));
    store.put(key::recordings, records);
  }
  recordings = std::move(all);
}

/// A board file that lists the sessions has the last word on them.
void add_recordings(const std::vector<Sequence>& recordings, DeviceInfo& device) {
  for (const Sequence& sequence : recordings) {
    if (std::ranges::any_of(sequence, starts_transfer)) {
      device.diagnostics->transfers.push_back(sequence);
    } else if (device.diagnostics->explores_sessions) {
      device.setups.push_back(sequence);
    }
  }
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
  merge_recordings(store, recordings);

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
  if (device.diagnostics) add_recordings(recordings, options.device);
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

std::unique_ptr<Strategy> SearchSettings::with_transfers(
    const SearchOptions& options, std::unique_ptr<Strategy> general,
    const std::function<void(const std::string&)>& note) const {
  const auto& ecu = options.device.diagnostics;
  if (!ecu) return general;
  if (!kind().is_adaptive) {
    if (!ecu->transfers.empty()) note("downloads and uploads are searched only by the guided strategy");
    return general;
  }
  // A block is as long as the ECU likes, so only a limit that the user has set holds for it.
  const std::size_t longest = max_len ? options.max_len : options.device.max_input;
  return make_transfer_search(options, {ecu->transfers, longest, note}, std::move(general));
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
