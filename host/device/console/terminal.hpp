// Types lines at a console, and reads what comes back up to the next prompt.
#pragma once

#include "host/device/console/console.hpp"
#include "host/device/console/screen.hpp"

namespace feeler {

class Terminal {
 public:
  enum class End { prompt, continuation, timeout, garbled, crash, banner };
  struct Reply {
    End end = End::timeout;
    std::string text;     ///< what the screen shows, without the echo, the prompt and ignored lines
    std::string printed;  ///< the same, but also with what has been drawn over since
    std::optional<std::uint32_t> pc;  ///< of a crash
  };

  /// `config` must outlive it.
  Terminal(const DialectServices& services, const ConsoleConfig& config);

  /// Throws UsageError if the link does not carry bytes.
  void attach(Link& link);

  /// Abandons whatever the console is doing, and asks for a fresh prompt. While `booting`, a banner
  /// or a crash report is old news.
  Reply recover(Duration timeout, bool booting);
  /// After the first prompt: learns how many prompts a line brings, and how soon. Nothing if none came.
  std::optional<Duration> measure(Duration timeout);

  /// Where the console echoes, the line ending follows only once the echo is right, so a line that
  /// was damaged on its way is never run.
  Reply type(ByteView line, Duration timeout);
  /// Whether the line reaches the console whole when `gap` follows each byte. It is not run, and recover()
  /// must come next.
  bool arrives(ByteView line, Duration gap);
  /// Reads what was printed unasked, which ends as a timeout unless it is a crash or a banner.
  Reply listen();

  bool has_echo() const { return echo_ != false; }
  std::size_t prompt_width() const { return prompt_width_; }
  /// The end of what it printed in the last call.
  std::string last_output() const;

 private:
  bool read_more(Time deadline);
  void read_until_quiet(Duration quiet, Time limit);
  void forget_output();
  /// The first `overlap` bytes of `typed` have been echoed before.
  bool await_echo(ByteView typed, Duration timeout, std::size_t overlap = 0);
  bool type_and_check(ByteView line, Duration timeout);
  /// Nothing if the line stands at the prompt, ready to be run.
  std::optional<Reply> type_echoed(ByteView line, Duration timeout);
  /// Output that no pattern ignores may have followed the prompt. If the console then answers a probe,
  /// the reply ended there.
  Reply end_at_buried_prompt(Reply reply, Duration timeout);
  Reply await_prompt(ByteView line, Duration timeout, bool booting);
  std::optional<Reply> find_alarm(ByteView line);
  void learn_prompt();
  std::size_t count_prompts(std::string_view text) const;
  std::string shown() const;
  /// What is shown, without log messages.
  std::string text() const;
  /// The same, as if nothing were ever erased.
  std::string printed() const;
  std::string before_prompt(std::string all, const Pattern& prompt) const;
  Reply reply_before_prompt(End end, const Pattern& prompt);

  DialectServices services_;
  const ConsoleConfig& config_;
  Stream* stream_ = nullptr;

  std::optional<Pattern> prompt_, final_prompt_, final_continuation_;
  std::optional<bool> echo_;
  std::size_t prompts_per_line_ = 1;
  std::size_t prompt_width_ = 0;
  std::string prompt_line_;  ///< the whole line of the last prompt
  std::optional<bool> has_line_feeds_;
  bool scrolls_ = false;           ///< its editor shows only the end of a long line
  std::size_t longest_shown_ = 0;  ///< of the lines that it has echoed whole

  Bytes raw_;
  Screen screen_;        ///< of raw_
  std::string entered_;  ///< the prompt and the typed line, from Enter until the console ends that line
};

}  // namespace feeler
