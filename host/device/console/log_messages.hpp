// Takes the messages that a device prints of its own accord out of a console's text.
#pragma once

#include "host/device/pattern.hpp"

namespace feeler {

/// Removes the whole lines that `ignore` matches. A message may also follow a prompt on its line. That
/// prompt then stands after the message, whether or not the console has drawn it again.
std::string without_log_messages(std::string_view text, const Patterns& ignore,
                                 const std::optional<Pattern>& prompt);

}  // namespace feeler
