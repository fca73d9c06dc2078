// Board files. Loading one opens nothing and starts nothing.
#include "host/board/board.hpp"

#include "tests/fuzz/fuzz.hpp"

void feeler::fuzz::read(ByteView content) {
  static const TemporaryFolder folder;
  static RealClock clock;
  write_file(folder / "board.toml", content);
  load_board(clock, folder / "board.toml");
}
