// Dictionaries of tokens, in the format of AFL++ and libFuzzer.
#pragma once

#include <vector>

#include "base/files.hpp"

namespace feeler {

/// Reads a file of `name@level="value"` lines, or a folder with one raw token in each file. As in
/// AFL++, "FILE@2" also takes the entries of levels 1 and 2. No token is empty or repeated.
/// Throws UsageError.
std::vector<Bytes> read_dictionary(const Path& path);

/// `origin` starts the messages.
std::vector<Bytes> parse_dictionary(std::string_view text, const std::string& origin, unsigned level = 0);

std::string format_dictionary(const std::vector<Bytes>& tokens);

}  // namespace feeler
