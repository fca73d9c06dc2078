#include "host/core/learned.hpp"

#include <fmt/core.h>

namespace feeler {
namespace {

/// Text that is printable already, as a DOT string. Graphviz reads entities even there.
std::string dot_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '&' ? "&amp;" : c == '\n' ? "\\n" : std::string(1, c);
  }
  return result + '"';
}

}  // namespace

std::string describe_symbols(const std::vector<Bytes>& symbols) {
  constexpr std::size_t longest = 32;
  const auto follows = [&](std::size_t i) {
    return symbols[i].size() == 1 && symbols[i - 1].size() == 1 &&
           byte_at(symbols[i], 0) == byte_at(symbols[i - 1], 0) + 1;
  };
  const auto shown = [&](std::size_t i) { return symbols[i] == " " ? "\\x20" : escape(symbols[i]); };
  std::string text;
  for (std::size_t first = 0; first < symbols.size(); ++first) {
    if (text.size() > longest) return text + " ...";
    std::size_t last = first;
    while (last + 1 < symbols.size() && follows(last + 1)) ++last;
    text += (text.empty() ? "" : " ") + shown(first);
    if (last > first + 1) text += "-" + shown(first = last);
  }
  return text;
}

std::string to_dot(const Learned& learned) {
  std::string dot =
      "digraph parser {\n  rankdir=LR;\n  node [shape=box, style=rounded, fontname=monospace];\n"
      "  edge [fontname=monospace];\n";
  for (std::size_t id = 0; id < learned.states.size(); ++id) {
    const LearnedState& state = learned.states[id];
    std::string label = quote(state.example, 32);
    for (const Input& step : state.setup) label += "\nafter " + to_hex(step, " ");
    const char* look = !state.closer           ? ", style=\"rounded,dashed\""
                       : state.closer->empty() ? ", peripheries=2"
                                               : "";
    dot += fmt::format("  s{} [label={}{}];\n", id, dot_string(label), look);
  }
  for (const LearnedTransition& transition : learned.transitions) {
    dot += fmt::format("  s{} -> s{} [label={}];\n", transition.from, transition.to,
                       dot_string(describe_symbols(transition.symbols)));
  }
  return dot + "}\n";
}

}  // namespace feeler
