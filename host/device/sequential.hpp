// The base of dialects whose device takes one input at a time: a sweep is answered by sending each
// candidate.
#pragma once

#include "host/device/dialect.hpp"

namespace feeler {

class SequentialDialect : public Dialect {
 public:
  bool has_room() const final { return !outstanding_; }
  void send(const Query& /*query*/) final { outstanding_ = true; }

  std::optional<Incident> receive(Answer& answer) final {
    outstanding_ = false;
    for (std::size_t i = 0; i < answer.results.size(); ++i) {
      if (answer.results[i].outcome != Outcome::pending) continue;
      if (auto incident = run(answer, i)) return incident;
      if (!may_go_on_() && patience_ == 1) break;
    }
    return std::nullopt;
  }

  void set_patience(unsigned factor) final { patience_ = factor; }
  void on_progress(const std::function<bool()>& may_go_on) final { may_go_on_ = may_go_on; }

 protected:
  /// Runs this candidate and fills in its result. It may go on to those after it.
  virtual std::optional<Incident> run(Answer& answer, std::size_t index) = 0;

  void drop_outstanding() { outstanding_ = false; }
  unsigned patience() const { return patience_; }

 private:
  bool outstanding_ = false;
  unsigned patience_ = 1;
  std::function<bool()> may_go_on_ = [] { return true; };
};

/// What a device with no sweeps costs: a round trip for each candidate.
inline Costs sequential_costs(Duration round_trip, Duration byte_time) {
  return {.round_trip = round_trip, .per_query = round_trip, .per_byte = byte_time};
}

}  // namespace feeler
