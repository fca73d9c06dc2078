#include "host/elf/debug_info.hpp"

#include <dwarf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "host/elf/handle.hpp"

namespace feeler {
namespace {

/// The linker leaves the functions that it drops at address 0, which is flash on many chips. So a row counts
/// only inside a function that this unit really has.
struct UnitFunctions {
  const ElfFile& elf;
  std::vector<Dwarf_Die> dies;
  std::vector<Span> spans;
  std::uint32_t dropped_size = 0;

  UnitFunctions(const ElfFile& file, Dwarf_Die& unit) : elf(file) {
    const auto take = [](Dwarf_Die* die, void* self) -> int {
      static_cast<UnitFunctions*>(self)->add(*die);
      return DWARF_CB_OK;
    };
    dwarf_getfuncs(&unit, take, this, 0);
  }

  void add(Dwarf_Die& die) {
    Dwarf_Addr base = 0, low = 0, high = 0;
    for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &low, &high)) > 0;) {
      const Span span{static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(high - low)};
      const ElfSymbol* first = low <= 1 ? elf.symbol_at(0, ElfSymbol::Kind::function) : nullptr;
      if (low <= 1 && (first == nullptr || first->span.size != span.size)) {
        dropped_size = std::max(dropped_size, span.size);
      } else if (elf.is_code(span.start)) {
        dies.push_back(die);
        spans.push_back(span);
      }
    }
  }

  /// Assembly has lines, but describes no functions.
  bool holds(std::uint32_t address) const {
    if (address >= dropped_size) return elf.is_code(address);
    return std::ranges::any_of(spans, [&](Span span) { return span.holds(address); });
  }
};

void add_rows(std::vector<LineRow>& rows, const ElfFile& elf, Dwarf_Die& unit) {
  Dwarf_Lines* lines = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrclines(&unit, &lines, &count) != 0) return;
  const UnitFunctions functions(elf, unit);
  const char* last_file = nullptr;
  std::string path;
  for (std::size_t i = 0; i + 1 < count; ++i) {
    Dwarf_Line* row = dwarf_onesrcline(lines, i);
    Dwarf_Addr start = 0, end = 0;
    bool ends = false, is_statement = false;
    int line = 0;
    dwarf_lineaddr(row, &start);
    dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end);
    dwarf_lineendsequence(row, &ends);
    dwarf_linebeginstatement(row, &is_statement);
    dwarf_lineno(row, &line);
    const char* file = dwarf_linesrc(row, nullptr, nullptr);
    const Span code{static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(end - start)};
    if (ends || file == nullptr || line <= 0 || (code.size == 0 && !is_statement) ||
        !functions.holds(code.start))
      continue;
    if (std::exchange(last_file, file) != file) path = source_path(unit, file);
    rows.push_back({code, {path, static_cast<unsigned>(line)}});
  }
}

/// Without typedefs and qualifiers. False for void.
bool type_of(Dwarf_Die& die, Dwarf_Die& type) {
  Dwarf_Attribute attribute;
  return dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) != nullptr &&
         dwarf_peel_type(&type, &type) == 0;
}

CType describe_type(Dwarf_Die& die) {
  Dwarf_Die type, target;
  if (!type_of(die, type)) return {CType::Kind::none, "void"};
  const int tag = dwarf_tag(&type), size = dwarf_bytesize(&type);
  if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type) {
    if (!type_of(type, target)) return {CType::Kind::byte_pointer, "const void*"};
    if (dwarf_tag(&target) != DW_TAG_base_type || dwarf_bytesize(&target) != 1)
      return {CType::Kind::other_pointer, "void*"};
    const char* name = dwarf_diename(&target);
    return {CType::Kind::byte_pointer, "const void*", name != nullptr && std::string_view(name) == "char"};
  }
  Dwarf_Attribute attribute;
  Dwarf_Word encoding = DW_ATE_signed;
  dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
  if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || encoding == DW_ATE_float || size < 1 ||
      size > 8)
    return {};
  const bool is_byte = size == 1 && tag == DW_TAG_base_type && encoding != DW_ATE_boolean;
  const bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
  return {is_byte ? CType::Kind::byte : CType::Kind::integer,
          fmt::format("{}int{}_t", is_signed ? "" : "u", 8 * size)};
}

Prototype prototype_of(Dwarf_Die& unit, Dwarf_Die& function, std::uint32_t address) {
  Prototype prototype{.address = address, .result = describe_type(function)};
  int line = 0;
  if (const char* file = dwarf_decl_file(&function);
      file != nullptr && dwarf_decl_line(&function, &line) == 0)
    prototype.source = {source_path(unit, file), static_cast<unsigned>(line)};
  Dwarf_Die child;
  for (int missing = dwarf_child(&function, &child); missing == 0;
       missing = dwarf_siblingof(&child, &child)) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter) continue;
    const char* name = dwarf_diename(&child);
    prototype.parameters.push_back({name != nullptr ? name : "", describe_type(child)});
  }
  return prototype;
}

}  // namespace

std::vector<LineRow> read_lines(const ElfFile& elf) {
  std::vector<LineRow> rows;
  for (Dwarf_Die& unit : elf.handle->units()) add_rows(rows, elf, unit);
  std::ranges::stable_sort(rows, {}, [](const LineRow& row) { return row.code.start; });
  return rows;
}

std::vector<Prototype> read_prototypes(const ElfFile& elf) {
  std::vector<Prototype> all;
  for (Dwarf_Die& unit : elf.handle->units()) {
    UnitFunctions functions(elf, unit);
    for (std::size_t i = 0; i < functions.dies.size(); ++i)
      all.push_back(prototype_of(unit, functions.dies[i], functions.spans[i].start));
  }
  return all;
}

bool unwind_frame(const ElfFile& elf, std::uint32_t pc, FrameRegisters& registers, const WordReader& read) {
  Dwarf_CFI* table = dwarf_getcfi(elf.handle->dwarf());
  Dwarf_Frame* found = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, pc, &found) != 0) return false;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(found, std::free);
  Dwarf_Op* rule = nullptr;
  std::size_t count = 0;
  // Compilers for these CPUs give the frame's address as a register plus an offset.
  if (dwarf_frame_cfa(found, &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx ||
      rule->number >= registers.size() || !registers[rule->number]) {
    return false;
  }
  const auto frame_address = static_cast<std::uint32_t>(*registers[rule->number] + rule->number2);
  for (std::size_t number = 0; number < registers.size(); ++number) {
    std::array<Dwarf_Op, 3> room{};
    // A register that is not saved on the stack still has its caller's value, as far as that matters.
    if (dwarf_frame_register(found, static_cast<int>(number), room.data(), &rule, &count) != 0 ||
        count == 0 || rule[0].atom != DW_OP_call_frame_cfa || rule[count - 1].atom == DW_OP_stack_value) {
      continue;
    }
    registers[number] = read(static_cast<std::uint32_t>(frame_address + (count > 1 ? rule[1].number : 0)));
  }
  registers[sp_of(elf.isa)] = frame_address;
  return true;
}

}  // namespace feeler
