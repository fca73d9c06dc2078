// FlatBuffers to and from bytes. Nothing is read that has not been verified.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <memory>

#include "base/bytes.hpp"

namespace feeler {

/// Of a builder that is finished.
inline Bytes bytes_of(const flatbuffers::FlatBufferBuilder& builder) {
  return Bytes(view_of(builder.GetBufferPointer(), builder.GetSize()));
}

/// The root table, or null for damage. It owns an aligned copy of the bytes, since those from SQLite
/// or a network need not be aligned.
template <class Root>
std::shared_ptr<const Root> verified(ByteView bytes, const char* identifier = nullptr,
                                     flatbuffers::uoffset_t most_tables = 1'000'000) {
  constexpr std::size_t smallest = 8, deepest = 8;
  if (bytes.size() < smallest || bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return nullptr;
  const auto copy = std::make_shared<std::vector<std::uint8_t>>(bytes.begin(), bytes.end());
  flatbuffers::Verifier verifier(copy->data(), copy->size(), deepest, most_tables);
  if (!verifier.VerifyBuffer<Root>(identifier)) return nullptr;
  return {copy, flatbuffers::GetRoot<Root>(copy->data())};
}

/// As verified(), but as plain values. Entries may share their bytes, so this is only for a
/// campaign's own records, and not for what other hosts send.
template <class Root>
std::unique_ptr<typename Root::NativeTableType> unpacked(ByteView bytes, const char* identifier = nullptr) {
  const auto root = verified<Root>(bytes, identifier);
  return std::unique_ptr<typename Root::NativeTableType>(root ? root->UnPack() : nullptr);
}

}  // namespace feeler
