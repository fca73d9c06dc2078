#include "host/report/html.hpp"

#include "base/printable.hpp"

namespace feeler {

std::string escape_html(std::string_view text) {
  std::string markup;
  for (const char c : printable_text(text)) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    markup += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return markup;
}

}  // namespace feeler
