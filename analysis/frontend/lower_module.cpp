#include <llvm-c/DebugInfo.h>

#include <bit>

#include "analysis/frontend/lowering.hpp"
#include "base/error.hpp"

namespace feeler::analysis {
namespace {

/// For an `extern` array or struct of unknown size.
constexpr std::uint64_t unknown_size = 1024;
constexpr std::size_t most_parts = 1024;

bool is_aggregate(LLVMTypeRef type) {
  const LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind;
}

std::uint64_t member_count(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
    case LLVMStructTypeKind:
      return LLVMCountStructElementTypes(type);
    case LLVMArrayTypeKind:
      return LLVMGetArrayLength2(type);
    default:
      return LLVMGetVectorSize(type);
  }
}

bool is_struct(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMStructTypeKind; }

}  // namespace

std::string name_of(LLVMValueRef value) {
  std::size_t size = 0;
  const char* name = LLVMGetValueName2(value, &size);
  return {name, size};
}

LLVMTypeRef result_type_of(LLVMValueRef function) {
  LLVMAttributeRef attribute =
      LLVMGetEnumAttributeAtIndex(function, 1, LLVMGetEnumAttributeKindForName("sret", 4));
  return attribute != nullptr ? LLVMGetTypeAttributeValue(attribute) : nullptr;
}

ModuleLowering::ModuleLowering(LLVMModuleRef module) : layout_(LLVMGetModuleDataLayout(module)) {
  Target& target = program.target;
  target.triple = LLVMGetTarget(module);
  target.pointer_width = 8 * LLVMPointerSize(layout_);
  target.big_endian = LLVMByteOrder(layout_) == LLVMBigEndian;
  if (target.triple.starts_with("x86_64")) target.va_list = Target::VaList::x86_64;
  if (target.triple.starts_with("aarch64")) target.va_list = Target::VaList::aarch64;
  program.image.resize(target.granule());
  slot_of({});
}

FunctionId ModuleLowering::function(LLVMValueRef value) {
  const auto [known, is_new] = ids_.try_emplace(value, program.functions.size());
  if (!is_new) return known->second;
  Function function{.name = name_of(value)};
  function.is_variadic = LLVMIsFunctionVarArg(LLVMGlobalGetValueType(value)) != 0;
  if (LLVMIsDeclaration(value) != 0) {
    function.builtin = builtin_named(function.name);
  } else {
    function.is_model = LLVMGetSubprogram(value) == nullptr;
    if (LLVMTypeRef result = result_type_of(value)) function.result_size = size_of(result);
    waiting_.push_back(value);
  }
  program.functions.push_back(std::move(function));
  return known->second;
}

void ModuleLowering::finish() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    LLVMValueRef value = waiting_.front();
    const std::uint32_t id = ids_.at(value);
    if (LLVMIsAFunction(value) != nullptr) {
      lower_body(*this, value, id);
    } else {
      initialise(id, program.globals[id].address, LLVMGetInitializer(value));
    }
  }
  for (Edge& edge : program.edges) edge.start = program.blocks[edge.to].first;
}

std::uint32_t ModuleLowering::global(LLVMValueRef value) {
  const auto [known, is_new] = ids_.try_emplace(value, program.globals.size());
  if (!is_new) return known->second;
  LLVMTypeRef type = LLVMGlobalGetValueType(value);
  const bool is_defined = LLVMIsDeclaration(value) == 0;
  std::uint64_t size = LLVMTypeIsSized(type) != 0 ? size_of(type) : 0;
  // The linker's symbols, such as _sbss, are declared as one word and used as the start of many.
  if (!is_defined) size = std::max(size, unknown_size);

  const Target& target = program.target;
  const std::uint64_t alignment = std::max(target.granule(), LLVMGetAlignment(value));
  const Address address = (target.data_base() + program.image.size() + alignment - 1) / alignment * alignment;
  if (address + size > target.data_base() + (target.code_base() - target.data_base()) * 2 / 3) {
    throw UsageError("the program's variables are too large to analyse, at " + name_of(value),
                     "make it smaller with a -D flag");
  }
  program.image.resize(address - target.data_base() + size + target.granule());
  program.globals.push_back({name_of(value), address, static_cast<std::uint32_t>(size),
                             is_defined && LLVMIsGlobalConstant(value) != 0, is_defined});
  global_types_.push_back(type);
  if (is_defined) waiting_.push_back(value);
  return known->second;
}

void ModuleLowering::initialise(std::uint32_t holder, Address address, LLVMValueRef value) {
  if (LLVMIsNull(value) != 0 || LLVMIsUndef(value) != 0) return;
  LLVMTypeRef type = LLVMTypeOf(value);
  if (is_aggregate(type)) {
    for (unsigned i = 0, count = member_count(type); i < count; ++i) {
      const std::uint64_t offset =
          is_struct(type) ? offset_of(type, i) : i * size_of(LLVMGetElementType(type));
      initialise(holder, address + offset, LLVMGetAggregateElement(value, i));
    }
    return;
  }
  try {
    const Scalar scalar = parts_of(type).at(0).type;
    const Constant constant = evaluate(value);
    auto* bytes = reinterpret_cast<std::uint8_t*>(&program.image[address - program.target.data_base()]);
    program.target.encode(bytes, (scalar.width + 7) / 8, constant.bits);
    if (scalar.is_pointer)
      program.initial_pointers.push_back({holder, field_at({address, holder}), constant});
  } catch (const Unsupported&) {
    return;  // The instruction that loads a value of this type reports it.
  }
}

void ModuleLowering::add_parts(LLVMTypeRef type, std::uint64_t offset, std::vector<Part>& parts) const {
  if (is_aggregate(type)) {
    for (unsigned i = 0, count = member_count(type); i < count; ++i) {
      LLVMTypeRef member = is_struct(type) ? LLVMStructGetTypeAtIndex(type, i) : LLVMGetElementType(type);
      add_parts(member, offset + (is_struct(type) ? offset_of(type, i) : i * size_of(member)), parts);
    }
    return;
  }
  unsigned width = 0;
  switch (LLVMGetTypeKind(type)) {
    case LLVMVoidTypeKind:
    case LLVMMetadataTypeKind:
      return;
    case LLVMIntegerTypeKind:
      width = LLVMGetIntTypeWidth(type);
      break;
    case LLVMPointerTypeKind:
      width = program.target.pointer_width;
      break;
    case LLVMFloatTypeKind:
      width = 32;
      break;
    case LLVMDoubleTypeKind:
    case LLVMX86_FP80TypeKind:
    case LLVMFP128TypeKind:
      width = 64;
      break;
    default:
      throw Unsupported{"a value of an unusual type"};
  }
  if (width > 64) throw Unsupported{"an integer of more than 64 bits"};
  if (parts.size() == most_parts) throw Unsupported{"a very large struct in registers"};
  const Scalar scalar{static_cast<std::uint8_t>(width), LLVMGetTypeKind(type) == LLVMPointerTypeKind};
  parts.push_back({scalar, static_cast<std::uint32_t>(offset), type});
}

std::vector<Part> ModuleLowering::parts_of(LLVMTypeRef type) const {
  std::vector<Part> parts;
  add_parts(type, 0, parts);
  return parts;
}

Constant ModuleLowering::evaluate(LLVMValueRef value) {
  const unsigned width = parts_of(LLVMTypeOf(value)).at(0).type.width;
  switch (LLVMGetValueKind(value)) {
    case LLVMConstantIntValueKind:
      return {LLVMConstIntGetZExtValue(value)};
    case LLVMConstantPointerNullValueKind:
    case LLVMUndefValueValueKind:
    case LLVMPoisonValueValueKind:
      return {};
    case LLVMConstantFPValueKind: {
      LLVMBool inexact = 0;
      const double number = LLVMConstRealGetDouble(value, &inexact);
      return {width == 32 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                          : std::bit_cast<std::uint64_t>(number)};
    }
    case LLVMFunctionValueKind: {
      const FunctionId id = function(value);
      program.functions[id].address_taken = true;
      return {program.address_of(id)};
    }
    case LLVMGlobalVariableValueKind: {
      const std::uint32_t id = global(value);
      return {program.globals[id].address, id};
    }
    case LLVMGlobalAliasValueKind:
      return evaluate(LLVMAliasGetAliasee(value));
    case LLVMBlockAddressValueKind:
      return {label_of(LLVMGetBlockAddressBasicBlock(value))};
    case LLVMConstantExprValueKind: {
      Constant result = evaluate_expression(value);
      result.bits &= mask_of(width);
      return result;
    }
    default:
      throw Unsupported{"a constant of an unusual kind"};
  }
}

Constant ModuleLowering::evaluate_expression(LLVMValueRef value) {
  Constant first = evaluate(LLVMGetOperand(value, 0));
  switch (LLVMGetConstOpcode(value)) {
    case LLVMPtrToInt:
    case LLVMIntToPtr:
    case LLVMBitCast:
    case LLVMAddrSpaceCast:
    case LLVMTrunc:
      return first;
    case LLVMAdd:
      return {first.bits + evaluate(LLVMGetOperand(value, 1)).bits};
    case LLVMSub:
      return {first.bits - evaluate(LLVMGetOperand(value, 1)).bits};
    case LLVMMul:
      return {first.bits * evaluate(LLVMGetOperand(value, 1)).bits};
    case LLVMXor:
      return {first.bits ^ evaluate(LLVMGetOperand(value, 1)).bits};
    case LLVMGetElementPtr:
      break;
    default:
      throw Unsupported{"a constant expression of an unusual kind"};
  }
  LLVMTypeRef type = LLVMGetGEPSourceElementType(value);
  for (int i = 1; i < LLVMGetNumOperands(value); ++i) {
    LLVMValueRef operand = LLVMGetOperand(value, i);
    const std::int64_t index = signed_value(evaluate(operand).bits, LLVMGetIntTypeWidth(LLVMTypeOf(operand)));
    if (i > 1 && is_struct(type)) {
      first.bits += offset_of(type, index);
      type = LLVMStructGetTypeAtIndex(type, index);
    } else {
      if (i > 1) type = LLVMGetElementType(type);
      first.bits += index * size_of(type);
    }
  }
  return first;
}

void ModuleLowering::add_slots(LLVMValueRef constant, std::vector<Slot>& slots) {
  LLVMTypeRef type = LLVMTypeOf(constant);
  if (!is_aggregate(type)) return slots.push_back(slot_of(evaluate(constant)));
  for (unsigned i = 0, count = member_count(type); i < count; ++i) {
    LLVMValueRef member = LLVMGetAggregateElement(constant, i);
    if (member == nullptr) throw Unsupported{"a constant vector expression"};
    add_slots(member, slots);
  }
}

Slot ModuleLowering::slot_of(Constant constant) {
  const auto [known, is_new] =
      slots_.try_emplace({constant.bits, constant.global}, ~static_cast<Slot>(slots_.size()));
  if (is_new) program.constants.push_back(constant);
  return known->second;
}

Field ModuleLowering::field_of(LLVMTypeRef type, unsigned member) {
  // Literal types stand for many structs: clang makes them up for initialisers and arguments.
  if (LLVMIsLiteralStruct(type) != 0) return 0;
  const auto [known, is_new] = fields_.try_emplace({type, member}, program.field_count);
  if (is_new) ++program.field_count;
  return known->second;
}

Field ModuleLowering::field_at(Constant address) {
  if (address.global == no_id) return 0;
  std::uint64_t offset = address.bits - program.globals[address.global].address;
  LLVMTypeRef type = global_types_[address.global];
  Field field = 0;
  while (is_aggregate(type) && LLVMTypeIsSized(type) != 0 && offset < size_of(type)) {
    if (is_struct(type)) {
      const unsigned member = LLVMElementAtOffset(layout_, type, offset);
      field = field_of(type, member);
      offset -= offset_of(type, member);
      type = LLVMStructGetTypeAtIndex(type, member);
    } else {
      type = LLVMGetElementType(type);
      offset %= size_of(type);
    }
  }
  return field;
}

Place ModuleLowering::place_of(LLVMValueRef value) {
  const unsigned line = LLVMGetDebugLocLine(value);
  if (line == 0) return {};
  unsigned size = 0;
  const char* text = LLVMGetDebugLocFilename(value, &size);
  const std::string_view name(text, size);
  auto known = files_.find(name);
  if (known == files_.end()) {
    known = files_.emplace(name, program.files.size()).first;
    program.files.emplace_back(name);
  }
  return {known->second, line};
}

}  // namespace feeler::analysis
