// Lends an open link to one channel after another, each of which expects to own it.
#pragma once

#include "transports/can/bus.hpp"

namespace feeler {

template <class Kind>
class Borrowed : public Kind {
 public:
  explicit Borrowed(Kind& link) : link_(link) {}

  std::string name() const override { return link_.name(); }
  bool set_line(Line line, bool asserted) override { return link_.set_line(line, asserted); }
  bool set_baud(unsigned baud) override { return link_.set_baud(baud); }
  Duration byte_time() const override { return link_.byte_time(); }

 protected:
  Kind& link_;
};

class BorrowedStream final : public Borrowed<Stream> {
 public:
  using Borrowed::Borrowed;
  void write(ByteView bytes) override { link_.write(bytes); }
  Bytes read(Time deadline) override { return link_.read(deadline); }
};

class BorrowedBus final : public Borrowed<CanBus> {
 public:
  using Borrowed::Borrowed;
  bool send(const CanFrame& frame) override { return link_.send(frame); }
  std::optional<CanFrame> receive(Time deadline) override { return link_.receive(deadline); }
  Time drained_at() const override { return link_.drained_at(); }
  bool is_off() const override { return link_.is_off(); }
};

}  // namespace feeler
