#include "host/serve/virtual_board.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "host/report/fault_site.hpp"
#include "host/serve/fault_hooks.hpp"
#include "host/serve/sanitizer.hpp"
#include "transports/process.hpp"

namespace feeler {
namespace {

constexpr Duration watch_period = 10ms;
constexpr Duration longest_boot = 30s;
/// How long a process that ignores the watchdog's signal is left alive.
constexpr Duration grace = 2s;
/// Of what the target printed last: enough to hold a sanitizer's report, and what a finding gets otherwise.
constexpr std::size_t kept_output = 64 << 10, sent_output = 1024;
/// Less than a pipe holds, so a parent that never reads our standard error cannot block us.
constexpr std::size_t most_said = 32 << 10;

[[noreturn]] void fail(std::string_view what) {
  throw LinkError(fmt::format("cannot {}: {}", what, std::strerror(errno)), "check ulimit -a");
}

SharedRam* map_shared_ram() {
  void* start = ::mmap(nullptr, sizeof(SharedRam), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail("map shared memory");
  return new (start) SharedRam();
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) fail("make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// Escapes all but the ends of lines.
std::string escape_lines(ByteView bytes) {
  std::string text;
  for (const char byte : bytes) text += byte == '\n' ? "\n" : escape({&byte, 1});
  return text;
}

}  // namespace

/// One run of the firmware, from boot to death.
class VirtualBoard::Life {
 public:
  Life(RealClock& clock, const ServeOptions& options, SharedRam& shared) {
    auto [our_uart, their_uart] = socket_pair();
    auto [our_output, their_output] = socket_pair();
    std::fflush(nullptr);
    id_ = ::fork();
    if (id_ < 0) fail("start a process");
    if (id_ == 0) run_firmware(options, shared, their_uart.get(), their_output.get());
    uart.emplace(clock, "the target", std::move(our_uart));
    output.emplace(clock, "the target's output", std::move(our_output));
  }
  ~Life() {
    if (!end_) finish();
  }
  Life(const Life&) = delete;
  Life& operator=(const Life&) = delete;

  void signal(int number) const { ::kill(id_, number); }

  ProcessEnd finish() {
    int status = 0;
    signal(SIGKILL);
    ::waitpid(id_, &status, 0);
    end_ = WIFSIGNALED(status) ? ProcessEnd{.signal = WTERMSIG(status)}
                               : ProcessEnd{.status = WEXITSTATUS(status)};
    return *end_;
  }

  Duration cpu_time() const {
    clockid_t clock{};
    timespec time{};
    if (::clock_getcpuclockid(id_, &clock) == 0) ::clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  }

  bool is_asleep() const {
    std::string stat;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", id_)), stat);
    return stat.substr(stat.rfind(')') + 1).starts_with(" S");
  }

  std::optional<DescriptorStream> uart, output;
  Task output_reader;

 private:
  int id_ = 0;
  std::optional<ProcessEnd> end_;
};

VirtualBoard::VirtualBoard(RealClock& clock, ServeOptions options, std::function<void(ByteView)> send)
    : clock_(clock),
      options_(std::move(options)),
      send_(std::move(send)),
      shared_(map_shared_ram(), [](SharedRam* shared) { ::munmap(shared, sizeof *shared); }) {
  boot();
  if (!options_.target.empty()) symbols_ = load_symbols({options_.target}, [](const std::string&) {});
}

VirtualBoard::~VirtualBoard() { life_.reset(); }

void VirtualBoard::boot() {
  shared_->booted = false;
  shared_->heartbeat = heartbeat_ = 0;
  bitten_at_.reset();
  last_output_.clear();
  life_ = std::make_shared<Life>(clock_, options_, *shared_);
  // The stream's error ends this task when the process ends.
  life_->output_reader = clock_.spawn([this, &output = *life_->output] {
    for (;;) take_output(output.read(never));
  });
  const Time deadline = clock_.now() + longest_boot;
  while (!shared_->booted && !life_->output_reader.done() && clock_.now() < deadline) clock_.sleep_for(500us);
  if (shared_->booted) return;

  const ProcessEnd end = life_->finish();
  if (shared_->load_error[0] != 0) throw UsageError(shared_->load_error.data(), "");
  throw UsageError(
      fmt::format("{} {} while it was loading{}", escape(options_.target.string()),
                  clock_.now() < deadline ? end.describe() : "hung", last_words(last_output_)),
      "check its constructors; if a library that it uses has a sanitizer, build it with the same one");
}

void VirtualBoard::receive(ByteView bytes) {
  const std::shared_ptr<Life> life = life_;  // it may die while the write waits
  try {
    life->uart->write(bytes);
  } catch (const LinkError&) {
    return;
  }
}

void VirtualBoard::step() {
  Bytes bytes;
  try {
    bytes = life_->uart->read(clock_.now() + watch_period);
  } catch (const LinkError&) {
    note_death();
    boot();
    return;
  }
  if (bytes.empty()) return watch();
  send_(bytes);
}

/// A process that only waits for its turn on a busy PC has not hung, so a loop is measured in CPU time.
void VirtualBoard::watch() {
  const std::uint64_t heartbeat = shared_->heartbeat;
  const Time now = clock_.now();
  if (bitten_at_) {
    if (now - *bitten_at_ < grace) return;
    feeler_record_fault(&shared_->record, FEELER_FAULT_WATCHDOG, 0, 0, 0, 0);
    life_->signal(SIGKILL);
  } else if (heartbeat != heartbeat_ || heartbeat % 2 == 0) {
    heartbeat_ = heartbeat;
    beat_at_ = now;
    beat_cpu_ = life_->cpu_time();
  } else if (now - beat_at_ >= options_.watchdog &&
             (life_->cpu_time() - beat_cpu_ >= options_.watchdog || life_->is_asleep()) &&
             shared_->heartbeat == heartbeat) {
    bitten_at_ = now;
    life_->signal(watchdog_signal);
  }
}

void VirtualBoard::note_death() {
  // A process that it started may hold the output open for ever.
  const Time deadline = clock_.now() + 100ms;
  while (!life_->output_reader.done() && clock_.now() < deadline) clock_.sleep_for(200us);
  life_->output_reader = Task();
  const ProcessEnd end = life_->finish();

  feeler_record& record = shared_->record;
  const auto report = record.word[FEELER_RECORD_CAUSE] == FEELER_FAULT_ASSERT
                          ? sanitizer_report(last_output_, options_.target, symbols_)
                          : std::nullopt;
  if (report) {
    feeler_record_fault(&record, FEELER_FAULT_SANITIZER, record.word[FEELER_RECORD_PC],
                        record.word[FEELER_RECORD_LR], 0, 0);
  }
  const std::string how =
      record.word[FEELER_RECORD_CAUSE] == FEELER_FAULT_NONE       ? end.describe()
      : record.word[FEELER_RECORD_CAUSE] == FEELER_FAULT_WATCHDOG ? "hung"
      : report                                                    ? "was stopped by its sanitizer"
      : record.word[FEELER_RECORD_STATUS] == 0
          ? "called exit()"
          : ProcessEnd{.signal = static_cast<int>(record.word[FEELER_RECORD_STATUS])}.describe();
  const std::string where = record.word[FEELER_RECORD_CAUSE] != FEELER_FAULT_NONE
                                ? fmt::format(" at {:#x}", record.word[FEELER_RECORD_PC])
                                : "";
  const std::string notice = fmt::format("the target {}{}; restarting it\n", how, where);
  // As a board prints a panic: between frames, where the host keeps it with the finding.
  const std::size_t unsent = last_output_.size() - std::min(last_output_.size(), sent_output);
  send_(report.value_or(last_output_.substr(unsent)) + notice);
  say(notice);
}

void VirtualBoard::take_output(ByteView bytes) {
  if (said_ > most_said && bytes.size() > kept_output) bytes.remove_prefix(bytes.size() - kept_output);
  const std::string text = escape_lines(bytes);
  last_output_ += text;
  if (last_output_.size() > kept_output) last_output_.erase(0, last_output_.size() - kept_output);
  say(text);
}

void VirtualBoard::say(std::string_view text) {
  if (said_ > most_said) return;
  if (!options_.verbose) said_ += text.size();
  if (said_ > most_said)
    text = "\nfeeler: the rest of the target's output is hidden; --verbose shows it all\n";
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace feeler
