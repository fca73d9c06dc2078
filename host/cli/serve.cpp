// feeler serve: the real shim around a shared object, on the PC.
#include "host/cli/commands.hpp"
#include "host/serve/sanitizer.hpp"
#include "host/serve/server.hpp"

namespace feeler {
namespace {

/// The demo's commands take microseconds, and its hang should not hold up a first impression.
constexpr Duration demo_watchdog = 20ms;

struct ServeArguments {
  std::string target, listen, pty;
  bool stdio = false;
  std::optional<std::uint64_t> max_len;
  std::optional<Duration> watchdog;
  ServeOptions options;
};

ExitStatus serve(RealClock& clock, const ServeArguments& arguments) {
  if (!arguments.listen.empty() + !arguments.pty.empty() + arguments.stdio != 1) {
    throw UsageError("serve needs exactly one link", "give --listen HOST:PORT, --pty LINK or --stdio");
  }
  if (arguments.target.empty()) throw UsageError("TARGET is empty", "give a shared object, or demo");
  if (arguments.watchdog && *arguments.watchdog < 1ms) {
    throw UsageError("--watchdog is too short", "give 1ms or more");
  }
  const bool demo = arguments.target == "demo";
  if (demo && arguments.options.stateful)
    throw UsageError("the demo keeps no state between messages", "leave out --stateful");
  ServeOptions options = arguments.options;
  if (!demo) options.target = arguments.target;
  options.max_input = arguments.max_len.value_or(options.max_input);
  options.watchdog = arguments.watchdog.value_or(demo ? demo_watchdog : options.watchdog);
  if (!demo) restart_with_sanitizer(clock, options.target);

  if (arguments.stdio) {
    serve_on_stdio(clock, options);
  } else if (arguments.pty.empty()) {
    serve_on_tcp(clock, options, Endpoint::parse(arguments.listen));
  } else {
    serve_on_pty(clock, options, arguments.pty);
  }
  return ExitStatus::nothing_found;
}

}  // namespace

Command serve_command() {
  const auto arguments = std::make_shared<ServeArguments>();
  Command command{
      .name = "serve",
      .summary = "Run the shim around a shared object on this PC, to try an adapter",
      .run = [arguments](RealClock& clock) { return serve(clock, *arguments); },
      .examples =
          "cc -shared -fPIC -Ifirmware-shim/include adapter.c parser.c -o target.so\n"
          "feeler serve target.so --listen 127.0.0.1:7000\n"
          "feeler check 'exec:feeler serve target.so --stdio'",
  };
  command.text("TARGET", "", "A shared object that exports feeler_target, or demo", arguments->target)
      .required = true;
  command.text("--listen", "HOST:PORT", "Take TCP connections; port 0 picks a free one", arguments->listen);
  command.text("--pty", "LINK", "Make a pty, and a symbolic link to it", arguments->pty);
  command.flag("--stdio", "Use standard input and output, for an exec: URL", arguments->stdio);
  command.number("--max-len", "The longest input (default 256)", arguments->max_len, 1, 32000);
  command.duration("--watchdog", "How long one input may take (default 500ms)", arguments->watchdog);
  command.flag("--guard", "End each input against a page that faults, to catch over-reads",
               arguments->options.guard);
  command.flag("--nul", "Put a NUL after each input", arguments->options.nul_terminate);
  command.flag("--stateful", "Call feeler_reset before each sequence of messages, not before each message",
               arguments->options.stateful);
  command.flag("-v,--verbose", "Show all that the target prints", arguments->options.verbose);
  return command;
}

}  // namespace feeler
