#include "host/probe/toolchain.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <boost/process/search_path.hpp>

#include "base/endian.hpp"
#include "base/error.hpp"
#include "base/url.hpp"

namespace feeler {
namespace {

/// From Arm's "Addenda to the ABI".
enum ArmTag : unsigned { cpu_arch = 6, profile = 7, enum_size = 26, compatibility = 32 };

/// Those that are numbers, and apply to the whole file.
std::map<unsigned, unsigned> arm_attributes(ByteView section) {
  constexpr ByteView vendor("aeabi\0\x01", 7);
  std::map<unsigned, unsigned> values;
  const std::size_t at = section.find(vendor);
  if (at == ByteView::npos) return values;
  ByteView rest = section.substr(at + vendor.size());
  rest = rest.substr(0, little_endian<std::uint32_t>(rest, 0) - 1);
  rest.remove_prefix(std::min<std::size_t>(4, rest.size()));
  // Every tag and value that is in use fits one byte of LEB128.
  while (rest.size() >= 2) {
    const unsigned tag = byte_at(rest, 0);
    rest.remove_prefix(1);
    const bool is_text = tag == 4 || tag == 5 || (tag > compatibility && tag % 2 == 1);
    if (!is_text) {
      values[tag] = byte_at(rest, 0);
      rest.remove_prefix(1);
    }
    if (is_text || tag == compatibility) take_until(rest, '\0');
  }
  return values;
}

CommandLine arm_options(const ElfFile* elf, std::string cpu, bool is_clang) {
  static const std::map<unsigned, std::string> cpus{{10, "cortex-m3"}, {11, "cortex-m0"},  {12, "cortex-m0"},
                                                    {13, "cortex-m4"}, {16, "cortex-m23"}, {17, "cortex-m33"},
                                                    {21, "cortex-m33"}};
  auto tags = arm_attributes(elf != nullptr ? elf->attributes : "");
  // Every Cortex-M runs the code of the M0, so that serves where the file does not say.
  if (cpu.empty() && !tags.contains(cpu_arch)) cpu = "cortex-m0";
  if (cpu.empty() && (tags[profile] != 'M' || !cpus.contains(tags[cpu_arch]))) {
    throw UsageError(fmt::format("{} is for an Arm CPU that is not a Cortex-M", elf->path.string()),
                     R"(if it is one, say which, as in inject.cpu = "cortex-m4")");
  }
  CommandLine options{"-mcpu=" + (cpu.empty() ? cpus.at(tags[cpu_arch]) : cpu), "-mthumb",
                      tags[enum_size] > 1 ? "-fno-short-enums" : "-fshort-enums"};
  if (elf != nullptr && (elf->flags & EF_ARM_ABI_FLOAT_HARD) != 0) {
    options.insert(options.end(), {"-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"});
  } else {
    options.emplace_back("-mfloat-abi=soft");
  }
  if (is_clang) options.emplace_back("--target=arm-none-eabi");
  return options;
}

CommandLine rv32_options(const ElfFile* elf, std::string cpu, bool is_clang) {
  const std::uint32_t flags = elf != nullptr ? elf->flags : 0;
  const std::uint32_t floats = flags & EF_RISCV_FLOAT_ABI;
  const std::string float_letter = floats == 0 ? "" : floats == EF_RISCV_FLOAT_ABI_SINGLE ? "f" : "d";
  if (cpu.empty()) {
    // The attributes name the extensions as in rv32i2p1_m2p0_c2p0.
    const auto has = [&](const char* mark) {
      return elf != nullptr && elf->attributes.find(mark) != Bytes::npos;
    };
    cpu = fmt::format("rv32{}{}{}{}{}", (flags & EF_RISCV_RVE) != 0 ? "e" : "i", has("_m2p") ? "m" : "",
                      has("_a2p") ? "a" : "", float_letter == "d" ? "fd" : float_letter,
                      (flags & EF_RISCV_RVC) != 0 ? "c" : "");
  }
  CommandLine options{"-march=" + cpu, "-mabi=ilp32" + (cpu.starts_with("rv32e") ? "e" : float_letter)};
  if (is_clang) options.emplace_back("--target=riscv32-unknown-elf");
  return options;
}

std::string installed_compiler(Isa isa) {
  const CommandLine names = isa == Isa::thumb ? CommandLine{"arm-none-eabi-gcc", "clang-19", "clang"}
                                              : CommandLine{"riscv32-unknown-elf-gcc", "riscv-none-elf-gcc",
                                                            "riscv64-unknown-elf-gcc", "clang-19", "clang"};
  for (const std::string& name : names) {
    if (!boost::process::search_path(name).empty()) return name;
  }
  throw UsageError("there is no compiler for the adapter: none of " + shell_join(names) + " is installed",
                   "install one, or name yours as inject.compiler");
}

}  // namespace

Toolchain choose_toolchain(const Firmware& firmware, const InjectSettings& settings) {
  Toolchain tools{settings.compiler.empty() ? CommandLine{installed_compiler(firmware.isa())}
                                            : settings.compiler};
  const bool is_clang = shell_join(tools.compiler).find("clang") != std::string::npos;
  const ElfFile* elf = firmware.files().empty() ? nullptr : &firmware.files().front();
  const auto options =
      (firmware.isa() == Isa::thumb ? arm_options : rv32_options)(elf, settings.cpu, is_clang);
  tools.compiler.insert(tools.compiler.end(), options.begin(), options.end());
  // Clang brings no C library for bare metal, so an adapter's #include <string.h> takes newlib's.
  if (is_clang) tools.compiler.emplace_back("-idirafter/usr/include/newlib");
  tools.link_options = {is_clang ? "-fuse-ld=lld" : "-lgcc"};
  return tools;
}

}  // namespace feeler
