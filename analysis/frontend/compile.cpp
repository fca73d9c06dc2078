#include "analysis/frontend/compile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "analysis/frontend/units.hpp"
#include "base/error.hpp"
#include "transports/process.hpp"

namespace feeler::analysis {
namespace {

constexpr std::pair<std::string_view, std::string_view> carried_files[] = {
#include "analysis/frontend/carried_files.inc"
};

/// Its bitcode must be of the version that we link.
constexpr const char* clang = "clang-19";

void append(CommandLine& to, const CommandLine& words) { to.insert(to.end(), words.begin(), words.end()); }

std::vector<Unit> units_of(const Sources& sources) {
  std::vector<Unit> units;
  std::set<Path> seen;
  const auto add = [&](Unit unit) {
    if (!seen.insert(std::filesystem::absolute(unit.file).lexically_normal()).second) return;
    units.push_back(std::move(unit));
  };
  for (Path file : sources.files) {
    if (std::filesystem::is_directory(file)) file /= "compile_commands.json";
    if (!std::filesystem::exists(file)) {
      throw UsageError("there is no " + file.string(), "name C files or a compile_commands.json");
    }
    if (file.extension() != ".json") {
      add({.file = file});
      continue;
    }
    for (Unit& unit : read_database(file)) add(std::move(unit));
  }
  // A file named beside a database, such as an adapter, is built as the database's first file is.
  const auto listed = std::ranges::find_if(units, [](const Unit& unit) { return !unit.folder.empty(); });
  const Unit pattern = listed == units.end() ? Unit{} : *listed;
  for (Unit& unit : units) {
    if (unit.folder.empty() && !pattern.folder.empty()) {
      unit = {std::filesystem::absolute(unit.file), pattern.folder, pattern.compiler, pattern.flags};
    }
    append(unit.flags, sources.flags);
    if (unit.folder.empty()) continue;
    // The user wrote these relative to our folder, not to the database's.
    for (std::size_t i = 0; i < sources.flags.size(); ++i) {
      if (!sources.flags[i].starts_with("-I")) continue;
      const bool apart = sources.flags[i] == "-I" && i + 1 < sources.flags.size();
      const Path folder =
          std::filesystem::current_path() / (apart ? sources.flags[i + 1] : sources.flags[i].substr(2));
      unit.flags.push_back("-I" + folder.string());
    }
  }
  return units;
}

/// Writes the files that we carry, and returns one that includes the whole C library.
Path unpack(const Path& scratch) {
  std::string includes;
  for (const auto& [name, text] : carried_files) {
    const Path path = scratch / "include" / name;
    make_folders(path.parent_path());
    write_file(path, text);
    if (name.ends_with(".c")) includes += fmt::format("#include \"include/{}\"\n", name);
  }
  write_file(scratch / "libc.c", includes);
  return scratch / "libc.c";
}

class Compiler {
 public:
  Compiler(const Sources& sources, Path scratch) : sources_(sources), scratch_(std::move(scratch)) {}

  std::vector<Path> run() {
    const std::vector<Unit> units = units_of(sources_);
    if (units.empty()) throw UsageError("there are no sources", "name C files or a compile_commands.json");
    for (const Unit& unit : units) plan(unit);
    const ClangFlags first = translate_flags(units[0]);
    CommandLine library = start_of(first);
    // The linker insists on one size of enum.
    std::ranges::copy_if(first.language, std::back_inserter(library),
                         [](const std::string& flag) { return flag.ends_with("short-enums"); });
    append(library, {"-ffreestanding", unpack(scratch_).string()});
    jobs_.push_back({.file = "the C library's model", .command = library});

    std::vector<Task> workers;
    for (unsigned n = std::max(1U, std::thread::hardware_concurrency()); n > 0; --n) {
      workers.push_back(clock_.spawn([this] { work(); }));
    }
    for (Task& worker : workers) worker.join();
    std::vector<Path> outputs;
    outputs.reserve(jobs_.size());
    for (std::size_t i = 0; i < jobs_.size(); ++i) outputs.push_back(output_of(i));
    return outputs;
  }

 private:
  struct Job {
    Path file, folder;
    CommandLine command;
  };

  Path output_of(std::size_t job) const { return scratch_ / fmt::format("{}.bc", job); }

  static CommandLine start_of(const ClangFlags& flags) {
    CommandLine command{clang,
                        "-c",
                        "-emit-llvm",
                        "-O0",
                        "-Xclang",
                        "-disable-O0-optnone",
                        "-w",
                        "-fcommon",
                        "-fno-stack-protector",
                        "-fno-color-diagnostics",
                        "-ferror-limit=5",
                        "-xc"};
    if (!flags.triple.empty()) command.push_back("--target=" + flags.triple);
    append(command, flags.machine);
    return command;
  }

  void plan(const Unit& unit) {
    const ClangFlags flags = translate_flags(unit);
    CommandLine command = start_of(flags);
    // gcc 12 only warns of these.
    append(command,
           {"-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion",
            "-Wno-incompatible-function-pointer-types", "-Wno-return-mismatch", "-gline-tables-only"});
    append(command, flags.language);
    const bool has_sysroot = std::ranges::any_of(
        flags.language, [](const std::string& flag) { return flag.find("sysroot") != flag.npos; });
    // Or clang may offer the PC's headers for a bare-metal target.
    if (!flags.triple.empty() && flags.triple.find("linux") == std::string::npos && !has_sysroot)
      command.emplace_back("-nostdlibinc");
    for (const Path& folder : headers_for(unit, flags.triple))
      append(command, {"-idirafter", folder.string()});
    append(command, {"-idirafter", (scratch_ / "include").string()});
    command.push_back(unit.file.string().starts_with('-') ? "./" + unit.file.string() : unit.file.string());
    jobs_.push_back({unit.file, unit.folder, command});
  }

  /// Asks the cross compiler, if it is installed, where its C library's headers are.
  const std::vector<Path>& headers_for(const Unit& unit, const std::string& triple) {
    const auto [known, is_new] = headers_.try_emplace(unit.compiler + " " + triple);
    if (!is_new || triple.empty()) return known->second;
    const std::string usual =
        triple.ends_with("-eabi") || triple.ends_with("-eabihf") ? "arm-none-eabi" : triple;
    for (const std::string& gcc : {unit.compiler, usual + "-gcc"}) {
      if (Path(gcc).filename().string().find("-gcc") == std::string::npos) continue;
      try {
        known->second =
            library_folders(run_command(clock_, {gcc, "-xc", "-E", "-v", "/dev/null"}, 60s).errors);
        break;
      } catch (const LinkError&) {
        continue;  // Not installed: freestanding code compiles all the same.
      }
    }
    return known->second;
  }

  void work() {
    while (next_ < jobs_.size()) {
      const std::size_t index = next_++;
      try {
        compile_one(jobs_[index], output_of(index));
      } catch (const UsageError&) {
        next_ = jobs_.size();
        throw;
      }
      sources_.on_progress(std::min(++done_, jobs_.size() - 1), jobs_.size() - 1);
    }
  }

  void compile_one(const Job& job, const Path& output) {
    CommandLine command = job.command;
    append(command, {"-o", output.string()});
    if (!job.folder.empty() && !std::filesystem::is_directory(job.folder)) {
      throw UsageError(
          fmt::format("{} is compiled in {}, which is not there", job.file.string(), job.folder.string()),
          "write compile_commands.json again on this machine");
    }
    CommandResult result;
    try {
      result =
          run_command(clock_, command, std::min<Duration>(sources_.deadline - clock_.now(), 24h), job.folder);
    } catch (const LinkError&) {
      throw UsageError(fmt::format("cannot run {}", clang), fmt::format("install the package {}", clang));
    }
    if (!result.end) throw UsageError("time ran out while the sources were compiled", "give a longer --time");
    if (result.end->succeeded()) return;
    std::erase_if(result.errors, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; });
    throw UsageError(
        fmt::format("{} does not compile:\n{}Give the -I and -D flags that it needs after \"--\".",
                    job.file.string(), result.errors),
        "");
  }

  const Sources& sources_;
  Path scratch_;
  RealClock clock_;
  std::map<std::string, std::vector<Path>> headers_;
  std::vector<Job> jobs_;
  std::size_t next_ = 0, done_ = 0;
};

}  // namespace

std::vector<Path> compile(const Sources& sources, const Path& scratch) {
  return Compiler(sources, scratch).run();
}

}  // namespace feeler::analysis
