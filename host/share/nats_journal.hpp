// A campaign's journal as a JetStream stream: FEELER_NAME, with the subject feeler.NAME.
#pragma once

#include <memory>

#include "base/real_clock.hpp"
#include "host/share/address.hpp"
#include "host/share/journal.hpp"

namespace feeler {

/// Connects when it is first used, and again after any failure. Makes the stream if it is missing.
std::unique_ptr<Journal> make_nats_journal(RealClock& clock, ShareAddress address);

}  // namespace feeler
