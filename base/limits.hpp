// The limits that the system sets on a process, and how an error that one of them caused names it.
#pragma once

#include <string>

namespace feeler {

/// Whether this errno value comes from such a limit.
bool is_limit(int code);

/// Adds the limit, its value and the remedy to a message that holds the system's words for such an error.
std::string with_limit_named(std::string message);

/// Makes a write past the limit on file size fail, where it would kill the process without a word.
void survive_file_size_limit();

}  // namespace feeler
