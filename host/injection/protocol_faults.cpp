// Faults in ISO-TP, and in DoIP's header.
#include <algorithm>

#include "base/endian.hpp"
#include "host/injection/makers.hpp"

namespace feeler::injection {
namespace {

std::uint32_t one_of(Random& random, std::initializer_list<std::uint32_t> values) {
  return values.begin()[random.below(values.size())];
}

/// Around a size that a buffer is likely to have.
std::uint32_t near_power_of_two(Random& random, unsigned most_bits) {
  return (1U << (4 + random.below(most_bits - 3))) + one_of(random, {0, 1, 2}) - 1;
}

class IsoTpFaults {
 public:
  IsoTpFaults(Random& random, const IsoTpSettings& link)
      : random_(random), full_(link.format.frame_size), address_size_(link.format.address ? 1 : 0) {}

  Bytes make(const std::vector<Bytes>& long_reads) {
    const Bytes read = long_reads.empty() ? "" : random_.pick(long_reads);
    switch (random_.below(read.empty() ? 5 : 7)) {
      case 0:
        wrong_length();
        break;
      case 1:
        wrong_count();
        break;
      case 2:
        wrong_order();
        break;
      case 3:
        for (std::size_t count = 1 + random_.below(4); count > 0; --count) any_frame();
        break;
      case 4:  // a message that another interrupts
        first_frame(sound_length(), full_);
        out_.pause(5ms).consecutive(random_.below(3));
        any_frame();
        out_.consecutive(1 + random_.below(3));
        break;
      case 5:
        out_.request(read).pause(one_of(random_, {0, 20, 60}) * 1ms);
        for (std::size_t count = one_of(random_, {1, 1, 2, 3, 40}); count > 0; --count) flow_control();
        break;
      default:  // traffic during a long reply
        out_.request(read).pause(20ms).frame(classic_frame_size, big_endian_bytes(0x300100, 3));
        random_.chance(0.3) ? void(out_.request(read)) : any_frame();
        flow_control();
    }
    return out_.input();
  }

 private:
  std::size_t carried(std::size_t header) const { return full_ - address_size_ - header; }
  std::uint32_t sound_length() {
    return carried(2) + carried(1) * (2 + random_.below(20)) - random_.below(3);
  }

  /// Mostly a full frame.
  std::size_t size_from(std::size_t least) {
    least += address_size_;
    return random_.chance(0.7) ? full_ : frame_size_for(least + random_.below(full_ - least + 1));
  }

  void first_frame(std::uint32_t length, std::size_t size) {
    out_.frame(size, big_endian_bytes(0x1000 | std::min<std::uint32_t>(length, isotp::max_short_message), 2));
  }

  void single_frame() {
    const std::size_t size = size_from(3);
    const Bytes header = size > classic_frame_size
                             ? one_byte(0) + one_byte(one_of(random_, {0, 1, 7, 62, 63, 255}))
                             : one_byte(random_.below(16));
    out_.frame(size, header);
  }

  void flow_control() {
    const Bytes header = one_byte(0x30 | one_of(random_, {0, 0, 0, 1, 1, 2, 3, 15})) +
                         one_byte(one_of(random_, {0, 1, 2, 255})) +
                         one_byte(one_of(random_, {0, 1, 0x7F, 0x80, 0xF0, 0xF1, 0xF9, 0xFA, 0xFF}));
    out_.frame(size_from(1), header);
  }

  void any_frame() {
    const std::size_t type = random_.below(5);
    if (type == 0) single_frame();
    if (type == 1) first_frame(random_.chance(0.5) ? sound_length() : random_.below(0x1000), size_from(3));
    if (type == 2) out_.frame(size_from(2), one_byte(0x20 | random_.below(16)));
    if (type == 3) flow_control();
    if (type == 4) out_.frame(size_from(2), one_byte(0x40 + random_.below(0xC0)));
  }

  /// Less than the first frame carries, none, or more than a buffer holds.
  void wrong_length() {
    const std::uint32_t length =
        random_.chance(0.5) ? random_.below(carried(2) + 3) : near_power_of_two(random_, 12);
    first_frame(length, size_from(3));
    out_.pause(5ms).consecutive(1 + random_.below(3));
  }

  /// Too few or too many frames, sent whatever the flow control says.
  void wrong_count() {
    const std::uint32_t length = random_.chance(0.6) ? sound_length() : near_power_of_two(random_, 12);
    first_frame(length, full_);
    out_.pause(5ms);
    for (std::size_t left = length / carried(1) + one_of(random_, {0, 1, 2, 3, 20}); left > 1;) {
      const std::size_t count = std::min<std::size_t>(left - 1, 0xFF);
      out_.consecutive(count);
      left -= count;
    }
  }

  /// A frame that is skipped, repeated or cut short.
  void wrong_order() {
    const auto before = static_cast<std::uint8_t>(one_of(random_, {0, 1, 2, 14, 15, 16}));
    first_frame(carried(2) + carried(1) * (before + 3), full_);
    out_.pause(5ms).consecutive(before);
    out_.frame(size_from(2), one_byte(0x20 | (before + one_of(random_, {0, 1, 2, 15, 8})) % 16))
        .consecutive(2);
  }

  Random& random_;
  std::size_t full_, address_size_;
  Writer out_{Kind::isotp};
};

}  // namespace

Bytes make_isotp_fault(Random& random, const IsoTpSettings& link, const std::vector<Bytes>& long_reads) {
  return IsoTpFaults(random, link).make(long_reads);
}

Bytes make_doip_fault(Random& random, const DoipSettings& link) {
  const std::uint32_t size = random.chance(0.7) ? random.below(16) : near_power_of_two(random, 15);
  DoipHeader header{link.version, static_cast<std::uint8_t>(~link.version), 0x8001, size,
                    static_cast<std::uint16_t>(size)};
  if (random.chance(0.15)) {
    header.version = one_of(random, {0, 1, 2, 3, 4, 0x7F, 0xFF});
    header.inverse = random.chance(0.5) ? ~header.version : random.below(0x100);
  }
  if (random.chance(0.5)) {
    header.type =
        random.chance(0.8)
            ? one_of(random, {0, 1, 2, 3, 4, 5, 6, 7, 8, 0x4001, 0x4002, 0x4003, 0x4004, 0x8002, 0x8003})
            : random.below(0xF000);
  }
  if (random.chance(0.6)) {
    header.announced = one_of(random, {0, 1, 3, 4, size - 1, size + 1, near_power_of_two(random, 16),
                                       0x7FFFFFFF, 0x80000000, 0xFFFFFFF8, 0xFFFFFFFF});
  }
  return input_for(header);
}

}  // namespace feeler::injection
