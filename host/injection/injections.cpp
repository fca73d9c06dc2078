#include "host/injection/injections.hpp"

#include <algorithm>

namespace feeler {
namespace {

using injection::Kind;

/// Whether the request stays a harmless one, wherever an ECU cuts it short or writes filler over it or after
/// it.
bool survives_filler(const AllowList& allowed, const Bytes& request) {
  constexpr std::size_t most_filler = 2 * fd_frame_size;
  const Service service = service_of(allowed.protocol(), byte_at(request, 0));
  // An emissions request may end the session, which would pass for a reboot.
  if (!service.read_only || service.id < sid::session_control) return false;
  for (std::size_t kept = 1; kept <= request.size(); ++kept) {
    Bytes joined = request.substr(0, kept);
    for (; joined.size() <= kept + most_filler; joined += injection::filler) {
      if (!allowed.allows(joined)) return false;
    }
  }
  return true;
}

}  // namespace

bool Injections::allows(ByteView input) const {
  const auto kind = injection::kind_of(input);
  if (!kind || denied.denies(input)) return false;
  if (kind == Kind::doip) return doip_faults && injection::doip_bytes_of(input, *doip_faults);
  if (kind == Kind::isotp ? !isotp_faults : !raw_frames) return false;
  const auto script = injection::script_of(input, can);
  if (!script) return false;
  if (kind == Kind::isotp) return script->request.empty() || survives_filler(*isotp_faults, script->request);
  return std::ranges::all_of(script->frames, [&](const injection::TimedFrame& timed) {
    return raw_frames->takes(timed.frame.id) && !denied.denies(timed.frame.data);
  });
}

Input Injections::make(std::uint64_t seed) const {
  Random random(seed);
  if (doip_faults) return injection::make_doip_fault(random, *doip_faults);
  if (raw_frames && (!isotp_faults || random.chance(0.5)))
    return injection::make_raw_frames(random, *raw_frames);
  // The VIN, and the lists of trouble codes.
  std::vector<Bytes> reads{"\x22\xf1\x90", "\x19\x0a"};
  if (isotp_faults->protocol() == Protocol::kwp) reads = {"\x1a\x90", "\x1a\x86", "\x1a\x87"};
  std::erase_if(reads, [&](const Bytes& read) { return !isotp_faults->allows(read); });
  return injection::make_isotp_fault(random, can, reads);
}

}  // namespace feeler
