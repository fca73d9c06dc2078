// A protocol's state machine as SVG: the tree of shortest ways, with the other transitions as references.
#include <algorithm>
#include <deque>

#include "base/words.hpp"
#include "host/report/page_parts.hpp"

namespace feeler {
namespace {

using Transition = StateMachine::Transition;

std::string label_of(const Transition& transition) {
  const std::size_t others = transition.messages.size() - 1;
  return describe_message(transition.messages[0]) + (others == 0 ? "" : fmt::format(" (+{})", others));
}

std::string describe_way(const Setup& way) {
  std::string text;
  for (const Input& step : way) text += (text.empty() ? "" : ", ") + describe_message(step);
  return text;
}

class MachineDrawing {
 public:
  explicit MachineDrawing(const StateMachine& protocol)
      : protocol_(protocol), branch_(protocol.ways.size()), is_reached_(protocol.ways.size()) {
    // A state whose way has not been followed step by step starts a tree of its own.
    for (std::size_t root = 0; root < protocol.ways.size(); ++root) {
      if (is_reached_[root]) continue;
      grow_tree(root);
      const std::string label =
          root == 0 ? "start" : "after " + count_of(protocol.ways[root].size(), "message");
      draw_text(edge, y_ + 4, label.size(), html("{}", label), "");
      draw_state(root, edge + letter_width * static_cast<double>(label.size()) + 2 * size);
    }
  }

  Html svg() const {
    return html(
        R"(<svg width="{:.0f}" height="{:.0f}" role="img" aria-label="The state machine"><defs><marker id="tip" )"
        R"(markerWidth="7" markerHeight="6" refX="7" refY="3" orient="auto"><path d="M0 0L7 3L0 6z"/></marker></defs>{}</svg>)",
        width_ + edge, y_, marks_);
  }

 private:
  /// In pixels. Labels are ASCII in a fixed-width font.
  static constexpr double letter_width = 6.7, row = 28, size = 10, edge = 20;
  static constexpr std::size_t most_others = 5;

  void grow_tree(std::size_t root) {
    is_reached_[root] = true;
    for (std::deque waiting{root}; !waiting.empty(); waiting.pop_front()) {
      for (const Transition& transition : protocol_.transitions) {
        if (transition.from != waiting.front() || is_reached_[transition.to]) continue;
        is_reached_[transition.to] = true;
        branch_[transition.to] = &transition;
        waiting.push_back(transition.to);
      }
    }
  }

  void draw_state(std::size_t id, double x) {
    const double y = y_;
    marks_.add(
        R"(<g id="protocol-{0}"><title>{1}</title><circle cx="{2:.0f}" cy="{3}" r="{4}"/><text x="{2:.0f}" y="{5}">{0}</text></g>)",
        id, describe_way(protocol_.ways[id]), x, y, size, y + 3);
    std::vector<const Transition*> branches;
    Html others;
    std::size_t letters = 0, count = 0;
    for (const Transition& transition : protocol_.transitions) {
      if (transition.from != id) continue;
      if (branch_[transition.to] == &transition) {
        branches.push_back(&transition);
      } else if (++count <= most_others) {
        others.add(R"({} <a href="#protocol-{}">&#8594;{}</a>   )", label_of(transition), transition.to,
                   transition.to);
        letters += label_of(transition).size() + 8;
      }
    }
    if (count > most_others) others.add("and {} more", count - most_others);
    draw_text(x + size + 8, y + 4, letters + (count > most_others ? 12 : 0), others, "other");
    if (count > 0 || branches.empty()) y_ += row;
    for (const Transition* branch : branches) {
      const std::string label = label_of(*branch);
      const double start = x + size + 10, end = start + letter_width * static_cast<double>(label.size()) + 14;
      marks_.add(R"svg(<path marker-end="url(#tip)" d="M{:.0f} {}V{}H{:.0f}"/>)svg", y_ == y ? x + size : x,
                 y_ == y ? y : y + size, y_, end);
      draw_text(start, y_ - 4, label.size(), html("{}", label), "");
      draw_state(branch->to, end + size);
    }
  }

  void draw_text(double x, double y, std::size_t letters, const Html& text, const char* kind) {
    marks_.add(R"(<text x="{:.0f}" y="{}" class="{}">{}</text>)", x, y, kind, text);
    width_ = std::max(width_, x + letter_width * static_cast<double>(letters));
  }

  const StateMachine& protocol_;
  std::vector<const Transition*> branch_;  ///< by which the tree reaches each state
  std::vector<bool> is_reached_;
  Html marks_;
  double y_ = edge + 4, width_ = 0;
};

}  // namespace

Html draw_state_machine(const StateMachine& protocol) {
  if (protocol.ways.size() < 2) return {};
  return html(
      R"(<p class="dim">{} and {}. Arrows show a shortest way into each state, and &#8594; leads to a state drawn )"
      R"(elsewhere. Messages that leave a state as it is are not shown. Point at a state for the messages that lead there.</p>)"
      R"(<div class="graph">{}</div>)",
      count_of(protocol.ways.size(), "state"), count_of(protocol.transitions.size(), "transition"),
      MachineDrawing(protocol).svg());
}

}  // namespace feeler
