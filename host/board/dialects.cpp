// The dialects that a board can speak.
#include "host/board/draft.hpp"
#include "host/device/shim/shim_dialect.hpp"

namespace feeler {
namespace {

DialectMaker read_shim(BoardDraft& /*draft*/) {
  return [](const DialectServices& services) { return make_shim_dialect(services); };
}

}  // namespace

const std::vector<DialectKind>& dialects() {
  static const std::vector<DialectKind> all{
      {"shim", read_shim},
  };
  return all;
}

}  // namespace feeler
