// The diagnostic requests that may be sent. An accepted request has already run, so the list starts
// with only those that read.
#pragma once

#include "host/core/diagnostics.hpp"
#include "host/device/guard/deny_list.hpp"

namespace feeler {

class AllowList {
 public:
  /// Read-only services, and the sessions that change nothing, less what `denied` denies.
  explicit AllowList(Protocol protocol, DenyList denied = {});

  /// Adds a service by name, perhaps narrowed to requests that go on with certain bytes:
  /// "ecu-reset", "routine-control 01 02 03", "manufacturer-service BA". The most dangerous requests
  /// are left out of their service, and have names of their own. Throws UsageError.
  void allow(const std::string& entry);

  bool allows(ByteView request) const;

  Protocol protocol() const { return protocol_; }
  /// Every allowed request starts with one of these.
  std::vector<Bytes> openings() const;

 private:
  struct Rule {
    Bytes start;
    bool exact = false;  ///< nothing may follow
  };

  bool is_denied(ByteView request) const;

  Protocol protocol_;
  DenyList denied_;
  std::vector<Rule> rules_;
  std::vector<std::string> hazards_allowed_;
};

}  // namespace feeler
