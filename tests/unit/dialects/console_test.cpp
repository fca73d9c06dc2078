#include "host/device/console/console.hpp"

#include "base/random.hpp"
#include "host/device/console/screen.hpp"
#include "host/triage/runner.hpp"
#include "tests/support/catch.hpp"
#include "transports/paced_stream.hpp"
#include "transports/simulated_line.hpp"

namespace feeler::test {
namespace {

/// A small shell at the other end of a serial line.
struct ConsoleBench {
  SimulatedClock clock;
  ConsoleConfig config{.prompt = Pattern("sh> "),
                       .continuation = Pattern(R"(\.\.\. )"),
                       .incomplete = {Pattern("^usage")},
                       .incorrect = {Pattern("^error")},
                       .blocked = {Pattern("^locked")},
                       .crash = {Pattern("FAULT at (\\w+)")},
                       .banner = {Pattern("^Booting")},
                       .ignore = {Pattern(R"(^\[log\])")},
                       .offset = {.number = Pattern(R"(column (\d+))"), .first = 1, .caret = true}};
  bool echoes = true, hung = false, unlocked = false, deaf = false;
  Duration spacing{}, byte_gap{};
  std::size_t fifo = SIZE_MAX;         ///< how much of a burst it keeps
  std::size_t line_buffer = SIZE_MAX;  ///< how much of a line it keeps
  /// What it prints for the last key of a line, and before and after the prompt that follows a command.
  std::function<Bytes(const Bytes& line)> echo_of = [](const Bytes& line) { return Bytes(1, line.back()); };
  std::function<Bytes(const Bytes& line)> echo_of_enter = [](const Bytes&) { return "\r\n"; };
  Bytes before_prompt, after_prompt;
  std::vector<Bytes> executed;
  std::unique_ptr<LineEnd> port;
  Task shell;
  KnownFaults known;
  std::vector<Finding> findings;
  std::optional<Device> device;
  std::optional<Runner> runner;

  std::string respond(const Bytes& line) {
    if (line.empty()) return "";
    executed.push_back(line);
    unlocked = unlocked || line == "login";
    if (line == "login") return "";
    if (line == "wipe") return unlocked ? "wiped\r\n" : "locked\r\n";
    if (line == "led") return "usage: led on|off\r\n";
    if (line == "led on") return "[log] error in the fan\r\n\x1b[32mdone\x1b[0m\r\n";
    if (line.starts_with("led ")) return "error at column 5: expected on or off\r\n";
    if (line.starts_with("set ")) return "        ^\r\nerror: bad name\r\n";
    if (line.starts_with("say ")) return line.substr(4) + "\r\n";
    if (line == "peek") return "FAULT at 0x1234\r\nBooting\r\n";
    if (line == "restart") return "Booting\r\n";
    return "error: no command '" + line + "', try 'help'\r\n";
  }

  void serve() {
    if (deaf) clock.sleep_for(100ms);
    port->write("Booting\r\nsh> ");
    for (Bytes line;;) {
      for (const char c : port->read(never).substr(0, fifo)) {
        if (hung || deaf) continue;
        if (c != '\r' && c != '\n' && c != '\x03') {
          if (line.size() == line_buffer) continue;
          line += c;
          if (echoes) port->write(echo_of(line));
          continue;
        }
        const Bytes whole = c == '\x03' ? "" : line;
        line.clear();
        hung = whole == "spin";
        if (hung || whole == "wait") continue;
        if (echoes) port->write(echo_of_enter(whole));
        port->write(whole == "if" ? "... " : respond(whole));
        clock.sleep_for(2ms);
        if (whole != "if") port->write(whole.empty() ? "sh> " : before_prompt + "sh> " + after_prompt);
      }
    }
  }

  void start() {
    const auto open = [this]() -> std::unique_ptr<Link> {
      shell = Task();
      auto ends = make_simulated_line(clock, LineModel::uart(115200, 1ms));
      port = std::move(ends.second);
      hung = unlocked = false;
      shell = clock.spawn([this] { serve(); });
      return paced(clock, std::move(ends.first), byte_gap);
    };
    device.emplace(clock, DeviceConfig{.open_link = open,
                                       .make_dialect =
                                           [this](const DialectServices& services) {
                                             return make_console_dialect(services, config);
                                           },
                                       .reset = {[](Link*) {}, Reset::Effect::breaks_link},
                                       .allows = [this](ByteView line) { return config.allows(line); },
                                       .spacing = spacing});
    device->connect();
    runner.emplace(*device, known,
                   RunnerOptions{.minimise = false, .on_fault = [this](const FaultReport& report) {
                                   findings.push_back(report.finding);
                                 }});
  }

  Answer answer(const Bytes& line) { return runner->ask(Query::single(line)); }
  Result ask(const Bytes& line) { return answer(line).results[0]; }
};

}  // namespace

TEST_CASE_METHOD(ConsoleBench, "a console that is slow once at first contact still has its redraws dropped") {
  int until_stall = GENERATE(range(1, 9));
  echo_of_enter = [&](const Bytes& line) {
    if (--until_stall == 0) clock.sleep_for(1500ms);
    return line.empty() ? "\r\n" : "\rsh> " + line + "\r\n";
  };
  start();
  until_stall = 0;
  CHECK(ask("say hi").reply == "hi\n");
}

TEST_CASE_METHOD(ConsoleBench, "patterns give verdicts, whatever the echo, line ending and prompt setting") {
  echoes = GENERATE(true, false);
  config.line_ending = GENERATE("\r", "\r\n");
  if (GENERATE(true, false)) config.prompt.reset();
  CAPTURE(echoes, config.line_ending, config.prompt.has_value());
  start();
  CHECK(ask("led on").reply == "done\n");
  CHECK(ask("led on").outcome == Outcome::complete);
  CHECK(ask("led").outcome == Outcome::incomplete);
  CHECK(ask("wipe").outcome == Outcome::blocked);
  CHECK(ask("frob").outcome == Outcome::incorrect);
  // This shell takes the LF of a CRLF for the rest of the command.
  if (config.line_ending == "\r") CHECK(ask("if").outcome == Outcome::incomplete);
  CHECK(ask("led up").offset == 4);
  CHECK(ask("set ?").offset == 4);
  CHECK(ask("led on\r\n").outcome == Outcome::complete);
  CHECK(findings.empty());
}

TEST_CASE_METHOD(ConsoleBench, "a reply's shape ignores what was typed, and its hints become tokens once") {
  start();
  CHECK(answer("frob").tokens == std::vector<Bytes>{"help"});
  CHECK(answer("frob").tokens.empty());
  CHECK(answer("led up").tokens == std::vector<Bytes>{"on", "off"});
  CHECK(ask("frob").detail == ask("x 17 y").detail);
  CHECK(ask("frob").detail != ask("led up").detail);
}

TEST_CASE("usage text and command lists give their syntax, and not their prose") {
  CHECK(tokens_in("Usage:\nmmc info - display the device\nmmc read <addr>\n", "mmc") ==
        std::vector<Bytes>{"info", "read", "addr"});
  CHECK(tokens_in("base      - print the offset\nblkcache  - cache control\nAll is well\n", "help") ==
        std::vector<Bytes>{"base", "blkcache"});
  CHECK(tokens_in("unexpected thing, expecting ')'\n", "(") == std::vector<Bytes>{")"});
}

TEST_CASE("a caret counts from the reply's own copy of the input") {
  CHECK(OffsetRule{.caret = true}.find("  > 1 +* 2\n       ^\n", "1 +* 2", 9) == 3);
  CHECK_FALSE(OffsetRule{.caret = true}.find("                ^\n", "ab", 2));
}

TEST_CASE_METHOD(ConsoleBench, "a crash report, a banner and silence are findings") {
  start();
  CHECK(ask("peek").outcome == Outcome::crash);
  CHECK(findings.back().fault.pc == 0x1234);
  CHECK(ask("restart").outcome == Outcome::crash);
  CHECK(findings.back().fault.cause == Fault::Cause::reboot);
  CHECK(ask("spin").outcome == Outcome::hang);
  CHECK(ask("led on").outcome == Outcome::complete);
}

TEST_CASE_METHOD(ConsoleBench, "a command that can be interrupted, or that repeats a banner, is no finding") {
  start();
  CHECK(ask("wait").outcome == Outcome::unknown);
  CHECK(ask("say sh> ").reply == "sh> \n");
  CHECK(ask("say Booting").outcome == Outcome::complete);
  CHECK(ask("say FAULT at 12").outcome == Outcome::complete);
  CHECK(findings.empty());
}

TEST_CASE_METHOD(ConsoleBench, "set-up lines are typed again after each boot") {
  config.setup = {"login"};
  start();
  CHECK(ask("spin").outcome == Outcome::hang);
  CHECK(ask("wipe").outcome == Outcome::complete);
}

TEST_CASE_METHOD(ConsoleBench, "a line that loses a byte on its way is never run") {
  config.denied.add_command("wipe");
  start();
  port->model().drop = 0.01;
  for (int count = 0; count < 300; ++count) ask("wixpe");
  CHECK(ask("wipe").outcome == Outcome::refused);
  CHECK(std::ranges::count(executed, "wixpe") >= 290);
  CHECK(std::ranges::count(executed, "wipe") == 0);
  CHECK(device->stats().link.faults.at("damaged echoes") > 10);
  CHECK(findings.empty());
}

TEST_CASE_METHOD(ConsoleBench, "the rate limit holds within a sweep") {
  spacing = 1s;
  start();
  const Time began = clock.now();
  runner->ask({.candidates = {"a", "b", "c", "d"}});
  CHECK(clock.now() - began >= 3s);
}

TEST_CASE_METHOD(ConsoleBench, "a wrong prompt is a link error that shows the real one") {
  config.prompt = Pattern("=> ");
  CHECK_THAT(message_of<LinkError>([&] { start(); }), contains("sh> "));
}

TEST_CASE_METHOD(ConsoleBench, "a console that prints its prompt but cannot hear is a link error") {
  deaf = true;
  CHECK_THROWS_WITH(start(), contains("prints its prompt, but does not answer"));
}

TEST_CASE_METHOD(ConsoleBench, "a long line is run once, however its editor draws it") {
  const std::size_t width = GENERATE(20, 80);
  const std::string editor = GENERATE("space", "repeat", "redraw", "hint", "scroll", "log");
  CAPTURE(width, editor);
  echo_of = [&](const Bytes& line) {
    const Bytes key(1, line.back());
    const std::size_t column = line.size() + 4;
    if (editor == "space") return column % width == 0 ? key + " \r" : key;
    if (editor == "repeat") return column % width == 1 ? key + "\r" + key : key;
    if (editor == "redraw") return "\rsh> " + line + "\x1b[0K";
    if (editor == "hint") return key + "\x1b[K\x1b[35m <text>\x1b[0m\x1b[7D";
    if (editor == "log") return line.size() == width ? key + "[log] link up\r\n" : key;
    return "\rsh> " + line.substr(line.size() - std::min(line.size(), width - 5)) + "\x1b[0K";
  };
  start();
  Bytes words;
  for (int number = 0; words.size() < 100; ++number) words += "word" + std::to_string(number);
  const Result result = ask("say " + words);
  CHECK(result.outcome == Outcome::complete);
  CHECK(result.reply == words + "\n");
  CHECK(executed == std::vector{"say " + words});
  CHECK(ask("frob" + words).outcome == Outcome::incorrect);
}

TEST_CASE_METHOD(ConsoleBench, "what surrounds the prompt changes neither verdict nor reply") {
  std::tie(before_prompt, after_prompt) = GENERATE(table<Bytes, Bytes>({
      {"", "[log] link up\r\n"},
      {"", "\r\n[log] link up\r\n[log] link down\r\n"},
      {"", "\r\x1b[K[log] link up\r\nsh> "},
      {"", "\x1b[4D\x1b[J[log] link up\r\nsh> "},
      {"", "a message that no pattern ignores\r\n"},
      {"", "\x1b[6n"},
      {"\x1b]0;root@board\a\x1b[?2004h", "\x1bP+q544e\x1b\\"},
  }));
  CAPTURE(escape(before_prompt), escape(after_prompt));
  start();
  const Result result = ask("say hello");
  CHECK(result.outcome == Outcome::complete);
  CHECK(result.reply == "hello\n");
  CHECK(ask("frob").outcome == Outcome::incorrect);
  CHECK(findings.empty());
}

TEST_CASE_METHOD(ConsoleBench, "text that is drawn over gives no verdict, but stays in the reply") {
  before_prompt = "error count so far: 0\r\x1b[Kdone\r\n";
  start();
  const Result result = ask("login");
  CHECK(result.outcome == Outcome::complete);
  CHECK(result.reply == "error count so far: 0\ndone\n");
}

TEST_CASE("a screen shows the same text however its output is cut") {
  const Bytes output =
      "one\r\ntwo\b\bWO\r\n\x1b]0;title\a\xc3\xa4\tx\r\n10%\r\x1b[K99%\x1b[2A\x1b[1;2;3m\x1b[2B!";
  for (std::size_t piece = 1; piece <= output.size(); ++piece) {
    Screen screen(80);
    for (std::size_t at = 0; at < output.size(); at += piece) screen.feed(output.substr(at, piece));
    CHECK(screen.text() == "one\ntWO\n\xc3\xa4\tx\n99%!");
  }
}

TEST_CASE("no sequence of cursor movements and erasures breaks a screen") {
  const std::vector<Bytes> parts{"\x1b[", "\x1b[", "\x1b[", "\x1b", "999", "0", "1",
                                 "7",     "8",     ";",     "\r",   "\n",  "\b"};
  const ByteView letters = "@ABCDEFGHJKLMPSTXdfrsux";
  Random random(1);
  for (const std::size_t width : {10, 80, 65536}) {
    Screen screen(width);
    for (int step = 0; step < 20'000; ++step) {
      screen.feed(random.below(3) == 0 ? Bytes(1, letters[random.below(letters.size())])
                                       : parts[random.below(parts.size())]);
    }
    screen.feed("\r\n\x1b[2Kend");
    CHECK(screen.text().ends_with("\nend"));
  }
}

TEST_CASE_METHOD(ConsoleBench,
                 "a console that keeps part of each burst is told to set byte_gap, which works") {
  echoes = GENERATE(true, false);
  byte_gap = GENERATE(0ms, 1ms);
  fifo = 16;
  start();
  const Bytes line = "say a line of more than sixteen bytes";
  CHECK(ask("led on").outcome == Outcome::complete);
  if (byte_gap == 0s) {
    CHECK_THROWS_WITH(ask(line), contains("byte_gap = \"1ms\""));
    CHECK(clock.now() < Time{15s});
  } else {
    CHECK(ask(line).outcome == Outcome::complete);
  }
  CHECK(findings.empty());
}

TEST_CASE_METHOD(ConsoleBench, "neither a short line buffer nor noise is taken for lost bursts") {
  const bool is_noisy = GENERATE(true, false);
  if (!is_noisy) line_buffer = 16;
  start();
  port->model().drop = is_noisy ? 0.01 : 0;
  for (std::size_t size = 100; size > 20; size -= 4) CHECK_NOTHROW(ask("say " + Bytes(size, 'a') + "b"));
  CHECK(device->stats().link.faults.at("damaged echoes") > 20);
}

}  // namespace feeler::test
