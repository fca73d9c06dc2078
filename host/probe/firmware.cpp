#include "host/probe/firmware.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"

namespace feeler {
namespace {

constexpr const char* choose_ram = "choose other RAM under [inject]; `feeler init --elf` suggests some";

/// Where Cortex-M chips keep their flash, and sometimes also RAM.
constexpr Span code_region{0, 0x20000000};
constexpr Span never_executed[] = {{0x40000000, 0x20000000}, {0xA0000000, 0x60000000}};

/// Chips map each of their memories to another 16 MiB.
bool is_same_memory(Span a, Span b) { return a.start >> 24 == b.start >> 24; }

}  // namespace

Firmware::Firmware(const ProbeSettings& settings) {
  for (const Path& path : settings.elf) files_.emplace_back(path);
  const std::string cpu = settings.inject ? settings.inject->cpu : "";
  if (settings.inject) given_ = settings.inject->symbols;
  isa_ = !files_.empty() ? files_.front().isa : cpu.starts_with("rv32") ? Isa::rv32 : Isa::thumb;
  if (!cpu.empty() && cpu.starts_with("rv32") != (isa_ == Isa::rv32)) {
    throw UsageError(fmt::format("{} is not for {}", files_.front().path.string(), cpu), "remove inject.cpu");
  }
}

std::optional<ElfSymbol> Firmware::find(const std::string& name) const {
  if (const auto given = given_.find(name); given != given_.end()) return ElfSymbol{name, {given->second}};
  for (const ElfFile& file : files_) {
    const auto found = file.named(name);
    if (found.size() == 1) return *found.front();
    if (found.empty()) continue;
    std::string places;
    for (const ElfSymbol* symbol : found)
      places += fmt::format("{}{:#010x} in {}", places.empty() ? "" : ", ", symbol->span.start, symbol->file);
    throw UsageError(
        fmt::format("{} has several static symbols called {}: {}", file.path.string(), name, places),
        fmt::format("choose one, as in inject.symbols.{} = {:#010x}", name, found.front()->span.start));
  }
  return std::nullopt;
}

std::string Firmware::advice_for(const std::string& name) const {
  std::vector<std::string> names;
  for (const ElfFile& file : files_) {
    for (const ElfSymbol& symbol : file.symbols) {
      if (symbol.name.starts_with(name + ".")) {
        return fmt::format(
            "the compiler made {} of it, which may take other parameters: call one of its callers, or give "
            "inject.symbols.{} = {:#010x}",
            symbol.name, name, symbol.span.start);
      }
      if (symbol.name.starts_with("_Z") && plain_name(symbol.name).starts_with(name + "("))
        return fmt::format("it is C++: add __asm__(\"{}\") to its declaration", symbol.name);
      if (symbol.kind != ElfSymbol::Kind::other) names.push_back(symbol.name);
    }
  }
  std::string nearest = suggest(name, names);
  if (nearest.starts_with("did")) return nearest;
  return fmt::format(
      "{}give its address, as in inject.symbols.{} = 0x08001234",
      names.empty() ? "" : "if the compiler inlined or dropped it, use one of its callers; or else ", name);
}

ElfSymbol Firmware::require(const std::string& name, const std::string& key) const {
  if (auto symbol = find(name)) return std::move(*symbol);
  throw UsageError(fmt::format("{} names {}, which the firmware does not have", key, quote(name)),
                   advice_for(name));
}

std::uint32_t Firmware::address_of(const Location& location, const std::string& key) const {
  const auto* name = std::get_if<std::string>(&location);
  return (name != nullptr ? require(*name, key).span.start : std::get<std::uint32_t>(location)) & ~1U;
}

const ElfSymbol* Firmware::object_at(std::uint32_t address) const {
  for (const ElfFile& file : files_) {
    if (const ElfSymbol* symbol = file.symbol_at(address, ElfSymbol::Kind::object)) return symbol;
  }
  return nullptr;
}

void Firmware::check_free(Span ram) const {
  const std::string subject = "the RAM to inject into, " + ram.text();
  bool is_beside_code = false, is_beside_data = false;
  for (const ElfFile& file : files_) {
    for (const ElfSection& section : file.sections) {
      for (const Span used : {section.span, Span{section.load_address, section.span.size}}) {
        if (!used.overlaps(ram)) continue;
        throw UsageError(fmt::format("{}, overlaps the section {} of {}, which takes {}", subject,
                                     section.name, file.path.filename().string(), used.text()),
                         choose_ram);
      }
      (section.is_writable ? is_beside_data : is_beside_code) |= is_same_memory(section.span, ram);
    }
  }
  if (isa_ != Isa::thumb) return;
  if (code_region.holds(ram.start) && is_beside_code && !is_beside_data)
    throw UsageError(subject + ", lies in the flash that holds the firmware", choose_ram);
  if (std::ranges::any_of(never_executed, [&](Span region) { return region.overlaps(ram); }))
    throw UsageError(subject + ", lies where a Cortex-M has peripherals, and runs no code", choose_ram);
}

std::uint64_t Firmware::hash() const {
  std::uint64_t hash = 0;
  for (const ElfFile& file : files_) {
    for (const ElfSection& section : file.sections) hash = stable_hash(section.bytes, hash);
  }
  return hash;
}

}  // namespace feeler
