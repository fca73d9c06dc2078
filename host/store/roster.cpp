#include "host/store/roster.hpp"

#include "host/core/flat.hpp"
#include "host/store/roster_generated.h"

namespace feeler {

Bytes encode_roster(const Roster& roster) {
  flatbuffers::FlatBufferBuilder builder;
  std::vector<flatbuffers::Offset<stored::RosterBoard>> boards;
  for (const BoardRecord& board : roster) {
    boards.push_back(
        stored::CreateRosterBoard(builder, builder.CreateString(board.host), builder.CreateString(board.name),
                                  builder.CreateString(board.firmware), builder.CreateString(board.trouble),
                                  board.executions, board.resets, board.recoveries, board.quarantines));
  }
  builder.Finish(stored::CreateRoster(builder, builder.CreateVector(boards)));
  return bytes_of(builder);
}

std::optional<Roster> decode_roster(ByteView bytes) {
  const auto root = verified<stored::Roster>(bytes);
  if (!root) return std::nullopt;
  const auto* boards = root->boards();
  Roster roster;
  if (boards == nullptr) return roster;
  // Entries may share their text, so a small record could unfold into a huge one.
  std::size_t unfolded = 0;
  const auto text = [&](const flatbuffers::String* string) {
    unfolded += string != nullptr ? string->size() : 0;
    return flatbuffers::GetString(string);
  };
  for (const stored::RosterBoard* board : *boards) {
    roster.push_back({text(board->host()), text(board->name()), text(board->firmware()),
                      text(board->trouble()), board->executions(), board->resets(), board->recoveries(),
                      board->quarantines()});
    if (unfolded > bytes.size()) return std::nullopt;
  }
  return roster;
}

Roster read_roster(const CampaignReader& campaign) {
  return decode_roster(campaign.get(key::roster).value_or("")).value_or(Roster{});
}

}  // namespace feeler
