#include "host/search/transfer/transfer_search.hpp"

#include <algorithm>
#include <list>
#include <tuple>
#include <utility>

#include "host/core/flat.hpp"
#include "host/search/sealed.hpp"
#include "host/search/transfer/course.hpp"

namespace feeler {
namespace {

using transfer::Course;

/// Above the ids of any general strategy.
constexpr std::uint64_t transfer_query_id = UINT64_MAX;
/// Turning to another transfer costs an erase, so each has this many variants in a row.
constexpr std::uint32_t variants_in_a_turn = 32;
constexpr std::size_t requests_between_random_variants = 1000;
constexpr std::string_view transfers_kind = "transfers 1";

class TransferSearch final : public Strategy {
 public:
  TransferSearch(SearchOptions search, TransferOptions options, std::unique_ptr<Strategy> general)
      : search_(std::move(search)), options_(std::move(options)), general_(std::move(general)) {
    for (const Sequence& recording : options_.transfers) courses_.emplace_back(search_, options_, recording);
  }

  std::optional<Query> next() override {
    if (asking_ != nullptr) return std::nullopt;
    while (Course* const course = choose()) {
      const std::optional<Case> step = course->next();
      if (!step) continue;
      asking_ = course;
      general_requests_ = 0;
      return Query{.id = transfer_query_id,
                   .setup = step->setup,
                   .prefix = step->input(),
                   .candidates = {Bytes()},
                   .wants = {.offset = true, .detail = true}};
    }
    return general_->next();
  }

  void take(const Answer& answer) override {
    if (answer.query.id != transfer_query_id) {
      general_requests_ += std::ranges::count_if(answer.results, was_run, &Result::outcome);
      return general_->take(answer);
    }
    if (std::exchange(asking_, nullptr)->take(answer.results.front()))
      valid_.push_back(answer.query.case_at(0));
  }

  void take_back(const Query& query) override {
    if (query.id != transfer_query_id) return general_->take_back(query);
    asking_ = nullptr;
  }

  /// The general strategy would spend an erase each time that it turned to a step of a transfer.
  void add_seed(const Case& seed) override {
    const Sequence messages = seed.messages();
    if (messages.size() == 1 || std::ranges::none_of(messages, is_transfer_step)) general_->add_seed(seed);
  }
  void add_token(const Bytes& token) override { general_->add_token(token); }

  std::vector<Case> take_valid() override {
    std::ranges::move(general_->take_valid(), std::back_inserter(valid_));
    return std::exchange(valid_, {});
  }

  SearchProgress progress() const override { return general_->progress(); }
  Learned learned() const override { return general_->learned(); }
  const DiagnosticMap* diagnostic_map() const override { return general_->diagnostic_map(); }

  Bytes save() const override {
    stored_transfers::SearchT stored;
    for (const Course& course : courses_)
      stored.transfers.push_back(std::make_unique<stored_transfers::ProgressT>(course.progress()));
    stored.general = general_->save();
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(stored_transfers::Search::Pack(builder, &stored));
    return seal(bytes_of(builder), transfers_kind, {});
  }

  // The transfers carry on even if the general strategy cannot, since starting again would cost erases.
  bool restore(ByteView saved) override {
    const auto stored = unpacked<stored_transfers::Search>(unseal(saved, transfers_kind, {}).value_or(""));
    if (!stored) return general_->restore(saved);
    for (Course& course : courses_) {
      for (const auto& progress : stored->transfers) {
        if (progress->recording == course.progress().recording) course.resume(*progress);
      }
    }
    return general_->restore(stored->general);
  }

 private:
  Course* choose() {
    const auto rank = [](const Course& course) {
      return std::tuple(course.is_stopped(), !course.is_within_variant(), course.has_tried_all(),
                        course.progress().next / (course.has_tried_all() ? 1 : variants_in_a_turn));
    };
    Course& first = *std::ranges::min_element(courses_, {}, rank);
    const bool is_due = first.is_within_variant() || !first.has_tried_all() ||
                        general_requests_ >= requests_between_random_variants;
    return !first.is_stopped() && is_due ? &first : nullptr;
  }

  SearchOptions search_;
  TransferOptions options_;
  std::unique_ptr<Strategy> general_;
  std::list<Course> courses_;
  Course* asking_ = nullptr;
  std::size_t general_requests_ = 0;  ///< since the last variant
  std::vector<Case> valid_;
};

}  // namespace

std::unique_ptr<Strategy> make_transfer_search(const SearchOptions& options, TransferOptions transfers,
                                               std::unique_ptr<Strategy> general) {
  if (transfers.transfers.empty()) return general;
  return std::make_unique<TransferSearch>(options, std::move(transfers), std::move(general));
}

}  // namespace feeler
