// One request and its reply, with "busy", "response pending" and other requests' replies dealt with.
#pragma once

#include <deque>

#include "host/device/diagnostic/diagnostic.hpp"
#include "transports/injection/player.hpp"

namespace feeler {

class Tester {
 public:
  using Expected = std::function<bool(const Bytes& reply)>;

  /// `config` must outlive it.
  Tester(const DialectServices& services, const DiagnosticConfig& config);

  /// Throws UsageError if the link does not carry messages.
  void attach(Link& link);
  const Channel& channel() const { return *channel_; }

  /// The final reply, or nothing after silence. If it is not the `expected` one it counts as a
  /// stray, and is returned only when no better one comes.
  std::optional<Bytes> ask(ByteView request, const Expected& expected = {});
  /// Sends `request` where the guard has allowed `guarded`: a computed key in place of a recorded one.
  std::optional<Bytes> ask_as(ByteView request, ByteView guarded, const Expected& expected = {});
  /// Sends traffic below diagnostics, on a link that can, and drops what answers it.
  injection::Pulse inject(ByteView input);
  /// After silence: the one message that came instead, and does not fit the request.
  const std::optional<Bytes>& unmatched() const { return unmatched_; }
  std::uint64_t requests() const { return requests_; }

  /// Discards what has arrived, and forgets the strays. From now on a broken link is an error again.
  void start_afresh();
  /// What arrived since then, and was not taken for a reply.
  const std::vector<Bytes>& strays() const { return strays_; }

  /// Counts a link fault, and makes the link suspect for a while.
  void note_fault(const std::string& cause);
  bool is_suspect() const { return suspect_for_ > 0; }
  /// Whether the link has repeated or delayed a reply. That is remembered for far longer.
  bool has_strays() const { return strays_for_ > 0; }
  /// Whether one reply is too little to go by.
  bool is_doubtful() const { return is_suspect() || has_strays(); }

  /// How long ago the last exchange ended.
  Duration idle_time() const { return services_.clock.now() - last_exchange_; }
  /// Some ECUs restart their session timer only at "tester present" and at session control.
  Duration time_since_present() const { return services_.clock.now() - last_present_; }
  /// The longest such time since the last call.
  Duration take_longest_pause();

  Duration timeout() const;
  Duration round_trip() const { return round_trip_; }
  void set_patience(unsigned factor) { patience_ = factor; }

  /// The latest exchanges that were noted, in words. An injection has its own words in place of a reply.
  void note_exchange(ByteView request, const std::optional<Bytes>& reply);
  std::string take_exchanges();

 private:
  std::optional<Bytes> exchange(ByteView request, ByteView guarded, const Expected& expected);
  bool send(ByteView request, ByteView guarded);
  void reconnect();
  void take_timing(ByteView reply);
  Duration wait_for(ByteView request) const;
  std::optional<Bytes> await(ByteView request, const Expected& expected, Time limit);
  void drain();
  void keep_stray(Bytes message);

  DialectServices services_;
  const DiagnosticConfig& config_;
  Channel* channel_ = nullptr;

  std::vector<Bytes> strays_;
  unsigned suspect_for_ = 0, strays_for_ = 0;  ///< requests
  std::optional<Bytes> unmatched_;
  std::deque<std::pair<Bytes, std::optional<Bytes>>> exchanges_;
  std::uint64_t requests_ = 0;
  bool may_restart_ = false;  ///< a request has gone after which the ECU may break the link
  Time last_sent_{}, last_exchange_{}, last_present_{};
  Duration announced_p2_{}, announced_p2_star_{};
  Duration longest_pause_{};
  Duration round_trip_{};  ///< a running mean; zero until a reply has come
  unsigned patience_ = 1;
};

}  // namespace feeler
