// What links that are built on another link have in common.
#pragma once

#include "transports/link.hpp"

namespace feeler {

/// A `Kind` of link that owns an `Inner` one, and passes on its name, line control, diagnosis and faults.
template <class Kind, class Inner>
class Wrapper : public Kind {
 public:
  explicit Wrapper(std::unique_ptr<Inner> inner) : inner_(std::move(inner)) {}

  std::string name() const override { return inner_->name(); }
  bool set_line(Line line, bool asserted) override { return inner_->set_line(line, asserted); }
  Duration byte_time() const override { return inner_->byte_time(); }
  std::string diagnosis() const override { return inner_->diagnosis(); }

  LinkStats stats() const override {
    LinkStats total = this->stats_;
    for (const auto& [cause, count] : inner_->stats().faults) total.faults[cause] += count;
    return total;
  }

 protected:
  /// The inner link's diagnosis if it has one, since its trouble would cause ours.
  std::string unless_inner(const std::string& own) const {
    const std::string deeper = inner_->diagnosis();
    return deeper.empty() ? own : deeper;
  }
  Inner& inner() const { return *inner_; }
  std::optional<Bytes> counted(std::optional<Bytes> received) {
    if (received) this->stats_.received += received->size();
    return received;
  }
  void count_fault(std::string_view cause) { ++this->stats_.faults[std::string(cause)]; }

 private:
  std::unique_ptr<Inner> inner_;
};

}  // namespace feeler
