// Markup that is safe by construction: whatever is put into it is escaped, unless it is markup itself.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace feeler {

/// Good as an element's text, and inside a quoted attribute. Control characters and invalid UTF-8
/// become \xNN.
std::string escape_html(std::string_view text);

class Html {
 public:
  Html() = default;

  /// Appends `pattern`, in which each {} stands for one of the values.
  template <std::size_t size, class... Values>
  Html& add(const char (&pattern)[size], const Values&... values) {
    append(pattern, safe(values)...);
    return *this;
  }

  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  template <class... Safe>
  void append(const char* pattern, const Safe&... values) {
    markup_ += fmt::vformat(pattern, fmt::make_format_args(values...));
  }

  static const std::string& safe(const Html& html) { return html.markup_; }
  static std::string safe(std::string_view text) { return escape_html(text); }
  template <class Number>
    requires(std::is_arithmetic_v<Number> && sizeof(Number) > 1)
  static Number safe(Number number) {
    return number;
  }

  std::string markup_;
};

template <std::size_t size, class... Values>
Html html(const char (&pattern)[size], const Values&... values) {
  return Html().add(pattern, values...);
}

}  // namespace feeler
