// feeler report: a campaign as one page, or as JSON.
#include "host/report/report.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/printable.hpp"
#include "host/cli/commands.hpp"

namespace feeler {
namespace {

struct ReportArguments {
  std::string folder, output;
  std::vector<std::string> elf;
  bool json = false;
};

ExitStatus run_report(const ReportArguments& arguments) {
  const Report report = read_report(arguments.folder, {arguments.elf.begin(), arguments.elf.end()},
                                    [](const std::string& text) { fmt::print(stderr, "{}\n", text); });
  const std::string content = arguments.json ? to_json(report) : to_html(report);
  if (!arguments.output.empty()) {
    write_file(arguments.output, content);
  } else if (arguments.json) {
    if (std::fputs(content.c_str(), stdout) == EOF || std::fflush(stdout) != 0)
      throw UsageError("cannot write the report", "check where the output goes, and that it has space");
  } else {
    const bool writable = ::access(arguments.folder.c_str(), W_OK) == 0;
    const Path page = writable ? Path(arguments.folder) / "report.html" : Path(report.name + "-report.html");
    // A browser may reload the page at any moment.
    write_file_atomically(page, content, page.parent_path() / fmt::format(".report-{}", ::getpid()));
    fmt::print("wrote {}{}\n", printable_name(page.native()),
               writable ? "" : " here, since the campaign's folder is read-only");
  }
  return ExitStatus::nothing_found;
}

}  // namespace

Command report_command() {
  const auto arguments = std::make_shared<ReportArguments>();
  Command command{.name = "report",
                  .summary = "Write a campaign's findings and progress as one HTML page",
                  .run = [arguments](RealClock&) { return run_report(*arguments); },
                  .examples = "feeler report campaign\nfeeler report campaign --json --elf firmware.elf"};
  command.text("DIR", "", "The campaign's folder. It may be running", arguments->folder).required = true;
  command.flag("--json", "Print the report as JSON instead", arguments->json);
  command.text("-o,--output", "FILE", "Write it here, in place of DIR/report.html", arguments->output);
  command.texts("--elf", "FILE", "The firmware, to name the code in findings", arguments->elf);
  return command;
}

}  // namespace feeler
