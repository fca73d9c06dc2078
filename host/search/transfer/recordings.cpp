#include "host/search/transfer/recordings.hpp"

#include <algorithm>
#include <utility>

#include "host/search/transfer/transfer.hpp"

namespace feeler {
namespace {

constexpr std::size_t most_recorded_sequences = 8;
/// A transfer of up to this many steps, such as that of a flash driver, leads up to the next.
constexpr std::size_t longest_leading_transfer = 66;
constexpr std::size_t longest_lead = 256;

bool returns_to_default(Protocol protocol, ByteView request) {
  return byte_at(request, 0) == sid::ecu_reset ||
         audible(protocol, request) == (protocol == Protocol::uds ? "\x10\x01" : "\x10\x81");
}

}  // namespace

std::uint64_t hash_of_recording(const Sequence& sequence) {
  std::uint64_t hash = 0;
  for (const Bytes& step : sequence) hash = stable_hash(is_key(step) ? step.substr(0, 2) : step, hash + 1);
  return hash;
}

void Recordings::add(const std::string& recording, const Sequence& requests) {
  if (std::exchange(recording_, recording) != recording) start_over();
  for (const Bytes& request : requests) {
    if (!request.empty() && !service_of(protocol_, byte_at(request, 0)).read_only) take(request);
  }
}

std::vector<Sequence> Recordings::finish() {
  start_over();
  return std::move(found_);
}

void Recordings::take(const Bytes& request) {
  const Bytes seed_request = std::exchange(seed_request_, is_seed_request(request) ? request : Bytes());
  if (returns_to_default(protocol_, request)) return start_over();
  if (is_key_for(seed_request, request)) return take_unlock(seed_request, request);
  if (byte_at(request, 0) == sid::security_access || !admits(request)) return;
  if (is_transfer_step(request)) return take_transfer_step(request);
  end_transfer();
  if (lead_.size() < longest_lead && (lead_.empty() || lead_.back() != request)) lead_.push_back(request);
}

bool Recordings::admits(const Bytes& request) {
  if (may_send_(request)) return true;
  const std::uint8_t service = byte_at(request, 0);
  const std::size_t telling = service == sid::routine_control ? 4 : service == sid::session_control ? 2 : 1;
  (starts_transfer(request) || is_key(request) ? left_out_ : refused_).insert(request.substr(0, telling));
  return false;
}

void Recordings::take_unlock(const Bytes& seed_request, const Bytes& key) {
  if (!admits(key) || !admits(seed_request) || lead_.size() >= longest_lead) return;
  end_transfer();
  // A tester that tried twice has left two keys.
  if (!lead_.empty() && is_key_for(seed_request, lead_.back())) lead_.resize(lead_.size() - 2);
  lead_.insert(lead_.end(), {seed_request, key});
  Sequence way_in;
  std::ranges::copy_if(lead_, std::back_inserter(way_in), [](const Bytes& step) {
    return byte_at(step, 0) == sid::session_control || byte_at(step, 0) == sid::security_access;
  });
  keep(std::move(way_in));
}

void Recordings::take_transfer_step(const Bytes& request) {
  if (starts_transfer(request)) {
    end_transfer();
    transfer_ = {request};
    transfer_bytes_ = 0;
  } else if (!transfer_.empty()) {
    if (transfer_.size() > transfer::most_blocks || transfer_bytes_ > transfer::most_bytes)
      return end_transfer();
    transfer_.push_back(request);
    transfer_bytes_ += request.size() - std::min<std::size_t>(request.size(), 2);
    if (byte_at(request, 0) == sid::transfer_exit) end_transfer();
  }
}

void Recordings::end_transfer() {
  if (transfer_.empty()) return;
  Sequence whole = lead_;
  whole.insert(whole.end(), transfer_.begin(), transfer_.end());
  const bool has_ended = byte_at(transfer_.back(), 0) == sid::transfer_exit;
  if (has_ended && transfer_.size() <= longest_leading_transfer && whole.size() <= longest_lead)
    lead_ = whole;
  transfer_.clear();
  keep(std::move(whole));
}

void Recordings::start_over() {
  end_transfer();
  lead_.clear();
  refused_.clear();
  seed_request_.clear();
}

void Recordings::keep(Sequence sequence) {
  left_out_.insert(refused_.begin(), refused_.end());
  const std::uint64_t hash = hash_of_recording(sequence);
  if (std::ranges::count(found_, hash, hash_of_recording) != 0) return;
  if (found_.size() < most_recorded_sequences) {
    found_.push_back(std::move(sequence));
  } else {
    surplus_.insert(hash);
  }
}

}  // namespace feeler
