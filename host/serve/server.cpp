#include "host/serve/server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <termios.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/serve/virtual_board.hpp"

namespace feeler {
namespace {

namespace fs = std::filesystem;

class Server {
 public:
  Server(RealClock& clock, const ServeOptions& options)
      : clock_(clock), board_(clock, options, [this](ByteView bytes) { send(bytes); }) {
    clock.on_interrupt([stop = stop_] { *stop = true; });
  }

  /// Runs the board until `attend`, which calls relay(), has returned.
  void run(const std::function<void()>& attend) {
    Task task = clock_.spawn(attend);
    while (!*stop_ && !task.done()) board_.step();
    if (task.done()) task.join();
  }

  /// Returns when the client has gone.
  void relay(std::shared_ptr<Stream> client) {
    client_ = std::move(client);
    try {
      for (;;) board_.receive(client_->read(never));
    } catch (const LinkError&) {
      client_.reset();
    }
  }

 private:
  /// As on a UART, what nobody takes is lost.
  void send(ByteView bytes) {
    const std::shared_ptr<Stream> client = client_;  // it may go while the write waits
    try {
      if (client) client->write(bytes);
    } catch (const LinkError&) {
      return;
    }
  }

  RealClock& clock_;
  std::shared_ptr<bool> stop_ = std::make_shared<bool>(false);
  std::shared_ptr<Stream> client_;
  VirtualBoard board_;
};

void announce(const ServeOptions& options, const std::string& url) {
  fmt::print("serving {} on {}\nin another terminal: {}\n",
             options.target.empty() ? "the demo" : escape(options.target.string()), url,
             shell_join({program_invocation_name, "check", url}));
}

class Pty {
 public:
  explicit Pty(Path link) : master(::posix_openpt(O_RDWR | O_NOCTTY)), link_(std::move(link)) {
    if (!master || ::unlockpt(master.get()) != 0) {
      throw LinkError(fmt::format("cannot make a pty: {}", std::strerror(errno)), "use --listen instead");
    }
    path_ = ::ptsname(master.get());
    slave_ = Descriptor(::open(path_.c_str(), O_RDWR | O_NOCTTY));
    termios mode{};
    ::tcgetattr(slave_.get(), &mode);
    ::cfmakeraw(&mode);
    ::tcsetattr(slave_.get(), TCSANOW, &mode);

    std::error_code error;
    // A server that was killed leaves its link behind.
    if (fs::read_symlink(link_, error).parent_path() == path_.parent_path()) fs::remove(link_, error);
    fs::create_symlink(path_, link_, error);
    if (error) {
      throw UsageError(fmt::format("cannot make the link {}: {}", escape(link_.string()), error.message()),
                       "give --pty a new name in a folder that you can write to");
    }
  }
  ~Pty() {
    std::error_code ignored;
    if (fs::read_symlink(link_, ignored) == path_) fs::remove(link_, ignored);
  }
  Pty(const Pty&) = delete;
  Pty& operator=(const Pty&) = delete;

  Descriptor master;

 private:
  Path link_, path_;
  Descriptor slave_;  ///< held open, or the master would fail between clients
};

}  // namespace

void serve_on_tcp(RealClock& clock, const ServeOptions& options, const Endpoint& endpoint) {
  Server server(clock, options);
  TcpListener listener(clock, endpoint);
  announce(options, "tcp://" + listener.endpoint().text());
  server.run([&] {
    for (;;) {
      if (auto client = listener.accept(never)) server.relay(std::move(client));
    }
  });
}

void serve_on_pty(RealClock& clock, const ServeOptions& options, const Path& link) {
  Server server(clock, options);
  Pty pty(link);
  announce(options, "serial:" + link.string());
  server.run([&] { server.relay(std::make_shared<DescriptorStream>(clock, link, std::move(pty.master))); });
}

void serve_on_stdio(RealClock& clock, const ServeOptions& options) {
  if (::isatty(STDIN_FILENO) != 0) {
    throw UsageError("--stdio is for an exec: URL, not for a terminal", "use --listen or --pty here");
  }
  Server server(clock, options);
  server.run([&] {
    server.relay(std::make_shared<DescriptorStream>(clock, "standard input", Descriptor(::dup(STDIN_FILENO)),
                                                    Descriptor(::dup(STDOUT_FILENO))));
  });
}

}  // namespace feeler
