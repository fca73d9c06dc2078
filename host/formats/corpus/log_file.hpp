// A file of lines or records that is being read: the place reached, and what to say about it.
#pragma once

#include "host/formats/corpus/corpus.hpp"

namespace feeler {

class LogFile {
 public:
  /// `options` must outlive this.
  LogFile(std::string name, const CorpusOptions& options) : name_(std::move(name)), options_(options) {}

  const CorpusOptions& options() const { return options_; }
  std::string shown_name() const { return printable_name(name_); }

  /// The line, packet or object being read, counted from 1.
  std::uint64_t place() const { return place_; }
  void advance() { ++place_; }
  std::string source(std::uint64_t place) const { return name_ + ":" + std::to_string(place); }

  /// About the whole file.
  void note(const std::string& text) const;
  /// About something that is left out. After the first few, they are only counted.
  void warn(const std::string& text) { warn(place_, text); }
  void warn(std::uint64_t place, const std::string& text);
  /// Throws UsageError; or warns and returns, if the user chose to skip what is broken.
  void broken(const std::string& cause);
  /// Throws UsageError at this place.
  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy) const;
  /// Says how many warnings were not shown.
  void finish();

 private:
  std::string where(std::uint64_t place) const;

  std::string name_;
  const CorpusOptions& options_;
  std::uint64_t place_ = 0;
  std::uint64_t warnings_ = 0;
};

}  // namespace feeler
