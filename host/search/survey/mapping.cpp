#include "host/search/survey/mapping.hpp"

namespace feeler::survey {
namespace {

using Access = MapEntry::Access;

/// A reply is kept whole, unless the ECU accepts so much that the map would fill the memory.
constexpr std::size_t longest_kept_reply = 4095, most_whole_replies = 4096, start_of_reply = 64;
/// A service that ignores trailing bytes accepts every length.
constexpr std::size_t most_mapped_lengths = 32;

bool update(MapEntry& entry, const Bytes& request, const Result& result, Access access, std::size_t kept) {
  const std::uint8_t code = code_for(request, result).value_or(0);
  const bool says_more = access == entry.access && entry.code == nrc::wrong_length && code != entry.code &&
                         code != nrc::no_sub_function;
  if (entry.example.empty() || access > entry.access || says_more) {
    entry.access = access;
    entry.code = code;
    entry.example = request;
    entry.reply = result.reply->substr(0, kept);
  }
  return access == Access::accepted && entry.lengths.size() < most_mapped_lengths &&
         entry.lengths.insert(static_cast<std::uint32_t>(request.size())).second;
}

}  // namespace

std::optional<std::uint8_t> code_for(ByteView request, const Result& result) {
  const auto code = result.reply ? code_of(*result.reply) : std::nullopt;
  return code && (*result.reply)[1] == request[0] ? code : std::nullopt;
}

Bytes key_of(Protocol protocol, ByteView request) {
  const Selector selector = service_of(protocol, byte_at(request, 0)).selector;
  const std::size_t size = selector == Selector::identifier ? 3 : selector == Selector::routine ? 4 : 2;
  const bool several = byte_at(request, 0) == sid::read_data && request.size() > size;
  if (selector == Selector::none || request.size() < size || several) return {};
  return audible(protocol, request.substr(0, size));
}

bool record(Protocol protocol, SessionMap& session, const Bytes& request, const Result& result, bool exists) {
  if (request.empty() || !result.reply) return false;
  const bool accepted = result.outcome == Outcome::complete;
  const auto code = code_for(request, result);
  if (!accepted && (!code || code == nrc::no_service || code == nrc::general_reject)) return false;

  const Bytes key = key_of(protocol, request);
  const bool blocked = result.outcome == Outcome::blocked;
  const Access access = accepted ? Access::accepted : blocked ? Access::blocked : Access::present;
  const bool has_parts = service_of(protocol, byte_at(request, 0)).selector != Selector::none;
  const bool part_blocked = blocked && request.size() > 1 && has_parts &&
                            code != nrc::service_not_in_session && code != nrc::kwp_not_in_session;
  const std::size_t kept = session.entries.size() < most_whole_replies ? longest_kept_reply : start_of_reply;
  MapEntry& service = session.entries[request.substr(0, 1)];
  const bool is_new = update(service, request, result, part_blocked ? Access::present : access, kept);
  if (!has_parts) return is_new;

  service.lengths.clear();
  if (key.empty() || !(accepted || exists || session.entries.contains(key))) return false;
  return update(session.entries[key], request, result, access, kept);
}

}  // namespace feeler::survey
