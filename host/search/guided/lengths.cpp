#include "host/search/guided/lengths.hpp"

#include <algorithm>

#include "host/core/recipe.hpp"
#include "host/search/guided/review.hpp"

namespace feeler::guided {
namespace {

/// A byte of the header is a length if the input stays valid with one more byte at its end only when
/// that byte goes up by one.
Job<std::optional<std::uint8_t>> prove_length(Common& common, const Member& member) {
  const Framing framing = common.population.framings[member.checksum];
  const std::size_t fixed = common.options.prefix.size();
  const std::size_t end =
      std::min({member.body.size(), fixed + tuning::longest_header, Mutation::furthest_length});
  const Input longer = member.body + one_byte(0);
  if (longer.size() + framing.overhead() > common.options.max_len || end <= fixed) co_return std::nullopt;
  std::vector<Input> inputs{framing.wrap(longer)};
  for (std::size_t at = fixed; at < end; ++at) {
    Input counted = longer;
    ++counted[at];
    inputs.push_back(framing.wrap(std::move(counted)));
  }
  Query query = query_from(std::move(inputs));
  const Readings readings = co_await run_and_review(common, member, query);
  const auto restored = std::ranges::find(readings, member.mark, &Reading::mark);
  if (restored == readings.begin() || restored == readings.end()) co_return std::nullopt;
  co_return fixed + (restored - readings.begin()) - 1;
}

/// Sets a proven length to each of its limits, with all of its payload, with a byte less and with a byte
/// more.
Job<> try_limits(Common& common, const Member& member) {
  const Framing framing = common.population.framings[member.checksum];
  const std::size_t at = *member.length_at, value = byte_at(member.body, at);
  const Event field{Event::length_field,
                    stable_hash(member.body.substr(0, std::min<std::size_t>(at, 2)), at)};
  if (at + value >= member.body.size() + tuning::longest_header ||
      common.feedback.observe(field) == Novelty::none)
    co_return;
  const std::size_t longest = value + common.options.max_len - framing.overhead() - member.body.size();
  for (const std::size_t limit : {0U, 0x7fU, 0x80U, 0xffU}) {
    const std::size_t length = std::min(limit, longest);
    if (member.body.size() + length < at + value + 2) continue;
    Input body = member.body;
    body[at] = static_cast<char>(length);
    std::vector<Input> inputs;
    for (const std::size_t surplus : {0, 1, 2}) {
      body.resize(member.body.size() + length - value - 1 + surplus);
      inputs.push_back(framing.wrap(body));
    }
    Query query = query_from(std::move(inputs));
    co_await run_and_review(common, member, query);
  }
}

}  // namespace

Job<> look_for_length(Common& common, Member& member) {
  if (member.length_at || member.visits > 0 || !is_complete(member.mark) || common.alphabet.size() != 256 ||
      !common.tries(tuning::proving_lengths))
    co_return;
  // Each proof loads the link, and most inputs come to inherit their length from a parent.
  if (!common.random.chance(1 / (1 + common.length_proofs / tuning::length_proofs_that_halve))) co_return;
  ++common.length_proofs;
  member.length_at = co_await prove_length(common, member);
  if (Member* original = common.population.find(member.key); original && original->body == member.body)
    original->length_at = member.length_at;
  if (member.length_at) co_await try_limits(common, member);
}

}  // namespace feeler::guided
