// What a person at a terminal would see of a console's output, once its cursor movements and
// erasures have had their effect. libvterm carries them out.
#pragma once

#include <deque>
#include <memory>

#include "base/bytes.hpp"

struct VTerm;

namespace feeler {

/// Each byte takes one cell and reads back as it came, be it a tab or part of a character in any encoding.
class Screen {
 public:
  /// Longer lines wrap.
  explicit Screen(std::size_t columns);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  /// Takes output, however it was cut.
  void feed(ByteView bytes);
  /// Starts again on an empty line.
  void clear();

  /// Every line since the start, down to the cursor's, with \n between them.
  std::string text() const;
  /// The same, without what stands to the right of the cursor, such as a hint.
  std::string text_to_cursor() const;

 private:
  struct Callbacks;
  struct Cursor {
    std::size_t row, column;
  };

  void obey(ByteView sequence);
  void write(ByteView bytes);
  Cursor cursor() const;
  std::string text_above(std::size_t row) const;

  std::size_t columns_;
  std::unique_ptr<VTerm, void (*)(VTerm*)> terminal_;
  std::deque<std::string> rows_;
  std::size_t first_row_ = 0;  ///< those above it stand for what was on the screen before the start
  std::string scrolled_;       ///< the lines that have left the screen
  Bytes unfinished_;           ///< an escape sequence
};

}  // namespace feeler
