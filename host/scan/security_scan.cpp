#include "host/scan/security_scan.hpp"

#include <algorithm>

#include "host/search/survey/mapping.hpp"

namespace feeler {
namespace {

constexpr unsigned highest_level = 0x7D, seeds_sampled = 4;
constexpr std::uint8_t too_many_attempts = 0x36, delay_not_over = 0x37;
constexpr Duration usual_delay = 10s, longest_delay = 40s;

class SecurityScan {
 public:
  SecurityScan(ScannedEcu& ecu, Protocol protocol) : ecu_(ecu), protocol_(protocol) {}

  bool is_locked_out() const { return is_locked_out_; }

  /// Returns the levels that gave a seed.
  std::vector<std::uint8_t> find_levels(SessionMap& session) {
    std::map<Bytes, Result> results;
    std::map<std::uint8_t, std::size_t> codes;
    for (unsigned level = 1; level <= highest_level && !is_locked_out_; level += 2) {
      const Bytes request = request_for(level);
      const Result& result = results[request] = ask(session.setup, request);
      const std::uint8_t code = survey::code_for(request, result).value_or(0);
      ++codes[code];
      if (code == nrc::no_service || code == nrc::service_not_in_session || code == nrc::kwp_not_in_session)
        break;
    }
    std::vector<std::uint8_t> levels;
    for (const auto& [request, result] : results) {
      const std::uint8_t code = survey::code_for(request, result).value_or(0);
      // What most levels get is this ECU's word for "no such level".
      const bool exists = code > nrc::no_sub_function && code != nrc::out_of_range &&
                          code != nrc::service_not_in_session && code != nrc::kwp_not_in_session &&
                          codes[code] <= highest_level / 4;
      survey::record(protocol_, session, request, result, exists);
      if (seed_in(result)) levels.push_back(byte_at(request, 1));
    }
    return levels;
  }

  SeedSamples sample(const Setup& setup, std::uint8_t level) {
    SeedSamples samples{level};
    const auto take = [&](std::vector<Bytes>& seeds) {
      if (const auto seed = seed_in(ask(setup, request_for(level)))) seeds.push_back(*seed);
    };
    for (unsigned i = 0; i < seeds_sampled && !is_locked_out_; ++i) {
      // Within a session, the standard lets an ECU repeat a seed that has had no key.
      ecu_.ask(setup, protocol_ == Protocol::uds ? "\x10\x01" : "\x10\x81");
      take(samples.seeds);
    }
    for (unsigned i = 0; i < seeds_sampled && !is_locked_out_ && reset(setup); ++i) take(samples.after_reset);
    return samples;
  }

 private:
  static Bytes request_for(unsigned level) { return one_byte(sid::security_access) + one_byte(level); }

  /// A seed of zeros says that the level is unlocked.
  static std::optional<Bytes> seed_in(const Result& result) {
    if (result.outcome != Outcome::complete || !result.reply ||
        result.reply->find_first_not_of('\0', 2) == Bytes::npos)
      return std::nullopt;
    return result.reply->substr(2);
  }

  /// Many ECUs give no seed for a while after they boot.
  Result ask(const Setup& setup, const Bytes& request) {
    for (Duration delay = usual_delay; !is_locked_out_; delay *= 2) {
      Result result = ecu_.ask(setup, request);
      const auto code = survey::code_for(request, result);
      is_locked_out_ = code == too_many_attempts || (code == delay_not_over && delay > longest_delay);
      if (code != delay_not_over || is_locked_out_) return result;
      ecu_.device().clock().sleep_for(delay);
      ecu_.connect();
    }
    return {.outcome = Outcome::refused};
  }

  bool reset(const Setup& setup) {
    if (!ecu_.device().config().reset) return ecu_.ask(setup, "\x11\x01").outcome == Outcome::complete;
    ecu_.device().reset();
    return true;
  }

  ScannedEcu& ecu_;
  Protocol protocol_;
  bool is_locked_out_ = false;
};

}  // namespace

std::vector<SeedSamples> scan_security(ScannedEcu& ecu, DiagnosticMap& map,
                                       const std::function<void(const std::string&)>& note) {
  SecurityScan scan(ecu, map.protocol);
  std::vector<SeedSamples> all;
  for (SessionMap& session : map.sessions) {
    for (const std::uint8_t level : scan.find_levels(session)) {
      if (std::ranges::count(all, level, &SeedSamples::level) == 0)
        all.push_back(scan.sample(session.setup, level));
    }
  }
  if (scan.is_locked_out()) note("the ECU reports a lockout, so no more seeds are asked for");
  return all;
}

}  // namespace feeler
