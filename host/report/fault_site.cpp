#include "host/report/fault_site.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <span>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "base/words.hpp"

namespace feeler {
namespace {

struct Meaning {
  std::uint32_t value;
  const char* text;
};

/// By bit, in ARMv7-M and ARMv8-M. The two bits that only mark an address as valid are left out.
constexpr Meaning cfsr_bits[] = {
    {0, "IACCVIOL: instruction fetch from memory that may not be executed"},
    {1, "DACCVIOL: data access that the MPU forbids"},
    {3, "MUNSTKERR: MPU fault on return from an exception"},
    {4, "MSTKERR: MPU fault on entry to an exception, as after a stack overflow"},
    {5, "MLSPERR: MPU fault while saving floating-point state"},
    {8, "IBUSERR: bus fault on an instruction fetch"},
    {9, "PRECISERR: bus fault on a data access"},
    {10, "IMPRECISERR: bus fault on a buffered write, so the PC is past it"},
    {11, "UNSTKERR: bus fault on return from an exception"},
    {12, "STKERR: bus fault on entry to an exception, as after a stack overflow"},
    {13, "LSPERR: bus fault while saving floating-point state"},
    {16, "UNDEFINSTR: undefined instruction"},
    {17, "INVSTATE: jump to an address without the Thumb bit, as through a null pointer"},
    {18, "INVPC: invalid return from an exception"},
    {19, "NOCP: coprocessor instruction while the coprocessor is off"},
    {20, "STKOF: stack overflow"},
    {24, "UNALIGNED: unaligned access"},
    {25, "DIVBYZERO: division by zero"},
};

constexpr Meaning mcause_values[] = {
    {1, "instruction access fault"}, {2, "illegal instruction"},     {3, "breakpoint"},
    {4, "misaligned load"},          {5, "load access fault"},       {6, "misaligned store"},
    {7, "store access fault"},       {12, "instruction page fault"}, {13, "load page fault"},
    {15, "store page fault"},
};

constexpr Meaning signals[] = {
    {SIGSEGV, "SIGSEGV: invalid memory access"},
    {SIGBUS, "SIGBUS: bus error"},
    {SIGILL, "SIGILL: illegal instruction"},
    {SIGFPE, "SIGFPE: arithmetic error"},
    {SIGTRAP, "SIGTRAP: breakpoint"},
    {SIGABRT, "SIGABRT: abort"},
    {SIGSYS, "SIGSYS: bad system call"},
};

std::span<const Meaning> meanings_for(Machine machine) {
  if (machine == Machine::cortex_m) return cfsr_bits;
  if (machine == Machine::risc_v) return mcause_values;
  if (machine == Machine::host_process) return signals;
  return {};
}

constexpr std::size_t place_fields = 4;

std::optional<CodePlace> place_from(std::span<const Bytes> fields) {
  if (fields[0].empty()) return std::nullopt;
  return CodePlace{fields[0], fields[1], fields[2],
                   static_cast<unsigned>(parse_integer(fields[3]).value_or(0))};
}

}  // namespace

Symbols load_symbols(const std::vector<Path>& files, const std::function<void(const std::string&)>& note) {
  Symbols symbols;
  for (const Path& file : files) {
    try {
      symbols.add(file);
    } catch (const UsageError& error) {
      note("findings may lack function names: " + printable_text(error.what()));
    }
  }
  return symbols;
}

FaultSite locate(const Symbols& symbols, const Fault& fault) {
  FaultSite site{.machine = symbols.machine()};
  if (fault.pc) site.at = symbols.find(*fault.pc);
  // The injected adapter is in no file of the board's.
  if (!site.at && !fault.backtrace.empty() && !fault.backtrace.front().place.function.empty())
    site.at = fault.backtrace.front().place;
  // A return address lies after its call, and on ARM has the Thumb bit set.
  const std::uint32_t into_call = site.machine == Machine::cortex_m ? 2 : 1;
  if (fault.lr >= into_call) site.link = symbols.find(*fault.lr - into_call);
  return site;
}

void store_site(CampaignStore& store, const Finding& finding, const FaultSite& site) {
  if (site.machine == Machine::other && !site.at && !site.link) return;
  std::vector<Bytes> fields{one_byte(static_cast<unsigned>(site.machine))};
  for (const CodePlace& place : {site.at.value_or(CodePlace{}), site.link.value_or(CodePlace{})}) {
    fields.insert(fields.end(), {place.function, place.inlined_in, place.file, std::to_string(place.line)});
  }
  store.set(key::site_of(finding), fields);
}

std::optional<FaultSite> stored_site(const CampaignReader& campaign, const Finding& finding) {
  const std::vector<Bytes> fields = campaign.get(key::site_of(finding));
  if (fields.size() < 1 + 2 * place_fields || fields[0].size() != 1) return std::nullopt;
  return FaultSite{static_cast<Machine>(fields[0][0]), place_from(std::span(fields).subspan(1)),
                   place_from(std::span(fields).subspan(1 + place_fields))};
}

std::vector<std::pair<std::string, std::uint32_t>> named_registers(const Fault& fault) {
  const bool is_risc_v = fault.registers.size() == Fault::most_registers;
  const CommandLine names =
      split_words(is_risc_v ? "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 "
                              "s7 s8 s9 s10 s11 t3 t4 t5 t6 pc"
                            : "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr pc xpsr");
  std::vector<std::pair<std::string, std::uint32_t>> all;
  for (std::size_t i = is_risc_v ? 1 : 0; i < std::min(names.size(), fault.registers.size()); ++i)
    all.emplace_back(names[i], fault.registers[i]);
  return all;
}

std::string_view status_name(Machine machine) {
  return machine == Machine::cortex_m       ? "CFSR"
         : machine == Machine::risc_v       ? "mcause"
         : machine == Machine::host_process ? "signal"
                                            : "status";
}

std::vector<std::string> explain_status(Machine machine, const Fault& fault) {
  std::vector<std::string> phrases;
  const std::uint32_t status = fault.status.value_or(0);
  for (const auto& [value, text] : meanings_for(machine)) {
    if (machine == Machine::cortex_m ? (status >> value & 1) != 0 : status == value)
      phrases.emplace_back(text);
  }
  return phrases;
}

}  // namespace feeler
