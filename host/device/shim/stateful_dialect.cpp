// A case that fits the shim's memory becomes an ordinary sweep with a longer prefix, so sweeps with
// different set-ups can be in flight together. A case that does not fit runs stepwise: one message for each
// round trip, with the host carrying the values.
#include "host/device/shim/stateful_dialect.hpp"

#include <algorithm>
#include <deque>

#include "feeler/wire.h"
#include "host/core/carry.hpp"
#include "host/device/shim/cases.hpp"

namespace feeler::shim {
namespace {

constexpr unsigned most_stepwise_tries = 5;

class StatefulDialect final : public Dialect {
 public:
  StatefulDialect(const DialectServices& services, std::unique_ptr<Dialect> shim)
      : faults_(services.faults), shim_(std::move(shim)) {}

  std::optional<DeviceInfo> open(Link& link, Time deadline, Incident* incident) override {
    auto info = shim_->open(link, deadline, incident);
    if (!info) return info;
    if (description_ && incident != nullptr && incident->place) incident->place = locate(*incident->place);
    outstanding_.clear();
    trail_.reset();
    description_.reset();
    if (!info->stateful) return info;

    Result fetched;
    if (info->max_input > case_overhead && ask(description_query(), fetched)) return std::nullopt;
    description_ = decode_description(fetched.reply.value_or(""));
    if (!description_ || description_->setup_size >= info->max_input) {
      throw UsageError(
          "the shim on " + link.name() + " is set to be stateful, but cannot run a case",
          "add firmware-shim/src/stateful.c to the firmware (from a static library, link with -u "
          "feeler_stateful), and keep setup_size below the size that its memory is for");
    }
    if (!info->reset_hook) {
      throw UsageError("the shim on " + link.name() + " is stateful, but has no reset hook",
                       "define feeler_reset(), which puts the target back in its first state, and pass it as "
                       "`reset`");
    }
    info->keeps_setup = true;
    info->reset_hook = false;
    info->replies = description_->replies;
    info->restores = description_->restores;
    info->max_case = max_case_ = info->max_input;
    info->max_input = max_input_ = max_case_ - std::max(description_->setup_size, case_overhead);
    return info;
  }

  void close() override { shim_->close(); }
  LinkError explain_silence() const override { return shim_->explain_silence(); }
  std::optional<Incident> probe() override { return shim_->probe(); }
  void set_patience(unsigned factor) override { shim_->set_patience(factor); }
  void set_habits(const Habits& habits) override { shim_->set_habits(habits); }

  SetupResult run_setup(const Setup& setup) override {
    return description_ ? SetupResult{} : shim_->run_setup(setup);
  }

  std::optional<Incident> fix_up(Input& input) override {
    // The device fixes up such a message on every run, once it has the values.
    return description_ && has_carry(input) ? std::nullopt : shim_->fix_up(input);
  }

  bool has_room() const override {
    return shim_->has_room() && (outstanding_.empty() || !outstanding_.back().parts.empty());
  }

  void send(const Query& query) override {
    if (!description_) return shim_->send(query);
    const Outstanding& added = outstanding_.emplace_back(Outstanding{.parts = encode(query)});
    for (const Query& part : added.parts) {
      trail_.reset();
      shim_->send(part);
    }
  }

  std::optional<Incident> receive(Answer& answer) override {
    if (!description_) return shim_->receive(answer);
    Outstanding& oldest = outstanding_.front();
    auto incident = oldest.parts.empty() ? run_stepwise(oldest, answer) : receive_parts(oldest, answer);
    if (!incident) outstanding_.pop_front();
    return incident;
  }

 private:
  struct Outstanding {
    std::deque<Query> parts;  ///< those that the shim dialect has yet to answer; none if it runs stepwise
    std::size_t answered = 0;
  };
  /// What has run since the target was last reset, if it ran stepwise.
  struct Progress {
    Sequence messages, replies;
  };

  /// Nothing if the case does not fit.
  std::deque<Query> encode(const Query& query) const {
    const bool one_by_one = query.wants.reply || std::ranges::any_of(query.candidates, has_carry);
    const bool is_plain = query.setup.empty() && !one_by_one && !has_carry(query.prefix + query.tail) &&
                          !query.input(0).starts_with(FEELER_CASE_MARK);
    if (is_plain) return {query};

    std::deque<Query> parts;
    if (!one_by_one) parts.push_back(encode_case(query));
    for (std::size_t i = 0; one_by_one && i < query.candidates.size(); ++i) {
      parts.push_back(encode_case({.setup = query.setup,
                                   .prefix = query.input(i),
                                   .candidates = {Bytes()},
                                   .wants = query.wants,
                                   .raw = query.raw}));
    }
    for (Query& part : parts) {
      for (std::size_t i = 0; i < part.candidates.size(); ++i) {
        if (part.input_size(i) > max_case_) return {};
      }
      // The shim dialect expects each candidate to take as much longer as there are steps here.
      if (!description_->restores) part.setup.resize(query.setup.size());
    }
    return parts;
  }

  std::optional<Incident> receive_parts(Outstanding& oldest, Answer& answer) {
    for (; !oldest.parts.empty(); oldest.parts.pop_front()) {
      const std::size_t count = oldest.parts.front().candidates.size();
      Answer part{.results = std::vector<Result>(count)};
      const auto incident = shim_->receive(part);
      if (answer.query.wants.reply && part.results[0].reply)
        part.results[0] = decode_with_reply(*part.results[0].reply, answer.query.wants);
      std::ranges::move(part.results, answer.results.begin() + static_cast<long>(oldest.answered));
      if (incident) return incident;
      oldest.answered += count;
    }
    return std::nullopt;
  }

  /// Turns a place among the parts into one among the queries.
  std::optional<Place> locate(Place place) const {
    for (std::size_t query = 0; query < outstanding_.size(); ++query) {
      std::size_t first = outstanding_[query].answered;
      if (outstanding_[query].parts.empty())
        return query == 0 ? std::optional(Place{0, first}) : std::nullopt;
      for (const Query& part : outstanding_[query].parts) {
        if (place.query-- == 0) return Place{query, first + place.candidate};
        first += part.candidates.size();
      }
    }
    return std::nullopt;
  }

  std::optional<Incident> ask(const Query& query, Result& result) {
    shim_->send(query);
    Answer answer{.results = std::vector<Result>(1)};
    const auto incident = shim_->receive(answer);
    result = std::move(answer.results[0]);
    return incident;
  }

  std::uint64_t repeats() const {
    const auto found = faults_.find("repeated requests");
    return found == faults_.end() ? 0 : found->second;
  }

  std::optional<Incident> run_stepwise(Outstanding& oldest, Answer& answer) {
    for (; oldest.answered < answer.results.size(); ++oldest.answered) {
      Sequence messages = answer.query.case_at(oldest.answered).messages();
      std::erase_if(messages, [&](const Input& message) { return with_values(message).size() > max_input_; });
      Result result{.outcome = Outcome::unknown};
      for (unsigned tries = 0; tries < most_stepwise_tries && result.outcome == Outcome::unknown; ++tries) {
        if (auto incident = run_steps(messages, answer.query, result)) return incident;
      }
      answer.results[oldest.answered] = std::move(result);
    }
    return std::nullopt;
  }

  /// Goes on from the trail if that leads here. Leaves `result` alone if a message may have run twice.
  std::optional<Incident> run_steps(const Sequence& messages, const Query& query, Result& result) {
    const bool leads_here = trail_ && trail_->messages.size() < messages.size() &&
                            std::equal(trail_->messages.begin(), trail_->messages.end(), messages.begin());
    if (!leads_here) trail_.emplace();
    Wants wants = query.wants;
    wants.reply = true;
    for (std::size_t step = trail_->messages.size(); step < messages.size(); ++step) {
      const Input& message = messages[step];
      const Input sent = with_values(message, trail_->messages, trail_->replies);
      const std::uint64_t repeats_before = repeats();
      Result fetched;
      if (auto incident = ask(encode_step(sent, step != 0, wants, query.raw && sent == message), fetched))
        return incident;
      if (step != 0 && repeats() != repeats_before) {
        trail_.reset();
        return std::nullopt;
      }
      Result got = decode_with_reply(fetched.reply.value_or(""), wants);
      trail_->messages.push_back(message);
      trail_->replies.push_back(got.reply.value_or(""));
      if (!query.wants.reply) got.reply.reset();
      if (step + 1 == messages.size()) result = std::move(got);
    }
    return std::nullopt;
  }

  const FaultCounts& faults_;
  std::unique_ptr<Dialect> shim_;
  std::optional<StatefulDescription> description_;  ///< set if the shim is stateful
  std::size_t max_case_ = 0, max_input_ = 0;
  std::deque<Outstanding> outstanding_;
  std::optional<Progress> trail_;
};

}  // namespace

std::unique_ptr<Dialect> with_cases(const DialectServices& services, std::unique_ptr<Dialect> shim) {
  return std::make_unique<StatefulDialect>(services, std::move(shim));
}

}  // namespace feeler::shim
