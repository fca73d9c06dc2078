#include "host/search/sequences/corpus.hpp"

#include <algorithm>

#include "host/core/carry.hpp"

namespace feeler::sequences {
namespace {

/// Past these, details are taken to echo the message or to count.
constexpr std::size_t most_details_of_a_type = 48, most_details = 1024;
constexpr unsigned most_types_alike = 48, most_limits_of_a_type = 32;
constexpr std::ptrdiff_t most_endings = 3;
constexpr unsigned cycle_bits = 7;
constexpr std::size_t shortest_word = 3, longest_word = 16;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

bool is_word_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '+' || c == '_' || c == '-';
}

std::size_t diagnostic_type_size(Protocol protocol, ByteView request) {
  const Service service = service_of(protocol, byte_at(request, 0));
  if (service.read_only) return 1;
  if (service.selector == Selector::routine) return 4;
  if (service.selector == Selector::identifier) return 3;
  return service.selector == Selector::sub_function || service.selector == Selector::local_id ? 2 : 1;
}

std::uint64_t usual_key(std::size_t selector, ByteView message, const Result& result) {
  return mixed(mixed(mixed(verdict_code(result), 1 + selector), message.size()), result.cycles.value_or(0));
}

}  // namespace

Bytes Corpus::type_name(ByteView message) const {
  if (message.empty()) return {};
  if (device_.diagnostics)
    return Bytes(message.substr(0, diagnostic_type_size(device_.diagnostics->protocol, message)));
  const auto word =
      static_cast<std::size_t>(std::ranges::find_if_not(message, is_word_letter) - message.begin());
  if (word >= shortest_word) return Bytes(message.substr(0, std::min(word, longest_word)));
  if (selector > 0 && has_carry(message))
    return with_values(message).substr(0, selector + 1).erase(0, selector);
  return selector < message.size() ? Bytes(1, message[selector]) : Bytes();
}

Corpus::Keys Corpus::keys_of(const Bytes& type, const Result& result) const {
  std::uint64_t detail = result.detail ? *result.detail + 1U : 0;
  if (const auto known = types.find(type); known != types.end() && result.detail) {
    const auto& details = known->second.details;
    const bool is_full = details.size() >= most_details_of_a_type || types_with_.size() >= most_details;
    if (known->second.has_noisy_details || (is_full && !details.contains(*result.detail))) detail = 0;
  }
  const std::uint64_t verdict = mixed(static_cast<std::uint64_t>(result.outcome) << 20 | detail, 1 << 30);
  const unsigned bits = std::min(cycle_bits, gauge_.precision());
  const bool is_timed = result.cycles && gauge_.is_useful();
  return {verdict, stable_hash(type, verdict),
          is_timed ? mixed(verdict, std::uint64_t{leading_bits(*result.cycles, bits)} << 8 | bits) : verdict};
}

bool Corpus::knows(const Bytes& type) const {
  const auto found = types.find(type);
  return found != types.end() && found->second.is_known;
}

void Corpus::note_usual(ByteView message, const Result& result) {
  seen.insert(usual_key(selector, message, result));
}

bool Corpus::is_one_of_many_endings(const Bytes& type, std::uint64_t verdict) const {
  for (std::size_t size = shortest_word; size < type.size(); ++size) {
    const Bytes stem = type.substr(0, size);
    if (seen.contains(stable_hash(stem, verdict)))
      return std::distance(types.upper_bound(stem), types.lower_bound(stem + '\xff')) >= most_endings;
  }
  return false;
}

Novelty Corpus::judge(ByteView message, const Result& result) const {
  if (!is_verdict(result.outcome) || entries.size() >= most_entries) return Novelty::none;
  const Bytes type = type_name(message);
  const Keys keys = keys_of(type, result);
  if (!seen.contains(keys.verdict)) return Novelty::verdict;
  if (!seen.contains(keys.typed) && !seen.contains(usual_key(selector, message, result))) {
    const auto alike = types_with_.find(keys.verdict);
    const bool is_junk =
        !knows(type) && (result.outcome == Outcome::incorrect ||
                         (result.outcome != Outcome::complete && is_one_of_many_endings(type, keys.verdict)));
    if (!is_junk && (alike == types_with_.end() || alike->second < most_types_alike)) return Novelty::verdict;
  }
  // Half of the room is kept for what matters more.
  return seen.contains(keys.timed) || 2 * (entries.size() - examples.size()) >= most_entries
             ? Novelty::none
             : Novelty::cycles;
}

bool Corpus::claim_limit(ByteView message, std::size_t at) {
  const Bytes name = type_name(message);
  MessageType& type = types[name];
  if (type.limits >= most_limits_of_a_type || entries.size() >= most_entries) return false;
  const bool is_new = seen.insert(mixed(stable_hash(name, at), byte_at(message, at))).second;
  type.limits += is_new;
  return is_new;
}

bool Corpus::agree(ByteView message, const Result& a, const Result& b) const {
  const Bytes type = type_name(message);
  if (keys_of(type, a).verdict != keys_of(type, b).verdict) return false;
  return !a.cycles || !b.cycles || !gauge_.is_useful() || gauge_.agree(*a.cycles, *b.cycles);
}

void Corpus::add(Entry entry, const Result& result) {
  const Bytes type = type_name(entry.message);
  const Keys keys = keys_of(type, result);
  seen.insert({keys.verdict, keys.timed});
  types_with_[keys.verdict] += seen.insert(keys.typed).second;
  if (result.detail && types[type].details.size() < most_details_of_a_type)
    types[type].details.insert(*result.detail);
  index(std::move(entry));
}

void Corpus::index(Entry entry) {
  MessageType& type = type_of(entry.message);
  type.is_known = type.is_known || entry.outcome != Outcome::incorrect;
  type.is_accepted = type.is_accepted || entry.outcome == Outcome::complete;
  type.entries.push_back(entries.size());
  const bool is_example =
      entry.novelty > Novelty::cycles && std::ranges::none_of(examples, [&](std::size_t example) {
        return entries[example].message == entry.message;
      });
  if (is_example) examples.push_back(entries.size());
  entries.push_back(std::move(entry));
}

}  // namespace feeler::sequences
