#include "host/share/message.hpp"

#include <algorithm>

#include "host/core/flat.hpp"
#include "host/share/message_generated.h"

namespace feeler {

std::uint64_t SharedItem::hash() const {
  std::uint64_t hash = stable_hash(content, stable_hash(firmware, static_cast<std::uint64_t>(kind)));
  for (const Input& step : setup) hash = stable_hash(step, hash);
  return hash;
}

std::size_t SharedItem::weight() const {
  std::size_t weight = 80 + firmware.size() + content.size();
  for (const Input& step : setup) weight += 12 + step.size();
  return weight;
}

bool is_plain_name(std::string_view name) {
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
  };
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, is_plain);
}

Bytes encode_message(const SharedMessage& message) {
  flatbuffers::FlatBufferBuilder builder;
  std::vector<flatbuffers::Offset<shared::Item>> items;
  items.reserve(message.items.size());
  for (const SharedItem& item : message.items) {
    items.push_back(
        shared::CreateItem(builder, static_cast<std::uint8_t>(item.kind), builder.CreateString(item.firmware),
                           builder.CreateVectorOfStrings(item.setup), builder.CreateString(item.content)));
  }
  shared::FinishMessageBuffer(builder, shared::CreateMessage(builder, builder.CreateString(message.host),
                                                             builder.CreateVector(items)));
  return bytes_of(builder);
}

std::optional<SharedMessage> decode_message(ByteView bytes) {
  if (bytes.size() > largest_message) return std::nullopt;
  const auto whole = verified<shared::Message>(bytes, shared::MessageIdentifier(), largest_message / 64);
  if (!whole) return std::nullopt;
  const shared::Message& root = *whole;

  // Entries may share their text, so a small message could unfold into a huge one.
  std::size_t unfolded = 0;
  const auto text = [&](const flatbuffers::String* string) {
    unfolded += string != nullptr ? 4 + string->size() : 0;
    return unfolded <= bytes.size() ? flatbuffers::GetString(string) : "";
  };
  SharedMessage message{text(root.host())};
  if (!is_plain_name(message.host) || root.items() == nullptr) return std::nullopt;
  for (const shared::Item* item : *root.items()) {
    if (item->kind() > static_cast<std::uint8_t>(SharedItem::Kind::farewell)) continue;
    SharedItem& taken = message.items.emplace_back(SharedItem{
        static_cast<SharedItem::Kind>(item->kind()), text(item->firmware()), {}, text(item->content())});
    if (item->setup() != nullptr) {
      for (const flatbuffers::String* step : *item->setup()) taken.setup.push_back(text(step));
    }
    if (unfolded > bytes.size()) return std::nullopt;
  }
  return message;
}

}  // namespace feeler
