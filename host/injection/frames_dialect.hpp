// The can dialect: raw frames to an ECU that has no diagnostics. There are no verdicts, and only a cyclic
// frame shows that the ECU is alive. It needs a CanBus.
#pragma once

#include "host/device/dialect.hpp"
#include "host/injection/injections.hpp"
#include "transports/injection/player.hpp"

namespace feeler {

std::unique_ptr<Dialect> make_frames_dialect(const DialectServices& services, const Injections& injections,
                                             std::shared_ptr<injection::Heartbeat> heartbeat);

}  // namespace feeler
