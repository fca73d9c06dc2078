#include "host/formats/text.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "base/endian.hpp"

namespace feeler {

std::optional<std::endian> utf16_order_of(ByteView head) {
  const auto ascii_at = [&](std::size_t at) {
    return head.size() >= 4 && head[at] != 0 && head[at + 2] != 0 && head[1 - at] == 0 && head[3 - at] == 0;
  };
  if (head.starts_with("\xff\xfe") || ascii_at(0)) return std::endian::little;
  if (head.starts_with("\xfe\xff") || ascii_at(1)) return std::endian::big;
  return std::nullopt;
}

std::string from_utf16(ByteView content, std::endian order) {
  std::u16string units;
  for (; content.size() >= 2; content.remove_prefix(2))
    units += static_cast<char16_t>(decode_number(content.substr(0, 2), order));
  return boost::locale::conv::utf_to_utf<char>(units);
}

std::string normalise_text(ByteView content) {
  const auto order = utf16_order_of(content);
  const std::string utf8 = order ? from_utf16(content, *order) : std::string(content);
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
