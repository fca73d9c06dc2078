#include "transports/paced_stream.hpp"

#include "transports/wrapper.hpp"

namespace feeler {
namespace {

class PacedStream final : public Wrapper<Stream, Stream> {
 public:
  PacedStream(Clock& clock, std::unique_ptr<Stream> stream, Duration gap)
      : Wrapper(std::move(stream)), clock_(clock), gap_(gap) {}

  void write(ByteView bytes) override { write_paced(clock_, inner(), bytes, gap_); }
  Bytes read(Time deadline) override { return inner().read(deadline); }
  bool set_baud(unsigned baud) override { return inner().set_baud(baud); }
  Duration byte_time() const override { return inner().byte_time() + gap_; }
  LinkStats stats() const override { return inner().stats(); }

 private:
  Clock& clock_;
  Duration gap_;
};

}  // namespace

std::unique_ptr<Stream> paced(Clock& clock, std::unique_ptr<Stream> stream, Duration gap) {
  if (gap == 0s) return stream;
  return std::make_unique<PacedStream>(clock, std::move(stream), gap);
}

void write_paced(Clock& clock, Stream& stream, ByteView bytes, Duration gap) {
  if (gap == 0s) return stream.write(bytes);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    stream.write(bytes.substr(at, 1));
    clock.sleep_for(stream.byte_time() + gap);
  }
}

}  // namespace feeler
