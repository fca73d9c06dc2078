#include "host/core/learned.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/core/carry.hpp"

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

constexpr std::string_view dot_style =
    "  rankdir=LR;\n  node [shape=box, style=rounded, fontname=monospace];\n  edge [fontname=monospace];\n";

std::string dot_statements(const StateMachine& protocol) {
  constexpr std::size_t most_shown = 3;
  std::string dot;
  for (std::size_t id = 0; id < protocol.ways.size(); ++id) {
    std::string way;
    for (const Input& step : protocol.ways[id]) way += (way.empty() ? "" : "\n") + describe_message(step);
    dot += fmt::format("  p{} [label={}, tooltip={}];\n", id,
                       dot_string(id == 0 ? "start" : fmt::format("state {}", id)), dot_string(way));
  }
  for (const auto& [from, to, messages] : protocol.transitions) {
    std::string label;
    for (std::size_t i = 0; i < std::min(messages.size(), most_shown); ++i)
      label += (i == 0 ? "" : "\n") + describe_message(messages[i]);
    if (messages.size() > most_shown) label += fmt::format("\nand {} more", messages.size() - most_shown);
    dot += fmt::format("  p{} -> p{} [label={}];\n", from, to, dot_string(label));
  }
  return dot;
}

}  // namespace

std::string describe_message(ByteView message, std::size_t longest) {
  const auto is_printable = [](char c) { return (c >= ' ' && c <= '~') || c == '\r' || c == '\n'; };
  const std::vector<PlacedCarry> carries = carries_in(message);
  const std::size_t plain = carries.empty() ? message.size() : carries[0].text_at;
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  if (plain > 1 && is_letter(message[0]) && (plain > 2 || is_letter(message[1])) &&
      std::ranges::all_of(message, is_printable))
    return quote(message, 3 * longest);
  std::string text;
  auto next = carries.begin();
  for (std::size_t at = 0, count = 0; at < message.size(); ++count) {
    if (count == longest) return text + " ...";
    const bool is_carry = next != carries.end() && next->text_at == at;
    text += (at == 0 ? "" : " ") + (is_carry ? next->carry.text() : to_hex(message.substr(at, 1)));
    at += is_carry ? next++->text_size : 1;
  }
  return text.empty() ? "\"\"" : text;
}

std::string to_dot(const StateMachine& protocol) {
  return fmt::format("digraph protocol {{\n{}{}}}\n", dot_style, dot_statements(protocol));
}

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
  std::string dot = fmt::format("digraph parser {{\n{}", dot_style);
  if (learned.protocol.ways.size() > 1)
    dot += fmt::format("subgraph cluster_protocol {{\n  label=\"protocol\";\n{}}}\n",
                       dot_statements(learned.protocol));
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
