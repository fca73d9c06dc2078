#include "transports/elm327/adapter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/error.hpp"

namespace feeler::elm327 {
namespace {

constexpr Duration command_time = 2s;
/// Long enough for a 5-baud wake-up, which cannot always be interrupted.
constexpr Duration request_time = 6s;
constexpr Duration settle_time = 100ms;
constexpr unsigned reset_attempts = 3;
constexpr std::size_t longest_line = 1024;

struct Complaint {
  std::string_view words;  ///< with no spaces
  std::string_view fault;  ///< empty where nothing is wrong with the link
};

// The first match counts. An ECU that does not wake is silent, which is not the link's fault.
constexpr std::array<Complaint, 12> complaints{{{"NODATA", ""},
                                                {"STOPPED", ""},
                                                {"SEARCHING", ""},
                                                {"UNABLETOCONNECT", ""},
                                                {"BUFFERFULL", "full adapter buffer"},
                                                {"BUSBUSY", "busy line"},
                                                {"BUSERROR", "bus errors"},
                                                {"CANERROR", "bus errors"},
                                                {"FBERROR", "wrong echoes"},
                                                {"BUSINIT", ""},
                                                {"?", "requests that the adapter refused"},
                                                {"", "damaged frames"}}};

bool has(const std::string& line, std::string_view words) { return line.find(words) != std::string::npos; }
bool is_hex(const std::string& line) {
  return line.find_first_not_of("0123456789ABCDEF") == std::string::npos;
}

}  // namespace

void Adapter::set_up(const std::vector<SetUpCommand>& commands) {
  set_up_ = false;
  const FaultCounts before = faults_;
  heard_.clear();
  if (!reset()) {
    if (!heard_.empty()) {
      throw LinkError(
          fmt::format("no ELM327 answers at {}: what came back was {}", port_.name(), quote(heard_)),
          "check that it is an ELM327, and try baud = 9600 or 115200");
    }
    throw LinkError(fmt::format("no ELM327 answers at {}", port_.name()),
                    "check that it has power from the vehicle, and try baud = 9600 or 115200");
  }
  command("ATE0");
  echoes_ = false;
  for (const auto& [text, needed] : commands) {
    if (command(text) || !needed) continue;
    throw LinkError(fmt::format("the adapter at {} refused the command {}", port_.name(), text),
                    "use one that has the commands of an ELM327 v1.3 or later");
  }
  faults_ = before;
  data_.clear();
  complaint_.clear();
  set_up_ = true;
}

/// A busy adapter takes the first letter as a request to stop, and an idle one may hold half a
/// command. Both then refuse the line. A bare CR would clear it too, but repeats the last request.
bool Adapter::reset() {
  for (unsigned attempt = 0; attempt < reset_attempts; ++attempt) {
    echoes_ = true;
    named_itself_ = false;
    start("ATZ");
    const bool prompted = await_prompt(command_time);
    for (const Time end = clock_.now() + settle_time; clock_.now() < end;) read(end);
    if (prompted && named_itself_) return true;
  }
  return false;
}

bool Adapter::command(const std::string& text) {
  said_ok_ = false;
  start(text);
  return await_prompt(command_time) && said_ok_;
}

void Adapter::request(ByteView bytes) {
  std::string text = to_hex(bytes);
  std::ranges::transform(text, text.begin(), [](unsigned char digit) { return std::toupper(digit); });
  start(text);
}

std::optional<std::string> Adapter::next_data(Time deadline) {
  while (data_.empty() && busy_ && read(deadline) && clock_.now() < deadline) {
  }
  return data_.pop();
}

void Adapter::finish() {
  read(Time{});
  // Any byte stops it. Should the prompt be on its way already, a space does no harm to the next command.
  if (busy_) port_.write(" ");
  await_prompt(request_time);
  // Whatever an idle adapter has begun to say is news of a reset or a power alert.
  if (!line_.empty()) set_up_ = false;
}

void Adapter::start(const std::string& text) {
  sent_ = text;
  line_.clear();
  busy_ = true;
  port_.write(text + '\r');
}

bool Adapter::await_prompt(Duration within) {
  for (const Time end = clock_.now() + within; busy_ && clock_.now() < end;) read(end);
  if (!std::exchange(busy_, false)) return true;
  ++faults_["missing prompts"];
  set_up_ = false;
  return false;
}

bool Adapter::read(Time deadline) {
  const Bytes bytes = port_.read(deadline);
  if (heard_.size() < longest_line) heard_ += bytes;
  for (const unsigned char byte : bytes) {
    if (byte == '\r' || byte == '\n' || byte == '>') {
      take_line();
      if (byte == '>' && !std::exchange(busy_, false)) set_up_ = false;
    } else if (byte != ' ' && byte != 0 && line_.size() < longest_line) {
      line_ += static_cast<char>(std::toupper(byte));
    }
  }
  return !bytes.empty();
}

void Adapter::take_line() {
  const std::string line = std::exchange(line_, {});
  if (line.empty()) return;
  if (line == sent_) {
    // Some clones never turn their echo off. If this one did, it has since been reset.
    if (set_up_ && !echoes_) take_notice("LVRESET");
    echoes_ = true;
  } else if (line == "OK") {
    said_ok_ = true;
  } else if (is_hex(line)) {
    data_.push(line);
    complaint_.clear();
  } else {
    take_notice(line);
  }
}

void Adapter::take_notice(const std::string& line) {
  const bool banner = has(line, "ELM") || has(line, "OBD") || has(line, "STN");
  named_itself_ = named_itself_ || banner;
  // An internal error, such as "ERR94", also puts every setting back.
  if (banner || has(line, "LVRESET") || (line.starts_with("ERR") && !line.starts_with("ERROR"))) {
    if (std::exchange(set_up_, false)) ++faults_["adapter resets"];
    return;
  }
  const auto complaint =
      std::ranges::find_if(complaints, [&](const Complaint& known) { return has(line, known.words); });
  if (!has(line, "NODATA") && !has(line, "STOPPED")) complaint_ = line;
  if (!complaint->fault.empty()) ++faults_[std::string(complaint->fault)];
}

}  // namespace feeler::elm327
