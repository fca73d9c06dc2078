#include "host/cli/corpus_arguments.hpp"

#include <fmt/core.h>

#include "base/words.hpp"

namespace feeler {
namespace {

std::uint32_t address_in(const std::string& given, const char* option, std::uint32_t most) {
  const auto value = parse_integer(given);
  if (!value || *value < 0 || *value > most) {
    throw UsageError(fmt::format("{} cannot be {}", option, quote(given)),
                     fmt::format("give a number from 0x0 to {:#x}", most));
  }
  return *value;
}

}  // namespace

void add_corpus_options(Command& command, CorpusOptions& options) {
  LogAddresses& addresses = options.addresses;
  command.choice("--format", "How to read the files that are named. By default their content decides",
                 corpus_formats(), options.format);
  command.flag("--skip-broken",
               "Pass over broken lines and records in those files and in dictionaries, with a note",
               options.skip_broken);
  command.arguments.push_back(
      {"--log-id", "ID", "From bus logs, take the requests to this CAN id and not the board's",
       [&addresses](const std::string& given) {
         addresses.can_id = CanId::of(address_in(given, "--log-id", CanId::max_extended));
         if (given.size() == std::size("0x12345678") - 1) addresses.can_id->extended = true;
       }});
  command.arguments.push_back(
      {"--log-target", "ADDRESS", "The same for a DoIP address", [&addresses](const std::string& given) {
         addresses.doip_target = address_in(given, "--log-target", UINT16_MAX);
       }});
  command.arguments.push_back({"--log-channel", "NAME", "From logs, take only this CAN channel or UART",
                               [&addresses](const std::string& given) { addresses.channel = given; }});
}

CorpusOptions corpus_options_for(const LogAddresses& board, CorpusOptions given) {
  LogAddresses& addresses = given.addresses;
  if (!addresses.can_id && !addresses.doip_target) {
    addresses.can_id = board.can_id;
    addresses.doip_target = board.doip_target;
  }
  addresses.takes_raw = board.takes_raw;
  addresses.isotp_address = board.isotp_address;
  addresses.is_console = board.is_console;
  addresses.ends_in_prompt = board.ends_in_prompt;
  given.note = [](const std::string& text) { fmt::print(stderr, "{}\n", text); };
  return given;
}

}  // namespace feeler
