// Text from outside, made safe to show. UTF-8 stays. Control characters, invalid UTF-8 and the
// characters that reorder text become \n, \r, \t or \xNN.
#pragma once

#include <string>
#include <string_view>

namespace feeler {

/// For a path or a name: one line, in which a backslash is doubled.
std::string printable_name(std::string_view name);

/// For a whole message, parts of which may be escaped already: line ends and backslashes stay.
std::string printable_text(std::string_view text);

}  // namespace feeler
