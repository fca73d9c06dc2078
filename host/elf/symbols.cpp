#include "host/elf/symbols.hpp"

#include <dwarf.h>

#include "host/elf/elf_file.hpp"
#include "host/elf/handle.hpp"

namespace feeler {
namespace {

struct Function {
  std::string name;
  std::uint64_t start = 0;
};

std::string name_of(Dwarf_Die& die) {
  const char* name = dwarf_diename(&die);
  return name != nullptr ? name : "";
}

/// The functions of one compilation unit that hold an address.
struct Scopes {
  std::uint64_t address = 0;
  bool may_start_at_zero = false;
  std::vector<std::string> names;  ///< outermost first
  /// The linker leaves the functions that it drops at address 0, which is flash on many chips. Their
  /// lines then mix with those of the code that is really there.
  bool under_dropped_code = false;

  void search(Dwarf_Die& parent, unsigned depth = 0) {
    constexpr unsigned deepest = 200;
    Dwarf_Die die;
    if (depth > deepest || dwarf_child(&parent, &die) != 0) return;
    do {
      const int tag = dwarf_tag(&die);
      if (tag != DW_TAG_namespace && dwarf_haspc(&die, address) != 1) continue;
      Dwarf_Addr start = 0;
      if (tag == DW_TAG_subprogram && !may_start_at_zero && dwarf_lowpc(&die, &start) == 0 && start == 0) {
        under_dropped_code = true;
        continue;
      }
      if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) names.push_back(name_of(die));
      search(die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
  }
};

void add_line(CodePlace& place, Dwarf_Die& unit, std::uint64_t address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  const char* file = row != nullptr ? dwarf_linesrc(row, nullptr, nullptr) : nullptr;
  int line = 0;
  if (file == nullptr || dwarf_lineno(row, &line) != 0) return;
  place.file = source_path(unit, file);
  place.line = static_cast<unsigned>(line);
}

}  // namespace

class Symbols::Image {
 public:
  explicit Image(const Path& path) : file_(path, "give the firmware's ELF file with --elf") {}

  Machine machine() const {
    if (file_.header().e_type == ET_DYN) return Machine::host_process;
    return file_.header().e_machine == EM_ARM     ? Machine::cortex_m
           : file_.header().e_machine == EM_RISCV ? Machine::risc_v
                                                  : Machine::other;
  }

  std::optional<CodePlace> find(std::uint64_t address) const {
    const auto function = function_at(address);
    if (!function) return std::nullopt;
    CodePlace place{.function = function->name};
    // Unit by unit, since clang writes no index of addresses.
    for (Dwarf_Die& unit : file_.units()) {
      if (dwarf_haspc(&unit, address) != 1) continue;
      Scopes scopes{.address = address, .may_start_at_zero = function->start == 0};
      scopes.search(unit);
      if (scopes.names.empty()) continue;
      if (scopes.names.size() > 1) place = {.function = scopes.names.back(), .inlined_in = function->name};
      if (!scopes.under_dropped_code) add_line(place, unit, address);
      break;
    }
    return place;
  }

 private:
  std::optional<Function> function_at(std::uint64_t address) const {
    const std::uint64_t thumb_bit = file_.header().e_machine == EM_ARM ? 1 : 0;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(file_.elf(), section)) != nullptr;) {
      GElf_Shdr header;
      if (gelf_getshdr(section, &header) == nullptr) continue;
      if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
      Elf_Data* data = elf_getdata(section, nullptr);
      GElf_Sym symbol;
      for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
        const std::uint64_t start = symbol.st_value & ~thumb_bit;
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || address - start >= symbol.st_size) continue;
        const char* name = elf_strptr(file_.elf(), header.sh_link, symbol.st_name);
        if (name != nullptr) return Function{plain_name(name), start};
      }
    }
    return std::nullopt;
  }

  ElfHandle file_;
};

Symbols::Symbols() = default;
Symbols::Symbols(Symbols&&) noexcept = default;
Symbols& Symbols::operator=(Symbols&&) noexcept = default;
Symbols::~Symbols() = default;

void Symbols::add(const Path& elf) { images_.push_back(std::make_unique<Image>(elf)); }

Machine Symbols::machine() const { return images_.empty() ? Machine::other : images_.front()->machine(); }

std::optional<CodePlace> Symbols::find(std::uint32_t address) const {
  // A firmware that calls into a ROM may have the ROM's symbols too, but not its lines.
  std::optional<CodePlace> best;
  for (const auto& image : images_) {
    auto place = image->find(address);
    if (place && (!best || (best->file.empty() && !place->file.empty()))) best = std::move(place);
  }
  return best;
}

}  // namespace feeler
