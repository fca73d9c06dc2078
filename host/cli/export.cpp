// feeler export: what a campaign has found and learned, in forms that other tools read.
#include <fmt/core.h>

#include <unordered_set>

#include "base/printable.hpp"
#include "base/words.hpp"
#include "host/cli/commands.hpp"
#include "host/formats/dictionary.hpp"
#include "host/store/learned.hpp"

namespace feeler {
namespace {

struct ExportArguments {
  std::string folder, valid, dictionary, dot, state_machine;
  std::optional<std::uint64_t> limit;
};

/// Files are named by their content, so exporting again, or from several campaigns, adds only what is new.
void export_valid(const CampaignReader& campaign, const Path& folder, std::uint64_t limit) {
  make_folders(folder);
  std::unordered_set<std::uint64_t> written;
  bool more = false;
  const auto write = [&](const Input& input) {
    const std::uint64_t hash = stable_hash(input);
    if (written.contains(hash)) return;
    more = written.size() == limit;
    if (more) return;
    written.insert(hash);
    write_file(folder / fmt::format("{:016x}", hash), input);
  };
  for (const QueueEntry& entry : campaign.queue()) write(entry.content.input());
  campaign.for_each_valid(write);
  fmt::print(stderr, "wrote {} to {}{}\n", count_of(written.size(), "valid input"),
             printable_name(folder.native()), more ? "; the campaign has more" : "");
}

ExitStatus run_export(const ExportArguments& arguments) {
  if (arguments.valid.empty() && arguments.dictionary.empty() && arguments.dot.empty() &&
      arguments.state_machine.empty()) {
    throw UsageError("nothing to export", "add --valid DIR, --dict FILE or --dot FILE");
  }
  const CampaignReader campaign(arguments.folder);
  const Learned learned = read_learned(campaign);
  if (learned.states.empty() && !(arguments.dictionary.empty() && arguments.dot.empty())) {
    throw UsageError(arguments.folder + " holds no model of the parser",
                     "only --strategy guided makes one, once it has had a few sweeps");
  }
  if (learned.protocol.ways.empty() && !arguments.state_machine.empty()) {
    throw UsageError(arguments.folder + " holds no state machine",
                     "only a campaign on a stateful target learns one; --dot gives the states of the parser");
  }
  if (!arguments.state_machine.empty()) {
    write_file(arguments.state_machine, to_dot(learned.protocol));
    fmt::print(stderr, "wrote {} to {}\n", count_of(learned.protocol.ways.size(), "state"),
               printable_name(arguments.state_machine));
  }
  if (!arguments.dictionary.empty()) {
    write_file(arguments.dictionary, format_dictionary(learned.tokens));
    fmt::print(stderr, "wrote {} to {}\n", count_of(learned.tokens.size(), "token"),
               printable_name(arguments.dictionary));
  }
  if (!arguments.dot.empty()) {
    write_file(arguments.dot, to_dot(learned));
    fmt::print(stderr, "wrote {} to {}\n", count_of(learned.states.size(), "state"),
               printable_name(arguments.dot));
  }
  if (!arguments.valid.empty()) export_valid(campaign, arguments.valid, arguments.limit.value_or(UINT64_MAX));
  return ExitStatus::nothing_found;
}

}  // namespace

Command export_command() {
  const auto arguments = std::make_shared<ExportArguments>();
  Command command{"export", "Write out a campaign's valid inputs, learned tokens or state graph"};
  command.text("DIR", "", "The campaign's folder", arguments->folder).required = true;
  command.text("--valid", "DIR", "Every valid input found, one raw file each", arguments->valid);
  command.number("--limit", "At most this many valid inputs, the queue's first", arguments->limit, 1);
  command.text("--dict", "FILE", "The learned tokens, as an AFL++ dictionary", arguments->dictionary);
  command.text("--dot", "FILE", "The states of the parser and of the protocol, for Graphviz", arguments->dot);
  command.text("--state-machine", "FILE", "Only the states of the protocol, for Graphviz",
               arguments->state_machine);
  command.examples = "Example: feeler export campaign --dict parser.dict --dot parser.dot";
  command.run = [arguments](RealClock&) { return run_export(*arguments); };
  return command;
}

}  // namespace feeler
