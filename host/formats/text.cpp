#include "host/formats/text.hpp"

#include <boost/locale/encoding_utf.hpp>

namespace feeler {
namespace {

std::string from_utf16(ByteView content, bool big_endian) {
  std::u16string units;
  for (std::size_t at = 0; at + 1 < content.size(); at += 2) {
    const unsigned first = byte_at(content, at);
    const unsigned second = byte_at(content, at + 1);
    units += static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first);
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

std::string to_utf8(ByteView content) {
  const auto ascii_at = [&](std::size_t at) {
    return content.size() >= 4 && content[at] != 0 && content[at + 2] != 0 && content[1 - at] == 0 &&
           content[3 - at] == 0;
  };
  if (content.starts_with("\xff\xfe") || ascii_at(0)) return from_utf16(content, false);
  if (content.starts_with("\xfe\xff") || ascii_at(1)) return from_utf16(content, true);
  return std::string(content);
}

}  // namespace

std::string normalise_text(ByteView content) {
  const std::string utf8 = to_utf8(content);
  std::string_view rest = utf8;
  while (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  std::string text;
  text.reserve(rest.size());
  for (std::size_t at = 0; at < rest.size(); ++at) {
    const bool before_line_feed =
        rest.substr(at + 1).starts_with('\n') || rest.substr(at + 1).starts_with("\r\n");
    if (rest[at] != '\r') {
      text += rest[at];
    } else if (!before_line_feed) {
      text += '\n';
    }
  }
  return text;
}

}  // namespace feeler
