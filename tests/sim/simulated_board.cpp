#include "tests/sim/simulated_board.hpp"

#include "feeler/wire.h"
#include "host/device/shim/shim_dialect.hpp"

extern "C" feeler_verdict feeler_no_default_target(const uint8_t* /*data*/, size_t /*size*/) {
  return feeler_blocked();
}

namespace feeler {

/// The host's end of the line, until it is disconnected.
class SimulatedBoard::Connection final : public Stream {
 public:
  explicit Connection(SimulatedBoard& board) : board_(board), number_(board.connection_) {}

  std::string name() const override { return board_.host_end_->name(); }
  Duration byte_time() const override { return board_.host_end_->byte_time(); }

  void write(ByteView bytes) override {
    check();
    stats_.sent += bytes.size();
    board_.host_end_->write(bytes);
  }
  Bytes read(Time deadline) override {
    Bytes bytes = board_.host_end_->read(deadline);
    check();
    stats_.received += bytes.size();
    return bytes;
  }

 private:
  void check() const {
    if (number_ != board_.connection_) throw LinkError("the simulated line was unplugged", "");
  }

  SimulatedBoard& board_;
  std::uint64_t number_;
};

SimulatedBoard::SimulatedBoard(Clock& clock, Rig rig, SimulatedTarget target)
    : clock_(clock),
      rig_(std::move(rig)),
      target_(std::move(target)),
      memory_(FEELER_SHIM_MEMORY(rig_.max_input + target_.setup_size, std::size_t{rig_.in_flight})) {
  std::tie(host_end_, board_end_) = make_simulated_line(clock, rig_.line);
  config_.write = [](void* board, const std::uint8_t* bytes, std::size_t size) {
    static_cast<SimulatedBoard*>(board)->write(view_of(bytes, size));
  };
  config_.run = [](void* board, const std::uint8_t* data, std::size_t size) {
    return static_cast<SimulatedBoard*>(board)->execute(data, size);
  };
  config_.user = this;
  config_.memory = memory_.data();
  config_.memory_size = memory_.size();
  assist_memory_.resize(rig_.assist);
  config_.assist_memory = assist_memory_.data();
  config_.assist_memory_size = assist_memory_.size();
  config_.in_flight = rig_.in_flight;
  config_.identity = rig_.identity.c_str();
  config_.record = rig_.record ? &record_ : nullptr;
  config_.reset = target_.reset;
  config_.fix_up = target_.fix_up;
  config_.cycles = target_.cycles;
  config_.stateful = target_.stateful;
  config_.setup_size = target_.setup_size;
  config_.reply = target_.reply;
  config_.save = target_.save;
  config_.restore = target_.restore;
  task_ = clock_.spawn([this] { live(); });
}

DeviceConfig SimulatedBoard::device_config() {
  DeviceConfig config{.name = rig_.identity};
  config.open_link = [this]() -> std::unique_ptr<Link> {
    if (clock_.now() < unplugged_until_) throw LinkError("the simulated line is unplugged", "");
    host_end_->read(clock_.now());
    return std::make_unique<Connection>(*this);
  };
  config.make_dialect = [sweeps = rig_.sweeps](const DialectServices& services) {
    return make_shim_dialect(services, {.sweeps = sweeps});
  };
  if (rig_.resettable) config.reset = {[this](Link*) { reboot(); }};
  return config;
}

void SimulatedBoard::crash(std::uint32_t pc, unsigned cause) {
  feeler_record_fault(config_.record, cause, pc, 0, 0, 0);
  throw Crash();
}

void SimulatedBoard::hang() { throw Hang(); }

void SimulatedBoard::crash_after(Duration delay, std::uint32_t pc) {
  if (dies_at_ != never) return;
  dies_at_ = now() + delay;
  dying_pc_ = pc;
}

void SimulatedBoard::reboot() {
  task_ = Task();
  task_ = clock_.spawn([this] { live(); });
}

void SimulatedBoard::disconnect(Duration duration) {
  ++connection_;
  unplugged_until_ = clock_.now() + duration;
}

void SimulatedBoard::live() {
  for (;;) {
    // A board that is there from the start needs no time to boot.
    if (boots_++ != 0) clock_.sleep_until(now() + rig_.boot_time);
    board_end_->read(clock_.now());
    frame_.clear();
    dies_at_ = never;
    if (target_.boot) target_.boot();
    feeler_shim_init(&shim_, &config_);
    try {
      serve();
    } catch (const Crash&) {
      continue;
    } catch (const Hang&) {
      clock_.sleep_until(rig_.watchdog ? now() + *rig_.watchdog : never);
    }
  }
}

void SimulatedBoard::serve() {
  for (bool busy = true;;) {
    const Bytes bytes = board_end_->read(busy ? clock_.now() : dies_at_);
    while (clock_.now() < stalled_until_) clock_.sleep_until(stalled_until_);
    local_time_ = now();
    if (local_time_ >= dies_at_) crash(dying_pc_);
    feeler_shim_feed(&shim_, data_of(bytes), bytes.size());
    busy = feeler_shim_poll(&shim_) != 0;
    if (local_time_ > clock_.now()) clock_.sleep_until(local_time_);
  }
}

/// The line delivers a write whole, so a frame goes as one.
void SimulatedBoard::write(ByteView bytes) {
  frame_ += bytes;
  if (frame_.size() == 1 || byte_at(frame_, frame_.size() - 1) != FEELER_END) return;
  board_end_->write_at(now(), frame_);
  frame_.clear();
}

feeler_verdict SimulatedBoard::execute(const std::uint8_t* data, std::size_t size) {
  if (local_time_ >= dies_at_) crash(dying_pc_);
  ++executions_;
  local_time_ += rig_.per_execution + rig_.per_input_byte * static_cast<long>(size);
  return target_.run(*this, data, size);
}

}  // namespace feeler
