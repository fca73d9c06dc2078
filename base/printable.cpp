#include "base/printable.hpp"

#include <boost/locale/utf.hpp>

#include "base/bytes.hpp"

namespace feeler {
namespace {

std::string printable(std::string_view rest, std::string_view kept) {
  namespace utf = boost::locale::utf;
  std::string text;
  while (!rest.empty()) {
    auto end = rest.begin();
    const utf::code_point point = utf::utf_traits<char>::decode(end, rest.end());
    const bool reorders_text = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    const bool plain =
        point >= 0xa0 && utf::is_valid_codepoint(point) && !reorders_text && (point & 0xfffe) != 0xfffe;
    const std::string_view part = rest.substr(0, plain ? end - rest.begin() : 1);
    text += plain || kept.find(part) != kept.npos ? std::string(part) : escape(part);
    rest.remove_prefix(part.size());
  }
  return text;
}

}  // namespace

std::string printable_name(std::string_view name) { return printable(name, ""); }

std::string printable_text(std::string_view text) { return printable(text, "\n\\"); }

}  // namespace feeler
