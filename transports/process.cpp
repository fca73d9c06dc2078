#include "transports/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>
// Boost 1.74's Asio needs <utility> first.
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/search_path.hpp>

#include "base/error.hpp"
#include "transports/descriptor_stream.hpp"

namespace feeler {
namespace {

namespace bp = boost::process;

constexpr std::size_t kept_bytes = 64 << 10;
/// From closing its output, on a busy machine.
constexpr Duration time_to_exit = 2s;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw LinkError(fmt::format("cannot make a pipe: {}", std::strerror(errno)), "raise ulimit -n");
    }
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }
  Descriptor reader, writer;
};

/// Starts the child with these as its standard streams, and returns its id.
int launch(const CommandLine& command, const Path& folder, std::array<int, 3> streams) {
  const std::string& name = command.at(0);
  const bool has_path = name.find('/') != std::string::npos;
  const std::string program =
      has_path ? std::filesystem::absolute(folder / name).string() : bp::search_path(name).string();
  if (program.empty()) {
    throw LinkError(fmt::format("cannot run {}: it is not on PATH", quote(name)),
                    "install it, or give its path, such as ./" + escape(name));
  }
  const auto prepare = [&](auto& executor) {
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGPIPE, SIG_DFL);
    for (int fd = 0; fd < 3; ++fd) ::dup2(streams[static_cast<std::size_t>(fd)], fd);
    // Libraries open ports without close-on-exec, and a child that kept one would keep its lock.
    constexpr unsigned close_on_exec = 4;
    ::syscall(SYS_close_range, 3U, ~0U, close_on_exec);
    if (!folder.empty() && ::chdir(folder.c_str()) != 0) {
      executor.set_error(std::error_code(errno, std::system_category()), "chdir");
    }
  };
  std::error_code error;
  bp::child child(bp::exe = program, bp::args = CommandLine(command.begin() + 1, command.end()),
                  bp::extend::on_exec_setup = prepare, error);
  if (error) {
    throw LinkError(fmt::format("cannot run {}: {}", quote(name), error.message()),
                    "check its path, and that it is executable");
  }
  child.detach();
  return child.id();
}

class ProcessStream final : public Stream {
 public:
  ProcessStream(RealClock& clock, const CommandLine& command, const Path& folder)
      : clock_(clock), process_(clock, command, folder), name_(command.at(0)) {}

  std::string name() const override { return name_; }
  void write(ByteView bytes) override {
    explaining([&] { process_.stream().write(bytes); });
    stats_.sent += bytes.size();
  }
  Bytes read(Time deadline) override {
    Bytes bytes;
    explaining([&] { bytes = process_.stream().read(deadline); });
    stats_.received += bytes.size();
    return bytes;
  }

 private:
  /// A broken pipe says little; how the program ended and what it printed say more.
  void explaining(const std::function<void()>& action) {
    try {
      action();
    } catch (const LinkError&) {
      const auto end = process_.wait(clock_.now() + time_to_exit);
      if (!end) throw;
      throw LinkError(fmt::format("{} {}{}", name_, end->describe(), last_words(process_.take_errors())),
                      "run it by hand to see why");
    }
  }

  RealClock& clock_;
  Process process_;
  std::string name_;
};

}  // namespace

std::string ProcessEnd::describe() const {
  if (signal == 0) return fmt::format("exited with status {}", status);
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", signal);
}

std::string last_words(std::string_view errors) {
  while (errors.ends_with('\n')) errors.remove_suffix(1);
  if (errors.size() > 400) errors.remove_prefix(errors.size() - 400);
  return errors.empty() ? "" : ", saying: " + escape(errors);
}

struct Process::Child {
  /// Reads what is there now. False at the end.
  bool collect_errors() {
    std::array<char, 4096> block;
    const ssize_t count = ::read(error_pipe.get(), block.data(), block.size());
    if (count > 0) errors.append(block.data(), static_cast<std::size_t>(count));
    if (errors.size() > 2 * kept_bytes) errors.erase(0, errors.size() - kept_bytes);
    return count > 0 || (count < 0 && errno == EAGAIN);
  }

  RealClock& clock;
  int id = 0;
  Descriptor handle;  ///< readable once the child has ended
  Descriptor error_pipe;
  std::optional<DescriptorStream> stream;
  std::string errors;
  Task error_reader;
};

Process::Process(RealClock& clock, const CommandLine& command, const Path& folder)
    : child_(std::make_unique<Child>(Child{.clock = clock})) {
  Pipe input;
  Pipe output;
  Pipe errors;
  child_->id = launch(command, folder, {input.reader.get(), output.writer.get(), errors.writer.get()});
  child_->handle = Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, child_->id, 0)));
  child_->stream.emplace(clock, command.at(0), std::move(output.reader), std::move(input.writer));
  child_->error_pipe = std::move(errors.reader);
  ::fcntl(child_->error_pipe.get(), F_SETFL, O_NONBLOCK);
  child_->error_reader = clock.spawn([child = child_.get()] {
    while (child->clock.wait_readable(child->error_pipe.get(), never) && child->collect_errors()) {
    }
  });
}

// The child is reaped only here, so until now its id, and its group's, cannot be another's.
Process::~Process() {
  ::kill(-child_->id, SIGKILL);
  ::kill(child_->id, SIGKILL);
  ::waitpid(child_->id, nullptr, 0);
}

Stream& Process::stream() { return *child_->stream; }
void Process::close_input() { child_->stream->close_output(); }
int Process::id() const { return child_->id; }

std::string Process::take_errors() {
  for (std::size_t before = SIZE_MAX, reads = 0; child_->errors.size() != before && reads < 32; ++reads) {
    before = child_->errors.size();
    child_->collect_errors();
  }
  return std::exchange(child_->errors, {});
}

std::optional<ProcessEnd> Process::wait(Time deadline) {
  RealClock& clock = child_->clock;
  for (;;) {
    siginfo_t info{};
    ::waitid(P_PID, static_cast<id_t>(child_->id), &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid != 0) {
      return info.si_code == CLD_EXITED ? ProcessEnd{.status = info.si_status}
                                        : ProcessEnd{.signal = info.si_status};
    }
    if (clock.now() >= deadline) return std::nullopt;
    if (child_->handle) {
      clock.wait_readable(child_->handle.get(), deadline);
    } else {
      clock.sleep_for(1ms);  // a kernel before 5.3
    }
  }
}

CommandResult run_command(RealClock& clock, const CommandLine& command, Duration timeout, const Path& folder,
                          ByteView input) {
  Process process(clock, command, folder);
  CommandResult result;
  const auto read_output = [&](Time deadline) {
    try {
      for (Bytes bytes; !(bytes = process.stream().read(deadline)).empty();) {
        result.output += bytes.substr(0, kept_bytes - result.output.size());
        if (deadline != never && result.output.size() == kept_bytes) return;
      }
    } catch (const LinkError&) {
      return;  // the end of its output
    }
  };
  {
    const Task reader = clock.spawn([&] { read_output(never); });
    const Task writer = clock.spawn([&] {
      // If the program does not read it all, the error ends this task and nothing else.
      process.stream().write(input);
      process.close_input();
    });
    result.end = process.wait(clock.now() + timeout);
  }
  if (result.end) read_output(clock.now());
  result.errors = process.take_errors();
  return result;
}

std::unique_ptr<Stream> open_process(RealClock& clock, const CommandLine& command, const Path& folder) {
  return std::make_unique<ProcessStream>(clock, command, folder);
}

}  // namespace feeler
