// The command line of an ELM327: commands in, lines out, and a prompt when it has finished.
#pragma once

#include <vector>

#include "base/clock.hpp"
#include "transports/inbox.hpp"

namespace feeler::elm327 {

struct SetUpCommand {
  std::string text;
  bool needed = true;  ///< clones lack some commands that we can do without
};

class Adapter {
 public:
  Adapter(Clock& clock, Stream& port, FaultCounts& faults) : clock_(clock), port_(port), faults_(faults) {}

  /// Resets the adapter and gives it these commands. Throws LinkError.
  void set_up(const std::vector<SetUpCommand>& commands);
  /// False from the first sign that it has reset itself or lost step, until the next set_up().
  bool is_set_up() const { return set_up_; }

  /// Runs an AT command to its end. True if the adapter said OK.
  bool command(const std::string& text);

  /// Sends bytes to the bus. Call finish() first.
  void request(ByteView bytes);
  /// Makes it pass on what the bus carries, until finish().
  void monitor() { start("ATMA"); }
  /// The next line of hex digits that the bus gave, with no spaces. Nothing at the prompt or at the
  /// deadline. The adapter's own complaints are counted as faults.
  std::optional<std::string> next_data(Time deadline);
  /// It has not yet come back to its prompt.
  bool is_busy() const { return busy_; }
  /// Makes it stop listening to the bus, and waits for its prompt. Lines stay to be read.
  void finish();

  /// Its last words that were neither data nor routine, with no spaces, unless data has come since.
  const std::string& complaint() const { return complaint_; }

 private:
  void start(const std::string& text);
  bool read(Time deadline);
  bool await_prompt(Duration within);
  void take_line();
  void take_notice(const std::string& line);
  bool reset();

  Clock& clock_;
  Stream& port_;
  FaultCounts& faults_;
  std::string sent_, line_, complaint_;
  Bytes heard_;  ///< the first bytes since the set-up began
  /// The longest reply takes 586 lines.
  Inbox<std::string> data_{faults_, 2048};
  bool said_ok_ = false, named_itself_ = false;
  bool busy_ = false, set_up_ = false, echoes_ = true;
};

}  // namespace feeler::elm327
