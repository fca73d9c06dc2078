#include "host/serve/firmware.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <vector>

#include "base/error.hpp"
#include "feeler/wire.h"
#include "host/serve/fault_hooks.hpp"
#include "host/serve/sanitizer.hpp"

namespace feeler {
namespace {

constexpr int link_fd = 3;
constexpr std::uint8_t in_flight = 4;
/// The shim takes no longer input, with or without a set-up.
constexpr std::size_t longest_held = 0x7F00, usual_setup_size = 8192;

struct Target {
  std::string identity;
  decltype(&feeler_target) run = nullptr;
  decltype(&feeler_reset) reset = nullptr;
  decltype(&feeler_fix_up) fix_up = nullptr;
  decltype(&feeler_cycles) cycles = nullptr;
  decltype(&feeler_reply) reply = nullptr;
  decltype(&feeler_save) save = nullptr;
  decltype(&feeler_restore) restore = nullptr;
};

struct Firmware {
  SharedRam& shared;
  bool nul_terminate;
  Target target;
  Bytes frame;
};

/// Drops all that the process inherited: a socket that stayed open here would never close.
void leave_parent(int link, int output) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Ctrl-C reaches both processes, and is the parent's to handle.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGTERM, SIG_DFL);
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(output, STDERR_FILENO);
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  ::dup2(link, link_fd);
  if (::syscall(SYS_close_range, link_fd + 1U, ~0U, 0U) != 0) {
    for (int fd = link_fd + 1; fd < 1024; ++fd) ::close(fd);
  }
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

Target load_demo() { return {.identity = "demo thermostat", .run = feeler_target}; }

Target load(const Path& path) {
  const std::uint64_t hash = stable_hash(read_file(path, std::size_t{1} << 30));
  void* library = ::dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw UsageError(fmt::format("cannot load {}", escape(::dlerror())),
                     "build the adapter and all that it calls for this PC, with cc -shared -fPIC");
  }
  const Target target{
      .identity = fmt::format("{:.48} {:08x}", path.filename().string(), hash >> 32),
      .run = reinterpret_cast<decltype(&feeler_target)>(::dlsym(library, "feeler_target")),
      .reset = reinterpret_cast<decltype(&feeler_reset)>(::dlsym(library, "feeler_reset")),
      .fix_up = reinterpret_cast<decltype(&feeler_fix_up)>(::dlsym(library, "feeler_fix_up")),
      .cycles = reinterpret_cast<decltype(&feeler_cycles)>(::dlsym(library, "feeler_cycles")),
      .reply = reinterpret_cast<decltype(&feeler_reply)>(::dlsym(library, "feeler_reply")),
      .save = reinterpret_cast<decltype(&feeler_save)>(::dlsym(library, "feeler_save")),
      .restore = reinterpret_cast<decltype(&feeler_restore)>(::dlsym(library, "feeler_restore")),
  };
  if (target.run == nullptr) {
    throw UsageError(fmt::format("{} does not export feeler_target", escape(path.string())),
                     "define it after including feeler/shim.h, and neither static nor hidden");
  }
  return target;
}

/// The first address of a page that faults, with `size` usable bytes before it.
std::uint8_t* map_guard_page(std::size_t size) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t usable = (size / page + 1) * page;
  void* start = ::mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || ::mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) {
    throw UsageError("cannot map memory for the inputs", "free some, or lower --max-len");
  }
  return static_cast<std::uint8_t*>(start) + usable;
}

/// The shim writes a frame in pieces. One system call for the whole is several times faster.
void write_frame(void* user, const std::uint8_t* bytes, std::size_t size) {
  Bytes& frame = static_cast<Firmware*>(user)->frame;
  frame += view_of(bytes, size);
  if (frame.size() == 1 || byte_at(frame, frame.size() - 1) != FEELER_END) return;
  while (!frame.empty()) {
    const ssize_t count = ::write(link_fd, frame.data(), frame.size());
    if (count < 0 && errno != EINTR) ::_exit(0);
    if (count > 0) frame.erase(0, static_cast<std::size_t>(count));
  }
}

feeler_verdict run_target(void* user, const std::uint8_t* data, std::size_t size) {
  const Firmware& firmware = *static_cast<Firmware*>(user);
  firmware.shared.heartbeat.fetch_add(2, std::memory_order_relaxed);
  return firmware.target.run(data, size);
}

/// ASan sees an access past either end of the input only if that is a block of its own.
feeler_verdict run_target_on_heap(void* user, const std::uint8_t* data, std::size_t size) {
  const std::size_t span = size + (static_cast<Firmware*>(user)->nul_terminate ? 1 : 0);
  const std::vector<std::uint8_t> copy(data, data + span);
  return run_target(user, span != 0 ? copy.data() : data, size);
}

feeler_shim_config configure(const ServeOptions& options, Firmware& firmware) {
  constexpr std::size_t assist_memory = 2048;
  const std::size_t setup_size =
      options.stateful ? std::min(usual_setup_size, longest_held - options.max_input) : 0;
  const std::size_t longest = options.max_input + setup_size, size = FEELER_SHIM_MEMORY(longest, in_flight);
  return {
      .write = write_frame,
      .user = &firmware,
      // Away from the heap, so that a long overrun of an input is a plain fault.
      .memory = map_guard_page(size) - size,
      .memory_size = size,
      .in_flight = in_flight,
      .nul_terminate = options.nul_terminate,
      .identity = firmware.target.identity.c_str(),
      .record = &firmware.shared.record,
      .guard = options.guard ? map_guard_page(longest + 1) : nullptr,
      .reset = firmware.target.reset,
      .fix_up = firmware.target.fix_up,
      .cycles = firmware.target.cycles,
      .run = has_address_sanitizer() && !options.guard ? run_target_on_heap : run_target,
      .stateful = options.stateful,
      .setup_size = static_cast<std::uint16_t>(setup_size),
      .reply = firmware.target.reply,
      .save = firmware.target.save,
      .restore = firmware.target.restore,
      .assist_memory = map_guard_page(assist_memory) - assist_memory,
      .assist_memory_size = assist_memory,
  };
}

[[noreturn]] void main_loop(const feeler_shim_config& config, SharedRam& shared) {
  feeler_shim shim;
  feeler_shim_init(&shim, &config);
  shared.booted = true;
  for (std::array<std::uint8_t, 1024> bytes;;) {
    ++shared.heartbeat;
    while (feeler_shim_poll(&shim) != 0) continue;
    ++shared.heartbeat;
    const ssize_t count = ::read(link_fd, bytes.data(), bytes.size());
    if (count == 0 || (count < 0 && errno != EINTR)) ::_exit(0);
    if (count > 0) feeler_shim_feed(&shim, bytes.data(), static_cast<std::size_t>(count));
  }
}

}  // namespace

void run_firmware(const ServeOptions& options, SharedRam& shared, int link, int output) noexcept {
  leave_parent(link, output);
  let_sanitizer_report();
  Firmware firmware{.shared = shared, .nul_terminate = options.nul_terminate};
  feeler_shim_config config{};
  try {
    firmware.target = options.target.empty() ? load_demo() : load(options.target);
    config = configure(options, firmware);
  } catch (const Error& error) {
    std::string_view(error.what()).copy(shared.load_error.data(), shared.load_error.size() - 1);
    ::_exit(1);
  }
  install_fault_hooks(shared.record, reinterpret_cast<const void*>(firmware.target.run));
  main_loop(config, shared);
}

}  // namespace feeler
