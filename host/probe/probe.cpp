// The probe while the shim runs. probe_start.cpp gets it there.
#include "host/probe/probe.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/endian.hpp"
#include "feeler/shim.h"
#include "feeler/wire.h"
#include "host/device/shim/frames.hpp"

namespace feeler {
namespace {

/// What a shim says after a crash. The dialect then reports an incident, to which examine() adds the rest.
Bytes greeting_after_crash() {
  constexpr std::uint8_t unused_tag = 0xFF, slots = 1;
  constexpr std::uint8_t payload[] = {FEELER_GREETING,
                                      unused_tag,
                                      FEELER_WIRE_VERSION,
                                      FEELER_BOOTED,
                                      slots,
                                      FEELER_SHIM_REQUEST_SIZE(slots),
                                      0,
                                      1,
                                      0};
  return shim::encode_frame(view_of(payload, sizeof payload));
}

bool is_breakpoint_instruction(Isa isa, std::uint32_t word) {
  return isa == Isa::thumb ? (word & 0xFF00) == 0xBE00 : word == 0x00100073 || (word & 0xFFFF) == 0x9002;
}

}  // namespace

class DebugProbe::ShimStream final : public Stream {
 public:
  explicit ShimStream(std::shared_ptr<DebugProbe> probe) : probe_(std::move(probe)) {}
  ~ShimStream() override {
    probe_->mailbox_.reset();
    probe_->chip_.reset();
  }

  std::string name() const override { return probe_->chip_->client().name(); }

  void write(ByteView bytes) override {
    if (probe_->failure_) throw LinkError(*probe_->failure_);
    stats_.sent += bytes.size();
    probe_->mailbox_->post(bytes);
  }

  Bytes read(Time deadline) override {
    if (probe_->failure_) throw LinkError(*probe_->failure_);
    Bytes bytes = probe_->read(deadline);
    stats_.received += bytes.size();
    return bytes;
  }

 private:
  std::shared_ptr<DebugProbe> probe_;
};

DebugProbe::DebugProbe(RealClock& clock, ProbeSettings settings, ServerOpener open_server)
    : clock_(clock), settings_(std::move(settings)), open_server_(std::move(open_server)) {}

const Firmware& DebugProbe::firmware() { return firmware_ ? *firmware_ : firmware_.emplace(settings_); }

std::unique_ptr<Stream> DebugProbe::connect() {
  prepare();
  auto stream = std::make_unique<ShimStream>(shared_from_this());
  chip_.emplace(clock_, open_server_(), *firmware_, settings_);
  is_checked_ = false;
  failure_.reset();
  start();
  return stream;
}

void DebugProbe::restart() {
  if (!chip_ || failure_) return;
  try {
    start();
  } catch (const LinkError& error) {
    failure_ = error;
  }
}

Bytes DebugProbe::read(Time deadline) {
  while (unread_.empty()) {
    if (fault_) {
      clock_.sleep_until(deadline);
      break;
    }
    const Mailbox::News news = mailbox_->poll(deadline);
    unread_ = news.bytes;
    if (news.is_stopped) {
      take_giving_up();
    } else if (news.stop) {
      take_stop(*news.stop);
      // The time that one-shots take is not the input's, and must not look like a hang.
      if (one_shots_ != nullptr) deadline = std::max(deadline, clock_.now() + 50ms);
    } else if (!news.is_intact && !was_intact_ && injection_) {
      // Only on a second look, since some servers give zeros for a read that has failed.
      fault_ = examine_silence(Fault::Cause::memory_changed);
    }
    was_intact_ = news.is_intact;
    if (fault_) unread_ += greeting_after_crash();
    if (clock_.now() >= deadline) break;
  }
  return std::exchange(unread_, {});
}

void DebugProbe::take_stop(const gdb::Stop& stop) {
  const std::uint32_t pc = chip_->pc();
  const auto conclude = [&](Fault::Cause cause) { fault_ = post_mortem_->examine(*chip_, cause); };
  if (handlers_.contains(pc)) return conclude(Fault::Cause::exception);
  if (panics_.contains(pc)) return conclude(Fault::Cause::assertion);
  if (!stop.watched && is_up_ && one_shots_ != nullptr && one_shots_->armed().contains(pc)) {
    one_shots_->hit(pc);
    return arm();
  }
  if (!stop.watched && is_breakpoint_instruction(chip_->isa(), chip_->client().try_read_word(pc).value_or(0)))
    return conclude(Fault::Cause::assertion);
  // Not every server says that it was a watchpoint. Any other stop is no fault, and the CPU runs on.
  if (guards_.empty() || (!stop.watched && (stop.was_asked || !stop.is_trap))) return;
  conclude(Fault::Cause::memory_changed);
  fault_->address = guards_.size() == 1 ? *guards_.begin() : stop.watched;
  // After a reboot, start-up code clears the memory behind the buffers too.
  if (!post_mortem_->is_under_injected_code(*chip_, *fault_, stack_top_))
    fault_ = Fault{.cause = Fault::Cause::reboot};
}

/// The injected code has met a trap, or watched memory has changed.
void DebugProbe::take_giving_up() {
  chip_->halt();
  fault_ = post_mortem_->examine(*chip_, Fault::Cause::memory_changed);
  if (fault_->cause != Fault::Cause::memory_changed || !injection_) return;
  const std::uint32_t record = injection_->address_of("feeler_inject_record");
  fault_ = Fault{.cause = Fault::Cause::memory_changed,
                 .address = chip_->client().try_read_word(record + 4 * FEELER_RECORD_ADDRESS)};
}

Fault DebugProbe::examine_silence(Fault::Cause cause) {
  chip_->halt();
  Fault fault = post_mortem_->examine(*chip_, cause);
  if (fault.cause != cause || !injection_) return fault;
  if (!post_mortem_->is_under_injected_code(*chip_, fault, stack_top_))
    return {.cause = Fault::Cause::reboot};
  // Where the CPU is by now says nothing about who overwrote the mailbox.
  return cause == Fault::Cause::silence ? fault : Fault{.cause = cause, .address = mailbox_address_};
}

bool DebugProbe::examine(Incident& incident) {
  if (!chip_ || failure_) return false;
  try {
    if (!fault_ && incident.fault.cause == Fault::Cause::silence)
      fault_ = examine_silence(Fault::Cause::silence);
  } catch (const LinkError& error) {
    failure_ = error;
    incident.fault = {};
  }
  if (fault_) incident.fault = *fault_;
  return fault_.has_value();
}

std::size_t DebugProbe::spare_breakpoints() const {
  return chip_->breakpoint_limit() - handlers_.size() - panics_.size();
}

void DebugProbe::set_one_shots(OneShots* one_shots) {
  one_shots_ = one_shots;
  if (!chip_ || failure_ || one_shots == nullptr) return;
  mailbox_->set_options(mailbox_options());
  chip_->halt();
  arm();
}

void DebugProbe::arm() {
  std::set<std::uint32_t> all = handlers_;
  all.insert(panics_.begin(), panics_.end());
  // Only what the inputs reach counts, and not the adapter's own start.
  if (one_shots_ != nullptr && is_up_) all.insert(one_shots_->armed().begin(), one_shots_->armed().end());
  chip_->set_breakpoints(all);
}

std::vector<std::string> DebugProbe::describe() const {
  const std::size_t limit = chip_->breakpoint_limit();
  std::vector<std::string> lines{
      fmt::format("{}; memory is reached while the CPU {}",
                  limit == SIZE_MAX ? "unlimited breakpoints" : count_of(limit, "breakpoint"),
                  accesses_while_running() ? "runs" : "is halted"),
      !settings_.verify || firmware_->files().empty() ? "the firmware was not compared with an ELF file"
                                                      : "the device holds the firmware of the ELF file"};
  if (!injection_) return lines;
  const InjectSettings& inject = *settings_.inject;
  const ElfSymbol* function = firmware_->files().empty() ? nullptr
                                                         : firmware_->files().front().symbol_at(
                                                               taken_over_at_, ElfSymbol::Kind::function);
  lines.push_back(fmt::format(
      "{} of {} are in use at {:#010x}; the shim takes over at {}",
      format_count(inject.ram.size - injection_->spare().size), count_of(inject.ram.size, "byte"),
      inject.ram.start, function != nullptr ? function->name : fmt::format("{:#010x}", taken_over_at_)));
  const bool feeds = inject.watchdog_write || !inject.watchdog_function.empty();
  lines.push_back(
      fmt::format("interrupts are {}; {}", inject.interrupts ? "on" : "masked",
                  feeds ? "the watchdog is fed between inputs" : "no watchdog is fed (see inject.watchdog)"));
  return lines;
}

}  // namespace feeler
