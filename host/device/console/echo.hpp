// Whether a console's echo shows what was typed. Line editors wrap it, redraw it and add hints, for a
// terminal whose width we are not told, and log messages may come in between.
#pragma once

#include "host/device/pattern.hpp"

namespace feeler {

/// What an echo is compared by: printable ASCII, in lower case since some consoles echo in capitals.
std::string as_echoed(ByteView text);

/// `raw` is all that came since typing began, after a prompt of `prompt_columns`. `ignore` matches log lines.
bool echo_ends_with(ByteView raw, ByteView typed, std::size_t prompt_columns, const Patterns& ignore);

/// Whether the output moves the cursor back, or erases.
bool redraws(ByteView raw);

/// Whether `raw`, which came between Enter and the end of that line, only draws parts of `shown` again.
bool only_redraws(ByteView raw, std::string_view shown);

}  // namespace feeler
