// A stream over file descriptors: what serial ports, sockets and pipes have in common.
#pragma once

#include "base/descriptor.hpp"
#include "base/real_clock.hpp"
#include "transports/link.hpp"

namespace feeler {

class DescriptorStream : public Stream {
 public:
  /// Reads and writes `both`, or only reads it if `output` is given.
  DescriptorStream(RealClock& clock, std::string name, Descriptor both, Descriptor output = {});

  std::string name() const override { return name_; }
  void write(ByteView bytes) override;
  Bytes read(Time deadline) override;
  /// Closes a separate output, so that the peer sees its end.
  void close_output() { output_ = Descriptor(); }

 protected:
  RealClock& clock() const { return clock_; }
  int fd() const { return input_.get(); }

 private:
  [[noreturn]] void broken(std::string_view cause) const;

  RealClock& clock_;
  std::string name_;
  Descriptor input_;
  Descriptor output_;
};

}  // namespace feeler
