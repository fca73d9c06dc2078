// exchange BOARD: tests a board's channel with no dialect in between.
//
// Sends each line of hex on standard input as one message, and prints the reply in hex, or "-" if
// there is none. The link's faults follow, one to a line.
#include <iostream>

#include "host/board/board.hpp"

using namespace feeler;

int main(int argc, char** argv) {
  if (argc != 2) return static_cast<int>(ExitStatus::usage);
  try {
    RealClock clock;
    const Board board = load_board(clock, argv[1], {.dialect = "uds"});
    const auto link = board.device.open_link();
    auto& channel = dynamic_cast<Channel&>(*link);
    for (std::string line; std::getline(std::cin, line);) {
      const auto reply =
          channel.send(from_hex(line).value()) ? channel.receive(clock.now() + 60s) : std::nullopt;
      std::cout << (reply ? to_hex(*reply) : "-") << '\n' << std::flush;
    }
    for (const auto& [cause, count] : channel.stats().faults) std::cout << cause << ": " << count << '\n';
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return static_cast<int>(error.status());
  }
}
