#include "host/device/console/terminal.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace feeler {
namespace {

/// No byte for this long means that the console has finished printing.
constexpr Duration quiet_time = 50ms;
/// A command that keeps printing is interrupted after this many timeouts, or bytes.
constexpr int timeouts_per_reply = 5;
constexpr std::size_t longest_reply = 64 << 10;

/// Consoles wrap long lines, and some echo in capitals.
std::string as_echoed(ByteView text) {
  std::string kept;
  for (const unsigned char c : text) {
    if (c >= ' ' && c < 0x7f) kept += static_cast<char>(std::tolower(c));
  }
  return kept;
}

std::optional<std::uint32_t> parse_address(std::string_view text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  std::uint64_t address = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), address, 16).ec != std::errc()) return {};
  return static_cast<std::uint32_t>(address);
}

}  // namespace

Terminal::Terminal(const DialectServices& services, const ConsoleConfig& config)
    : services_(services), config_(config), prompt_(config.prompt), echo_(config.echo) {
  if (prompt_) final_prompt_ = prompt_->at_end();
  if (config.continuation) final_continuation_ = Pattern("^(?:" + config.continuation->text() + ")").at_end();
}

void Terminal::attach(Link& link) {
  stream_ = dynamic_cast<Stream*>(&link);
  if (stream_ == nullptr) {
    throw UsageError(link.name() + " carries messages, and a console needs a stream of bytes",
                     "use a serial:, tcp:, unix:, rfc2217: or exec: link");
  }
}

bool Terminal::read_more(Time deadline) {
  const Bytes bytes = stream_->read(deadline);
  if (!bytes.empty()) services_.log(bytes);
  raw_ += bytes;
  return !bytes.empty();
}

void Terminal::read_until_quiet(Duration quiet, Time limit) {
  Clock& clock = services_.clock;
  while (read_more(clock.now() + quiet) && clock.now() < limit && raw_.size() < longest_reply) {
  }
}

std::string Terminal::text() const {
  std::string all = plain_text(raw_);
  if (config_.ignore.empty()) return all;
  std::string kept;
  for (const std::string_view line : lines_of(all)) {
    const bool is_whole = line.data() + line.size() < all.data() + all.size();
    if (is_whole && find_any(config_.ignore, line)) continue;
    kept += line;
    if (is_whole) kept += '\n';
  }
  return kept;
}

std::string Terminal::last_output() const {
  const std::string all = plain_text(raw_);
  return all.substr(all.size() - std::min<std::size_t>(all.size(), 60));
}

std::optional<Terminal::Reply> Terminal::find_alarm(ByteView line) {
  // A console that repeats the input must not be able to raise the alarm with it.
  const auto find = [&](const Patterns& patterns, const std::string& all) {
    const auto match = find_any(patterns, all);
    return match && line.find(match->whole) == ByteView::npos ? match : std::nullopt;
  };
  if (config_.crash.empty() && config_.banner.empty()) return std::nullopt;
  std::string all = plain_text(raw_);
  if (!find(config_.crash, all)) {
    return find(config_.banner, all) ? std::optional(Reply{End::banner}) : std::nullopt;
  }
  read_until_quiet(quiet_time, services_.clock.now() + 1s);
  all = plain_text(raw_);
  Reply reply{End::crash};
  for (const Pattern& pattern : config_.crash) {
    if (const auto match = pattern.find(all); match && !reply.pc) reply.pc = parse_address(match->group);
  }
  return reply;
}

Terminal::Reply Terminal::listen() {
  raw_.clear();
  read_until_quiet(0s, never);
  return find_alarm("").value_or(Reply{});
}

void Terminal::learn_prompt() {
  const std::string all = text();
  const std::string last = all.substr(all.rfind('\n') + 1);
  if (last.empty() || last.size() > 40) return;
  // Booting may pause in the middle of a line, so it has to come again.
  raw_.clear();
  stream_->write(config_.probe + config_.line_ending);
  if (read_more(services_.clock.now() + 1s)) read_until_quiet(4 * quiet_time, services_.clock.now() + 1s);
  if (!text().ends_with(last)) return;
  // CR and LF may each bring a prompt, and with no echo nothing ends the line between them.
  const std::string half = last.substr(0, last.size() / 2);
  prompt_ = Pattern::literal(config_.line_ending.size() > 1 && half + half == last ? half : last);
  final_prompt_ = prompt_->at_end();
}

Terminal::Reply Terminal::recover(Duration timeout, bool booting) {
  Clock& clock = services_.clock;
  if (Reply unasked = listen(); !booting && unasked.end != End::timeout) return unasked;
  if (!config_.interrupt.empty()) {
    stream_->write(config_.interrupt);
    read_until_quiet(quiet_time, clock.now() + timeout);
  }
  if (auto alarm = booting ? std::nullopt : find_alarm("")) return *alarm;
  raw_.clear();
  stream_->write(config_.probe + config_.line_ending);
  if (!prompt_) {
    if (read_more(clock.now() + timeout)) read_until_quiet(4 * quiet_time, clock.now() + timeout);
    learn_prompt();
    return {prompt_ ? End::prompt : End::timeout};
  }
  Reply reply = await_prompt("", timeout, booting);
  if (reply.end == End::prompt) read_until_quiet(quiet_time, clock.now() + timeout);
  return reply;
}

Duration Terminal::measure() {
  Clock& clock = services_.clock;
  listen();
  raw_.clear();
  const Time start = clock.now();
  prompts_per_line_ = 1;
  stream_->write(config_.probe + config_.line_ending);
  await_prompt("", 1s, true);
  const Duration round_trip = clock.now() - start;
  if (config_.line_ending.size() > 1) {
    read_until_quiet(4 * quiet_time, clock.now() + 1s);
    prompts_per_line_ = std::clamp<std::size_t>(count_prompts(text()), 1, config_.line_ending.size());
  }
  return round_trip;
}

std::size_t Terminal::count_prompts(std::string_view text) const {
  std::size_t count = 0;
  for (std::optional<Pattern::Match> match; (match = prompt_->find(text)) && !match->whole.empty(); ++count) {
    text.remove_prefix(static_cast<std::size_t>(match->whole.data() - text.data()) + match->whole.size());
  }
  return count;
}

bool Terminal::await_echo(ByteView line, Duration timeout) {
  const std::string wanted = as_echoed(line);
  Clock& clock = services_.clock;
  const Time limit = clock.now() + timeouts_per_reply * timeout;
  while (!as_echoed(text()).ends_with(wanted)) {
    if (clock.now() >= limit || raw_.size() >= longest_reply || !read_more(clock.now() + timeout))
      return false;
  }
  return true;
}

Terminal::Reply Terminal::type(ByteView line, Duration timeout) {
  raw_.clear();
  if (!line.empty()) stream_->write(line);
  if (echo_ != false && !as_echoed(line).empty()) {
    const bool echoed = await_echo(line, timeout);
    if (!echo_ && (echoed || raw_.empty())) echo_ = echoed;
    if (auto alarm = find_alarm(line)) return *alarm;
    if (!echoed && echo_ != false) {
      // The interrupt that follows may be lost too, and some consoles have none.
      stream_->write(Bytes(line.size() + 2, '\b'));
      return {End::garbled};
    }
    raw_.clear();
  }
  stream_->write(config_.line_ending);
  Reply reply = await_prompt(line, timeout, false);
  // Some consoles echo a line only once it is whole.
  if (echo_ == false && !line.empty() && reply.text.starts_with(Bytes(line) + '\n')) {
    reply.text.erase(0, line.size() + 1);
  }
  return reply;
}

Terminal::Reply Terminal::await_prompt(ByteView line, Duration timeout, bool booting) {
  Clock& clock = services_.clock;
  const Time limit = clock.now() + timeouts_per_reply * timeout;
  for (bool more = read_more(clock.now() + timeout); more;) {
    if (auto alarm = booting ? std::nullopt : find_alarm(line)) return *alarm;
    const std::string all = text();
    const auto prompt = final_prompt_->find(all);
    const bool has_prompt = prompt && (prompts_per_line_ == 1 || count_prompts(all) >= prompts_per_line_);
    const bool continues = !prompt && final_continuation_ && final_continuation_->find(all);
    if (has_prompt) {
      const std::size_t start = all.size() - prompt->whole.size();
      if (start == 0 || all[start - 1] == '\n') return reply_before_prompt(End::prompt, *final_prompt_);
    }
    if (clock.now() >= limit || raw_.size() >= longest_reply) break;
    // In the middle of a line, what looks like a prompt may be part of the reply.
    more = read_more(clock.now() + (has_prompt || continues ? quiet_time : timeout));
    if (!more && prompt) return reply_before_prompt(End::prompt, *final_prompt_);
    if (!more && continues) return reply_before_prompt(End::continuation, *final_continuation_);
  }
  return {End::timeout, text()};
}

Terminal::Reply Terminal::reply_before_prompt(End end, const Pattern& prompt) {
  std::string all = text();
  for (std::size_t count = 0; count < prompts_per_line_; ++count) {
    const auto match = prompt.find(all);
    // A whole line, such as a modem's OK, is the reply's last word rather than a prompt.
    if (!match || match->whole.ends_with('\n')) break;
    if (end == End::prompt) prompt_width_ = match->whole.size();
    all.resize(all.size() - match->whole.size());
    if (count + 1 < prompts_per_line_ && all.ends_with('\n')) all.pop_back();
  }
  all.erase(0, all.find_first_not_of('\n'));
  return {end, std::move(all)};
}

}  // namespace feeler
