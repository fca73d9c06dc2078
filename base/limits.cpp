#include "base/limits.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

namespace feeler {
namespace {

struct Limit {
  int code;
  decltype(RLIMIT_NOFILE) resource;
  const char* what;
  const char* ulimit_flag;
  const char* systemd_key;
};

constexpr std::array process_limits{
    Limit{EMFILE, RLIMIT_NOFILE, "open files", "-n", "LimitNOFILE"},
    Limit{EFBIG, RLIMIT_FSIZE, "bytes in a file", "-f", "LimitFSIZE"},
    Limit{ENOMEM, RLIMIT_AS, "bytes of memory", "-v", "LimitAS"},
    Limit{EAGAIN, RLIMIT_NPROC, "processes", "-u", "LimitNPROC"},
};

}  // namespace

bool is_limit(int code) {
  return code != EAGAIN && std::ranges::count(process_limits, code, &Limit::code) != 0;
}

std::string with_limit_named(std::string message) {
  for (const Limit& limit : process_limits) {
    rlimit value{};
    if (message.find(std::strerror(limit.code)) == std::string::npos ||
        ::getrlimit(limit.resource, &value) != 0 || value.rlim_cur == RLIM_INFINITY) {
      continue;
    }
    message +=
        fmt::format("; this process is limited to {} {}: raise that with `ulimit {}`, or {} under systemd",
                    value.rlim_cur, limit.what, limit.ulimit_flag, limit.systemd_key);
  }
  return message;
}

// A handler, and not SIG_IGN, which the programs that we start would inherit.
void survive_file_size_limit() {
  std::signal(SIGXFSZ, [](int) {});
}

}  // namespace feeler
