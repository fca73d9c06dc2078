// A negative reply does not say which request it answers, so one repeated or late frame would shift
// every later verdict by one. Requests therefore go in short rounds that end with a check, and a
// round counts only if no reply was left over. While the link is suspect, a round is one request,
// and a verdict has to come twice. A repeated reply and a lost one cancel out within a round, so on a
// link that has had strays every round runs twice.
#include "host/device/diagnostic/diagnostic.hpp"

#include <algorithm>
#include <utility>

#include "base/scoped_value.hpp"
#include "host/device/diagnostic/evidence.hpp"
#include "host/device/diagnostic/pulse.hpp"
#include "host/device/diagnostic/replies.hpp"
#include "host/device/diagnostic/session.hpp"
#include "host/device/sequential.hpp"

namespace feeler {
namespace {

constexpr std::size_t longest_round = 16;
constexpr int most_rounds_for_one = 10;
/// A reply that comes after its timeout doubles the next one, up to this factor.
constexpr unsigned most_slowness = 16;

struct Round {
  std::vector<Bytes> replies;      ///< to the first requests
  bool silent = false;             ///< the request after those got none
  std::optional<Bytes> unmatched;  ///< what came in its place
  bool is_set_up = true;           ///< if not, nothing ran
  std::optional<Result> refusal;   ///< of the set-up
  bool crossed = false;            ///< a reply was left over, so others may be misplaced
  Health health = Health::steady;

  bool counts() const {
    return is_set_up && !crossed && (health == Health::steady || health == Health::stalled);
  }
  /// Drops the replies from the first that differs.
  void keep_those_in(const std::vector<Bytes>& other) {
    const auto differs = std::ranges::mismatch(replies, other).in1;
    silent = silent && differs == replies.end();
    replies.erase(differs, replies.end());
  }
};

std::optional<Fault> fault_of(Health health) {
  if (health == Health::dead) return Fault{.cause = Fault::Cause::silence};
  if (health == Health::rebooted || health == Health::was_away) return Fault{.cause = Fault::Cause::reboot};
  return std::nullopt;
}

class DiagnosticDialect final : public SequentialDialect {
 public:
  DiagnosticDialect(const DialectServices& services, DiagnosticConfig config)
      : clock_(services.clock),
        services_(services),
        config_(std::move(config)),
        tester_(services, config_),
        session_(clock_, config_, tester_),
        link_free_(clock_) {}

  std::optional<DeviceInfo> open(Link& link, Time deadline, Incident* incident) override {
    close();
    drop_outstanding();
    link_name_ = link.name();
    tester_.attach(link);
    tester_.set_patience(1);
    if (incident != nullptr && incident->evidence.empty()) incident->evidence = tester_.take_exchanges();
    if (!session_.make_contact(deadline) || !read_evidence(incident)) return std::nullopt;
    // Triage also waits with no input, to see whether the ECU reboots by itself. That has to show.
    if (patience() > 1) enter_watched_session();
    keep_alive_ = clock_.spawn([this] { keep_session_alive(); });
    DiagnosticInfo info = config_.info;
    info.protocol = protocol();
    info.openings = config_.allowed.openings();
    info.vin = identity_->vin;
    return DeviceInfo{.identity = identity_->firmware,
                      .max_input = tester_.channel().max_message(),
                      .min_input = 1,
                      .setups = config_.sessions,
                      .costs = sequential_costs(std::max(tester_.round_trip(), services_.gate.spacing()),
                                                tester_.channel().byte_time()),
                      .diagnostics = std::move(info)};
  }

  void close() override { keep_alive_ = Task(); }

  LinkError explain_silence() const override {
    return {"no ECU answers \"tester present\" on " + link_name_,
            "check its power and ignition, the bit rate, and the request and reply addresses"};
  }

  std::optional<Incident> probe() override {
    const Turn turn(*this);
    session_.end_case();
    const auto fault = fault_of(session_.check());
    return fault ? std::optional(Incident{*fault}) : std::nullopt;
  }

  SetupResult run_setup(const Setup& setup) override {
    const Turn turn(*this);
    if (!services_.gate.can_afford(session_.steps_into(setup), is_search())) return refuse_setup();
    is_affordable_ = true;
    tester_.take_exchanges();
    const auto reply = session_.enter(setup);
    failed_setup_ = {.is_set_up = !reply};
    if (!reply) return {};
    if (!reply->empty())
      failed_setup_.refusal = {.outcome = Outcome::blocked, .detail = code_of(*reply), .reply = reply};
    failed_setup_.health = session_.check();
    return {fault_of(failed_setup_.health), failed_setup_.refusal};
  }

  bool setup_has_lapsed() const override { return !is_affordable_ || session_.has_lapsed(); }

 private:
  /// Triage is more patient than the search, and may use the reserve of a budget. So may a replay.
  bool is_search() const { return patience() == 1 && !is_raw_; }

  SetupResult refuse_setup() {
    if (!services_.gate.can_afford(config_.setup, is_search())) {
      throw UsageError("the board's set-up has used up its budget",
                       "raise \"budget\" under [guard] to go on");
    }
    is_affordable_ = false;
    clock_.sleep_for(1ms);  // or a search that is refused everything would let no time pass
    failed_setup_ = {.is_set_up = false,
                     .refusal = Result{.outcome = Outcome::refused, .detail = over_budget}};
    return {.refusal = failed_setup_.refusal};
  }

  /// Reads the identity once, and the trouble codes at the start and after a fault. False if the ECU is gone.
  bool read_evidence(Incident* incident) {
    const bool is_first = !identity_;
    if (!is_first && (incident == nullptr || !first_codes_)) return true;
    if (is_first) identity_ = EcuIdentity();
    if (is_first && config_.reads_identity) identity_ = read_identity(config_, tester_);
    const auto codes = read_trouble_codes(config_, tester_);
    if (is_first) first_codes_ = codes;
    for (const std::string& code : codes.value_or(std::set<std::string>())) {
      if (incident != nullptr && !first_codes_->contains(code))
        incident->evidence += "new trouble code " + code + "\n";
    }
    return codes || session_.make_contact(clock_.now() + config_.recovery_time);
  }

  bool enter(const Setup& setup) {
    failed_setup_ = {};
    services_.require_setup(setup);
    return failed_setup_.is_set_up;
  }

  /// Sole use of the link, among the caller and the keep-alive task.
  struct Turn {
    explicit Turn(DiagnosticDialect& dialect) : owner(dialect) {
      while (owner.is_keeping_alive_) owner.link_free_.wait_until(never);
      ++owner.turns_;
      owner.tester_.set_patience(owner.patience());
    }
    ~Turn() {
      --owner.turns_;
      owner.link_free_.notify();
    }
    DiagnosticDialect& owner;
  };

  // If the link breaks this task ends, and the next query meets the same error.
  void keep_session_alive() {
    for (;;) {
      clock_.sleep_for(session_.keep_alive_due());
      while (turns_ != 0) link_free_.wait_until(never);
      const Turn turn(*this);
      const ScopedValue keeping_alive(is_keeping_alive_, true);
      if (session_.keep_alive_due() == 0s) session_.keep_alive();
    }
  }

  Protocol protocol() const { return config_.protocol(); }
  bool is_suppressed(ByteView request) const { return audible(protocol(), request) != request; }
  bool is_repeatable(ByteView request) const {
    const std::uint8_t service = byte_at(request, 0);
    return service_of(protocol(), service).read_only || service == sid::session_control;
  }
  /// An emissions request may end any other session.
  static bool is_obd(ByteView request) { return byte_at(request, 0) < sid::session_control; }

  bool is_refused(const Query& query, ByteView request) const {
    const Gate& gate = services_.gate;
    return !gate.allows(request, query.raw) || !gate.allows_all(query.setup) ||
           !gate.can_afford({Bytes(request)}, is_search());
  }

  /// The requests from `index` on that can share a round.
  Sequence gather(const Query& query, std::size_t index) const {
    Sequence requests;
    for (; index < query.candidates.size() && requests.size() < longest_round; ++index) {
      Bytes request = query.input(index);
      if (is_refused(query, request) || !service_of(protocol(), byte_at(request, 0)).read_only ||
          is_suppressed(request) || is_obd(request)) {
        break;
      }
      requests.push_back(std::move(request));
    }
    return requests;
  }

  std::optional<Incident> run(Answer& answer, std::size_t index) override {
    const Turn turn(*this);
    const Query& query = answer.query;
    const ScopedValue raw(is_raw_, query.raw);
    if (is_refused(query, query.input(index))) {
      answer.results[index].outcome = Outcome::refused;
      if (!query.raw && !services_.gate.can_afford({query.input(index)}, is_search()))
        answer.results[index].detail = over_budget;
      return std::nullopt;
    }
    if (!query.raw) session_.drop_changes();
    if (is_injection(query.input(index))) {
      const auto fault = run_injection(query.setup, query.input(index), answer.results[index]);
      return fault ? std::optional(Incident{*fault, Place{0, index}}) : std::nullopt;
    }
    if (const Bytes request = query.input(index);
        query.raw && session_.is_unlock_step(request) && services_.gate.is_given_step(request)) {
      const auto fault = run_unlock_step(query.setup, request, answer.results[index]);
      return fault ? std::optional(Incident{*fault, Place{0, index}}) : std::nullopt;
    }

    int silences = 0;
    if (const Sequence requests = gather(query, index); requests.size() > 1 && !tester_.is_suspect()) {
      Round round = run_round(query.setup, requests, false);
      if (round.counts() && !round.silent && tester_.has_strays()) {
        const std::vector<Bytes> first = std::move(round.replies);
        round = run_round(query.setup, requests, false);
        if (round.counts()) round.keep_those_in(first);
      }
      if (const auto fault = fault_of(round.health)) {
        return Incident{*fault,
                        round.silent ? std::optional(Place{0, index + round.replies.size()}) : std::nullopt};
      }
      // With strays about, the replies before a silence have come only once.
      if (round.counts() && !(round.silent && tester_.has_strays())) {
        const std::size_t first = index;
        for (const Bytes& reply : round.replies) {
          if (session_.lapses_by(query.input(index), reply, query.raw)) break;
          answer.results[index++] = verdict_of(protocol(), reply);
        }
        if (index == first + requests.size()) return std::nullopt;
        silences = round.silent && index == first + round.replies.size() ? 1 : 0;
      }
    }
    const auto fault = run_alone(query, query.input(index), silences, answer.results[index]);
    return fault ? std::optional(Incident{*fault, Place{0, index}}) : std::nullopt;
  }

  std::optional<Fault> run_injection(const Setup& setup, const Bytes& input, Result& result) {
    if (!enter(setup)) {
      result = failed_setup_.refusal.value_or(Result{.outcome = Outcome::unknown});
      return fault_of(failed_setup_.health);
    }
    // The ECU's buffer must hold nothing that matters, should a broken frame make it run that again.
    session_.keep_alive();
    if (const auto fault = fault_of_pulse(tester_.inject(input))) return fault;
    // A session may end with its connection, and an ECU may be deaf until a broken message has timed out.
    const auto kind = injection::kind_of(input);
    const Health health = session_.check(kind == injection::Kind::doip);
    const auto fault =
        health == Health::was_away && kind != injection::Kind::raw ? std::nullopt : fault_of(health);
    if (!fault) result = {.outcome = Outcome::unknown};
    return fault;
  }

  /// No probe follows a seed, since the ECU may forget it at any other request.
  std::optional<Fault> run_unlock_step(const Setup& setup, const Bytes& request, Result& result) {
    if (!enter(setup)) {
      result = failed_setup_.refusal.value_or(Result{.outcome = Outcome::unknown});
      return fault_of(failed_setup_.health);
    }
    result = {.outcome = Outcome::refused};
    if (is_key(request) && !session_.awaits(request)) return std::nullopt;
    result = {};
    const auto reply = session_.replay_unlock_step(request);
    const bool awaits_key = is_seed_request(request) && is_positive(reply);
    if (const auto fault = awaits_key ? std::nullopt : fault_of(session_.check())) return fault;
    result = {.outcome = reply ? Outcome::complete : Outcome::unknown};
    if (reply && !reply->empty()) result = verdict_of(protocol(), *reply);
    return std::nullopt;
  }

  Round run_round(const Setup& setup, const Sequence& requests, bool keep_change) {
    if (!enter(setup)) return failed_setup_;
    Round round;
    tester_.start_afresh();
    for (const Bytes& request : requests) {
      auto reply = session_.ask(request);
      round.silent = !reply;
      round.unmatched = tester_.unmatched();
      if (round.silent) break;
      if (warns_of_lockout(*reply)) services_.gate.close_for(request.substr(0, 1));
      round.replies.push_back(std::move(*reply));
    }
    round.health = check_after(requests.front(), round, keep_change);
    for (const Bytes& stray : tester_.strays()) {
      const auto is_for = [&](const Bytes& request) { return could_answer(protocol(), request, stray); };
      if (std::ranges::none_of(requests, is_for)) continue;
      // An ECU that was merely slow still sends its reply.
      if (round.silent && round.health == Health::was_away) round.health = Health::stalled;
      if (requests.size() > 1 || round.silent || !agree(stray, round.replies.front())) round.crossed = true;
    }
    if (round.crossed) tester_.note_fault("repeated or late replies");
    return round;
  }

  /// Requests that are meant to change the ECU's state run alone, and so are `first`.
  Health check_after(const Bytes& first, const Round& round, bool keep_change) {
    const bool accepted = round.silent ? is_suppressed(first) : is_positive(round.replies.front());
    if (is_transfer_step(first) && (accepted || round.silent))
      session_.note_transfer_step(first, keep_change);
    if (is_reset(protocol(), first) && (accepted || round.silent)) {
      return session_.note_reset(first) ? Health::steady : Health::dead;
    }
    if (byte_at(first, 0) != sid::session_control) return session_.check(is_obd(first));
    if (!accepted && !round.silent) return session_.check();
    session_.note_change(first, keep_change && !round.silent);
    // Entering a bootloader's session restarts the ECU.
    const Health health = session_.check(true);
    return health == Health::dead ? health : Health::steady;
  }

  /// Repeats one request until its verdict is sure. It has gone unanswered `silences` times so far.
  std::optional<Fault> run_alone(const Query& query, const Bytes& request, int silences, Result& result) {
    std::vector<Bytes> earlier;
    std::optional<Bytes> unmatched;
    unsigned slowness = 1;
    for (int rounds = 0; rounds < most_rounds_for_one; ++rounds) {
      const bool was_doubtful = tester_.is_doubtful();
      tester_.set_patience(patience() * slowness);
      const Round round = run_round(query.setup, {request}, query.raw);
      tester_.set_patience(patience());
      const bool cleared = round.health == Health::was_away && try_watched(request) == Health::stalled;
      if (const auto fault = fault_of(round.health); fault && !cleared) return fault;
      if (!round.is_set_up) {
        result = round.refusal.value_or(Result{.outcome = Outcome::unknown});
        return std::nullopt;
      }
      if (round.health == Health::lapsed && (round.silent || !is_obd(request))) {
        if (is_repeatable(request)) continue;
        break;
      }
      if (round.crossed) {
        if (round.silent) slowness = std::min(2 * slowness, most_slowness);
        if (is_repeatable(request)) continue;
        break;
      }
      // A reply that does not fit the request is shown, unless it may well be a stray.
      const bool is_own =
          round.unmatched && (is_repeatable(request) ? round.unmatched == unmatched : !was_doubtful);
      if (is_own) {
        result = {.outcome = Outcome::unknown, .reply = round.unmatched};
        return std::nullopt;
      }
      if (round.unmatched) unmatched = round.unmatched;
      if (round.silent) {
        if (is_suppressed(request)) return judge_suppressed(query, request, result);
        if (++silences < (tester_.is_suspect() ? 4 : 2)) continue;
        if (try_watched(request) == Health::rebooted) return fault_of(Health::rebooted);
        break;
      }
      if (std::exchange(silences, 0) > 0) tester_.note_fault("unanswered requests");
      const Bytes& reply = round.replies.front();
      if (rounds == 0 && session_.lapses_by(request, reply, query.raw)) continue;
      // A positive reply that was not asked for is most likely a probe's, come late.
      if (is_suppressed(request) && is_positive(reply) && is_repeatable(request)) {
        return judge_suppressed(query, request, result);
      }
      // Where silence is the usual answer, one stray is enough to pass for a reply.
      const bool needs_repeat = tester_.is_doubtful() || is_suppressed(request);
      // A reply that holds a counter is never the same twice, and has to agree three times.
      const auto agrees = [&](const Bytes& other) { return agree(other, reply); };
      const bool repeated =
          std::ranges::count(earlier, reply) > 0 || std::ranges::count_if(earlier, agrees) > 1;
      if (!needs_repeat || !is_repeatable(request) || repeated) {
        result = verdict_of(protocol(), reply);
        return std::nullopt;
      }
      earlier.push_back(reply);
    }
    result = {.outcome = Outcome::unknown};
    return std::nullopt;
  }

  /// Silence means yes, or a lost frame. Where it is harmless, asking aloud tells which.
  std::optional<Fault> judge_suppressed(const Query& query, const Bytes& request, Result& result) {
    std::optional<Fault> fault;
    if (is_repeatable(request)) {
      fault = run_alone(query, audible(protocol(), request), 0, result);
    } else {
      result.outcome = tester_.is_suspect() ? Outcome::unknown : Outcome::complete;
    }
    if (result.outcome == Outcome::complete) result = {.outcome = Outcome::complete, .detail = 0x100};
    return fault;
  }

  /// Enters a session in which a reboot shows, and returns the way in. Null if there is none.
  const Setup* enter_watched_session() {
    if (!session_.has_witnesses()) return nullptr;
    for (const Setup& setup : config_.sessions) {
      const auto is_plain = [&](const Bytes& step) {
        return byte_at(step, 0) == sid::session_control && !starts_bootloader(protocol(), step);
      };
      if (std::ranges::all_of(setup, is_plain) && enter(setup) && session_.is_watched()) return &setup;
    }
    return nullptr;
  }

  /// A quick reboot leaves no trace in the default session, so this runs the request in another.
  std::optional<Health> try_watched(const Bytes& request) {
    if (session_.is_watched() || is_obd(request) || !service_of(protocol(), byte_at(request, 0)).read_only) {
      return std::nullopt;
    }
    const Setup* const setup = enter_watched_session();
    return setup != nullptr ? std::optional(run_round(*setup, {request}, false).health) : std::nullopt;
  }

  Clock& clock_;
  DialectServices services_;
  DiagnosticConfig config_;
  Tester tester_;
  Session session_;
  std::string link_name_;
  unsigned turns_ = 0;  ///< of the caller, whose calls may nest
  bool is_keeping_alive_ = false;
  bool is_raw_ = false;        ///< of the query that is running
  bool is_affordable_ = true;  ///< the last set-up was within its budgets
  std::optional<EcuIdentity> identity_;
  std::optional<std::set<std::string>> first_codes_;
  Round failed_setup_;
  Signal link_free_;
  Task keep_alive_;
};

}  // namespace

std::vector<Setup> sessions_allowed_by(const AllowList& allowed) {
  const bool uds = allowed.protocol() == Protocol::uds;
  const Bytes extended = "\x10\x03";
  std::vector<Setup> sessions;
  for (const Bytes& opening : allowed.openings()) {
    if (opening.size() != 2 || byte_at(opening, 0) != sid::session_control || !allowed.allows(opening) ||
        opening == (uds ? "\x10\x01" : "\x10\x81")) {
      continue;
    }
    if (uds && opening == extended) {
      sessions.insert(sessions.begin(), {opening});
    } else {
      // Most UDS servers open their other sessions only from the extended one.
      sessions.push_back(uds && allowed.allows(extended) ? Setup{extended, opening} : Setup{opening});
    }
  }
  return sessions;
}

std::vector<Bytes> probes_allowed_by(const AllowList& allowed) {
  std::vector<Bytes> probes{Bytes("\x3e\x00", 2)};
  if (allowed.protocol() == Protocol::kwp) probes = {"\x3e\x01", one_byte(sid::tester_present)};
  std::erase_if(probes, [&](const Bytes& probe) { return !allowed.allows(probe); });
  return probes;
}

std::unique_ptr<Dialect> make_diagnostic_dialect(const DialectServices& services, DiagnosticConfig config) {
  if (probes_allowed_by(config.allowed).empty()) {
    throw UsageError(
        "the deny-list covers \"tester present\" (3E), by which feeler knows that the ECU is alive",
        "narrow the deny-list");
  }
  return std::make_unique<DiagnosticDialect>(services, std::move(config));
}

}  // namespace feeler
