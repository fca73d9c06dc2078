#include "host/probe/first_guess.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <map>

#include "base/endian.hpp"
#include "base/error.hpp"

namespace feeler {
namespace {

using TypeKind = CType::Kind;

constexpr std::uint32_t usual_size = 0x4000, least_size = 0x1800, room_for_stack = 0x1000,
                        room_for_heap = 0x2000;

constexpr std::string_view parser_words[] = {"pars",    "decod", "handl", "process", "dispatch", "recei",
                                             "recv",    "rx",    "cmd",   "comma",   "packet",   "frame",
                                             "message", "msg",   "input", "request", "unpack",   "feed"};
constexpr std::string_view other_words[] = {"send", "write", "print",    "encod", "transmit", "tx",
                                            "init", "crc",   "_handler", "irq",   "log",      "put"};

bool is_c_name(const std::string& name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

bool is_library_function(const std::string& name) {
  return (name.starts_with('_') && !name.starts_with("_Z")) || name.starts_with("feeler_") ||
         name == "main" || (name.size() <= 8 && (name.starts_with("mem") || name.starts_with("str")));
}

/// Where a function takes its input.
struct InputParameters {
  std::optional<std::size_t> data, size, byte;

  explicit InputParameters(const Prototype& prototype) {
    const auto& all = prototype.parameters;
    const auto is_number = [&](std::size_t i) {
      return i < all.size() && (all[i].type.kind == TypeKind::integer || all[i].type.kind == TypeKind::byte);
    };
    for (std::size_t i = 0; i < all.size() && !size; ++i) {
      if (all[i].type.kind == TypeKind::byte) byte = i;
      if (all[i].type.kind != TypeKind::byte_pointer) continue;
      if (is_number(i + 1)) size = i + 1;
      if (!data || size) data = i;
    }
    if (data) byte.reset();
  }
};

int score_of(const ElfSymbol& symbol, const std::optional<Prototype>& prototype) {
  std::string name = plain_name(symbol.name);
  std::ranges::transform(name, name.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  const bool is_named_so = std::ranges::any_of(parser_words, has);
  int score = (is_named_so ? 40 : 0) - (std::ranges::any_of(other_words, has) ? 30 : 0) +
              (symbol.is_local ? 0 : 5) + 2 * static_cast<int>(std::bit_width(symbol.span.size));
  if (!prototype) return is_named_so ? score : 0;
  const InputParameters input(*prototype);
  if (!input.data && !input.byte) return 0;
  if (std::ranges::any_of(prototype->parameters,
                          [](const Parameter& each) { return each.type.kind == TypeKind::other; }))
    return 0;
  return score +
         (input.size   ? 40
          : input.data ? 15
                       : 0) +
         (prototype->result.kind != TypeKind::none ? 10 : 0);
}

/// For a function without debug information.
Prototype usual_prototype() {
  return {.result = {TypeKind::integer, "int32_t"},
          .parameters = {{"data", {TypeKind::byte_pointer, "const void*"}},
                         {"size", {TypeKind::integer, "uint32_t"}}}};
}

/// A Cortex-M's vector table starts with it, and is the first thing in its flash.
std::optional<std::uint32_t> first_stack_pointer(const ElfFile& elf) {
  for (const char* name : {"_estack", "__stack_top", "_stack_top", "__StackTop", "__stack", "_sp"}) {
    if (const auto found = elf.named(name); !found.empty()) return found.front()->span.start;
  }
  const ElfSection* first = nullptr;
  for (const ElfSection& section : elf.sections) {
    if (section.bytes.size() >= 8 && (first == nullptr || section.span.start < first->span.start))
      first = &section;
  }
  if (elf.isa != Isa::thumb || first == nullptr) return std::nullopt;
  return little_endian<std::uint32_t>(first->bytes, 0);
}

}  // namespace

std::vector<ParserGuess> guess_parsers(const ElfFile& elf) {
  std::map<std::uint32_t, Prototype> prototypes;
  for (Prototype& each : read_prototypes(elf)) prototypes[each.address] = std::move(each);
  std::vector<ParserGuess> guesses;
  for (const ElfSymbol& symbol : elf.symbols) {
    // A compiler's copy, whose name has a dot, may take other parameters than its source says.
    if (symbol.kind != ElfSymbol::Kind::function || !is_c_name(symbol.name) ||
        is_library_function(symbol.name))
      continue;
    const auto found = prototypes.find(symbol.span.start);
    ParserGuess guess{symbol.name, found != prototypes.end() ? std::optional(found->second) : std::nullopt};
    guess.score = score_of(symbol, guess.prototype);
    if (guess.score > 0) guesses.push_back(std::move(guess));
  }
  std::ranges::stable_sort(guesses, std::ranges::greater(), &ParserGuess::score);
  return guesses;
}

ParserGuess parser_named(const ElfFile& elf, const std::string& name) {
  const auto found = elf.named(name);
  if (found.empty() || !is_c_name(name)) {
    throw UsageError(fmt::format("{} has no function {}", elf.path.string(), quote(name)),
                     "leave --function out to see which look like parsers");
  }
  for (const Prototype& each : read_prototypes(elf)) {
    if (each.address != found.front()->span.start) continue;
    if (std::ranges::none_of(each.parameters,
                             [](const Parameter& one) { return one.type.kind == TypeKind::other; }))
      return {name, each};
  }
  return {name};
}

RamGuess guess_ram(const ElfFile& elf) {
  const auto stack = first_stack_pointer(elf);
  std::uint64_t used = 0;
  for (const ElfSection& section : elf.sections) {
    // Of a chip's several memories, the one with the stack is the one whose end can be known.
    const bool is_near = !stack || (section.span.start >> 24 == (*stack - 1) >> 24);
    const bool is_top_stack = stack && section.span.end() == *stack && section.bytes.empty() &&
                              section.span.start > used + least_size && used != 0;
    if (is_near && !is_top_stack && (section.is_writable || stack || elf.isa == Isa::rv32))
      used = std::max(used, section.span.end());
  }
  if (used == 0) used = stack ? (*stack - 1) >> 24 << 24 : 0x20000000;
  const bool has_heap = !elf.named("_sbrk").empty() || !elf.named("malloc").empty();
  const auto start = static_cast<std::uint32_t>((used + (has_heap ? room_for_heap : 0) + 0xFF) & ~0xFFULL);
  const std::string after = has_heap ? "8 KiB after the firmware's variables, to leave room for its heap"
                                     : "after the firmware's variables";
  if (stack && *stack >= std::uint64_t{start} + least_size + room_for_stack)
    return {{start, std::min(usual_size, (*stack - room_for_stack - start) & ~0xFFU)},
            "it lies " + after + ", and below its stack"};
  return {{std::max(start, (stack.value_or(0) + 0x1FF) & ~0xFFU), usual_size},
          "it lies after all that the firmware uses. The file does not say where RAM ends, so look at the "
          "data sheet"};
}

std::string draft_adapter(const ElfFile& elf, const ParserGuess* parser) {
  const std::string name = parser != nullptr ? parser->name : "parse";
  const Prototype prototype = parser != nullptr && parser->prototype ? *parser->prototype : usual_prototype();
  const InputParameters input(prototype);
  std::string declared, passed, locals;
  for (std::size_t i = 0; i < prototype.parameters.size(); ++i) {
    const auto& [given_name, type] = prototype.parameters[i];
    const std::string label = is_c_name(given_name) ? given_name : fmt::format("argument{}", i + 1);
    const bool is_pointer = type.kind == TypeKind::byte_pointer || type.kind == TypeKind::other_pointer;
    const bool needs_room = is_pointer && i != input.data;
    if (needs_room)
      locals +=
          fmt::format("  uint32_t {}_memory[64] = {{0}}; /* a guess: give it what it needs */\n", label);
    declared += fmt::format("{}{} {}", i == 0 ? "" : ", ", type.spelling, label);
    passed += (i == 0 ? "" : ", ") + (i == input.data   ? "data"
                                      : i == input.size ? "size"
                                      : i == input.byte ? "data[i]"
                                      : needs_room      ? label + "_memory"
                                                        : "0");
  }
  const bool has_result = prototype.result.kind != TypeKind::none && prototype.result.kind != TypeKind::other;
  std::string set_up;
  const std::string initialiser = name.substr(0, name.find('_')) + "_init";
  for (const Prototype& other : read_prototypes(elf)) {
    const auto found = elf.named(initialiser);
    if (found.size() == 1 && found.front()->span.start == other.address && other.parameters.empty())
      set_up = initialiser;
  }
  return fmt::format(
      R"(/* The adapter. feeler compiles it, and links it against the firmware's symbols, static ones too. */
#include "feeler/shim.h"

{0} {1}({2});
{3}
/* Runs once after each reset. The firmware has stopped at main(), so set up here what the parser needs. */
void feeler_init(void) {{{4}}}

feeler_verdict feeler_target(const uint8_t* data, size_t size) {{
{5}  int32_t result = 0;
  {6}{7}{1}({8});
  /* Turn the result into a verdict: feeler_complete() for a valid input, feeler_incomplete() if more bytes
   * could make it valid, and feeler_incorrect() if none can. Until then the search has little to go by. */
  return feeler_with_detail(result == 0 ? feeler_complete() : feeler_incomplete(), (uint16_t)result);
}}
)",
      has_result ? prototype.result.spelling : "void", name, declared,
      set_up.empty() ? "" : "void " + set_up + "(void);\n", set_up.empty() ? "" : " " + set_up + "(); ",
      locals, input.byte ? "for (size_t i = 0; i < size; ++i) " : "", has_result ? "result = (int32_t)" : "",
      passed);
}

std::string draft_board_file(const Path& elf, const RamGuess& ram, const ParserGuess* parser) {
  std::string path;
  for (const char c : elf.string())
    path += c == '"' || c == '\\' || static_cast<unsigned char>(c) < 0x20
                ? fmt::format("\\u{:04x}", static_cast<int>(c))
                : std::string(1, c);
  const bool takes_text = parser != nullptr && parser->prototype &&
                          InputParameters(*parser->prototype).data &&
                          !InputParameters(*parser->prototype).size;
  return fmt::format(R"(version = 1
elf = "{}"

[link]
url = "gdb://127.0.0.1:3333"  # OpenOCD and pyOCD; J-Link has port 2331, and QEMU's -s has 1234

[inject]
sources = ["adapter.c"]
# This RAM is a guess: {}.
ram = {:#010x}
size = {:#x}
{}# start = "main"           # the firmware runs to here, and then the adapter takes over
# watchdog = "wdt_feed"    # a function to call between inputs, if a watchdog runs
# interrupts = true        # if the parser needs them
)",
                     path, ram.reason, ram.ram.start, ram.ram.size,
                     takes_text ? "nul_terminate = true\n" : "");
}

}  // namespace feeler
