#include "command_line/command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "base/words.hpp"

namespace feeler {
namespace {

std::string long_name(const std::string& names) { return names.substr(names.rfind(',') + 1); }

}  // namespace

Argument& Command::flag(std::string names, std::string help, bool& to) {
  return arguments.emplace_back(
      Argument{std::move(names), "", std::move(help), [&to](const std::string&) { to = true; }});
}

Argument& Command::text(std::string names, std::string value, std::string help, std::string& to) {
  return arguments.emplace_back(Argument{std::move(names), std::move(value), std::move(help),
                                         [&to](const std::string& given) { to = given; }});
}

Argument& Command::texts(std::string names, std::string value, std::string help,
                         std::vector<std::string>& to) {
  return arguments.emplace_back(Argument{std::move(names), std::move(value), std::move(help),
                                         [&to](const std::string& given) { to.push_back(given); },
                                         /*required=*/false, /*repeats=*/true});
}

Argument& Command::number(std::string names, std::string help, std::optional<std::uint64_t>& to,
                          std::uint64_t least, std::uint64_t most) {
  auto take = [&to, least, most, option = long_name(names)](const std::string& given) {
    const auto value = parse_integer(given);
    if (!value || *value < 0 || std::cmp_less(*value, least) || std::cmp_greater(*value, most)) {
      throw UsageError(fmt::format("{} cannot be {}", option, quote(given)),
                       most == UINT64_MAX ? fmt::format("give a whole number, {} or more", least)
                                          : fmt::format("give a whole number from {} to {}", least, most));
    }
    to = static_cast<std::uint64_t>(*value);
  };
  return arguments.emplace_back(Argument{std::move(names), "N", std::move(help), take});
}

Argument& Command::duration(std::string names, std::string help, std::optional<Duration>& to) {
  auto take = [&to, option = long_name(names)](const std::string& given) {
    to = parse_duration(given, option);
  };
  return arguments.emplace_back(Argument{std::move(names), "TIME", std::move(help), take});
}

Argument& Command::choice(std::string names, std::string help, std::vector<std::string> choices,
                          std::string& to) {
  std::string value = fmt::format("{}", fmt::join(choices, "|"));
  auto take = [&to, choices = std::move(choices), option = long_name(names)](const std::string& given) {
    if (std::ranges::find(choices, given) == choices.end()) {
      throw UsageError(fmt::format("{} cannot be {}", option, quote(given)), suggest(given, choices));
    }
    to = given;
  };
  return arguments.emplace_back(Argument{std::move(names), std::move(value), std::move(help), take});
}

}  // namespace feeler
