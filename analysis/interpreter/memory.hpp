// The interpreted program's memory: globals, stack and heap in one range of addresses, with the
// bounds of each object, and for each byte the formula that it comes from.
#pragma once

#include <cstdlib>
#include <memory>

#include "analysis/program/program.hpp"
#include "analysis/solver/formulas.hpp"

namespace feeler::analysis {

/// Bytes from the start of memory. No object starts at zero.
using Offset = std::uint32_t;

struct Object {
  std::uint32_t size = 0;      ///< zero once it is freed
  std::uint32_t writable = 0;  ///< `size`, or zero
  enum class Kind : std::uint8_t { global, undefined, stack, heap, freed } kind = Kind::global;
};

/// A formula and the number of one of its bytes; zero for a byte that does not depend on the input.
using Shadow = std::uint32_t;
constexpr Shadow shadow_of(Expr expr, unsigned byte) { return expr << 3 | byte; }

class Memory {
 public:
  explicit Memory(const Program& program);

  Address address_of(Offset offset) const { return base_ + offset; }
  /// Meaningful only if contains().
  Offset offset_of(Address address) const { return static_cast<Offset>(address - base_); }
  bool contains(Address address) const { return address - base_ < end_; }

  /// The start of the object that the address lies in or just after, or zero.
  Offset find(Address address) const {
    if (address - base_ >= heap_top_) return 0;
    const Offset offset = offset_of(address);
    if (offset >= stack_top_ && offset < heap_start_) return 0;
    const Offset start = owners_[offset >> shift_];
    return offset - start <= object(start).size || object(start).kind == Object::Kind::freed ? start : 0;
  }
  const Object& object(Offset start) const { return objects_[start >> shift_]; }

  /// Each gives zeros, or returns zero if there is no room. A freed block is never given out again,
  /// so a late use of it shows.
  Offset allocate(std::uint64_t size) { return add(heap_top_, end_, size, Object::Kind::heap); }
  Offset push(std::uint64_t size) { return add(stack_top_, heap_start_, size, Object::Kind::stack); }
  void release(Offset start);
  Offset stack_top() const { return stack_top_; }
  bool is_stack(Offset at) const { return at >= stack_start_ && at < heap_start_; }
  void pop_to(Offset top) { stack_top_ = top; }

  const std::uint8_t* bytes(Offset at) const { return &bytes_[at]; }
  const Shadow* shadows(Offset at) const { return &shadows_[at]; }
  /// For writing. The bytes no longer depend on the input.
  std::uint8_t* overwrite(Offset at, std::size_t size) {
    if (at < stack_start_ || (at >= heap_start_ && at < saved_heap_top_)) mark_changed(at, size);
    if (!shadowed_pages_.empty()) clear_shadows(at, size);
    return &bytes_[at];
  }
  /// For writing, after overwrite().
  Shadow* overwrite_shadows(Offset at, std::size_t size);
  bool depends_on_input(Offset at, std::size_t size) const;
  void copy(Offset to, Offset from, std::size_t size);

  /// restore() comes back to this state.
  void save();
  void restore();

 private:
  /// Pages that are never touched cost nothing.
  template <class T>
  struct Zeros : std::unique_ptr<T[], decltype(&std::free)> {
    explicit Zeros(std::size_t count)
        : std::unique_ptr<T[], decltype(&std::free)>(static_cast<T*>(std::calloc(count, sizeof(T))),
                                                     std::free) {
      if (!*this) throw std::bad_alloc();
    }
  };
  static constexpr Offset page = 256;

  Offset add(Offset& top, Offset end, std::uint64_t size, Object::Kind kind);
  void enter(Offset start, Offset end, Object object);
  void mark_changed(Offset at, std::size_t size);
  void clear_shadows(Offset at, std::size_t size);

  Address base_;
  unsigned shift_;
  Offset stack_start_, heap_start_, end_;
  Offset stack_top_, heap_top_, saved_heap_top_;
  Zeros<std::uint8_t> bytes_;
  Zeros<Shadow> shadows_;
  Zeros<Offset> owners_;   ///< for each granule
  Zeros<Object> objects_;  ///< at the first granule of each

  std::vector<std::uint8_t> saved_;
  std::vector<bool> is_changed_, is_shadowed_;
  std::vector<Offset> changed_pages_, shadowed_pages_;
  std::vector<std::pair<Offset, Object>> released_;
};

}  // namespace feeler::analysis
