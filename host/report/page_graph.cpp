// The learned states as SVG. A general graph of hundreds of states is a tangle, so this draws the
// tree of shortest ways to each state, and writes the other transitions as references.
#include <algorithm>
#include <deque>
#include <numeric>

#include "base/words.hpp"
#include "host/report/page_parts.hpp"

namespace feeler {
namespace {

constexpr std::size_t most_drawn = 1500, most_references = 6, longest_label = 28, longest_word = 24;
/// In pixels. Labels are ASCII in a fixed-width font.
constexpr double letter = 6.7, row_height = 24, radius = 9, margin = 20;

std::string cut(const std::string& text, std::size_t size) {
  return text.size() <= size ? text : text.substr(0, size - 2) + "..";
}

class Drawing {
 public:
  explicit Drawing(const Learned& learned) : learned_(learned), nodes_(learned.states.size()) {
    for (const LearnedTransition& way : learned.transitions) {
      if (std::max(way.from, way.to) >= nodes_.size() || way.symbols.empty()) continue;
      nodes_[way.from].ways.push_back(&way);
      ++nodes_[way.to].ways_in;
    }
    // A state that was reached only by a seed, or in another set-up, starts a tree of its own.
    std::vector<std::size_t> order(nodes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t id) { return learned.states[id].example.size(); });
    for (const std::size_t id : order) {
      if (!nodes_[id].placed && placed_ < most_drawn) grow_tree(id);
    }
    for (const std::size_t root : roots_) draw_tree(root);
  }

  Html svg() const {
    return html(
        R"(<svg width="{:.0f}" height="{:.0f}" role="img" aria-label="The learned states">{}{}</svg>)",
        width_ + margin, y_ + margin - row_height, lines_, marks_);
  }
  std::size_t placed() const { return placed_; }

 private:
  struct Node {
    std::vector<const LearnedTransition*> ways;
    std::size_t ways_in = 0;
    const LearnedTransition* branch = nullptr;  ///< by which the tree reaches it
    bool placed = false;
  };

  void grow_tree(std::size_t root) {
    roots_.push_back(root);
    nodes_[root].placed = true;
    ++placed_;
    for (std::deque waiting{root}; !waiting.empty(); waiting.pop_front()) {
      for (const LearnedTransition* way : nodes_[waiting.front()].ways) {
        Node& next = nodes_[way->to];
        if (next.placed || placed_ == most_drawn) continue;
        next.placed = true;
        next.branch = way;
        ++placed_;
        waiting.push_back(way->to);
      }
    }
  }

  bool is_branch(const LearnedTransition* way) const { return nodes_[way->to].branch == way; }
  bool is_valid(std::size_t id) const { return learned_.states[id].closer == ""; }

  /// With one way in and one way on, of one symbol each, it is only a letter of a word.
  bool is_inside_word(std::size_t id) const {
    const Node& node = nodes_[id];
    return node.ways_in == 1 && node.ways.size() == 1 && is_branch(node.ways[0]) && !is_valid(id) &&
           node.branch->symbols.size() == 1 && node.ways[0]->symbols.size() == 1;
  }

  void draw_tree(std::size_t root) {
    const LearnedState& state = learned_.states[root];
    std::string label = state.example.empty() ? "start" : quote(state.example, longest_word);
    for (const Input& step : state.setup) label += " after " + to_hex(step, " ");
    draw_text(margin, y_ + 4, label.size(), html("{}", label));
    draw_state(root, margin + letter * static_cast<double>(label.size()) + 2 * radius);
  }

  /// Its references, or else its first branch, share its row. Each other branch starts a row below.
  void draw_state(std::size_t id, double x) {
    const double y = y_;
    marks_.add(R"(<g id="state-{0}" class="{1}"><title>{2}</title><circle cx="{3:.0f}" cy="{4}" r="{5}"/>)"
               R"(<text x="{3:.0f}" y="{6}">{0}</text></g>)",
               id, is_valid(id) ? "valid" : "", describe_state(id), x, y, radius, y + 3);
    width_ = std::max(width_, x + radius);
    std::vector<const LearnedTransition*> branches, others;
    for (const LearnedTransition* way : nodes_[id].ways) (is_branch(way) ? branches : others).push_back(way);
    if (!others.empty()) draw_references(others, x);
    if (!others.empty() || branches.empty()) y_ += row_height;
    for (const LearnedTransition* way : branches) draw_branch(*way, x, y);
  }

  void draw_branch(const LearnedTransition& way, double x, double y) {
    std::size_t to = way.to;
    Bytes word = way.symbols[0];
    for (; is_inside_word(to) && word.size() < longest_word; to = nodes_[to].ways[0]->to)
      word += nodes_[to].ways[0]->symbols[0];
    const std::string label = to == way.to ? short_label(way) : quote(word, word.size());
    const double start = x + radius + 14;
    const double end = start + letter * static_cast<double>(label.size()) + 14 + radius;
    lines_.add(R"(<path d="M{:.0f} {}V{}H{:.0f}"/>)", x, y, y_, end);
    draw_text(start, y_ - 4, label.size(), html("{}", label));
    draw_state(to, end);
  }

  void draw_references(const std::vector<const LearnedTransition*>& ways, double x) {
    Html text;
    std::size_t size = 0;
    for (std::size_t i = 0; i < std::min(ways.size(), most_references); ++i) {
      const LearnedTransition& way = *ways[i];
      const std::string label = short_label(way);
      text.add(R"({} <a href="#state-{}">{}</a>   )", label, way.to,
               way.to == way.from ? html("&#8634;") : html("&#8594;{}", way.to));
      size += label.size() + 9;
    }
    if (ways.size() > most_references) text.add("and {} more", ways.size() - most_references);
    draw_text(x + radius + 8, y_ + 4, size + (ways.size() > most_references ? 12 : 0), text, "other");
  }

  void draw_text(double x, double y, std::size_t letters, const Html& text, const char* kind = "") {
    marks_.add(R"(<text x="{:.0f}" y="{}" class="{}">{}</text>)", x, y, kind, text);
    width_ = std::max(width_, x + letter * static_cast<double>(letters));
  }

  static std::string short_label(const LearnedTransition& way) {
    return cut(describe_symbols(way.symbols), longest_label);
  }

  std::string describe_state(std::size_t id) const {
    constexpr std::size_t most_listed = 30;
    const LearnedState& state = learned_.states[id];
    std::string text = fmt::format("State {}, as after {}", id, quote(state.example));
    if (state.closer) text += is_valid(id) ? "\nvalid" : "\nfinished by " + quote(*state.closer);
    const auto& ways = nodes_[id].ways;
    for (std::size_t i = 0; i < std::min(ways.size(), most_listed); ++i)
      text += fmt::format("\n{} to {}", describe_symbols(ways[i]->symbols), ways[i]->to);
    return text;
  }

  const Learned& learned_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> roots_;
  std::size_t placed_ = 0;
  Html lines_, marks_;
  double y_ = margin + 4;  ///< of the row being drawn
  double width_ = 0;
};

}  // namespace

Html draw_graph(const Learned& learned) {
  if (learned.states.empty()) return {};
  const Drawing drawing(learned);
  Html all =
      html(R"(<p class="dim">{} and {}. Lines show a shortest way to each state; filled states are valid )"
           R"(inputs. &#8594; leads to a state drawn elsewhere, and &#8634; stays. Point at a state for an )"
           R"(example.</p><div class="graph">{}</div>)",
           count_of(learned.states.size(), "state"), count_of(learned.transitions.size(), "transition"),
           drawing.svg());
  if (drawing.placed() < learned.states.size())
    all.add("<p>Only {} are drawn. The JSON report has them all.</p>", format_count(drawing.placed()));
  if (learned.tokens.empty()) return all;
  all.add(R"(<h3>Learned tokens</h3><p class="tokens">)");
  for (const Bytes& token : learned.tokens) all.add("<code>{}</code> ", escape(token));
  return all.add("</p>");
}

}  // namespace feeler
