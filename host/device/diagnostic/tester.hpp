// One request and its reply, with "busy", "response pending" and other requests' replies dealt with.
#pragma once

#include "host/device/diagnostic/diagnostic.hpp"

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

  /// Discards what has arrived, and forgets the strays.
  void start_afresh();
  /// What arrived since then, and was not taken for a reply.
  const std::vector<Bytes>& strays() const { return strays_; }
  /// Whether the last request got onto the link.
  bool was_sent() const { return was_sent_; }

  /// Counts a link fault, and makes the link suspect for a while.
  void note_fault(const std::string& cause);
  bool is_suspect() const { return suspect_for_ > 0; }
  /// Whether the link has repeated or delayed a reply. That is remembered for far longer.
  bool has_strays() const { return strays_for_ > 0; }
  /// Whether one reply is too little to go by.
  bool is_doubtful() const { return is_suspect() || has_strays(); }

  /// How long ago the last request went.
  Duration idle_time() const { return services_.clock.now() - last_sent_; }
  /// The longest time between requests since the last call.
  Duration take_longest_pause();

  Duration timeout() const;
  Duration round_trip() const { return round_trip_; }
  void set_patience(unsigned factor) { patience_ = factor; }

 private:
  bool send(ByteView request);
  std::optional<Bytes> await(ByteView request, const Expected& expected, Time limit);
  void drain();
  void keep_stray(Bytes message);

  DialectServices services_;
  const DiagnosticConfig& config_;
  Channel* channel_ = nullptr;

  std::vector<Bytes> strays_;
  unsigned suspect_for_ = 0, strays_for_ = 0;  ///< requests
  bool was_sent_ = false;
  Time last_sent_{};
  Duration longest_pause_{};
  Duration round_trip_{};  ///< a running mean; zero until a reply has come
  unsigned patience_ = 1;
};

}  // namespace feeler
