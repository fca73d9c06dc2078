// Takes one transfer through its variants, a request at a time.
#pragma once

#include "host/search/transfer/transfer_search.hpp"
#include "host/search/transfer/variants.hpp"
#include "host/search/transfer_search_generated.h"

namespace feeler::transfer {

class Course {
 public:
  /// Both options must outlive it.
  Course(const SearchOptions& search, const TransferOptions& options, const Sequence& recording);

  /// Nothing if the ECU or a budget has put an end to it.
  std::optional<Case> next();
  /// The result for what next() gave. True if that is worth a place in the queue.
  bool take(const Result& result);

  bool is_stopped() const { return is_stopped_; }
  bool is_within_variant() const { return variant_.has_value(); }
  /// Whether only random variants are left.
  bool has_tried_all() const { return !progress_.start.empty() && progress_.next >= count(); }

  const stored_transfers::ProgressT& progress() const { return progress_; }
  void resume(const stored_transfers::ProgressT& progress);

 private:
  /// The probes for the ends of the accepted range of addresses, which follow the listed variants.
  std::size_t edge_probes() const;
  std::size_t count() const { return listed_.size() + edge_probes(); }
  std::optional<Variant> edge_probe(std::size_t number) const;
  std::optional<Variant> variant_at(std::size_t number) const;
  bool may_vary(const Bytes& request) const;
  bool is_worth_trying(const Variant& variant) const;
  void begin(const Bytes& start, ByteView reply);
  void learn_start(const Bytes& start, const Result& result);
  void learn_edge(const Bytes& accepted);
  void advance();
  void stop(const std::string& why);
  void say(const std::string& text) const;

  const SearchOptions& search_;
  const TransferOptions& options_;
  Transfer transfer_;
  stored_transfers::ProgressT progress_;
  std::vector<Variant> listed_;
  Sequence starts_;                 ///< those still to be tried, the next last
  std::optional<Variant> variant_;  ///< what is left of the one in hand
  bool is_first_step_ = true;
  unsigned silent_starts_ = 0;
  std::vector<Setup> refused_setups_;
  bool is_stopped_ = false;
};

}  // namespace feeler::transfer
