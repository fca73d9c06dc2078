#include "host/device/console/console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "host/core/carry.hpp"
#include "host/device/console/burst_check.hpp"
#include "host/device/console/terminal.hpp"
#include "host/device/sequential.hpp"

namespace feeler {
namespace {

using End = Terminal::End;

constexpr Duration usual_timeout = 1s;
constexpr int most_line_tries = 6, damaged_before_burst_check = 3;
constexpr unsigned suspect_lines = 256;
constexpr std::size_t most_tokens = 4096;

/// A text file's last line end is not part of the line.
ByteView line_of(ByteView input) {
  if (input.ends_with('\n')) input.remove_suffix(1);
  if (input.ends_with('\r')) input.remove_suffix(1);
  return input;
}

std::optional<Fault> fault_of(const Terminal::Reply& reply) {
  if (reply.end == End::crash) return Fault{.cause = Fault::Cause::exception, .pc = reply.pc};
  if (reply.end == End::banner) return Fault{.cause = Fault::Cause::reboot};
  return std::nullopt;
}

class ConsoleDialect final : public SequentialDialect {
 public:
  ConsoleDialect(const DialectServices& services, ConsoleConfig config)
      : services_(services), config_(std::move(config)), terminal_(services, config_) {}

  std::optional<DeviceInfo> open(Link& link, Time deadline, Incident* /*incident*/) override {
    drop_outstanding();
    trail_ = {};
    link_name_ = link.name();
    terminal_.attach(link);
    while (!answers()) {
      if (services_.clock.now() >= deadline) return std::nullopt;
    }
    for (const Input& line : config_.setup) {
      Result result;
      if (run_line(line, result)) return std::nullopt;
      if (result.outcome == Outcome::incorrect) {
        throw UsageError(fmt::format("the set-up line {} is {}: {}", quote(line), name_of(result.outcome),
                                     quote(result.reply.value_or(""))),
                         "correct \"setup\" in the board file");
      }
    }
    return DeviceInfo{.max_input = config_.max_line,
                      .min_input = 1,  // on many consoles an empty line repeats the last command
                      .costs = sequential_costs(*round_trip_, link.byte_time()),
                      .replies = config_.carries_values};
  }

  LinkError explain_silence() const override {
    if (ignored_probe_) {
      return {
          "the console on " + link_name_ + " prints its prompt, but does not answer",
          "check the wire to its RX pin, flow control, and \"line_ending\" and \"probe\" in the board file"};
    }
    const std::string output = terminal_.last_output();
    if (output.empty()) {
      return {"no console answers on " + link_name_,
              "check the power, the baud rate, and \"line_ending\" and \"probe\" in the board file"};
    }
    return {fmt::format("no prompt from {}, whose output ends with {}", link_name_, quote(output)),
            "check the baud rate, and set \"prompt\" in the board file's [console] table"};
  }

  std::optional<Incident> probe() override {
    const auto fault = recover();
    return fault ? std::optional(Incident{*fault}) : std::nullopt;
  }

 private:
  Duration timeout() const { return services_.timeout.value_or(usual_timeout * patience()); }

  bool answers() {
    // Asking often also stops a bootloader's countdown.
    if (terminal_.recover(250ms, true).end != End::prompt) return false;
    // A boot ends in a prompt even if the board cannot hear, and every input would then look like a hang.
    const Duration wait = std::max(timeout(), usual_timeout);
    ignored_probe_ = terminal_.recover(wait, true).end != End::prompt;
    if (!ignored_probe_ && !round_trip_) round_trip_ = terminal_.measure(wait);
    return !ignored_probe_ && round_trip_;
  }

  std::optional<Fault> recover() {
    for (int tries = 0; tries < 3; ++tries) {
      const Terminal::Reply reply = terminal_.recover(timeout(), false);
      if (reply.end == End::prompt) return std::nullopt;
      if (auto fault = fault_of(reply)) return fault;
    }
    return Fault{.cause = Fault::Cause::silence};
  }

  std::optional<Incident> run(Answer& answer, std::size_t index) override {
    if (const auto fault = fault_of(terminal_.listen())) return Incident{*fault};
    const Input written = answer.query.input(index);
    const Input input = config_.carries_values ? trail_.with_values(written) : written;
    if (input != written && (input.size() > config_.max_line || !services_.gate.allows(input))) {
      answer.results[index].outcome = Outcome::refused;
      return std::nullopt;
    }
    Result result;
    if (const auto fault = run_line(input, result)) return Incident{*fault, Place{0, index}};
    for (Bytes& token : tokens_in(result.reply.value_or(""), input)) {
      if (tokens_.size() < most_tokens && tokens_.insert(token).second)
        answer.tokens.push_back(std::move(token));
    }
    if (config_.carries_values) trail_.add(written, result.reply.value_or(""));
    answer.results[index] = std::move(result);
    return std::nullopt;
  }

  // Replies carry no checksum. Once an echo has shown that the line damages bytes, a verdict has to
  // come twice.
  std::optional<Fault> run_line(ByteView input, Result& result) {
    const ByteView line = line_of(input);
    if (suspect_for_ > 0) --suspect_for_;
    std::optional<Result> earlier;
    for (int tries = 0, damaged = 0; tries < most_line_tries; ++tries) {
      services_.gate.pass(input);
      const Terminal::Reply reply = terminal_.type(line, timeout());
      if (auto fault = fault_of(reply)) return fault;
      if (auto fault = reply.end == End::prompt ? std::nullopt : recover()) return fault;
      // Without an echo, a line that has lost its end shows only as silence.
      const bool seems_cut = reply.end == End::garbled
                                 ? ++damaged == damaged_before_burst_check
                                 : reply.end == End::timeout && reply.text.empty() && !terminal_.has_echo();
      if (reply.end == End::prompt) longest_passed_ = std::max(longest_passed_, line.size());
      if (auto fault = seems_cut ? check_bursts(line) : std::nullopt) return fault;
      if (reply.end == End::garbled) {
        ++services_.faults["damaged echoes"];
        suspect_for_ = suspect_lines;
        continue;
      }
      result = judge(reply, line);
      const bool repeated = earlier && earlier->outcome == result.outcome && earlier->detail == result.detail;
      if (suspect_for_ == 0 || repeated) return std::nullopt;
      earlier = result;
    }
    result = {.outcome = Outcome::unknown};
    return std::nullopt;
  }

  /// Throws if the console needs `byte_gap`. That is no LinkError, since opening the link again cannot help,
  /// and the line is not to blame.
  std::optional<Fault> check_bursts(ByteView line) {
    if (line.size() <= longest_passed_ || line.size() >= shortest_checked_) return std::nullopt;
    if (const auto gap = byte_gap_needed(terminal_, line)) {
      throw Error(
          ExitStatus::link,
          fmt::format("the console on {} loses part of a line of {} bytes that is typed at once, and none "
                      "when it is typed slowly",
                      link_name_, line.size()),
          fmt::format("set byte_gap = \"{}ms\" under [link], or lower the baud rate", *gap / 1ms));
    }
    shortest_checked_ = line.size();
    return recover();
  }

  Result judge(const Terminal::Reply& reply, ByteView line) const {
    Result result{.outcome = outcome_of(reply), .detail = shape_of(reply.text, line), .reply = reply.printed};
    if (result.outcome == Outcome::incorrect) {
      result.offset = config_.offset.find(reply.text, line, terminal_.prompt_width());
    }
    return result;
  }

  Outcome outcome_of(const Terminal::Reply& reply) const {
    if (reply.end == End::continuation || find_any(config_.incomplete, reply.text))
      return Outcome::incomplete;
    if (find_any(config_.blocked, reply.text)) return Outcome::blocked;
    if (find_any(config_.incorrect, reply.text)) return Outcome::incorrect;
    if (find_any(config_.complete, reply.text)) return Outcome::complete;
    // Where only errors have patterns, no error is success.
    const bool no_news_is_good = config_.complete.empty() && !config_.incorrect.empty();
    return no_news_is_good && reply.end == End::prompt ? Outcome::complete : Outcome::unknown;
  }

  DialectServices services_;
  ConsoleConfig config_;
  Terminal terminal_;
  Trail trail_;
  std::string link_name_;
  std::optional<Duration> round_trip_;
  std::set<Bytes> tokens_;
  bool ignored_probe_ = false;
  unsigned suspect_for_ = 0;  ///< lines
  /// A line has got through at the first of these sizes. At the second, typing slowly did not explain a loss.
  std::size_t longest_passed_ = 0, shortest_checked_ = SIZE_MAX;
};

}  // namespace

bool ConsoleConfig::allows(ByteView input) const {
  const ByteView line = line_of(input);
  const auto can_be_typed = [&](unsigned char c) {
    if (c == '\r' || c == '\n' || line_ending.find(static_cast<char>(c)) != Bytes::npos) return false;
    return (c >= ' ' && c < 0x7f) || (binary && denied.empty());
  };
  return !line.empty() && std::ranges::all_of(line, can_be_typed) && !denied.denies(line);
}

std::unique_ptr<Dialect> make_console_dialect(const DialectServices& services, ConsoleConfig config) {
  return std::make_unique<ConsoleDialect>(services, std::move(config));
}

}  // namespace feeler
