#include "host/store/records.hpp"

#include <algorithm>

#include "host/core/flat.hpp"
#include "host/store/records_generated.h"

namespace feeler {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;
using Blobs = flatbuffers::Vector<flatbuffers::Offset<stored::Blob>>;

constexpr std::size_t most_unpacked_bytes = 256 << 20;

auto put_bytes(Builder& builder, ByteView bytes) {
  return builder.CreateVector(data_of(bytes), bytes.size());
}

flatbuffers::Offset<Blobs> put_list(Builder& builder, const std::vector<Input>& inputs) {
  std::vector<flatbuffers::Offset<stored::Blob>> blobs;
  blobs.reserve(inputs.size());
  for (const Input& input : inputs) blobs.push_back(stored::CreateBlob(builder, put_bytes(builder, input)));
  return builder.CreateVector(blobs);
}

ByteView get_bytes(const flatbuffers::Vector<std::uint8_t>* bytes) {
  return bytes != nullptr ? view_of(bytes->data(), bytes->size()) : ByteView();
}

std::vector<Input> get_list(const Blobs* blobs) {
  std::vector<Input> inputs;
  if (blobs == nullptr) return inputs;
  for (const stored::Blob* blob : *blobs) inputs.emplace_back(get_bytes(blob->bytes()));
  return inputs;
}

flatbuffers::Offset<stored::Fault> put_fault(Builder& builder, const Fault& fault) {
  std::vector<flatbuffers::Offset<stored::Frame>> frames;
  frames.reserve(fault.backtrace.size());
  for (const auto& [address, place] : fault.backtrace) {
    frames.push_back(stored::CreateFrameDirect(builder, address, place.function.c_str(),
                                               place.inlined_in.c_str(), place.file.c_str(), place.line));
  }
  return stored::CreateFaultDirect(
      builder, static_cast<std::uint8_t>(fault.cause), fault.pc, fault.lr, fault.status, fault.address,
      fault.registers.empty() ? nullptr : &fault.registers, frames.empty() ? nullptr : &frames);
}

Fault get_fault(const stored::Fault& record) {
  Fault fault{static_cast<Fault::Cause>(record.cause()), record.pc(), record.lr(), record.status(),
              record.address()};
  if (const auto* all = record.registers(); all != nullptr && all->size() <= Fault::most_registers)
    fault.registers.assign(all->begin(), all->end());
  if (const auto* all = record.backtrace(); all != nullptr && all->size() <= Fault::most_frames) {
    using flatbuffers::GetString;
    for (const stored::Frame* frame : *all) {
      fault.backtrace.push_back({frame->address(),
                                 {GetString(frame->function()), GetString(frame->inlined_in()),
                                  GetString(frame->file()), frame->line()}});
    }
  }
  return fault;
}

void put_number(Bytes& bytes, std::size_t value) {
  for (; value >= 0x80; value >>= 7) push_byte(bytes, (value & 0x7f) | 0x80);
  push_byte(bytes, static_cast<unsigned>(value));
}

/// More than any size, if the number is cut short or too long.
std::size_t take_number(ByteView& bytes) {
  std::size_t value = 0;
  for (unsigned shift = 0; shift < 28 && !bytes.empty(); shift += 7) {
    const std::size_t byte = byte_at(bytes, 0);
    bytes.remove_prefix(1);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return SIZE_MAX;
}

}  // namespace

Bytes encode_finding(const Finding& finding) {
  Builder builder;
  const auto stored_fault = put_fault(builder, finding.fault);
  builder.Finish(stored::CreateFinding(
      builder, builder.CreateString(finding.signature), stored_fault,
      put_list(builder, finding.reproducer.setup), put_list(builder, finding.reproducer.inputs),
      put_list(builder, finding.original), finding.reproduced, finding.attempts, finding.confirmed,
      finding.hits, put_bytes(builder, finding.log), builder.CreateString(finding.board),
      put_bytes(builder, finding.firmware), static_cast<std::uint64_t>(finding.found_after / 1ms),
      put_list(builder, finding.also_on), put_list(builder, finding.not_on), finding.is_unexamined,
      finding.needs_fix_up));
  return bytes_of(builder);
}

std::optional<Finding> decode_finding(ByteView bytes) {
  constexpr std::uint64_t longest_ms = 1ULL << 40;
  const auto record = verified<stored::Finding>(bytes);
  if (record == nullptr || record->fault() == nullptr) return std::nullopt;
  // Entries may share their bytes, so a small record from another host could unfold into a huge one.
  std::size_t unfolded = 0;
  for (const Blobs* list :
       {record->setup(), record->inputs(), record->original(), record->also_on(), record->not_on()}) {
    for (unsigned i = 0; list != nullptr && i < list->size(); ++i)
      unfolded += get_bytes(list->Get(i)->bytes()).size();
  }
  if (unfolded > bytes.size()) return std::nullopt;
  const stored::Fault& fault = *record->fault();
  const std::string signature = flatbuffers::GetString(record->signature());
  const bool safe_name =
      !signature.empty() && signature.size() <= 64 &&
      signature.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  if (!safe_name || fault.cause() > static_cast<std::uint8_t>(Fault::Cause::sanitizer)) return std::nullopt;
  return Finding{.signature = signature,
                 .fault = get_fault(fault),
                 .reproducer = Case::of_sequence(get_list(record->inputs()), get_list(record->setup())),
                 .original = get_list(record->original()),
                 .reproduced = record->reproduced(),
                 .attempts = record->attempts(),
                 .confirmed = record->confirmed(),
                 .hits = record->hits(),
                 .log = Bytes(get_bytes(record->log())),
                 .board = flatbuffers::GetString(record->board()),
                 .firmware = Bytes(get_bytes(record->firmware())),
                 .found_after = std::chrono::milliseconds(std::min(record->found_after_ms(), longest_ms)),
                 .also_on = get_list(record->also_on()),
                 .not_on = get_list(record->not_on()),
                 .is_unexamined = record->is_unexamined(),
                 .needs_fix_up = record->needs_fix_up()};
}

void InputPacker::add(ByteView input) {
  const std::size_t start = common_prefix_size(previous_, input);
  const std::size_t most_end = std::min(previous_.size(), input.size()) - start;
  std::size_t end = 0;
  while (end < most_end && previous_[previous_.size() - 1 - end] == input[input.size() - 1 - end]) ++end;
  put_number(packed_, start);
  put_number(packed_, end);
  put_number(packed_, input.size() - start - end);
  packed_ += input.substr(start, input.size() - start - end);
  previous_ = input;
  weight_ += sizeof(Input) + input.size();
}

Bytes InputPacker::finish() {
  Builder builder;
  builder.Finish(stored::CreateInputs(builder, put_bytes(builder, packed_)));
  *this = {};
  return bytes_of(builder);
}

Bytes encode_inputs(const std::vector<Input>& inputs) {
  InputPacker packer;
  for (const Input& input : inputs) packer.add(input);
  return packer.finish();
}

std::optional<std::vector<Input>> decode_inputs(ByteView bytes) {
  const auto record = verified<stored::Inputs>(bytes);
  if (record == nullptr) return std::nullopt;
  std::vector<Input> inputs;
  Input previous;
  std::size_t total = 0;
  for (ByteView packed = get_bytes(record->packed()); !packed.empty(); inputs.push_back(previous)) {
    const std::size_t start = take_number(packed);
    const std::size_t end = take_number(packed);
    const std::size_t middle = take_number(packed);
    if (start > previous.size() || end > previous.size() - start || middle > packed.size())
      return std::nullopt;
    previous.replace(start, previous.size() - start - end, packed.substr(0, middle));
    packed.remove_prefix(middle);
    total += sizeof(Input) + previous.size();
    if (total > most_unpacked_bytes) return std::nullopt;
  }
  return inputs;
}

}  // namespace feeler
