// The last check before a diagnostic request leaves. The dialect reaches its link only through this,
// so its own set-up, probes and keep-alives are held to the list too.
#pragma once

#include "base/error.hpp"
#include "host/device/guard/allow_list.hpp"
#include "host/device/guard/rate_limit.hpp"
#include "transports/link.hpp"

namespace feeler {

class GuardedChannel final : public Channel {
 public:
  /// All three must outlive it.
  GuardedChannel(Channel& inner, const AllowList& allowed, RateLimit& rate)
      : inner_(inner), allowed_(allowed), rate_(rate) {}

  /// Throws UsageError for a request that is not allowed.
  bool send(ByteView message) override {
    if (!allowed_.allows(message)) {
      throw UsageError("the guard refuses the request " + to_hex(message, " "),
                       "allow it by name in the board file's [guard] table, if that is safe");
    }
    rate_.wait();
    return inner_.send(message);
  }

  std::optional<Bytes> receive(Time deadline) override { return inner_.receive(deadline); }
  std::size_t max_message() const override { return inner_.max_message(); }
  std::string name() const override { return inner_.name(); }
  Duration byte_time() const override { return inner_.byte_time(); }
  LinkStats stats() const override { return inner_.stats(); }

 private:
  Channel& inner_;
  const AllowList& allowed_;
  RateLimit& rate_;
};

}  // namespace feeler
