// The diagnostic requests that may be sent. An accepted request has already run, so the list starts
// with only those that read.
#pragma once

#include "host/core/diagnostics.hpp"
#include "host/device/guard/deny_list.hpp"
#include "host/device/guard/gate.hpp"

namespace feeler {

/// An *entry* names a service, perhaps narrowed to requests that go on with certain bytes: "ecu-reset",
/// "routine-control 01 02 03", "manufacturer-service BA". The most dangerous requests are left out of
/// their service, and have names of their own. The functions that take an entry throw UsageError.
class AllowList {
 public:
  /// Read-only services, and the sessions that change nothing, less what `denied` denies.
  explicit AllowList(Protocol protocol, DenyList denied = {});

  void allow(const std::string& entry);
  /// These requests are sent only as steps that the user has given, even if they are allowed too.
  void allow_in_setup(const std::string& entry);
  void set_budget(const std::string& entry, std::uint64_t count);
  /// feeler can compute keys: a seed request and its key may be steps, and no other key is sent.
  void allow_unlocking() { unlocks_ = true; }
  /// A request that the board file spells out. It counts as given, and the first release's list holds for it.
  void add_board_step(const Bytes& request);

  /// Whether a search may send it.
  bool allows(ByteView request) const;
  /// Whether it may be sent as a step, for a reason other than allows().
  bool allows_step(ByteView request, bool is_given = false) const;

  bool has_budget(ByteView request) const;

  Protocol protocol() const { return protocol_; }
  bool unlocks() const { return unlocks_; }
  /// Every request that a search may send starts with one of these.
  std::vector<Bytes> openings() const;
  /// The names of the requests that may be sent, erase or write, and have no budget.
  std::vector<std::string> writers_without_budget() const;
  /// For a Gate, along with allows().
  WearGuard wear_guard() const;

 private:
  struct Rule {
    Bytes start;
    bool exact = false;    ///< nothing may follow
    std::string hazard{};  ///< the name by which it was given, if that is a hazard's
  };
  using Rules = std::vector<Rule>;

  Rules parse(const std::string& entry) const;
  bool admits(const Rules& rules, ByteView request) const;
  bool covers(const Rules& rules, ByteView request) const;
  bool is_denied(ByteView request) const;
  std::vector<std::string> names_of(ByteView request) const;

  Protocol protocol_;
  DenyList denied_;
  Rules rules_, setup_only_;
  std::map<std::string, Rules> budgeted_;
  RequestCounts budgets_;
  std::set<Bytes> board_steps_;
  bool unlocks_ = false;
};

}  // namespace feeler
