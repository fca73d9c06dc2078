#include <algorithm>
#include <sstream>

#include "analysis/frontend/units.hpp"

namespace feeler::analysis {
namespace {

constexpr std::string_view with_value[] = {"-D",         "-U",       "-I",       "-isystem",  "-iquote",
                                           "-idirafter", "-include", "-imacros", "--sysroot", "-isysroot"};
constexpr std::string_view language_flags[] = {"-std=",
                                               "-ansi",
                                               "-nostdinc",
                                               "-ffreestanding",
                                               "-fsigned-char",
                                               "-funsigned-char",
                                               "-fno-signed-char",
                                               "-fno-unsigned-char",
                                               "-fshort-enums",
                                               "-fno-short-enums",
                                               "-fpack-struct",
                                               "-fms-extensions",
                                               "-fgnu89-inline",
                                               "-fwrapv",
                                               "-pthread"};
constexpr std::string_view machine_prefixes[] = {
    "-mcpu=", "-march=", "-mfpu=", "-mfloat-abi=", "-mabi=", "-mmcu="};
constexpr std::string_view machine_flags[] = {"-mthumb",      "-marm",           "-m32",         "-m64",
                                              "-mbig-endian", "-mlittle-endian", "-fshort-wchar"};

bool starts_with_any(std::string_view word, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
}

bool is_any(std::string_view word, const auto& words) {
  return std::ranges::find(words, word) != std::end(words);
}

CommandLine with_response_files(const Unit& unit) {
  CommandLine words;
  for (const std::string& word : unit.flags) {
    if (!word.starts_with('@')) {
      words.push_back(word);
      continue;
    }
    Bytes text = read_file(unit.folder / word.substr(1));
    std::ranges::replace_if(text, [](char c) { return c == '\r' || c == '\n'; }, ' ');
    std::ranges::copy(split_words(text), std::back_inserter(words));
  }
  return words;
}

/// "arm-none-eabi" for /opt/bin/arm-none-eabi-gcc-12.2.
std::string triple_in_name(const std::string& compiler) {
  const std::string name = Path(compiler).filename().string();
  for (const char* tool : {"-gcc", "-clang", "-cc"}) {
    if (const std::size_t at = name.find(tool); at != name.npos) {
      const std::string prefix = name.substr(0, at);
      if (prefix == "avr" || prefix == "msp430" || prefix.find('-') != name.npos) return prefix;
    }
  }
  return "";
}

/// For flags that come with no compiler, and for compilers that serve two word sizes.
std::string refine_triple(std::string triple, const CommandLine& machine) {
  for (const std::string& flag : machine) {
    if (flag.starts_with("-march=rv")) return "riscv" + flag.substr(9, 2) + "-unknown-elf";
    if (!triple.empty()) continue;
    if (flag.starts_with("-mmcu=at")) triple = "avr";
    if (flag == "-mthumb" || flag.starts_with("-mcpu=cortex-m") || flag.starts_with("-mcpu=cortex-r")) {
      triple = "arm-none-eabi";
    }
  }
  return triple.starts_with("riscv-") ? "riscv32-unknown-elf" : triple;
}

}  // namespace

ClangFlags translate_flags(const Unit& unit) {
  ClangFlags flags{.triple = triple_in_name(unit.compiler)};
  const CommandLine words = with_response_files(unit);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool has_next = i + 1 < words.size();
    if (word.starts_with("--target=")) {
      flags.triple = word.substr(9);
    } else if (word == "-target" && has_next) {
      flags.triple = words[++i];
    } else if (is_any(word, with_value)) {
      if (has_next) flags.language.insert(flags.language.end(), {word, words[++i]});
    } else if (starts_with_any(word, with_value) || starts_with_any(word, language_flags)) {
      flags.language.push_back(word);
    } else if (starts_with_any(word, machine_prefixes) || is_any(word, machine_flags)) {
      flags.machine.push_back(word);
    }
  }
  flags.triple = refine_triple(flags.triple, flags.machine);
  if (flags.triple.ends_with("-none-eabi")) {
    // What arm-none-eabi-gcc does and clang does not. They come first, so the user's flags win.
    flags.language.insert(flags.language.begin(),
                          {"-fshort-enums", "-U__INT32_TYPE__", "-D__INT32_TYPE__=long int",
                           "-U__UINT32_TYPE__", "-D__UINT32_TYPE__=long unsigned int"});
  }
  return flags;
}

std::vector<Path> library_folders(std::string_view gcc_output) {
  std::vector<Path> folders;
  std::istringstream lines{std::string(gcc_output)};
  bool listing = false;
  for (std::string line; std::getline(lines, line);) {
    if (listing && line.starts_with(' ')) {
      std::error_code ignored;
      const Path folder = std::filesystem::weakly_canonical(line.substr(1), ignored);
      if (folder.string().find("/lib/gcc/") == std::string::npos) folders.push_back(folder);
    } else {
      listing = line.starts_with("#include <");
    }
  }
  return folders;
}

}  // namespace feeler::analysis
