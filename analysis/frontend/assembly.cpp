#include "analysis/frontend/assembly.hpp"

#include <algorithm>
#include <regex>
#include <string>

namespace feeler::analysis {
namespace {

/// An operand's register or memory. An input that is tied to an output shares the output's.
struct Location {
  std::size_t shared_with;
  bool is_output = false;
  std::string named_register;
  std::optional<unsigned> address, value;  ///< arguments
};

std::vector<std::string> matches_of(const std::string& text, const std::regex& pattern, int group = 0) {
  return {std::sregex_token_iterator(text.begin(), text.end(), pattern, group), {}};
}

std::vector<Location> locations_of(const std::string& constraints) {
  static const std::regex item("[^,]+"), named(R"(\{.*\})"), tied(R"(^\d{1,3})");
  std::vector<Location> locations;
  unsigned argument = 0;
  for (const std::string& constraint : matches_of(constraints, item)) {
    if (constraint[0] == '~' || constraint[0] == '!') continue;
    Location location{locations.size(), constraint[0] == '='};
    std::smatch found;
    if (std::regex_search(constraint, found, named)) location.named_register = found[0];
    if (constraint.find('*') != constraint.npos) {
      location.address = argument++;
    } else if (!location.is_output) {
      location.value = argument++;
      const std::size_t number =
          std::regex_search(constraint, found, tied) ? std::stoul(found[0]) : locations.size();
      for (Location& output : locations) {
        const bool has_its_register =
            !output.named_register.empty() && output.named_register == location.named_register;
        if (!output.is_output || (output.shared_with != number && !has_its_register)) continue;
        location.shared_with = output.shared_with;
        output.value = location.value;
      }
    }
    locations.push_back(location);
  }
  return locations;
}

}  // namespace

AssemblyEffect effect_of_assembly(LLVMValueRef assembly, bool is_att) {
  static const std::regex comment(R"(/\*.*?\*/|(//|@|# ).*)"), statement(R"([^\s;][^\n;]*)"),
      copy(R"((?:mov|movs|mov\.w|movl|movq|mv)\s+\$(\d{1,3})\s*,\s*\$(\d{1,3})\s*)", std::regex::icase),
      idle(R"((nop|dmb|dsb|isb|[lms]?fence|pause|yield|wfi|wfe)\b.*)", std::regex::icase),
      operand(R"(\$\{?(\d{1,3}))");
  const auto part = [&](auto get) {
    std::size_t size = 0;
    const char* text = get(assembly, &size);
    return std::string(text, size);
  };
  const std::string code = std::regex_replace(part(LLVMGetInlineAsmAsmString), comment, "");
  std::vector<Location> locations = locations_of(part(LLVMGetInlineAsmConstraintString));
  const auto location = [&](const std::string& digits) {
    const std::size_t number = std::stoul(digits);
    return number < locations.size() ? &locations[locations[number].shared_with] : nullptr;
  };

  AssemblyEffect effect;
  for (const std::string& line : matches_of(code, statement)) {
    if (std::smatch found; std::regex_match(line, found, copy)) {
      Location* to = location(found[is_att ? 2 : 1]);
      const Location* from = location(found[is_att ? 1 : 2]);
      if (to != nullptr && from != nullptr && from->value) {
        to->value = from->value;
        continue;
      }
    }
    effect.only_copies = false;
    for (const std::string& digits : matches_of(line, operand, 1)) {
      if (Location* used = location(digits); used != nullptr && used->is_output) used->value.reset();
    }
    // An instruction may write a register that it does not mention.
    for (Location& each : locations) {
      if (!each.named_register.empty() && !std::regex_match(line, idle)) each.value.reset();
    }
  }
  for (const Location& each : locations) {
    if (each.is_output) effect.outputs.push_back({each.address, each.value});
  }
  return effect;
}

}  // namespace feeler::analysis
