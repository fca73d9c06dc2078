#include "host/device/console/terminal.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "host/device/console/echo.hpp"
#include "host/device/console/log_messages.hpp"
#include "transports/paced_stream.hpp"

namespace feeler {
namespace {

/// No byte for this long means that the console has finished printing.
constexpr Duration quiet_time = 50ms;
/// A command that keeps printing is interrupted after this many timeouts, or bytes.
constexpr int timeouts_per_reply = 5;
constexpr std::size_t longest_reply = 64 << 10;
/// For a console that has just shown its prompt, and has only to echo.
constexpr Duration echo_time = 250ms;

/// Where an editor shows only the end of a long line, it is typed and checked in pieces. The narrowest
/// terminals still show a piece, and the characters before it that tie it to the last.
constexpr std::size_t piece_size = 4, piece_overlap = 2;

std::optional<std::uint32_t> parse_address(std::string_view text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  std::uint64_t address = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), address, 16).ec != std::errc()) return {};
  return static_cast<std::uint32_t>(address);
}

}  // namespace

Terminal::Terminal(const DialectServices& services, const ConsoleConfig& config)
    : services_(services),
      config_(config),
      prompt_(config.prompt),
      echo_(config.echo),
      screen_(longest_reply) {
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
  const std::size_t line_end = entered_.empty() ? Bytes::npos : raw_.find('\n');
  // An editor may still be drawing the line when Enter is sent, or draw it once more.
  if (line_end != Bytes::npos &&
      only_redraws(ByteView(raw_).substr(0, line_end), std::exchange(entered_, {}))) {
    raw_.erase(0, line_end);
    screen_.clear();
    screen_.feed(raw_);
  } else {
    screen_.feed(bytes);
  }
  return !bytes.empty();
}

void Terminal::forget_output() {
  raw_.clear();
  screen_.clear();
  entered_.clear();
}

void Terminal::read_until_quiet(Duration quiet, Time limit) {
  Clock& clock = services_.clock;
  while (read_more(clock.now() + quiet) && clock.now() < limit && raw_.size() < longest_reply) {
  }
}

std::string Terminal::shown() const {
  // Where lines end with a return alone, a return draws over nothing.
  if (!has_line_feeds_.value_or(raw_.find('\n') != Bytes::npos)) return plain_text(raw_);
  return raw_.ends_with('\r') ? screen_.text() : screen_.text_to_cursor();
}

std::string Terminal::text() const { return without_log_messages(shown(), config_.ignore, prompt_); }

std::string Terminal::printed() const {
  return without_log_messages(plain_text(raw_), config_.ignore, prompt_);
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
  forget_output();
  read_until_quiet(0s, services_.clock.now() + 1s);
  return find_alarm("").value_or(Reply{});
}

void Terminal::learn_prompt() {
  const std::string all = text();
  const std::string last = all.substr(all.rfind('\n') + 1);
  if (last.empty() || last.size() > 40) return;
  // Booting may pause in the middle of a line, so it has to come again.
  forget_output();
  stream_->write(config_.probe + config_.line_ending);
  if (read_more(services_.clock.now() + 1s)) read_until_quiet(4 * quiet_time, services_.clock.now() + 1s);
  if (!text().ends_with(last)) return;
  prompt_line_ = last;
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
  forget_output();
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

std::optional<Duration> Terminal::measure(Duration timeout) {
  Clock& clock = services_.clock;
  listen();
  forget_output();
  const Time start = clock.now();
  prompts_per_line_ = 1;
  stream_->write(config_.probe + config_.line_ending);
  if (await_prompt("", timeout, true).end != End::prompt) return std::nullopt;
  const Duration round_trip = clock.now() - start;
  has_line_feeds_ = raw_.find('\n') != Bytes::npos;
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

bool Terminal::await_echo(ByteView typed, Duration timeout, std::size_t overlap) {
  Clock& clock = services_.clock;
  const Time limit = clock.now() + timeouts_per_reply * timeout;
  // A byte that continues a character in UTF-8 takes no column.
  const std::size_t columns =
      std::ranges::count_if(prompt_line_, [](unsigned char c) { return c >> 6 != 2; });
  while (clock.now() < limit && raw_.size() < longest_reply && read_more(clock.now() + timeout)) {
    if (echo_ends_with(raw_, typed, columns, config_.ignore)) return true;
    // Readline, scrolling after a coloured prompt, may show nothing else than the newest piece.
    if (overlap > 0 &&
        echo_ends_with(raw_, prompt_line_ + Bytes(typed.substr(overlap)), columns, config_.ignore))
      return true;
  }
  return false;
}

bool Terminal::type_and_check(ByteView line, Duration timeout) {
  forget_output();
  const Time limit =
      services_.clock.now() + 2 * timeouts_per_reply * timeout + std::ssize(line) * stream_->byte_time();
  std::size_t typed = 0;
  for (std::size_t size = scrolls_ ? std::max(longest_shown_, piece_size) : line.size(); typed < line.size();
       size = piece_size) {
    const std::size_t overlap = std::min(typed, piece_overlap);
    stream_->write(line.substr(typed, size));
    if (!await_echo(line.substr(typed - overlap, size + overlap), timeout, overlap) ||
        services_.clock.now() > limit)
      return false;
    typed += size;
    // A run of one letter looks the same before and after a piece.
    if (overlap > 0 && typed >= line.size()) read_until_quiet(quiet_time, services_.clock.now() + timeout);
  }
  if (!scrolls_) longest_shown_ = std::max(longest_shown_, line.size());
  return true;
}

std::optional<Terminal::Reply> Terminal::type_echoed(ByteView line, Duration timeout) {
  for (bool may_retry = true;; may_retry = false) {
    const bool echoed = type_and_check(line, timeout);
    if (!echo_ && (echoed || raw_.empty())) echo_ = echoed;
    if (auto alarm = find_alarm(line)) return alarm;
    if (echoed || echo_ == false) return std::nullopt;
    // The interrupt that follows may be lost too, and some consoles have none.
    stream_->write(Bytes(line.size() + 2, '\b'));
    // A log message, or an editor that scrolls sideways, is no sign of damage.
    if (!may_retry || (!redraws(raw_) && raw_.find('\n') == Bytes::npos)) return Reply{End::garbled};
    if (scrolls_) longest_shown_ = 0;
    scrolls_ = scrolls_ || redraws(raw_);
    const Reply fresh = recover(timeout, false);
    if (fresh.end != End::prompt)
      return fresh.end == End::crash || fresh.end == End::banner ? fresh : Reply{End::garbled};
  }
}

Terminal::Reply Terminal::type(ByteView line, Duration timeout) {
  const bool checks_echo = echo_ != false && !as_echoed(line).empty();
  if (auto failure = checks_echo ? type_echoed(line, timeout) : std::nullopt) return *failure;
  forget_output();
  if (echo_ == true && has_line_feeds_ == true) entered_ = prompt_line_ + Bytes(line);
  stream_->write(Bytes(checks_echo ? "" : line) + config_.line_ending);
  Reply reply = await_prompt(line, timeout, false);
  if (reply.end == End::timeout) reply = end_at_buried_prompt(std::move(reply), timeout);
  // Some consoles echo a line only once it is whole.
  for (std::string* text : {&reply.text, &reply.printed}) {
    if (echo_ == false && !line.empty() && text->starts_with(Bytes(line) + '\n'))
      text->erase(0, line.size() + 1);
  }
  return reply;
}

bool Terminal::arrives(ByteView line, Duration gap) {
  Clock& clock = services_.clock;
  if (recover(4 * echo_time, true).end != End::prompt) return false;
  forget_output();
  if (echo_ == false) {
    // Blanks take as much room as the line, and do nothing.
    write_paced(clock, *stream_, Bytes(line.size(), ' ') + config_.probe + config_.line_ending, gap);
    return await_prompt("", echo_time, true).end == End::prompt;
  }
  write_paced(clock, *stream_, line, gap);
  const bool echoed = await_echo(line, echo_time);
  write_paced(clock, *stream_, Bytes(line.size() + 2, '\b'), gap);
  return echoed;
}

Terminal::Reply Terminal::end_at_buried_prompt(Reply reply, Duration timeout) {
  const auto prompt = Pattern("^(?:" + prompt_->text() + ")").find(reply.text);
  if (!prompt) return reply;
  const std::size_t end = static_cast<std::size_t>(prompt->whole.data() - reply.text.data()) +
                          (prompt->whole.ends_with('\n') ? prompt->whole.size() : 0);
  const Reply fresh = recover(timeout, false);
  if (fresh.end != End::prompt) return fresh.end == End::crash || fresh.end == End::banner ? fresh : reply;
  reply.text.resize(end);
  reply.text.erase(0, reply.text.find_first_not_of('\n'));
  return {End::prompt, reply.text, reply.text};
}

Terminal::Reply Terminal::await_prompt(ByteView line, Duration timeout, bool booting) {
  Clock& clock = services_.clock;
  const Time limit = clock.now() + timeouts_per_reply * timeout;
  for (bool more = read_more(clock.now() + timeout); more;) {
    if (auto alarm = booting ? std::nullopt : find_alarm(line)) return *alarm;
    // Taking out log messages costs a match for each line, too much for each read of a long reply.
    std::string all = shown();
    if (prompt_->find(all) || (config_.continuation && config_.continuation->find(all)))
      all = without_log_messages(all, config_.ignore, prompt_);
    const auto prompt = final_prompt_->find(all);
    const bool has_prompt = prompt && (prompts_per_line_ == 1 || count_prompts(all) >= prompts_per_line_);
    const bool continues = !prompt && final_continuation_ && final_continuation_->find(all);
    if (has_prompt) {
      const std::size_t start = all.size() - prompt->whole.size();
      // Before the typed line has ended, a prompt is more likely part of its redrawing.
      if (entered_.empty() && (start == 0 || all[start - 1] == '\n'))
        return reply_before_prompt(End::prompt, *final_prompt_);
    }
    if (clock.now() >= limit || raw_.size() >= longest_reply) break;
    // In the middle of a line, what looks like a prompt may be part of the reply.
    more = read_more(clock.now() + (has_prompt || continues ? quiet_time : timeout));
    if (!more && prompt) return reply_before_prompt(End::prompt, *final_prompt_);
    if (!more && continues) return reply_before_prompt(End::continuation, *final_continuation_);
  }
  return {End::timeout, text(), printed()};
}

std::string Terminal::before_prompt(std::string all, const Pattern& prompt) const {
  for (std::size_t count = 0; count < prompts_per_line_; ++count) {
    const auto match = prompt.find(all);
    // A whole line, such as a modem's OK, is the reply's last word rather than a prompt.
    if (!match || match->whole.ends_with('\n')) break;
    all.resize(all.size() - match->whole.size());
    if (count + 1 < prompts_per_line_ && all.ends_with('\n')) all.pop_back();
  }
  return all.erase(0, all.find_first_not_of('\n'));
}

Terminal::Reply Terminal::reply_before_prompt(End end, const Pattern& prompt) {
  const std::string all = text(), all_printed = printed();
  if (const auto match = prompt.find(all); end == End::prompt && match && !match->whole.ends_with('\n')) {
    prompt_line_ = all.substr(all.rfind('\n') + 1);
    prompt_width_ = match->whole.size();
  }
  const bool prints_same_prompts =
      prompt.find(all_printed) && count_prompts(all_printed) == count_prompts(all);
  return {end, before_prompt(all, prompt), before_prompt(prints_same_prompts ? all_printed : all, prompt)};
}

}  // namespace feeler
