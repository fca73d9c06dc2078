#include "host/search/sealed.hpp"

namespace feeler {
namespace {

constexpr std::size_t check_size = 8;

Bytes check_of(ByteView state, std::string_view kind, const SearchOptions& options) {
  std::uint64_t hash = stable_hash(options.prefix, stable_hash(kind, options.max_len));
  for (const Bytes& symbol : options.alphabet) hash = stable_hash(symbol, hash + symbol.size());
  hash = stable_hash(state, hash + options.overapprox);
  Bytes check;
  for (; check.size() < check_size; hash >>= 8) push_byte(check, hash & 0xff);
  return check;
}

}  // namespace

Bytes seal(ByteView state, std::string_view kind, const SearchOptions& options) {
  return Bytes(state) + check_of(state, kind, options);
}

std::optional<Bytes> unseal(ByteView sealed, std::string_view kind, const SearchOptions& options) {
  if (sealed.size() < check_size) return {};
  const ByteView state = sealed.substr(0, sealed.size() - check_size);
  if (!sealed.ends_with(check_of(state, kind, options))) return {};
  return Bytes(state);
}

}  // namespace feeler
