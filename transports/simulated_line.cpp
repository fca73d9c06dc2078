#include "transports/simulated_line.hpp"

#include <array>
#include <deque>

#include "base/random.hpp"

namespace feeler {
namespace {

struct Lane {
  explicit Lane(Clock& clock) : written(clock) {}

  std::deque<std::pair<Time, Bytes>> arrivals;
  Time free_at;
  Signal written;
};

struct Wires {
  Wires(Clock& owner, const LineModel& line)
      : clock(owner), model(line), random(line.seed), directions{Lane(owner), Lane(owner)} {}

  Bytes damaged(ByteView bytes) {
    if (model.flip + model.drop + model.repeat == 0) return Bytes(bytes);
    Bytes result;
    for (const unsigned char byte : bytes) {
      if (random.chance(model.drop)) continue;
      push_byte(result, random.chance(model.flip) ? byte ^ (1 + random.below(255)) : byte);
      if (random.chance(model.repeat)) push_byte(result, byte);
    }
    return result;
  }

  Clock& clock;
  LineModel model;
  Random random;
  std::array<Lane, 2> directions;
};

class End final : public LineEnd {
 public:
  End(std::shared_ptr<Wires> wires, std::size_t side)
      : wires_(std::move(wires)), out_(wires_->directions[side]), in_(wires_->directions[1 - side]) {}

  std::string name() const override { return "a simulated line"; }
  Duration byte_time() const override { return wires_->model.byte_time; }
  LineModel& model() override { return wires_->model; }

  void write(ByteView bytes) override { write_at(wires_->clock.now(), bytes); }

  void write_at(Time time, ByteView bytes) override {
    stats_.sent += bytes.size();
    out_.free_at = std::max(out_.free_at, time) + byte_time() * static_cast<long>(bytes.size());
    Bytes arriving = wires_->damaged(bytes);
    if (arriving.empty()) return;
    out_.arrivals.emplace_back(out_.free_at + wires_->model.latency, std::move(arriving));
    if (out_.arrivals.size() == 1) out_.written.notify();
  }

  Bytes read(Time deadline) override {
    for (;;) {
      const Time now = wires_->clock.now();
      Bytes bytes;
      for (; !in_.arrivals.empty() && in_.arrivals.front().first <= now; in_.arrivals.pop_front()) {
        bytes += in_.arrivals.front().second;
      }
      stats_.received += bytes.size();
      if (!bytes.empty() || now >= deadline) return bytes;
      in_.written.wait_until(in_.arrivals.empty() ? deadline
                                                  : std::min(deadline, in_.arrivals.front().first));
    }
  }

 private:
  std::shared_ptr<Wires> wires_;
  Lane& out_;
  Lane& in_;
};

}  // namespace

std::pair<std::unique_ptr<LineEnd>, std::unique_ptr<LineEnd>> make_simulated_line(Clock& clock,
                                                                                  const LineModel& model) {
  const auto wires = std::make_shared<Wires>(clock, model);
  return {std::make_unique<End>(wires, 0), std::make_unique<End>(wires, 1)};
}

}  // namespace feeler
