// The dialects that a board can speak.
#include "host/board/draft.hpp"
#include "host/board/guard.hpp"
#include "host/board/injections.hpp"
#include "host/device/shim/shim_dialect.hpp"
#include "transports/channel_stream.hpp"

namespace feeler {
namespace {

DialectMaker read_shim(BoardDraft& draft) {
  LinkOpener& open_link = draft.board.device.open_link;
  open_link = [open = open_link] { return as_stream(open()); };
  return [](const DialectServices& services) { return make_shim_dialect(services); };
}

}  // namespace

const std::vector<DialectKind>& dialects() {
  static const std::vector<DialectKind> all{
      {"shim", read_shim, /*has_adapter=*/true, /*strict_verdicts=*/true},
      {"uds", read_uds},
      {"kwp", read_kwp},
      {"can", read_frames_dialect},
      {.name = "console", .read = read_console, .has_adapter = true, .carries_state = true},
      {"exit-code", read_exit_code, /*has_adapter=*/true, /*strict_verdicts=*/true,
       "A program gives its verdict by its status: 0 complete, 255 incomplete, 1 incorrect."},
  };
  return all;
}

}  // namespace feeler
