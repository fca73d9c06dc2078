#include "analysis/interpreter/memory.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace feeler::analysis {
namespace {

constexpr Offset largest_stack = 1 << 20;
constexpr Offset largest_heap = 32 << 20;

Offset round_up(std::uint64_t size, Offset step) {
  return static_cast<Offset>((size + step - 1) / step * step);
}

Offset room_of(const Program& program) { return program.target.code_base() - program.target.data_base(); }

}  // namespace

Memory::Memory(const Program& program)
    : base_(program.target.data_base()),
      shift_(std::countr_zero(program.target.granule())),
      stack_start_(round_up(program.image.size(), page)),
      heap_start_(stack_start_ +
                  std::min(largest_stack, round_up((room_of(program) - stack_start_) / 3, page))),
      end_(std::min(heap_start_ + largest_heap, room_of(program))),
      stack_top_(stack_start_),
      heap_top_(heap_start_),
      saved_heap_top_(heap_start_),
      bytes_(end_),
      shadows_(end_),
      owners_(end_ >> shift_),
      objects_(end_ >> shift_),
      is_changed_(end_ / page),
      is_shadowed_(end_ / page) {
  std::ranges::copy(program.image, bytes_.get());
  for (const Global& global : program.globals) {
    const Offset start = offset_of(global.address);
    enter(start, start + round_up(global.size + 1, 1 << shift_),
          {global.size, global.read_only ? 0 : global.size,
           global.is_defined ? Object::Kind::global : Object::Kind::undefined});
  }
  save();
}

void Memory::enter(Offset start, Offset end, Object object) {
  std::fill(&owners_[start >> shift_], &owners_[end >> shift_], start);
  objects_[start >> shift_] = object;
}

Offset Memory::add(Offset& top, Offset end, std::uint64_t size, Object::Kind kind) {
  const Offset granule = 1 << shift_;
  if (size >= end - top || round_up(size, granule) + granule >= end - top) return 0;
  const Offset start = top;
  top += round_up(size, granule) + granule;
  enter(start, top, {static_cast<Offset>(size), static_cast<Offset>(size), kind});
  std::memset(overwrite(start, top - start), 0, top - start);
  return start;
}

void Memory::release(Offset start) {
  if (start < saved_heap_top_) released_.emplace_back(start, object(start));
  objects_[start >> shift_] = {.kind = Object::Kind::freed};
}

void Memory::mark_changed(Offset at, std::size_t size) {
  for (Offset number = at / page; number * page < at + size; ++number) {
    if (!is_changed_[number]) changed_pages_.push_back(number);
    is_changed_[number] = true;
  }
}

void Memory::clear_shadows(Offset at, std::size_t size) {
  for (const std::size_t end = at + size; at < end;) {
    const auto next = static_cast<Offset>(std::min<std::size_t>(end, (at / page + 1) * page));
    if (is_shadowed_[at / page]) std::fill(&shadows_[at], &shadows_[next], 0);
    at = next;
  }
}

Shadow* Memory::overwrite_shadows(Offset at, std::size_t size) {
  for (Offset number = at / page; number * page < at + size; ++number) {
    if (!is_shadowed_[number]) shadowed_pages_.push_back(number);
    is_shadowed_[number] = true;
  }
  return &shadows_[at];
}

bool Memory::depends_on_input(Offset at, std::size_t size) const {
  return !shadowed_pages_.empty() && std::any_of(&shadows_[at], &shadows_[at + size], std::identity());
}

void Memory::copy(Offset to, Offset from, std::size_t size) {
  std::vector<Shadow> moved;
  if (depends_on_input(from, size)) moved.assign(&shadows_[from], &shadows_[from + size]);
  std::memmove(overwrite(to, size), bytes(from), size);
  if (!moved.empty()) std::ranges::copy(moved, overwrite_shadows(to, size));
}

void Memory::save() {
  saved_heap_top_ = heap_top_;
  saved_.assign(bytes_.get(), bytes_.get() + round_up(heap_top_, page));
  released_.clear();
}

void Memory::restore() {
  for (const Offset number : changed_pages_) {
    std::memcpy(&bytes_[number * page], &saved_[number * page], page);
    is_changed_[number] = false;
  }
  for (const Offset number : shadowed_pages_) {
    std::fill_n(&shadows_[number * page], page, 0);
    is_shadowed_[number] = false;
  }
  for (const auto& [start, object] : released_) objects_[start >> shift_] = object;
  changed_pages_.clear();
  shadowed_pages_.clear();
  released_.clear();
  stack_top_ = stack_start_;
  heap_top_ = saved_heap_top_;
}

}  // namespace feeler::analysis
