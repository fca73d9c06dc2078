#include "analysis/seeds/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/words.hpp"

namespace feeler::analysis {
namespace {

constexpr std::size_t most_rows = 20;
constexpr std::size_t most_names = 12;

/// Works where the probability is too small for a double.
std::string probability_of(double rarity) {
  const double decimal = -rarity * std::log10(2.0);
  if (decimal > -300) return fmt::format("{:.2g}", std::exp2(-rarity));
  return fmt::format("{:.1f}e{}", std::pow(10, decimal - std::floor(decimal)), std::floor(decimal));
}

/// "parser.c:12,14 lexer.c:80", with only the last few.
std::string lines_of(const Report& report, const RarePath& path) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> places;
  for (const CodeId at : rare_branches_of(report, path))
    places.emplace_back(report.program.places[at].file, report.program.places[at].line);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  const std::size_t first = places.size() - std::min<std::size_t>(places.size(), 3);
  std::string text = first > 0 ? "..." : "";
  for (std::size_t i = first; i < places.size(); ++i) {
    const auto [file, line] = places[i];
    if (i > first && file == places[i - 1].first) {
      text += fmt::format(",{}", line);
    } else {
      text +=
          fmt::format("{}{}:{}", text.empty() ? "" : " ",
                      escape(std::filesystem::path(report.program.files[file]).filename().string()), line);
    }
  }
  return text.empty() ? "-" : text;
}

std::string short_place_of(const Program& program, CodeId at) {
  return std::filesystem::path(program.where(at)).filename().string();
}

std::string subject_of(const Program& program, const Concretion& concretion) {
  const Instruction& code = program.code[concretion.at];
  const FunctionId callee = code.op == Op::call ? program.calls[code.number].callee : no_id;
  const std::string name = callee != no_id ? program.functions[callee].name + "()" : "the call";
  switch (concretion.kind) {
    using enum Concretion::Kind;
    case address:
      return "an address";
    case size:
      return "a size";
    case length:
      return "the input's length";
    case floating:
      return "a floating-point number";
    case formula:
      return "a value with too long a formula";
    case order:
      return "the order of two strings";
    case assembly:
      return "the result of inline assembly";
    case hardware:
      return "a hardware register";
    case variable:
      return "a volatile or undefined variable";
    case loop:
      return "the count of the loop";
    default:
      return "the result of " + name;
  }
}

std::string table_of(const Report& report) {
  const std::vector<RarePath>& paths = report.analysis.paths;
  std::size_t width = 5;
  for (const RarePath& path : paths) width = std::max(width, lines_of(report, path).size());
  std::string text = fmt::format("{:>4}  {:<11}  {:<{}}  seed\n", "path", "probability", "lines", width);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::string reason = reason_of(report.program, paths[i]);
    text += fmt::format("{:>4}  {:<11}  {:<{}}  {}\n", i + 1, probability_of(paths[i].rarity),
                        lines_of(report, paths[i]), width,
                        reason.empty() ? quote(paths[i].input, 40) : "none: " + reason);
  }
  return text;
}

std::string faults_of(const Report& report) {
  std::string text;
  for (const Seed& seed : report.analysis.seeds) {
    if (!seed.fault) continue;
    text += fmt::format("  {}: {}\n    input {}{}\n", report.program.where(seed.fault->at), seed.fault->what,
                        quote(seed.input), seed.input.empty() ? "" : ", in " + file_name_of(seed.input));
  }
  return text.empty()
             ? ""
             : "\nFaults met in the interpreter; replay them on the device to confirm them:\n" + text;
}

std::string assumptions_of(const Report& report) {
  static constexpr std::pair<Assumption::Kind, std::string_view> titles[] = {
      {Assumption::Kind::function, "Undefined functions, which did nothing and returned defaults"},
      {Assumption::Kind::variable, "Undefined variables, which started as zeros"},
      {Assumption::Kind::hardware, "Addresses taken for hardware registers"},
      {Assumption::Kind::assembly, "Inline assembly, which was passed over"},
      {Assumption::Kind::unsupported, "Unsupported, so the runs that came here ended"}};
  std::string text;
  for (const auto& [kind, title] : titles) {
    std::size_t count = 0;
    const std::size_t limit = kind == Assumption::Kind::unsupported ? most_rows : most_names;
    for (const Assumption& assumption : report.analysis.assumptions) {
      if (assumption.kind != kind) continue;
      if (count == 0) text += fmt::format("\n{}:\n", title);
      if (++count <= limit)
        text += fmt::format("  {}{}{}\n", assumption.where, assumption.where.empty() ? "" : ": ",
                            assumption.what);
    }
    if (count > limit) text += fmt::format("  and {} more, which --json lists\n", count - limit);
  }
  return text;
}

}  // namespace

std::string file_name_of(ByteView seed) { return fmt::format("seed-{:016x}", stable_hash(seed)); }

std::vector<CodeId> rare_branches_of(const Report& report, const RarePath& path) {
  std::vector<CodeId> branches;
  branches.reserve(path.unlikely_edges.size());
  for (const EdgeId edge : path.unlikely_edges) branches.push_back(report.program.source_of(edge));
  return branches;
}

std::string reason_of(const Program& program, const RarePath& path) {
  using enum Guided::Status;
  if (path.status == reached) return "";
  if (path.status == out_of_time) return "out of time";
  const std::string where = short_place_of(program, path.end);
  switch (path.status) {
    case infeasible:
      return "infeasible: contradicts itself at " + where;
    case fixed:
      return "infeasible: no input turns " + where;
    case too_hard:
      return "too hard for the solver at " + where;
    case stopped:
      return "the run ended before " + where;
    default:
      if (!path.concretion) return "no way found past " + where;
      return fmt::format("no way found past {}: {} at {} was made concrete", where,
                         subject_of(program, *path.concretion), short_place_of(program, path.concretion->at));
  }
}

std::string_view name_of(Assumption::Kind kind) {
  static constexpr std::string_view names[] = {"function", "variable", "hardware", "assembly", "unsupported"};
  return names[static_cast<int>(kind)];
}

Coverage coverage_of(const Report& report) {
  Coverage coverage;
  const Program& program = report.program;
  for (EdgeId edge = 0; edge < program.edges.size(); ++edge) {
    const BlockId from = program.edges[edge].from;
    if (program.function_of(edge).is_model) continue;
    if (from == no_id && report.analysis.covered[edge])
      coverage.functions.push_back(program.function_of(edge).name);
    if (from == no_id || program.blocks[from].edge_count < 2) continue;
    ++coverage.all;
    coverage.covered += report.analysis.covered[edge] ? 1 : 0;
  }
  return coverage;
}

std::string as_text(const Report& report) {
  const Analysis& analysis = report.analysis;
  const Coverage coverage = coverage_of(report);
  const auto solved = std::ranges::count(analysis.paths, Guided::Status::reached, &RarePath::status);
  const auto seeds =
      std::ranges::count_if(analysis.seeds, [](const Seed& seed) { return !seed.input.empty(); });
  std::string text = table_of(report);
  if (analysis.replaced_paths > 0) {
    text += fmt::format("Proved infeasible, and replaced by the next rarest: {}.\n",
                        count_of(analysis.replaced_paths, "path"));
  }
  text += assumptions_of(report) + faults_of(report);
  if (!analysis.depends_on_input) {
    text +=
        "\nNo branch depends on the input's bytes. Is the parser among the sources, and does the entry call "
        "it?\n";
  }
  text += fmt::format("\n{} in {}. They follow {} of {}, and take {} of {} branch outcomes.\n",
                      count_of(seeds, "seed"), report.folder, solved,
                      count_of(analysis.paths.size(), "rare path"), format_count(coverage.covered),
                      format_count(coverage.all));
  return text +
         fmt::format("{} for {}: {} in {}; {}.\n", report.program.functions[report.program.entry].name,
                     report.program.target.triple, count_of(analysis.runs, "run"),
                     format_duration(report.time),
                     analysis.is_exhausted ? "nothing more was found" : "a longer --time may find more");
}

}  // namespace feeler::analysis
