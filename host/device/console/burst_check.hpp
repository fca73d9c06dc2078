// Tells a UART that keeps only part of each burst from a noisy line, and from a console whose lines are
// short.
#pragma once

#include "host/device/console/terminal.hpp"

namespace feeler {

/// The pause between bytes with which `line` always arrives whole, if it never does without one.
/// The line is not run.
std::optional<Duration> byte_gap_needed(Terminal& terminal, ByteView line);

}  // namespace feeler
