#include "host/elf/elf_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/core/demangle.hpp>

#include "base/error.hpp"
#include "host/elf/handle.hpp"

namespace feeler {
namespace {

std::string string_at(Elf* elf, std::size_t section, std::size_t offset) {
  const char* text = elf_strptr(elf, section, offset);
  return text != nullptr ? text : "";
}

Bytes content_of(Elf_Scn* section) {
  const Elf_Data* data = elf_rawdata(section, nullptr);
  return data != nullptr && data->d_buf != nullptr
             ? Bytes(static_cast<const char*>(data->d_buf), data->d_size)
             : "";
}

Span span_of(std::uint64_t start, std::uint64_t size) {
  return {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(size)};
}

std::uint32_t load_address_of(Elf* elf, const GElf_Shdr& section) {
  GElf_Phdr segment;
  for (int index = 0; section.sh_type != SHT_NOBITS && gelf_getphdr(elf, index, &segment) != nullptr;
       ++index) {
    const std::uint64_t offset = section.sh_offset - segment.p_offset;
    if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
      return static_cast<std::uint32_t>(segment.p_paddr + offset);
  }
  return static_cast<std::uint32_t>(section.sh_addr);
}

void read_symbols(ElfFile& to, Elf* elf, Elf_Scn* section, const GElf_Shdr& header) {
  Elf_Data* data = elf_getdata(section, nullptr);
  std::string file;
  GElf_Sym symbol;
  for (int index = 1; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const std::string name = string_at(elf, header.sh_link, symbol.st_name);
    const unsigned type = GELF_ST_TYPE(symbol.st_info), binding = GELF_ST_BIND(symbol.st_info);
    if (type == STT_FILE) file = name;
    if (type == STT_FILE || name.empty()) continue;
    if (symbol.st_shndx == SHN_UNDEF) {
      if (binding != STB_WEAK) to.needed.insert(name);
      continue;
    }
    const std::uint64_t thumb_bit = type == STT_FUNC && to.isa == Isa::thumb ? 1 : 0;
    to.symbols.push_back({name, span_of(symbol.st_value & ~thumb_bit, symbol.st_size),
                          type == STT_FUNC     ? ElfSymbol::Kind::function
                          : type == STT_OBJECT ? ElfSymbol::Kind::object
                                               : ElfSymbol::Kind::other,
                          binding == STB_LOCAL, binding == STB_LOCAL ? file : ""});
  }
}

void read_calls(ElfFile& to, Elf* elf, Elf_Scn* section, const GElf_Shdr& header) {
  Elf_Scn* table = elf_getscn(elf, header.sh_link);
  GElf_Shdr table_header;
  if (gelf_getshdr(table, &table_header) == nullptr) return;
  GElf_Rel relocation;
  for (int index = 0; gelf_getrel(elf_getdata(section, nullptr), index, &relocation) != nullptr; ++index) {
    const unsigned type = GELF_R_TYPE(relocation.r_info);
    GElf_Sym symbol;
    if ((type == R_ARM_THM_PC22 || type == R_ARM_THM_JUMP24) &&
        gelf_getsym(elf_getdata(table, nullptr), static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) !=
            nullptr) {
      to.called.insert(string_at(elf, table_header.sh_link, symbol.st_name));
    }
  }
}

/// A file may have lost its section headers, and then only its segments say where its code is.
void read_segments(ElfFile& to, Elf* elf) {
  std::size_t size = 0;
  const char* start = elf_rawfile(elf, &size);
  GElf_Phdr segment;
  for (int index = 0; start != nullptr && gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_LOAD || segment.p_offset > size) continue;
    to.sections.push_back({fmt::format("segment {}", index), span_of(segment.p_vaddr, segment.p_memsz),
                           static_cast<std::uint32_t>(segment.p_paddr), (segment.p_flags & PF_W) != 0,
                           (segment.p_flags & PF_X) != 0,
                           Bytes(ByteView(start, size).substr(segment.p_offset, segment.p_filesz))});
  }
}

}  // namespace

std::string Span::text() const { return fmt::format("{:#010x} to {:#010x}", start, end() - 1); }

ElfFile::ElfFile(const Path& file)
    : path(file), handle(std::make_shared<ElfHandle>(file, "build the firmware, or correct the path")) {
  const GElf_Ehdr& head = handle->header();
  if ((head.e_machine != EM_ARM && head.e_machine != EM_RISCV) || head.e_ident[EI_CLASS] != ELFCLASS32 ||
      head.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw UsageError(fmt::format("{} is not for a little-endian Cortex-M or RV32 CPU", file.string()),
                     "for another CPU, build the shim into the firmware and use a UART");
  }
  isa = head.e_machine == EM_ARM ? Isa::thumb : Isa::rv32;
  flags = head.e_flags;
  Elf* elf = handle->elf();
  std::size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type == SHT_SYMTAB) read_symbols(*this, elf, section, header);
    if (header.sh_type == SHT_REL && isa == Isa::thumb) read_calls(*this, elf, section, header);
    // RISC-V's has the same number.
    if (header.sh_type == SHT_ARM_ATTRIBUTES) attributes = content_of(section);
    if ((header.sh_flags & SHF_ALLOC) == 0 || header.sh_size == 0) continue;
    sections.push_back({string_at(elf, names, header.sh_name), span_of(header.sh_addr, header.sh_size),
                        load_address_of(elf, header), (header.sh_flags & SHF_WRITE) != 0,
                        (header.sh_flags & SHF_EXECINSTR) != 0, content_of(section)});
  }
  if (sections.empty()) read_segments(*this, elf);
}

ByteView ElfFile::bytes_at(std::uint32_t address, std::size_t size) const {
  for (const ElfSection& section : sections) {
    const std::uint32_t offset = address - section.span.start;
    if (offset < section.bytes.size()) return ByteView(section.bytes).substr(offset, size);
  }
  return {};
}

bool ElfFile::is_code(std::uint32_t address) const {
  return std::ranges::any_of(
      sections, [&](const ElfSection& each) { return each.is_code && each.span.holds(address); });
}

std::vector<const ElfSymbol*> ElfFile::named(std::string_view name) const {
  std::vector<const ElfSymbol*> found;
  for (const ElfSymbol& symbol : symbols) {
    if (symbol.name != name) continue;
    if (!symbol.is_local) return {&symbol};
    if (found.empty() || found.back()->span.start != symbol.span.start) found.push_back(&symbol);
  }
  return found;
}

const ElfSymbol* ElfFile::symbol_at(std::uint32_t address, ElfSymbol::Kind kind) const {
  const auto found = std::ranges::find_if(
      symbols, [&](const ElfSymbol& each) { return each.kind == kind && each.span.holds(address); });
  return found != symbols.end() ? &*found : nullptr;
}

std::string plain_name(const std::string& symbol) {
  return symbol.starts_with("_Z") ? boost::core::demangle(symbol.c_str())
                                  : symbol.substr(0, symbol.find('.', 1));
}

}  // namespace feeler
