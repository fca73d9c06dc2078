#include <algorithm>

#include "analysis/frontend/assembly.hpp"
#include "analysis/frontend/lowering.hpp"

namespace feeler::analysis {
namespace {

class BodyLowering {
 public:
  BodyLowering(ModuleLowering& module, LLVMValueRef function, FunctionId id)
      : module_(module), program_(module.program), function_(function), id_(id) {}

  void run() {
    std::vector<Scalar> parameters;
    for (unsigned i = 0; i < LLVMCountParams(function_); ++i) {
      LLVMValueRef parameter = LLVMGetParam(function_, i);
      register_of(parameter);
      for (const Part& part : parts_or_none(parameter)) parameters.push_back(part.type);
    }
    const BlockId first = program_.blocks.size();
    for (auto* block = LLVMGetFirstBasicBlock(function_); block != nullptr;
         block = LLVMGetNextBasicBlock(block)) {
      blocks_[block] = program_.blocks.size();
      program_.blocks.push_back({.function = id_});
    }
    const EdgeId entry = program_.edges.size();
    program_.edges.push_back({.from = no_id, .to = first});
    place_ = module_.place_of(function_);
    for (block_ = LLVMGetFirstBasicBlock(function_); block_ != nullptr;
         block_ = LLVMGetNextBasicBlock(block_)) {
      lower_block();
    }
    Function& function = program_.functions[id_];
    function.parameters = std::move(parameters);
    function.entry = entry;
    function.first_block = first;
    function.block_count = blocks_.size();
    function.register_count = register_count_;
  }

 private:
  std::vector<Part> parts(LLVMValueRef value) const { return module_.parts_of(LLVMTypeOf(value)); }

  std::vector<Part> parts_or_none(LLVMValueRef value) const {
    try {
      return parts(value);
    } catch (const Unsupported&) {
      return {};
    }
  }

  Scalar scalar(LLVMValueRef value) const {
    const std::vector<Part> all = parts(value);
    if (all.size() != 1) throw Unsupported{"arithmetic on vectors"};
    return all[0].type;
  }

  Slot register_of(LLVMValueRef value) {
    const auto [known, is_new] = registers_.try_emplace(value, register_count_);
    if (is_new) register_count_ += static_cast<Slot>(parts_or_none(value).size());
    return known->second;
  }

  std::vector<Slot> slots(LLVMValueRef value) {
    std::vector<Slot> all(parts(value).size());
    if (all.empty()) return all;
    if (LLVMIsConstant(value) != 0) {
      all.clear();
      module_.add_slots(value, all);
    } else {
      std::ranges::generate(all, [next = register_of(value)]() mutable { return next++; });
    }
    return all;
  }

  Slot operand(LLVMValueRef user, unsigned index) { return slots(LLVMGetOperand(user, index)).at(0); }

  Slot emit(const Instruction& code) {
    program_.code.push_back(code);
    program_.places.push_back(place_);
    return code.out;
  }

  void lower_block() {
    const BlockId id = blocks_.at(block_);
    program_.blocks[id].first = program_.code.size();
    program_.blocks[id].first_edge = program_.edges.size();
    for (auto* value = LLVMGetFirstInstruction(block_); value != nullptr;
         value = LLVMGetNextInstruction(value)) {
      if (const Place place = module_.place_of(value); place.line != 0) place_ = place;
      try {
        lower(value);
      } catch (const Unsupported& unsupported) {
        emit({.op = Op::unsupported, .number = program_.messages.size()});
        program_.messages.push_back(unsupported.what);
        if (LLVMIsATerminatorInst(value) != nullptr) emit({.op = Op::unreachable});
      }
    }
    program_.blocks[id].last = program_.code.size() - 1;
    program_.blocks[id].edge_count = program_.edges.size() - program_.blocks[id].first_edge;
  }

  void lower(LLVMValueRef value) {
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    if (const auto op = counterpart_of(opcode)) return lower_arithmetic(value, *op);
    switch (opcode) {
      case LLVMPHI:
      case LLVMFence:
        return;
      case LLVMGetElementPtr:
        return lower_address(value);
      case LLVMLoad:
        return lower_access(value, Op::load, value, operand(value, 0));
      case LLVMStore:
        return lower_access(value, Op::store, LLVMGetOperand(value, 0), operand(value, 1));
      case LLVMExtractValue:
      case LLVMInsertValue:
        return lower_member(value);
      case LLVMSelect:
        return lower_select(value);
      case LLVMCall:
        return lower_call(value);
      case LLVMAlloca:
        emit({.op = Op::allocate,
              .out = register_of(value),
              .a = operand(value, 0),
              .number = module_.size_of(LLVMGetAllocatedType(value))});
        return;
      case LLVMVAArg:
        emit({.op = Op::next_argument,
              .width = scalar(value).width,
              .out = register_of(value),
              .a = operand(value, 0),
              .number = module_.alignment_of(LLVMTypeOf(value))});
        return;
      case LLVMBr:
        return lower_branch(value);
      case LLVMSwitch:
      case LLVMIndirectBr:
        return lower_multiway(value);
      case LLVMCallBr:
        emit({.op = Op::jump, .b = static_cast<Slot>(add_edge(LLVMGetSuccessor(value, 0)))});
        return;
      case LLVMRet:
        program_.results.push_back(LLVMGetNumOperands(value) > 0 ? operands(LLVMGetOperand(value, 0))
                                                                 : std::vector<Operand>{});
        emit({.op = Op::leave, .number = program_.results.size() - 1});
        return;
      case LLVMUnreachable:
        emit({.op = Op::unreachable});
        return;
      default:
        throw Unsupported{"an instruction on vectors or exceptions"};
    }
  }

  void lower_arithmetic(LLVMValueRef value, Op op) {
    Instruction code{.op = op,
                     .width = scalar(value).width,
                     .from = scalar(LLVMGetOperand(value, 0)).width,
                     .out = register_of(value),
                     .a = operand(value, 0)};
    if (LLVMGetNumOperands(value) > 1) code.b = operand(value, 1);
    if (op == Op::eq) set_comparison(code, LLVMGetICmpPredicate(value));
    if (op == Op::fcompare) code.number = LLVMGetFCmpPredicate(value);
    if (op == Op::zext && code.width <= code.from) code.op = code.width == code.from ? Op::move : Op::trunc;
    if (LLVMGetInstructionOpcode(value) == LLVMFNeg)
      code.b = module_.slot_of({std::uint64_t{1} << (code.width - 1)});
    emit(code);
  }

  void lower_select(LLVMValueRef value) {
    scalar(LLVMGetOperand(value, 0));
    const std::vector<Slot> yes = slots(LLVMGetOperand(value, 1));
    const std::vector<Slot> no = slots(LLVMGetOperand(value, 2));
    for (Slot i = 0; const Part& part : parts(value)) {
      emit({.op = Op::select,
            .width = part.type.width,
            .out = register_of(value) + i,
            .a = operand(value, 0),
            .b = yes[i],
            .c = no[i]});
      ++i;
    }
  }

  void lower_address(LLVMValueRef value) {
    const std::size_t start = program_.code.size();
    const std::uint8_t width = scalar(value).width;
    Slot address = operand(value, 0);
    const auto step = [&](Instruction code) {
      code.width = width;
      code.a = address;
      code.out = register_count_++;
      address = emit(code);
    };
    LLVMTypeRef type = LLVMGetGEPSourceElementType(value);
    for (int i = 1; i < LLVMGetNumOperands(value); ++i) {
      LLVMValueRef index = LLVMGetOperand(value, i);
      if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
        const unsigned member = LLVMConstIntGetZExtValue(index);
        step({.op = Op::advance,
              .field = module_.field_of(type, member),
              .number = module_.offset_of(type, member)});
        type = LLVMStructGetTypeAtIndex(type, member);
        continue;
      }
      if (i > 1) type = LLVMGetElementType(type);
      if (LLVMIsAConstantInt(index) == nullptr) {
        step({.op = Op::index,
              .from = scalar(index).width,
              .b = operand(value, i),
              .number = module_.size_of(type)});
      } else if (LLVMIsNull(index) == 0) {
        step({.op = Op::advance, .number = LLVMConstIntGetSExtValue(index) * module_.size_of(type)});
      }
    }
    if (program_.code.size() == start) step({.op = Op::move});
    // The last step's register is the result's, unless a use in an earlier block has chosen one.
    program_.code.back().out = registers_.try_emplace(value, address).first->second;
  }

  void lower_access(LLVMValueRef access, Op op, LLVMValueRef value, Slot address) {
    const std::vector<Slot> registers = slots(value);
    for (std::size_t i = 0; const Part& part : parts(value)) {
      Instruction code{.op = op,
                       .width = part.type.width,
                       .is_pointer = part.type.is_pointer,
                       .is_volatile = access != nullptr && LLVMGetVolatile(access) != 0,
                       .a = address};
      if (part.offset != 0) {
        code.a = emit({.op = Op::advance,
                       .width = static_cast<std::uint8_t>(program_.target.pointer_width),
                       .out = register_count_++,
                       .a = address,
                       .number = part.offset});
      }
      if (code.a < 0) code.field = module_.field_at(program_.constants[~code.a]);
      (op == Op::load ? code.out : code.b) = registers[i++];
      emit(code);
    }
  }

  void lower_member(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(value, 0));
    std::size_t first = 0;
    for (const unsigned index : std::span(LLVMGetIndices(value), LLVMGetNumIndices(value))) {
      const auto member = [&](unsigned i) {
        return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, i)
                                                           : LLVMGetElementType(type);
      };
      for (unsigned i = 0; i < index; ++i) first += module_.parts_of(member(i)).size();
      type = member(index);
    }
    std::vector<Slot> from = slots(LLVMGetOperand(value, 0));
    const auto at = from.begin() + static_cast<std::ptrdiff_t>(first);
    if (LLVMGetInstructionOpcode(value) == LLVMInsertValue) {
      std::ranges::copy(slots(LLVMGetOperand(value, 1)), at);
    } else {
      from.erase(from.begin(), at);
    }
    for (Slot i = 0; const Part& part : parts(value)) {
      emit({.op = Op::move, .width = part.type.width, .out = register_of(value) + i, .a = from[i]});
      ++i;
    }
  }

  std::vector<Operand> operands(LLVMValueRef value) {
    std::vector<Operand> all;
    const std::vector<Slot> registers = slots(value);
    for (const Part& part : parts(value)) {
      all.push_back({registers[all.size()], part.type, module_.alignment_of(part.llvm_type)});
    }
    return all;
  }

  void lower_call(LLVMValueRef value) {
    Call call;
    Instruction code{.op = Op::call, .out = register_of(value)};
    LLVMValueRef callee = LLVMGetCalledValue(value);
    if (LLVMIsAGlobalAlias(callee) != nullptr) callee = LLVMAliasGetAliasee(callee);
    if (LLVMIsAInlineAsm(callee) != nullptr) return lower_assembly(value, callee);
    if (LLVMIsAFunction(callee) != nullptr) {
      call.callee = module_.function(callee);
    } else {
      code.a = slots(callee).at(0);
    }
    const unsigned by_value = LLVMGetEnumAttributeKindForName("byval", 5);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(value); ++i) {
      std::ranges::copy(operands(LLVMGetOperand(value, i)), std::back_inserter(call.arguments));
      if (LLVMAttributeRef attribute = LLVMGetCallSiteEnumAttribute(value, i + 1, by_value)) {
        call.arguments.back().by_value = module_.size_of(LLVMGetTypeAttributeValue(attribute));
      }
    }
    for (const Part& part : parts(value)) call.results.push_back(part.type);
    code.number = program_.calls.size();
    program_.calls.push_back(std::move(call));
    emit(code);
  }

  /// Values that pass through are copied. Op::assembly stands for the rest.
  void lower_assembly(LLVMValueRef value, LLVMValueRef assembly) {
    const AssemblyEffect effect = effect_of_assembly(assembly, program_.target.triple.starts_with("x86_64"));
    const std::vector<Part> results = parts(value);
    Call rest;
    std::vector<Instruction> copies;
    for (Slot next = 0; const AssemblyEffect::Output& output : effect.outputs) {
      LLVMValueRef source = output.source ? LLVMGetOperand(value, *output.source) : nullptr;
      if (output.address && source != nullptr) {
        lower_access(nullptr, Op::store, source, operand(value, *output.address));
      } else if (output.address) {
        rest.arguments.push_back(operands(LLVMGetOperand(value, *output.address)).at(0));
      } else {
        const Scalar type = results.at(next).type;
        Instruction copy{.op = Op::move, .width = type.width, .out = register_of(value) + next++};
        const bool is_known = source != nullptr && scalar(source).width == type.width;
        copy.a = is_known ? slots(source)[0] : register_count_ + static_cast<Slot>(rest.results.size());
        if (!is_known) rest.results.push_back(type);
        copies.push_back(copy);
      }
    }
    if (!effect.only_copies || !rest.results.empty()) {
      emit({.op = Op::assembly, .out = register_count_, .number = program_.calls.size()});
      register_count_ += static_cast<Slot>(rest.results.size());
      program_.calls.push_back(std::move(rest));
    }
    for (const Instruction& copy : copies) emit(copy);
  }

  EdgeId add_edge(LLVMBasicBlockRef to) {
    Edge edge{.from = blocks_.at(block_),
              .to = blocks_.at(to),
              .first_move = static_cast<std::uint32_t>(program_.moves.size())};
    for (auto* phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi) != nullptr;
         phi = LLVMGetNextInstruction(phi)) {
      if (parts_or_none(phi).empty()) continue;
      unsigned incoming = 0;
      while (LLVMGetIncomingBlock(phi, incoming) != block_) ++incoming;
      for (Slot into = register_of(phi); const Slot from : slots(LLVMGetIncomingValue(phi, incoming))) {
        program_.moves.push_back({into++, from});
      }
    }
    edge.move_count = program_.moves.size() - edge.first_move;
    program_.edges.push_back(edge);
    return program_.edges.size() - 1;
  }

  void lower_branch(LLVMValueRef value) {
    Instruction code{.op = Op::jump, .b = static_cast<Slot>(add_edge(LLVMGetSuccessor(value, 0)))};
    if (LLVMIsConditional(value) != 0) {
      code.op = Op::branch;
      code.from = 1;
      code.a = slots(LLVMGetCondition(value)).at(0);
      add_edge(LLVMGetSuccessor(value, 1));
      // A condition that spans lines has its branches on the first.
      if (LLVMIsAInstruction(LLVMGetCondition(value)) != nullptr) {
        if (const Place place = module_.place_of(LLVMGetCondition(value)); place.line != 0) place_ = place;
      }
    }
    emit(code);
  }

  void lower_multiway(LLVMValueRef value) {
    if (LLVMGetNumSuccessors(value) == 0) throw Unsupported{"a computed goto with no labels"};
    Instruction code{.op = Op::multiway,
                     .from = scalar(LLVMGetOperand(value, 0)).width,
                     .a = operand(value, 0),
                     .b = static_cast<Slot>(program_.edges.size()),
                     .number = program_.cases.size()};
    const bool is_switch = LLVMGetInstructionOpcode(value) == LLVMSwitch;
    std::unordered_map<LLVMBasicBlockRef, EdgeId> edges;
    std::vector<Case> cases;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(value); ++i) {
      LLVMBasicBlockRef to = LLVMGetSuccessor(value, i);
      if (!edges.contains(to)) edges[to] = add_edge(to);
      if (edges[to] == static_cast<EdgeId>(code.b)) continue;
      cases.push_back(
          {is_switch ? LLVMConstIntGetZExtValue(LLVMGetOperand(value, 2 * i)) : module_.label_of(to),
           edges[to]});
    }
    std::ranges::sort(cases, {}, &Case::value);
    program_.cases.push_back(std::move(cases));
    emit(code);
  }

  ModuleLowering& module_;
  Program& program_;
  LLVMValueRef function_;
  FunctionId id_;
  std::unordered_map<LLVMValueRef, Slot> registers_;
  Slot register_count_ = 0;
  std::unordered_map<LLVMBasicBlockRef, BlockId> blocks_;
  LLVMBasicBlockRef block_ = nullptr;
  Place place_;
};

}  // namespace

void lower_body(ModuleLowering& module, LLVMValueRef function, FunctionId id) {
  BodyLowering(module, function, id).run();
}

}  // namespace feeler::analysis
