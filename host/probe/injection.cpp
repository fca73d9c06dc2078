#include "host/probe/injection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "host/init/starter.hpp"
#include "host/probe/toolchain.hpp"
#include "transports/process.hpp"

namespace feeler {
namespace {

/// With less RAM than the first, the shim gets small buffers. The assist takes 5 KiB more.
constexpr std::uint32_t roomy_ram = 14 << 10, ram_for_assist = 24 << 10;
constexpr std::uint32_t least_own_stack = 512;

/// The data goes at the far end. Beside the code, each write to it would make an emulator check its
/// translations. A RISC-V chip may ignore the low byte of mtvec.
constexpr const char* linker_script = R"(
ENTRY(feeler_inject_main)
SECTIONS {{
  .text {:#x} : {{
    . = ALIGN({});
    KEEP(*(.feeler_vector))
    *(.text .text.* .rodata .rodata.* .srodata .srodata.*)
    . = ALIGN(4);
    feeler_constructors_start = .;
    KEEP(*(SORT(.init_array.*) .init_array))
    feeler_constructors_end = .;
  }}
  .data {} : {{ *(.data .data.* .sdata .sdata.* .noinit .noinit.*) }}
  .bss (NOLOAD) : {{
    feeler_bss_start = .;
    *(.bss .bss.* .sbss .sbss.* COMMON)
    feeler_bss_end = .;
  }}
  /DISCARD/ : {{ *(.ARM.exidx* .ARM.extab* .eh_frame .note*) }}
}}
)";

/// Not in the firmware, but in the compiler's own library or in the linker script.
bool may_come_from_linker(const std::string& name) {
  return name.starts_with("__") || name.starts_with("feeler_");
}

class Build {
 public:
  Build(RealClock& clock, const Firmware& firmware, const ProbeSettings& settings, Path folder)
      : clock_(clock),
        firmware_(firmware),
        settings_(settings),
        inject_(*settings.inject),
        tools_(choose_toolchain(firmware, inject_)),
        folder_(std::move(folder)) {}

  void compile() {
    write_starter_files(folder_);
    write_injected_files(folder_);
    std::uint64_t hash = firmware_.hash();
    for (const Path& source : inject_.sources) {
      read_file(source);  // for its error
      const Path object = folder_ / fmt::format("adapter-{}.o", objects_.size());
      run("compile " + source.string(), {inject_.flags, {"-c", source, "-o", object}}, settings_.folder);
      for (const ElfSection& section : objects_.emplace_back(object).sections)
        hash = stable_hash(section.bytes, hash);
    }
    CommandLine sources;
    for (const char* part : {"firmware-shim/src", "firmware-shim/inject"}) {
      for (const auto& file : std::filesystem::directory_iterator(folder_ / part)) {
        if (file.path().extension() == ".c" && is_wanted(file.path().stem())) sources.push_back(file.path());
      }
    }
    std::ranges::sort(sources);
    run("compile the shim", {definitions(hash), {"-c"}, sources}, folder_);
    for (const Path source : sources)
      objects_.emplace_back(folder_ / source.filename().replace_extension(".o"));
    write_file(folder_ / "firmware.s", firmware_symbols());
  }

  ElfFile link(const std::string& data_address) {
    const unsigned alignment = firmware_.isa() == Isa::rv32 ? 256 : 4;
    write_file(folder_ / "inject.ld",
               fmt::format(fmt::runtime(linker_script), inject_.ram.start, alignment, data_address));
    CommandLine objects;
    for (const ElfFile& object : objects_) objects.push_back(object.path);
    const CommandLine options{"-nostdlib", "-Wl,--gc-sections,--nmagic", "-Tinject.ld", "-oinjected.elf",
                              "firmware.s"};
    run("link the adapter", {options, objects, tools_.link_options}, folder_);
    return ElfFile(folder_ / "injected.elf");
  }

 private:
  bool is_roomy() const { return inject_.ram.size >= roomy_ram; }
  bool has_assist() const { return inject_.ram.size >= ram_for_assist && !inject_.stateful; }

  /// The linker drops whatever else is not called. These would only take time to compile, or, for the
  /// last, replace a part of the core.
  bool is_wanted(const std::string& name) const {
    if (name == "can" || name == "isotp" || name == "trie" || name == "cortex_m") return false;
    if (name == "assist" || name == "mutate") return has_assist();
    return name != "stateful" || inject_.stateful;
  }

  void run(const std::string& what, std::initializer_list<CommandLine> parts, const Path& folder) {
    CommandLine command = tools_.compiler;
    command.insert(command.end(),
                   {"-Os", "-g", "-ffreestanding", "-ffunction-sections", "-fdata-sections",
                    "-DFEELER_SHIM_ENABLE", "-I" + (folder_ / "firmware-shim/include").string()});
    for (const CommandLine& part : parts) command.insert(command.end(), part.begin(), part.end());
    CommandResult result;
    try {
      result = run_command(clock_, command, 5min, folder);
    } catch (const LinkError& error) {
      throw UsageError(error.what(), "inject.compiler names the compiler");
    }
    if (result.end && result.end->succeeded()) return;
    throw UsageError(
        fmt::format("{} could not {}:\n{}\nMend that, or add what the compiler needs to inject.flags",
                    command.front(), what, result.errors.substr(0, result.errors.find_last_not_of('\n') + 1)),
        "");
  }

  CommandLine definitions(std::uint64_t hash) const {
    CommandLine all{fmt::format("-DINJECT_IDENTITY=\"injected-{:08x}\"", static_cast<std::uint32_t>(hash))};
    const auto define = [&](const char* name, auto value) {
      all.push_back(fmt::format("-D{}={}", name, value));
    };
    define("INJECT_MAX_INPUT", inject_.max_input);
    define("INJECT_SETUP_SIZE", !inject_.stateful ? 0 : is_roomy() ? 1024 : 256);
    define("INJECT_IN_FLIGHT", is_roomy() ? 16 : 4);
    define("FEELER_MAILBOX_SIZE", is_roomy() ? 1024 : 256);
    define("INJECT_NUL_TERMINATE", +inject_.nul_terminate);
    define("INJECT_INTERRUPTS", +inject_.interrupts);
    if (has_assist()) define("FEELER_SHIM_ASSIST", 1);
    if (!inject_.watchdog_function.empty()) define("INJECT_WATCHDOG_FUNCTION", inject_.watchdog_function);
    if (inject_.watchdog_write) {
      define("INJECT_WATCHDOG_ADDRESS", fmt::format("{:#x}U", inject_.watchdog_write->first));
      define("INJECT_WATCHDOG_VALUE", fmt::format("{:#x}U", inject_.watchdog_write->second));
    }
    std::string regions;
    for (const std::string& name : inject_.watched) {
      const Span span = firmware_.require(name, "inject.watch").span;
      if (span.size == 0)
        throw UsageError("the size of " + name + " is not known", "remove it from inject.watch");
      regions += fmt::format("{{(const void*){:#x}U,{}}},", span.start, span.size);
    }
    if (!regions.empty()) define("INJECT_WATCHED", regions);
    return all;
  }

  /// Assembly that defines, as global, each symbol that the objects need and the firmware has. A linker's
  /// own --just-symbols would leave the static ones out.
  std::string firmware_symbols() const {
    std::set<std::string> needed, called;
    for (const ElfFile& object : objects_) {
      needed.insert(object.needed.begin(), object.needed.end());
      called.insert(object.called.begin(), object.called.end());
    }
    for (const ElfFile& object : objects_) {
      for (const ElfSymbol& symbol : object.symbols) {
        if (!symbol.is_local) needed.erase(symbol.name);
      }
    }
    std::string text;
    for (const std::string& name : needed) {
      const auto symbol = firmware_.find(name);
      if (!symbol && name == "feeler_target")
        throw UsageError("the adapter does not define feeler_target",
                         "see the one that `feeler init --elf` writes");
      if (!symbol && may_come_from_linker(name)) continue;
      if (!symbol) {
        throw UsageError(fmt::format("the adapter needs {}, which the firmware does not have", quote(name)),
                         firmware_.advice_for(name));
      }
      const bool is_thumb = firmware_.isa() == Isa::thumb &&
                            (symbol->kind == ElfSymbol::Kind::function || called.contains(name));
      text += fmt::format(".globl {0}\n.type {0}, %{1}\n.set {0}, {2:#x}\n", name,
                          is_thumb ? "function" : "object", symbol->span.start | (is_thumb ? 1U : 0U));
    }
    return text;
  }

  RealClock& clock_;
  const Firmware& firmware_;
  const ProbeSettings& settings_;
  const InjectSettings& inject_;
  Toolchain tools_;
  Path folder_;
  std::vector<ElfFile> objects_;
};

std::uint64_t end_of(const ElfFile& elf) {
  std::uint64_t end = 0;
  for (const ElfSection& section : elf.sections) end = std::max(end, section.span.end());
  return end;
}

Span span_named(const ElfFile& elf, const std::string& name) {
  return std::ranges::find(elf.sections, name, &ElfSection::name)->span;
}

}  // namespace

Injection::Injection(RealClock& clock, const Firmware& firmware, const ProbeSettings& settings) {
  const Span ram = settings.inject->ram;
  firmware.check_free(ram);
  Build build(clock, firmware, settings, folder_.path());
  build.compile();
  // The first link finds out how large the data is. Moving it by whole steps keeps its alignments.
  constexpr std::uint32_t step = 64;
  const ElfFile packed = build.link(fmt::format("ALIGN({})", step));
  const std::uint64_t needed =
      end_of(packed) - ram.start + (settings.inject->own_stack ? least_own_stack : 0);
  if (needed > ram.size) {
    throw UsageError(fmt::format("the shim and the adapter need {} of RAM, and inject.size gives {}",
                                 count_of(needed, "byte"), format_count(ram.size)),
                     "raise inject.size, or lower inject.max_input");
  }
  const std::uint64_t data = span_named(packed, ".data").start + (ram.end() - end_of(packed)) / step * step;
  elf_.emplace(build.link(std::to_string(data)));
  code_ = span_named(*elf_, ".text");
  spare_ = {static_cast<std::uint32_t>(code_.end()), static_cast<std::uint32_t>(data - code_.end())};
  for (const ElfSection& section : elf_->sections) {
    if (ram.holds(section.span.start) && section.span.end() <= ram.end() && !section.span.overlaps(spare_))
      continue;
    throw UsageError(fmt::format("the adapter's section {} does not fit into the RAM", section.name),
                     "leave the adapter's code and data in the usual sections");
  }
}

}  // namespace feeler
