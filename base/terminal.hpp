// The user's terminal: text that is redrawn in place, and the escape sequences that terminals obey.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace feeler {

/// Whether the file is a terminal that can move its cursor.
bool can_redraw(std::FILE* file);

/// Lines at the foot of a terminal, which each draw() replaces. Elsewhere it writes nothing.
class LiveLines {
 public:
  struct Size {
    std::size_t rows = 24, columns = 79;
  };

  explicit LiveLines(std::FILE* out) : out_(out), is_terminal_(can_redraw(out)) {}
  ~LiveLines() { clear(); }
  LiveLines(const LiveLines&) = delete;
  LiveLines& operator=(const LiveLines&) = delete;

  bool is_terminal() const { return is_terminal_; }
  bool is_drawn() const { return drawn_ != 0; }
  /// The room that there is now. Longer lines are cut.
  Size size() const;

  void draw(const std::vector<std::string>& lines);
  void clear() { draw({}); }

 private:
  std::FILE* out_;
  bool is_terminal_;
  std::size_t drawn_ = 0;
};

/// The size of the escape sequence (ECMA-48) that `text` starts with, or 0. That covers colours,
/// cursor movements, and control strings such as a window's title. One that is cut off takes the rest.
std::size_t escape_sequence_size(std::string_view text);

}  // namespace feeler
