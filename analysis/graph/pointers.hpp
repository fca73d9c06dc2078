// What each pointer may point to. Places that one pointer may hold fall into one region
// (Steensgaard's analysis), except that each field of a struct type is a place of its own.
#pragma once

#include "analysis/program/program.hpp"

namespace feeler::analysis {

using Region = std::uint32_t;

class Pointers {
 public:
  explicit Pointers(const Program& program);

  /// A number for the register, unique in the program; those of a function are consecutive.
  std::uint32_t number_of(FunctionId function, Slot slot) const { return first_register_[function] + slot; }
  std::uint32_t register_count() const { return first_global_; }

  /// no_id for a constant that points to nothing that could hold the input.
  Region region_of(FunctionId function, Slot slot);
  Region region_of_field(Field field) { return find(first_field_ + field); }
  Region input() { return find(input_); }
  std::size_t region_count() const { return parents_.size(); }

  /// For each of the program's calls.
  const std::vector<std::vector<FunctionId>>& callees() const { return callees_; }

 private:
  struct Site {
    FunctionId caller;
    const Instruction* code;
  };

  Region fresh();
  Region find(Region region);
  Region region_of(Constant constant);
  /// What the pointers stored in a region point to.
  Region contents(Region region);
  void unify(Region a, Region b);
  void scan(FunctionId id);
  void bind(Site site, FunctionId callee);
  void bind_entry();
  bool fits(const Call& call, const Function& function) const;
  void resolve_indirect_calls();

  const Program& program_;
  std::vector<std::uint32_t> first_register_;
  std::uint32_t first_global_ = 0, first_field_ = 0, first_function_ = 0, input_ = 0;
  std::vector<Region> parents_, contents_;
  std::vector<std::vector<FunctionId>> callees_;
  std::vector<Site> indirect_;
  std::vector<bool> holds_pointers_;  ///< for each global
};

/// What a function returns, at each of its returns.
std::vector<const std::vector<Operand>*> returns_of(const Program& program, const Function& function);

}  // namespace feeler::analysis
