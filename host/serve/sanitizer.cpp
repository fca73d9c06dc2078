#include "host/serve/sanitizer.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "host/report/finding_text.hpp"
#include "transports/process.hpp"

namespace feeler {
namespace {

constexpr const char* restarted_mark = "FEELER_SANITIZER_LOADED";
/// Every error ends in abort(), which the fault hooks catch. Names are added here, because a sanitizer's own
/// symboliser is so slow that the host would take the crash for a hang.
constexpr const char* common_options = "halt_on_error=1:abort_on_error=1:symbolize=0:print_summary=1";
constexpr std::size_t longest_report = 3000;
constexpr std::string_view summary_mark = "SUMMARY: ";

struct Needs {
  bool address = false, undefined_behaviour = false;
  std::string runtime;         ///< ASan's, if the target names it as a library that it needs
  bool links_runtime = false;  ///< GCC links the runtimes in this way, and Clang does not
  std::string clang_version;   ///< the major one
};

void read_section(Elf* elf, Elf_Scn* section, std::string_view name, const GElf_Shdr& header, Needs& needs) {
  Elf_Data* data = elf_getdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return;
  const auto text_at = [&](std::size_t offset) {
    const char* text = elf_strptr(elf, header.sh_link, offset);
    return std::string_view(text != nullptr ? text : "");
  };
  GElf_Sym symbol;
  for (int i = 0; header.sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol) != nullptr; ++i) {
    if (symbol.st_shndx != SHN_UNDEF) continue;
    needs.address |= text_at(symbol.st_name) == "__asan_init";
    needs.undefined_behaviour |= text_at(symbol.st_name).starts_with("__ubsan_handle_");
  }
  GElf_Dyn entry;
  for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry) != nullptr; ++i) {
    const std::string_view library = entry.d_tag == DT_NEEDED ? text_at(entry.d_un.d_val) : "";
    if (library.starts_with("libasan.")) needs.runtime = library;
    needs.links_runtime |= library.starts_with("libasan.") || library.starts_with("libubsan.");
  }
  constexpr std::string_view clang_mark = "clang version ";
  const std::string_view text(static_cast<const char*>(data->d_buf), name == ".comment" ? data->d_size : 0);
  if (const std::size_t at = text.find(clang_mark); at != std::string_view::npos) {
    const std::string_view version = text.substr(at + clang_mark.size());
    needs.clang_version = version.substr(0, version.find_first_not_of("0123456789"));
  }
}

/// A file that is no shared object needs nothing: loading it gives the better message.
Needs needs_of(const Path& target) {
  Needs needs;
  elf_version(EV_CURRENT);
  const Descriptor file(::open(target.c_str(), O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr), elf_end);
  std::size_t names = 0;
  if (!elf || elf_getshdrstrndx(elf.get(), &names) != 0) return needs;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* name = elf_strptr(elf.get(), names, header.sh_name);
    read_section(elf.get(), section, name != nullptr ? name : "", header, needs);
  }
  return needs;
}

/// Only the compiler knows where its runtime is, and the name depends on how it was installed.
std::string find_clang_runtime(RealClock& clock, const Path& target, const Needs& needs) {
  utsname machine{};
  ::uname(&machine);
  const std::string stem = needs.address ? "libclang_rt.asan" : "libclang_rt.ubsan_standalone";
  for (const std::string& compiler : {"clang-" + needs.clang_version, std::string("clang")}) {
    for (const std::string& name : {fmt::format("{}-{}.so", stem, machine.machine), stem + ".so"}) {
      try {
        const Bytes output = run_command(clock, {compiler, "-print-file-name=" + name}, 30s).output;
        if (output.starts_with('/')) return output.substr(0, output.find('\n'));
      } catch (const LinkError&) {
        break;  // there is no compiler of this name
      }
    }
  }
  throw UsageError(
      fmt::format("{} was built with a sanitizer, and {} was not found", escape(target.string()), stem),
      "install Clang's runtime libraries (libclang-rt-dev), or give that library's path in LD_PRELOAD");
}

/// What the user has set comes last, and so wins.
void prepend_to(const char* variable, const std::string& value) {
  const char* own = std::getenv(variable);
  ::setenv(variable, (own != nullptr && *own != 0 ? value + ":" + own : value).c_str(), 1);
}

bool has_symbol(const char* name) { return ::dlsym(RTLD_DEFAULT, name) != nullptr; }

void send_reports_to(int descriptor) {
  const auto set = reinterpret_cast<void (*)(void*)>(::dlsym(RTLD_DEFAULT, "__sanitizer_set_report_fd"));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how it takes a descriptor
  if (set != nullptr) set(reinterpret_cast<void*>(static_cast<std::intptr_t>(descriptor)));
}

/// Replaces "(TARGET+0x1234)" with the place. False if the line does not have one.
bool name_frame(std::string& line, const std::string& mark, const Symbols& symbols) {
  const std::size_t at = line.find(mark);
  if (at == std::string::npos) return false;
  const auto offset = static_cast<std::uint32_t>(std::strtoul(line.c_str() + at + mark.size(), nullptr, 16));
  if (const auto place = symbols.find(offset))
    line = line.substr(0, at) + "in " + describe_place(*place, place->file);
  return true;
}

}  // namespace

void restart_with_sanitizer(RealClock& clock, const Path& target) {
  if (std::getenv(restarted_mark) != nullptr) {
    // The runtime does not know the stacks of the server's tasks, and would warn of them.
    send_reports_to(::open("/dev/null", O_WRONLY | O_CLOEXEC));
    return;
  }
  const Needs needs = needs_of(target);
  if (!needs.address && !needs.undefined_behaviour) return;
  if (!has_symbol(needs.address ? "__asan_init" : "__ubsan_handle_add_overflow")) {
    const std::string runtime =
        needs.links_runtime ? needs.runtime : find_clang_runtime(clock, target, needs);
    if (!runtime.empty()) prepend_to("LD_PRELOAD", runtime);
  }
  prepend_to("ASAN_OPTIONS", fmt::format("{}:detect_leaks=0:print_legend=0", common_options));
  prepend_to("UBSAN_OPTIONS", fmt::format("{}:print_stacktrace=1", common_options));
  ::setenv(restarted_mark, "1", 1);

  std::vector<std::string> words;
  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) words.push_back(word);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  ::execv(own_program().c_str(), arguments.data());
  throw UsageError(fmt::format("cannot restart with the sanitizer's runtime: {}", std::strerror(errno)),
                   "put its library in LD_PRELOAD");
}

bool has_address_sanitizer() { return has_symbol("__asan_init"); }

void let_sanitizer_report() { send_reports_to(STDERR_FILENO); }

std::optional<std::string> sanitizer_report(std::string_view output, const Path& target,
                                            const Symbols& symbols) {
  const std::size_t summary = output.rfind(summary_mark);
  if (summary == std::string_view::npos) return std::nullopt;
  const std::string_view before = output.substr(0, summary);
  std::size_t start = before.rfind("ERROR: AddressSanitizer: ");
  if (start == std::string_view::npos) start = before.rfind(": runtime error: ");
  if (start == std::string_view::npos) return std::nullopt;
  start = before.rfind('\n', start) + 1;

  const std::string mark = "(" + escape(std::filesystem::absolute(target).string()) + "+0x";
  std::istringstream lines(std::string(output.substr(start)));
  std::string report;
  for (std::string line; std::getline(lines, line);) {
    const bool is_targets = name_frame(line, mark, symbols);
    if (line.starts_with(summary_mark)) return report + line + "\n";
    const bool is_frame = line.starts_with("    #");
    if ((is_targets || !is_frame) && report.size() + line.size() < longest_report) report += line + "\n";
  }
  return report;
}

}  // namespace feeler
