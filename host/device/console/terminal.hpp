// Types lines at a console, and reads what comes back up to the next prompt.
#pragma once

#include "host/device/console/console.hpp"

namespace feeler {

class Terminal {
 public:
  enum class End { prompt, continuation, timeout, garbled, crash, banner };
  struct Reply {
    End end = End::timeout;
    std::string text;                 ///< plain, without the echo, the prompt and ignored lines
    std::optional<std::uint32_t> pc;  ///< of a crash
  };

  /// `config` must outlive it.
  Terminal(const DialectServices& services, const ConsoleConfig& config);

  /// Throws UsageError if the link does not carry bytes.
  void attach(Link& link);

  /// Abandons whatever the console is doing, and asks for a fresh prompt. While `booting`, a banner
  /// or a crash report is old news.
  Reply recover(Duration timeout, bool booting);
  /// After the first prompt: learns how many prompts a line brings, and how soon.
  Duration measure();

  /// Where the console echoes, the line ending follows only once the echo is right, so a line that
  /// was damaged on its way is never run.
  Reply type(ByteView line, Duration timeout);
  /// Reads what was printed unasked, which ends as a timeout unless it is a crash or a banner.
  Reply listen();

  std::size_t prompt_width() const { return prompt_width_; }
  /// The end of what it printed in the last call.
  std::string last_output() const;

 private:
  bool read_more(Time deadline);
  void read_until_quiet(Duration quiet, Time limit);
  bool await_echo(ByteView line, Duration timeout);
  Reply await_prompt(ByteView line, Duration timeout, bool booting);
  std::optional<Reply> find_alarm(ByteView line);
  void learn_prompt();
  std::size_t count_prompts(std::string_view text) const;
  std::string text() const;
  Reply reply_before_prompt(End end, const Pattern& prompt);

  DialectServices services_;
  const ConsoleConfig& config_;
  Stream* stream_ = nullptr;

  std::optional<Pattern> prompt_, final_prompt_, final_continuation_;
  std::optional<bool> echo_;
  std::size_t prompts_per_line_ = 1;
  std::size_t prompt_width_ = 0;
  Bytes raw_;
};

}  // namespace feeler
