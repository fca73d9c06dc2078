#include "host/search/transfer/course.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "host/core/diagnostic_text.hpp"
#include "host/search/transfer/recordings.hpp"

namespace feeler::transfer {
namespace {

constexpr unsigned most_silent_starts = 3;
/// The ends of the range are looked for within 16 MiB.
constexpr std::size_t edge_bits = 24;
constexpr unsigned most_skipped_in_a_row = 1000;

unsigned bit_of(Change change) { return change == Change::other ? 0 : 1U << static_cast<unsigned>(change); }

bool is_refusal_of_setup(const Bytes& request, const Result& result) {
  return result.reply && code_of(*result.reply) && (*result.reply)[1] != request[0];
}

std::string answer_in(Protocol protocol, const Result& result) {
  if (result.outcome == Outcome::refused) return "the guard refuses one of its steps";
  if (is_fault(result.outcome)) return fmt::format("it ends in a {}", name_of(result.outcome));
  if (!result.reply || !code_of(*result.reply)) return "the ECU does not answer one of its steps";
  return fmt::format("the ECU answers {} with {}", service_of(protocol, byte_at(*result.reply, 1)).name,
                     describe_reply(*result.reply));
}

}  // namespace

Course::Course(const SearchOptions& search, const TransferOptions& options, const Sequence& recording)
    : search_(search), options_(options), transfer_(search.device.diagnostics->protocol, recording) {
  progress_.recording = hash_of_recording(recording);
  starts_ = {transfer_.start};
  if (const auto shortened = transfer_.shortened_start()) starts_.push_back(*shortened);
}

void Course::resume(const stored_transfers::ProgressT& progress) {
  if (progress.start.empty() || progress.maximum <= transfer_.header_size()) return;
  progress_ = progress;
  transfer_.maximum = progress.maximum;
  listed_ = listed_variants(transfer_, progress.start, options_.longest);
}

std::size_t Course::edge_probes() const {
  return Start::parse(transfer_.protocol, progress_.start) ? 2 * edge_bits : 0;
}

// A bisection, from the highest bit down, that keeps the address as aligned as it can be. It ends on the last
// address that the ECU accepts, where a check that is off by one lets a block run past the end of its memory.
std::optional<Variant> Course::edge_probe(std::size_t number) const {
  Start fields = *Start::parse(transfer_.protocol, progress_.start);
  const bool upwards = number < edge_bits;
  const std::uint64_t step = std::uint64_t{1} << (edge_bits - 1 - number % edge_bits);
  const std::uint64_t distance = (upwards ? progress_.above : progress_.below) + step;
  if (distance > (upwards ? all_ones(fields.address_width) - fields.address : fields.address))
    return std::nullopt;
  fields.address = upwards ? fields.address + distance : fields.address - distance;
  fields.size =
      std::min<std::uint64_t>(fields.size, std::bit_floor(transfer_.maximum - transfer_.header_size()));
  return variant_with(transfer_, Change::address, fields.encode());
}

void Course::learn_edge(const Bytes& accepted) {
  const std::uint64_t usual = Start::parse(transfer_.protocol, progress_.start)->address;
  const std::uint64_t address = Start::parse(transfer_.protocol, accepted)->address;
  (address > usual ? progress_.above : progress_.below) = std::max(address, usual) - std::min(address, usual);
}

std::optional<Variant> Course::variant_at(std::size_t number) const {
  if (number < listed_.size()) return listed_[number];
  if (number < count()) return edge_probe(number - listed_.size());
  Random random(stable_hash(progress_.start, search_.seed + number));
  return random_variant(transfer_, progress_.start, options_.longest, random);
}

bool Course::may_vary(const Bytes& request) const {
  const auto opens = [&](const Bytes& opening) { return request.starts_with(opening); };
  return request.size() <= options_.longest && request.starts_with(search_.prefix) &&
         std::ranges::any_of(search_.device.diagnostics->openings, opens);
}

bool Course::is_worth_trying(const Variant& variant) const {
  return (progress_.faulted & bit_of(variant.change)) == 0 && may_vary(variant.steps.front()) &&
         std::ranges::count(refused_setups_, variant.setup) == 0;
}

std::optional<Case> Course::next() {
  if (is_stopped_) return std::nullopt;
  if (progress_.start.empty() && !may_vary(starts_.back())) starts_ = {transfer_.start};
  if (progress_.start.empty() && may_vary(starts_.back())) return Case{transfer_.lead, starts_.back()};
  if (progress_.start.empty()) {
    begin(transfer_.start, "");
    say(fmt::format("is started only as it was given, and taken to have blocks of up to {} bytes",
                    transfer_.maximum));
  }
  for (unsigned skipped = 0; !variant_; ++skipped) {
    if (skipped == most_skipped_in_a_row) {
      stop("has no more variants that the guard, --prefix and --max-len allow");
      return std::nullopt;
    }
    variant_ = variant_at(progress_.next);
    if (!variant_ || !is_worth_trying(*variant_)) advance();
  }
  return Case{variant_->setup, variant_->steps.front()};
}

bool Course::take(const Result& result) {
  const bool accepted = result.outcome == Outcome::complete;
  if (result.outcome == Outcome::refused && result.detail == over_budget) {
    stop(has_tried_all() ? "has used up its budget"
                         : fmt::format("has used up its budget after {} of {} variants; raise \"budget\" "
                                       "under [guard] and resume to go on",
                                       progress_.next, count()));
    return false;
  }
  if (progress_.start.empty()) {
    learn_start(starts_.back(), result);
    return accepted;
  }
  Sequence& steps = variant_->steps;
  const Bytes request = std::move(steps.front());
  steps.erase(steps.begin());
  const bool is_first = std::exchange(is_first_step_, false), is_unchanged = progress_.next == 0;
  const bool is_set_up = !is_refusal_of_setup(request, result);
  if (is_unchanged && !accepted) say("does not run to its end: " + answer_in(transfer_.protocol, result));
  if (is_fault(result.outcome)) progress_.faulted |= bit_of(variant_->change);
  if (!is_set_up && is_first) refused_setups_.push_back(variant_->setup);
  if (accepted && is_first && progress_.next >= listed_.size() && !has_tried_all()) learn_edge(request);
  if (accepted) variant_->setup.push_back(request);
  // A start that was turned down may have had an effect all the same, which the next block shows.
  const bool goes_on =
      accepted || (is_first && is_set_up && starts_transfer(request) && is_verdict(result.outcome));
  if (!goes_on || steps.empty() || steps.front().size() > options_.longest) advance();
  return accepted && is_unchanged;
}

void Course::begin(const Bytes& start, ByteView reply) {
  stored_transfers::ProgressT begun = progress_;
  begun.start = start;
  begun.maximum = static_cast<std::uint32_t>(transfer_.announced_maximum(reply));
  resume(begun);
}

void Course::learn_start(const Bytes& start, const Result& result) {
  if (result.outcome == Outcome::complete) {
    begin(start, result.reply.value_or(""));
    return say(fmt::format("has started, with blocks of up to {} bytes{}", transfer_.maximum,
                           start == transfer_.start ? "" : "; it is cut short to save time and wear"));
  }
  if (result.outcome == Outcome::unknown && ++silent_starts_ < most_silent_starts) return;
  const bool is_hopeless = is_refusal_of_setup(start, result) || starts_.size() == 1;
  starts_.pop_back();
  if (is_hopeless) stop("is not searched: " + answer_in(transfer_.protocol, result));
}

void Course::advance() {
  variant_.reset();
  is_first_step_ = true;
  if (++progress_.next == count()) say("has been through all its variants; random ones follow now and then");
}

void Course::stop(const std::string& why) {
  is_stopped_ = true;
  variant_.reset();
  say(why);
}

void Course::say(const std::string& text) const {
  options_.note(fmt::format("the {} {} {}", transfer_.is_upload() ? "upload" : "download",
                            to_hex(transfer_.start, " "), text));
}

}  // namespace feeler::transfer
