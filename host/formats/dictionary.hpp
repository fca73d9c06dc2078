// Dictionaries of tokens, in the format of AFL++ and libFuzzer.
#pragma once

#include <functional>
#include <vector>

#include "base/files.hpp"

namespace feeler {

/// Takes a note on each broken line that is left out. Without one, such a line is an error.
using SkipBroken = std::function<void(const std::string&)>;

/// Reads a file of `name@level="value"` lines, or a folder with one raw token in each file. As in
/// AFL++, "FILE@2" also takes the entries of levels 1 and 2. No token is empty or repeated.
/// Throws UsageError.
std::vector<Bytes> read_dictionary(const Path& path, const SkipBroken& skip = {});

/// `origin` starts the messages.
std::vector<Bytes> parse_dictionary(std::string_view text, const std::string& origin, unsigned level = 0,
                                    const SkipBroken& skip = {});

std::string format_dictionary(const std::vector<Bytes>& tokens);

}  // namespace feeler
