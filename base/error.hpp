// Errors that end a command. Each names its cause and its remedy, and decides the exit status.
#pragma once

#include <stdexcept>
#include <string>

namespace feeler {

enum class ExitStatus { nothing_found = 0, found = 1, usage = 2, link = 3 };

class Error : public std::runtime_error {
 public:
  Error(ExitStatus status, const std::string& cause, const std::string& remedy)
      : std::runtime_error(remedy.empty() ? cause : cause + "; " + remedy), status_(status) {}
  ExitStatus status() const { return status_; }

 private:
  ExitStatus status_;
};

/// A wrong call, a bad file or a bad adapter.
class UsageError : public Error {
 public:
  UsageError(const std::string& cause, const std::string& remedy) : Error(ExitStatus::usage, cause, remedy) {}
};

/// The device or its link failed. Never a finding.
class LinkError : public Error {
 public:
  LinkError(const std::string& cause, const std::string& remedy) : Error(ExitStatus::link, cause, remedy) {}
};

}  // namespace feeler
