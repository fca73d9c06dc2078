#include "tests/bench/search/subject.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <bit>
#include <cstdio>
#include <utility>

#include "base/error.hpp"

namespace feeler::bench {

void* find_symbol(const Path& library, const char* name) {
  void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw UsageError(dlerror(), "run ./dev bench search, which builds the subjects");
  return dlsym(handle, name);
}

std::optional<Bytes> read_listed() {
  const int high = std::getchar(), low = std::getchar();
  if (low == EOF) return std::nullopt;
  Bytes input(high << 8 | low, 0);
  if (std::fread(input.data(), 1, input.size(), stdin) != input.size()) return std::nullopt;
  return input;
}

bool SeenInputs::insert(ByteView input) {
  const auto slot_for = [this](std::uint64_t hash) -> std::uint64_t& {
    std::size_t at = hash >> 8;
    while (hashes_[at &= hashes_.size() - 1] != 0 && hashes_[at] != hash) ++at;
    return hashes_[at];
  };
  if (size_ * 2 > hashes_.size()) {
    for (const std::uint64_t hash : std::exchange(hashes_, std::vector<std::uint64_t>(hashes_.size() * 4))) {
      if (hash != 0) slot_for(hash) = hash;
    }
  }
  const std::uint64_t hash = std::hash<ByteView>()(input) | 1;
  const bool is_new = std::exchange(slot_for(hash), hash) == 0;
  size_ += is_new;
  return is_new;
}

Subject::Subject(const Path& folder, bool details, Flaw flaw, std::uint64_t seed)
    : plain_(reinterpret_cast<Target>(find_symbol(folder / "plain.so", "feeler_target"))),
      scored_(reinterpret_cast<Target>(find_symbol(folder / "scored.so", "feeler_target"))),
      count_(reinterpret_cast<std::size_t (*)()>(find_symbol(folder / "scored.so", "subject_edges"))),
      bug_(static_cast<int*>(find_symbol(folder / "plain.so", "subject_bug"))),
      keywords_(static_cast<std::uint32_t*>(find_symbol(folder / "plain.so", "subject_keywords"))),
      details_(details),
      flaw_(flaw),
      random_(~seed) {}

feeler_verdict Subject::run(ByteView input, Duration now) {
  ++executions_;
  feeler_verdict verdict = plain_(data_of(input), input.size());
  if (verdict.kind == FEELER_COMPLETE) score(input, now);
  if (uncounted_ && now - counted_at_ >= 10ms) count_edges(now);
  if (!details_) verdict.flags &= ~FEELER_HAS_DETAIL;
  return spoil(verdict);
}

feeler_verdict Subject::spoil(feeler_verdict verdict) {
  if (flaw_ == Flaw::noise && random_.chance(0.01))
    return feeler_verdict_of((verdict.kind + 1 + random_.below(2)) % 3);
  if (flaw_ == Flaw::never_incorrect && verdict.kind == FEELER_INCORRECT) return feeler_incomplete();
  if (flaw_ == Flaw::always_complete) return feeler_complete();
  if (flaw_ == Flaw::early_offsets) verdict.offset = verdict.offset / 8 * 4;
  return verdict;
}

void Subject::score(ByteView input, Duration now) {
  if (!seen_.insert(input)) return;
  ++valid_;
  valid_bytes_ += input.size();
  longest_ = std::max<std::uint64_t>(longest_, input.size());
  if (keywords_) keywords_seen_ |= *keywords_;
  if (bug() != 0) bugs_seen_ |= 1U << std::abs(bug());
  scored_(data_of(input), input.size());
  uncounted_ = true;
  if (!print_valid) return;
  const std::size_t before = edges();
  count_edges(now);
  if (edges() > before) fmt::print(stderr, "{:9.3f} s {:5} {}\n", to_seconds(now), edges(), escape(input));
}

void Subject::count_edges(Duration now) {
  counted_at_ = now;
  uncounted_ = false;
  if (const std::size_t count = count_(); count > edges()) curve_.emplace_back(now, count);
}

std::string Subject::report(Duration now) {
  count_edges(now);
  std::string curve;
  for (const auto& [time, count] : curve_)
    curve += fmt::format("{}[{:.3f},{}]", curve.empty() ? "" : ",", to_seconds(time), count);
  return fmt::format(
      R"("seconds":{:.3f},"executions":{},"edges":{},"valid":{},"mean_size":{:.1f},"longest":{},)"
      R"("keywords":{},"bugs":{},"bug_bits":{},"curve":[{}])",
      to_seconds(now), executions_, edges(), valid_, valid_ ? 1.0 * valid_bytes_ / valid_ : 0.0, longest_,
      std::popcount(keywords_seen_), std::popcount(bugs_seen_), bugs_seen_, curve);
}

}  // namespace feeler::bench
