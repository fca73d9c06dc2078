#include "host/search/guided/framed.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "host/core/flat.hpp"
#include "host/core/recipe.hpp"
#include "host/search/framed_generated.h"

namespace feeler::guided {
namespace {

/// Seeds and valid inputs that are remembered for inference, and for starting again after it.
constexpr std::size_t most_samples = 4096;
/// Valid inputs that the search found are alike, so it takes more of them to be convincing.
constexpr std::array<std::size_t, 3> valid_for_inference{6, 12, 24};
constexpr std::size_t most_valid = 256;
/// One query in so many is also sent with its length field as it is.
constexpr std::uint64_t near_miss_interval = 16, audit_interval = 8;

/// The model's candidates at these indexes, with the framing.
Query framed_query(const Query& model, const std::vector<std::size_t>& indexes, const Framing& framing) {
  const Query part = model.subset(indexes);
  Recipe recipe = part.recipe ? *part.recipe : Recipe{part.prefix, part.tail};
  recipe.framing = framing;
  Query query = query_from(std::move(recipe), part.recipe ? part.parts : part.candidates);
  query.setup = model.setup;
  query.wants = model.wants;
  return query;
}

class Framed final : public Strategy {
 public:
  Framed(const SearchOptions& options, SearchMaker make_search)
      : options_(options),
        make_search_(std::move(make_search)),
        framing_(options.framing.value_or(Framing())) {
    if (!has_room_for(framing_)) framing_ = {};
    search_ = make_search_(options_for(framing_));
  }

  std::optional<Query> next() override {
    if (std::exchange(new_seeds_, false)) infer_from(seeds_);
    if (std::exchange(new_size_, false)) infer_from(found_);
    while (ready_.empty()) {
      auto query = search_->next();
      if (!query) return {};
      if (framing_.empty()) {
        last_id_ = std::max(last_id_, query->id);
        return query;
      }
      begin({std::move(*query)});
    }
    Query query = std::move(ready_.front());
    ready_.pop_front();
    return query;
  }

  void take(const Answer& answer) override {
    if (framing_.empty()) return search_->take(answer);
    auto found = pending_.extract(answer.query.id);
    if (!found) return;
    Pending& pending = found.mapped();
    pending.answer.tokens.insert(pending.answer.tokens.end(), answer.tokens.begin(), answer.tokens.end());
    pending.answer.fault_time += answer.fault_time;
    if (pending.wrapped) {
      take_wrapped(pending, answer);
    } else {
      take_bare(pending, answer);
      send_wrapped(std::move(pending));
    }
  }

  void take_back(const Query& query) override {
    if (framing_.empty()) search_->take_back(query);
    if (pending_.contains(query.id)) ready_.push_front(query);
  }

  void add_token(const Bytes& token) override { search_->add_token(token); }

  void add_seed(const Case& seed) override {
    if (may_infer() && seeds_.size() < most_samples) seeds_.push_back(seed), new_seeds_ = true;
    pass_seed(seed);
  }

  std::vector<Case> take_valid() override {
    std::vector<Case> found = search_->take_valid();
    for (Case& valid : found) valid.input() = framing_.wrap(std::move(valid.input()));
    for (const Case& valid : found) {
      if (!may_infer() || found_.size() >= most_valid) break;
      found_.push_back(valid);
      if (std::ranges::count(valid_for_inference, found_.size()) > 0) infer_from(found_);
    }
    return found;
  }

  SearchProgress progress() const override { return search_->progress(); }

  Learned learned() const override {
    Learned learned = search_->learned();
    learned.framing = framing_.describe();
    return learned;
  }

  Bytes save() const override;
  bool restore(ByteView saved) override;

 private:
  /// A query of the search, on its way.
  struct Pending {
    Answer answer;
    std::vector<std::size_t> asked;  ///< the candidates that the outstanding query stands for
    bool wrapped = false;
  };

  /// A checksum that is declared alone may still gain a length field.
  bool may_infer() const {
    if (options_.device.fix_up) return false;
    return framing_.empty() ? !options_.framing : framing_.checksum && !framing_.length;
  }
  bool has_room_for(const Framing& framing) const {
    return options_.prefix.size() + framing.overhead() < options_.max_len;
  }

  SearchOptions options_for(const Framing& framing) const {
    SearchOptions options = options_;
    if (framing.empty()) return options;
    options.max_len -= framing.overhead();
    options.device.min_input -= std::min(options.device.min_input, framing.overhead());
    options.framing = framing;
    if (options.device.assist) return options;
    // Each candidate now crosses the link with its own checksum, and with the tail before that.
    constexpr long usual_tail = 4;
    Costs& costs = options.device.costs;
    costs.per_execution += costs.per_byte * (usual_tail + static_cast<long>(framing.overhead()));
    return options;
  }

  void infer_from(const std::vector<Case>& samples) {
    if (!may_infer()) return;
    std::vector<Input> inputs;
    inputs.reserve(samples.size());
    for (const Case& sample : samples) inputs.push_back(sample.input());
    const Framing found = framing_.empty() ? infer_framing(inputs) : with_inferred_length(framing_, inputs);
    if (found == framing_ || !has_room_for(found)) return;
    // What was learned no longer holds. Answers to earlier queries will be ignored.
    framing_ = found;
    search_ = make_search_(options_for(framing_));
    pending_.clear();
    ready_.clear();
    for (const Case& seed : seeds_) pass_seed(seed);
    for (const Case& seed : found_) pass_seed(seed);
  }

  void pass_seed(const Case& seed) {
    search_->add_seed({seed.setup, framing_.unwrap(seed.input()).value_or(seed.input())});
  }

  void send(Query query, std::optional<Pending> pending) {
    query.id = ++last_id_;
    if (pending) pending_.emplace(query.id, std::move(*pending));
    ready_.push_back(std::move(query));
  }

  void begin(Answer answer) {
    const Query& query = answer.query;
    answer.results.assign(query.candidates.size(), {Outcome::incomplete});

    Pending pending;
    // Past its header, a device mostly waits for the checksum, and asking tells nothing.
    const bool audit = query.id % audit_interval == 0;
    for (std::size_t i = 0; i < query.candidates.size(); ++i) {
      const std::size_t size = query.input_size(i);
      if (!framing_.checksum || query.wants.only_new || query.wants.cycles ||
          size < options_.device.min_input || (size > furthest_rejection_ + 2 && !audit))
        continue;

      pending.asked.push_back(i);
    }
    std::optional<Query> bare;
    if (!pending.asked.empty()) bare = framed_query(query, pending.asked, {.length = framing_.length});
    pending.answer = std::move(answer);
    if (!bare) return send_wrapped(std::move(pending));
    send(std::move(*bare), std::move(pending));
  }

  void take_bare(Pending& pending, const Answer& answer) {
    waits_ = waits_ || std::ranges::count(answer.results, Outcome::incomplete, &Result::outcome) > 0;
    for (std::size_t n = 0; n < pending.asked.size(); ++n) {
      const Result& result = answer.results[n];
      // A device that takes whole messages rejects any body without its checksum.
      if (result.outcome != Outcome::incorrect || !waits_ || is_length(pending, pending.asked[n])) continue;
      pending.answer.results[pending.asked[n]] = result;
      furthest_rejection_ = std::max<std::size_t>(furthest_rejection_, answer.query.input_size(n));
    }
  }

  /// Whether the body ends before it has anything to count, so that the device may reject its length.
  bool is_length(const Pending& pending, std::size_t index) const {
    const std::size_t size = pending.answer.query.input_size(index);
    return framing_.length && size > framing_.length->at &&
           std::cmp_less_equal(size, framing_.length->excess);
  }

  void send_wrapped(Pending pending) {
    const Query& query = pending.answer.query;
    pending.asked.clear();
    for (std::size_t i = 0; i < query.candidates.size(); ++i) {
      if (pending.answer.results[i].outcome == Outcome::incorrect) continue;

      pending.asked.push_back(i);
    }
    if (pending.asked.empty()) return search_->take(pending.answer);
    if (framing_.length && query.id % near_miss_interval == 0)
      send_wrong_lengths(query, pending.asked.back());
    Query wrapped = framed_query(query, pending.asked, framing_);
    wrapped.wants.offset = true;
    pending.wrapped = true;
    send(std::move(wrapped), std::move(pending));
  }

  /// Frames with a right checksum and a wrong length. Only a fault matters here, and triage sees that.
  void send_wrong_lengths(const Query& query, std::size_t index) {
    Input body = query.input(index);
    const LengthField& field = *framing_.length;
    if (body.size() < field.at + field.size) return;
    framing_.set_length(body);
    const std::size_t low = field.big_endian ? field.at + field.size - 1 : field.at;
    std::vector<Input> frames(4, body);
    ++frames[0][low], --frames[1][low];
    frames[2].replace(field.at, field.size, field.size, 0);
    frames[3].replace(field.at, field.size, field.size, '\xff');
    for (Input& frame : frames) framing_.append_checksum(frame);
    Query wrong = query_from(std::move(frames));
    wrong.setup = query.setup;
    send(std::move(wrong), {});
  }

  /// Valid frames of several sizes show where the length is.
  void note_size(const Query& query, std::size_t index) {
    const auto size_of = [](const Case& valid) { return valid.input().size(); };
    if (found_.size() >= most_valid || std::ranges::count(found_, query.input_size(index), size_of) > 0)
      return;
    found_.push_back({query.setup, query.input(index)});
    new_size_ = true;
  }

  void take_wrapped(Pending& pending, const Answer& answer) {
    for (std::size_t n = 0; n < pending.asked.size(); ++n) {
      Result result = answer.results[n];
      if (result.outcome == Outcome::complete && may_infer()) note_size(answer.query, n);
      if (result.outcome == Outcome::incorrect && !result.is_filtered) {
        const std::size_t size = pending.answer.query.input_size(pending.asked[n]);
        const bool overlong = !framing_.length && result.offset &&
                              *result.offset >= size + framing_.overhead() - 1 && framing_.overhead() > 1;
        if (result.offset && *result.offset >= size && !overlong) {
          result = {.outcome = Outcome::incomplete, .detail = result.detail, .cycles = result.cycles};
        } else if (framing_.length || !result.offset) {
          // The frame is wrong, but a longer body might be right.
          result.outcome = Outcome::wrong_length;
        }
      }
      pending.answer.results[pending.asked[n]] = std::move(result);
    }
    search_->take(pending.answer);
  }

  SearchOptions options_;
  SearchMaker make_search_;
  Framing framing_;
  std::unique_ptr<Strategy> search_;

  std::vector<Case> seeds_, found_;
  bool new_seeds_ = false, new_size_ = false;

  std::deque<Query> ready_;
  std::map<std::uint64_t, Pending> pending_;
  std::uint64_t last_id_ = 0;
  bool waits_ = false;  ///< the device has called a bare body incomplete
  std::size_t furthest_rejection_ = 0;
};

Bytes Framed::save() const {
  flatbuffers::FlatBufferBuilder b;
  const auto& sum = framing_.checksum;
  const auto& length = framing_.length;
  const auto checksum =
      sum ? saved_framed::CreateChecksum(b, sum->kind, sum->start, sum->big_endian, sum->hex,
                                         b.CreateString(sum->before), b.CreateString(sum->after))
          : 0;
  const auto field =
      length ? saved_framed::CreateLength(b, length->at, length->size, length->big_endian, length->excess)
             : 0;
  b.Finish(saved_framed::CreateSnapshot(b, checksum, field, b.CreateString(search_->save())));
  return bytes_of(b);
}

bool Framed::restore(ByteView saved) {
  const auto root = verified<saved_framed::Snapshot>(saved);
  if (!root) return false;
  const saved_framed::Snapshot& snapshot = *root;
  Framing framing;
  if (const auto* sum = snapshot.checksum()) {
    if (sum->kind() >= checksum_kinds().size()) return false;
    framing.checksum = {sum->kind(), sum->start(),         sum->big_endian(),
                        sum->hex(),  sum->before()->str(), sum->after()->str()};
  }
  if (const auto* field = snapshot.length()) {
    if (field->size() < 1 || field->size() > 4) return false;
    framing.length = {field->at(), field->size(), field->big_endian(), field->excess()};
  }
  if (framing == framing_) return search_->restore(snapshot.search()->string_view());
  if (!may_infer() || !has_room_for(framing) || (framing_.checksum && framing.checksum != framing_.checksum))
    return false;
  auto search = make_search_(options_for(framing));
  if (!search->restore(snapshot.search()->string_view())) return false;
  framing_ = framing;
  search_ = std::move(search);
  for (const Case& seed : seeds_) pass_seed(seed);
  return true;
}

}  // namespace

std::unique_ptr<Strategy> make_framed(const SearchOptions& options, SearchMaker make_search) {
  return std::make_unique<Framed>(options, std::move(make_search));
}

}  // namespace feeler::guided
