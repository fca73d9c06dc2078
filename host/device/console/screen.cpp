#include "host/device/console/screen.hpp"

#include <vterm.h>

#include <algorithm>
#include <utility>

#include "base/terminal.hpp"

namespace feeler {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t screen_rows = 100;
/// libvterm keeps each write's characters on the stack.
constexpr std::size_t longest_write = 1024;
/// NUL, XON, XOFF and the shifts between character sets, which terminals neither show nor move for.
constexpr ByteView unseen_controls = "\0\x11\x13\x0e\x0f"sv;

/// A byte that is not printable ASCII goes to libvterm as the private character U+E000 plus its value.
Bytes as_glyph(unsigned char byte) {
  if (byte >= ' ' && byte < 0x7f) return one_byte(byte);
  return "\xee" + one_byte(0x80 | byte >> 6) + one_byte(0x80 | (byte & 0x3f));
}

/// Whether a sequence moves the cursor, or erases, inserts or deletes text. No other reaches libvterm,
/// which trusts its input more than we can trust a device: version 0.1 overruns its list of parameters.
bool edits_screen(ByteView sequence) {
  if (sequence.size() == 2) return "78E"sv.find(sequence[1]) != ByteView::npos;
  if (!sequence.starts_with("\x1b[") || "@ABCDEFGHJKPXdf"sv.find(sequence.back()) == ByteView::npos)
    return false;
  const ByteView numbers = sequence.substr(2, sequence.size() - 3);
  const std::size_t mark = std::min(numbers.find(';'), numbers.size());
  const auto is_small = [](ByteView number) {
    return number.size() <= 3 && number.find_first_not_of("0123456789") == ByteView::npos;
  };
  return is_small(numbers.substr(0, mark)) && is_small(numbers.substr(std::min(mark + 1, numbers.size())));
}

}  // namespace

/// libvterm says what changes. The rows are strings that end with their last character, so a wide
/// screen costs nothing.
struct Screen::Callbacks {
  static Screen& of(void* user) { return *static_cast<Screen*>(user); }

  static int put(VTermGlyphInfo* glyph, VTermPos at, void* user) {
    std::string& row = of(user).rows_[at.row];
    row.resize(std::max<std::size_t>(row.size(), at.col + 1), ' ');
    row[at.col] = static_cast<char>(glyph->chars[0] & 0xff);
    return 1;
  }

  static int scroll(VTermRect area, int downward, int rightward, void* user) {
    Screen& screen = of(user);
    for (; downward > 0; --downward) {
      if (screen.first_row_ == 0) screen.scrolled_ += screen.rows_.front() + '\n';
      if (screen.first_row_ > 0) --screen.first_row_;
      screen.rows_.pop_front();
      screen.rows_.emplace_back();
    }
    std::string& row = screen.rows_[area.start_row];
    if (area.start_col >= std::ssize(row)) return 1;
    if (rightward > 0) row.erase(area.start_col, rightward);
    if (rightward < 0) row.insert(area.start_col, -rightward, ' ');
    row.resize(std::min(row.size(), screen.columns_));
    return 1;
  }

  static int erase(VTermRect area, int /*selective*/, void* user) {
    Screen& screen = of(user);
    // A cleared screen's lines are kept, since a verdict may be among them.
    if (area.start_row <= 1 && area.end_row == screen_rows) {
      std::size_t end = screen_rows;
      while (end > screen.first_row_ && screen.rows_[end - 1].empty()) --end;
      if (end > screen.first_row_) screen.scrolled_ = screen.text_above(end);
      screen.first_row_ = 0;
    }
    for (int at = area.start_row; at < area.end_row; ++at) {
      std::string& row = screen.rows_[at];
      if (area.end_col >= std::ssize(row)) {
        row.resize(std::min<std::size_t>(row.size(), area.start_col));
      } else if (area.end_col > area.start_col) {
        std::fill(row.begin() + area.start_col, row.begin() + area.end_col, ' ');
      }
    }
    return 1;
  }

  static constexpr VTermStateCallbacks all{.putglyph = put, .scrollrect = scroll, .erase = erase};
};

Screen::Screen(std::size_t columns)
    : columns_(columns),
      terminal_(vterm_new(screen_rows, static_cast<int>(columns)), vterm_free),
      rows_(screen_rows) {
  vterm_set_utf8(terminal_.get(), 1);
  VTermState* const state = vterm_obtain_state(terminal_.get());
  vterm_state_reset(state, 1);
  vterm_state_set_callbacks(state, &Callbacks::all, this);
  clear();
}

void Screen::clear() {
  for (std::string& row : rows_) row.clear();
  scrolled_.clear();
  // As on a terminal that has been in use for a while, the cursor is on the last row.
  first_row_ = screen_rows - 1;
  write(
      "\x1b[999;1H\x1b"
      "7");
}

void Screen::write(ByteView bytes) { vterm_input_write(terminal_.get(), bytes.data(), bytes.size()); }

void Screen::obey(ByteView sequence) {
  // These save and restore the cursor too, in a form that libvterm lacks.
  if (sequence == "\x1b[s" || sequence == "\x1b[u")
    return write(sequence.ends_with('s') ? "\x1b"
                                           "7"
                                         : "\x1b"
                                           "8");
  if (edits_screen(sequence)) write(sequence);
}

void Screen::feed(ByteView bytes) {
  // With one more letter, a sequence that is cut off is one that takes in that letter.
  const Bytes all = std::exchange(unfinished_, {}).append(bytes) + 'x';
  Bytes glyphs;
  for (ByteView rest = all; rest.size() > 1;) {
    const std::size_t size = escape_sequence_size(rest);
    if (size > 0 || glyphs.size() >= longest_write) write(std::exchange(glyphs, {}));
    const char c = rest.front();
    if (size == rest.size()) {
      // Only the first bytes of a long one matter, to tell how it will end.
      unfinished_ = rest.substr(0, std::min(size - 1, longest_write));
    } else if (size > 0) {
      obey(rest.substr(0, size));
    } else if (c == '\n' || c == '\r' || c == '\b') {
      glyphs += c == '\n' ? "\r\n" : one_byte(c);
    } else if (unseen_controls.find(c) == ByteView::npos) {
      glyphs += as_glyph(c);
    }
    rest.remove_prefix(std::max<std::size_t>(size, 1));
  }
  write(glyphs);
}

Screen::Cursor Screen::cursor() const {
  VTermPos at{};
  vterm_state_get_cursorpos(vterm_obtain_state(terminal_.get()), &at);
  return {static_cast<std::size_t>(at.row), static_cast<std::size_t>(at.col)};
}

std::string Screen::text_above(std::size_t row) const {
  std::string lines = scrolled_;
  for (std::size_t at = first_row_; at < row; ++at) lines.append(rows_[at]) += '\n';
  return lines;
}

std::string Screen::text() const { return text_above(cursor().row) + rows_[cursor().row]; }

std::string Screen::text_to_cursor() const {
  const auto [row, column] = cursor();
  return text_above(row) + rows_[row].substr(0, column);
}

}  // namespace feeler
