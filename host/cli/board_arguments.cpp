#include "host/cli/board_arguments.hpp"

#include <fmt/core.h>

#include "transports/record/pcapng.hpp"

namespace feeler {

void add_board_options(Command& command, BoardOptions& options) {
  command.choice("--dialect", "What the board speaks. The default depends on the link", dialect_names(),
                 options.dialect);
  command.duration("--timeout", "How long one input may run before it is a hang. Calibrated by default",
                   options.timeout);
  const auto record = [&options](const std::string& path) {
    options.recording = std::make_shared<PcapngWriter>(
        path, [](const std::string& text) { fmt::print(stderr, "feeler: {}\n", text); });
  };
  command.arguments.push_back(
      {"--record", "FILE", "Write the link's traffic as pcapng, for Wireshark", record});
}

void keep_recording_apart(const BoardOptions& options, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (options.recording && std::filesystem::equivalent(options.recording->path(), input, ignored)) {
      throw UsageError(fmt::format("--record would replace the input {}", input), "give it another name");
    }
  }
}

}  // namespace feeler
