#include "host/core/finding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace feeler {

bool is_repetition(const Sequence& inputs) {
  constexpr std::size_t least = 16;
  return inputs.size() >= least && std::ranges::adjacent_find(inputs, std::not_equal_to()) == inputs.end();
}

std::string Fault::describe() const {
  static constexpr std::array names{"unexpected reboot",
                                    "no answer",
                                    "CPU exception",
                                    "watchdog timeout",
                                    "write past the end of the input",
                                    "failed assertion",
                                    "write to watched memory",
                                    "sanitizer error"};
  std::string text = names.at(static_cast<std::size_t>(cause));
  if (pc) text += fmt::format(" at pc {:#010x}", *pc);
  return text;
}

}  // namespace feeler
