#include "host/device/diagnostic/evidence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "host/device/diagnostic/replies.hpp"

namespace feeler {
namespace {

using namespace std::string_view_literals;

/// The spare part number, then the numbers and versions of the software, by the maker and the supplier.
constexpr std::array uds_numbers{"\x22\xf1\x87"sv, "\x22\xf1\x88"sv, "\x22\xf1\x89"sv, "\x22\xf1\x94"sv,
                                 "\x22\xf1\x95"sv};
constexpr std::array kwp_numbers{"\x1a\x87"sv, "\x1a\x88"sv, "\x1a\x89"sv, "\x1a\x94"sv, "\x1a\x95"sv};
constexpr std::size_t longest_number = 48;
constexpr int read_tries = 3;

/// What follows the echo in a positive reply. A refusal on a doubtful link may be another request's.
std::optional<Bytes> read_record(const DiagnosticConfig& config, Tester& tester, ByteView request,
                                 std::size_t echo_size) {
  for (int tries = 0; tries < read_tries && config.allowed.allows(request); ++tries) {
    const auto reply = tester.ask(request);
    if (is_positive(reply)) return reply->substr(std::min(echo_size, reply->size()));
    if (reply && !tester.is_doubtful()) break;
  }
  return std::nullopt;
}

/// Text without its padding, or else hex.
std::string text_of_number(Bytes value) {
  value.resize(std::min(value.size(), longest_number));
  const Bytes text = value.substr(0, value.find_last_not_of(" \0\xff"sv) + 1);
  const bool is_text = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  return is_text ? text : to_hex(value);
}

std::string name_of_trouble_code(ByteView code) {
  const unsigned first = byte_at(code, 0);
  std::string name = fmt::format("{}{:02X}{:02X}", "PCBU"[first >> 6], first & 0x3f, byte_at(code, 1));
  if (code.size() > 2) name += fmt::format("-{:02X}", byte_at(code, 2));
  return fmt::format("{} ({})", name, to_hex(code));
}

}  // namespace

EcuIdentity read_identity(const DiagnosticConfig& config, Tester& tester) {
  const bool uds = config.protocol() == Protocol::uds;
  EcuIdentity identity;
  for (const ByteView request : uds ? uds_numbers : kwp_numbers) {
    const std::string text =
        text_of_number(read_record(config, tester, request, request.size()).value_or(""));
    if (!text.empty()) identity.firmware += (identity.firmware.empty() ? "" : " ") + text;
  }
  const ByteView vin = uds ? "\x22\xf1\x90"sv : "\x1a\x90"sv;
  identity.vin = text_of_number(read_record(config, tester, vin, vin.size()).value_or(""));
  return identity;
}

std::optional<std::set<std::string>> read_trouble_codes(const DiagnosticConfig& config, Tester& tester) {
  // Each code is followed by its status. UDS sends a mask before the list, and KWP2000 a count.
  const bool uds = config.protocol() == Protocol::uds;
  const std::size_t code_size = uds ? 3 : 2;
  const auto list = read_record(config, tester, uds ? "\x19\x02\xff"sv : "\x18\x00\xff\x00"sv, uds ? 3 : 2);
  if (!list) return std::nullopt;
  // A code whose test has merely not run yet is no fault.
  constexpr unsigned uds_not_tested_bits = 0x50;
  std::set<std::string> codes;
  for (std::size_t at = 0; at + code_size < list->size(); at += code_size + 1) {
    if (!uds || (byte_at(*list, at + code_size) & ~uds_not_tested_bits) != 0)
      codes.insert(name_of_trouble_code(list->substr(at, code_size)));
  }
  return codes;
}

}  // namespace feeler
