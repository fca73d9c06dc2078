// LLVM's arithmetic and comparisons, as our operations.
#include "analysis/frontend/lowering.hpp"

namespace feeler::analysis {

std::optional<Op> counterpart_of(LLVMOpcode opcode) {
  static constexpr std::pair<LLVMOpcode, Op> table[] = {{LLVMAdd, Op::add},
                                                        {LLVMSub, Op::sub},
                                                        {LLVMMul, Op::mul},
                                                        {LLVMUDiv, Op::udiv},
                                                        {LLVMSDiv, Op::sdiv},
                                                        {LLVMURem, Op::urem},
                                                        {LLVMSRem, Op::srem},
                                                        {LLVMShl, Op::shl},
                                                        {LLVMLShr, Op::lshr},
                                                        {LLVMAShr, Op::ashr},
                                                        {LLVMAnd, Op::bit_and},
                                                        {LLVMOr, Op::bit_or},
                                                        {LLVMXor, Op::bit_xor},
                                                        {LLVMZExt, Op::zext},
                                                        {LLVMSExt, Op::sext},
                                                        {LLVMTrunc, Op::trunc},
                                                        {LLVMPtrToInt, Op::zext},
                                                        {LLVMIntToPtr, Op::zext},
                                                        {LLVMBitCast, Op::zext},
                                                        {LLVMAddrSpaceCast, Op::zext},
                                                        {LLVMFreeze, Op::zext},
                                                        {LLVMFAdd, Op::fadd},
                                                        {LLVMFSub, Op::fsub},
                                                        {LLVMFMul, Op::fmul},
                                                        {LLVMFDiv, Op::fdiv},
                                                        {LLVMFRem, Op::frem},
                                                        {LLVMFCmp, Op::fcompare},
                                                        {LLVMFPExt, Op::fresize},
                                                        {LLVMFPTrunc, Op::fresize},
                                                        {LLVMSIToFP, Op::from_signed},
                                                        {LLVMUIToFP, Op::from_unsigned},
                                                        {LLVMFPToSI, Op::to_signed},
                                                        {LLVMFPToUI, Op::to_unsigned},
                                                        {LLVMFNeg, Op::bit_xor},
                                                        {LLVMICmp, Op::eq}};
  for (const auto& [known, op] : table) {
    if (known == opcode) return op;
  }
  return std::nullopt;
}

void set_comparison(Instruction& code, LLVMIntPredicate predicate) {
  // In the order of LLVM's predicates, with each "greater" as its mirror image.
  static constexpr Op ops[] = {Op::eq,  Op::ne,  Op::ult, Op::ule, Op::ult,
                               Op::ule, Op::slt, Op::sle, Op::slt, Op::sle};
  code.op = ops[predicate - LLVMIntEQ];
  if (predicate == LLVMIntUGT || predicate == LLVMIntUGE || predicate == LLVMIntSGT ||
      predicate == LLVMIntSGE) {
    std::swap(code.a, code.b);
  }
}

}  // namespace feeler::analysis
