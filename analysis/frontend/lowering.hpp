// Turns LLVM IR into a Program. Functions and globals are taken in as they are first mentioned, so
// what the entry cannot reach costs nothing.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

#include <deque>
#include <map>
#include <unordered_map>

#include "analysis/program/program.hpp"

namespace feeler::analysis {

/// Thrown for a construct with no counterpart. It becomes an instruction that ends the run.
struct Unsupported {
  std::string what;
};

/// One scalar of a value, and its place in memory.
struct Part {
  Scalar type;
  std::uint32_t offset;
  LLVMTypeRef llvm_type;
};

/// For an instruction that computes one value from its operands. Any comparison of integers gives Op::eq.
std::optional<Op> counterpart_of(LLVMOpcode opcode);
void set_comparison(Instruction& code, LLVMIntPredicate predicate);

std::string name_of(LLVMValueRef value);
/// The struct that a function returns through its first parameter, or null.
LLVMTypeRef result_type_of(LLVMValueRef function);

class ModuleLowering {
 public:
  explicit ModuleLowering(LLVMModuleRef module);

  Program program;

  /// Its body is lowered by finish().
  FunctionId function(LLVMValueRef value);
  void finish();

  /// Structs, arrays and vectors in registers are taken apart.
  std::vector<Part> parts_of(LLVMTypeRef type) const;
  std::uint64_t size_of(LLVMTypeRef type) const { return LLVMABISizeOfType(layout_, type); }
  unsigned alignment_of(LLVMTypeRef type) const { return LLVMABIAlignmentOfType(layout_, type); }
  std::uint64_t offset_of(LLVMTypeRef type, unsigned member) const {
    return LLVMOffsetOfElement(layout_, type, member);
  }

  /// A slot for each part of a constant.
  void add_slots(LLVMValueRef constant, std::vector<Slot>& slots);
  Slot slot_of(Constant constant);
  /// What `&&label` gives.
  std::uint64_t label_of(LLVMBasicBlockRef block) {
    return labels_.try_emplace(block, labels_.size() + 1).first->second;
  }

  Field field_of(LLVMTypeRef type, unsigned member);
  /// The innermost field at a constant address.
  Field field_at(Constant address);
  Place place_of(LLVMValueRef value);

 private:
  void add_parts(LLVMTypeRef type, std::uint64_t offset, std::vector<Part>& parts) const;
  Constant evaluate(LLVMValueRef value);
  Constant evaluate_expression(LLVMValueRef value);
  std::uint32_t global(LLVMValueRef value);
  void initialise(std::uint32_t holder, Address address, LLVMValueRef value);

  LLVMTargetDataRef layout_;
  std::unordered_map<LLVMValueRef, std::uint32_t> ids_;
  std::vector<LLVMTypeRef> global_types_;
  std::deque<LLVMValueRef> waiting_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, Slot> slots_;
  std::map<std::pair<LLVMTypeRef, unsigned>, Field> fields_;
  std::unordered_map<LLVMBasicBlockRef, std::uint64_t> labels_;
  std::map<std::string, std::uint32_t, std::less<>> files_;
};

void lower_body(ModuleLowering& module, LLVMValueRef function, FunctionId id);

}  // namespace feeler::analysis
