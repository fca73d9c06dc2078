#include "host/formats/corpus/folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory_resource>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/formats/corpus/limits.hpp"

namespace feeler {
namespace {

namespace fs = std::filesystem;

fs::file_type type_of(const Path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type();
}
bool is_folder(const Path& path) { return type_of(path) == fs::file_type::directory; }
bool is_file(const Path& path) { return type_of(path) == fs::file_type::regular; }

std::string shown(const Path& path) { return printable_name(path.native()); }

/// The last name in a path, also when that ends in "/" or is ".".
Path own_name(const Path& folder) {
  return (fs::absolute(folder) / "").lexically_normal().parent_path().filename();
}

bool has_afl_name(std::string_view name) {
  return name.size() > 3 && (name.starts_with("id:") || name.starts_with("id_")) && name[3] >= '0' &&
         name[3] <= '9';
}

/// libFuzzer names a file by its SHA-1, with "crash-" or the like in front for a finding.
bool has_libfuzzer_name(std::string_view name) {
  name.remove_prefix(name.rfind('-') + 1);
  return name.size() == 40 && from_hex(name);
}

bool has_fuzzer_folder_name(const Path& folder) {
  const Path stem = own_name(folder).stem();  // AFL++ keeps old findings in "crashes.DATE"
  return stem == "queue" || stem == "crashes" || stem == "hangs";
}

/// A folder's names in byte order, packed tightly because there may be millions.
class Listing {
 public:
  explicit Listing(Path folder) : folder_(std::move(folder)) {
    std::error_code error;
    for (fs::directory_iterator at(folder_, error), end; !error && at != end; at.increment(error)) {
      add(at->path().filename().native());
    }
    if (error) {
      throw UsageError(fmt::format("cannot read {}: {}", shown(folder_), error.message()),
                       "check its owner and permissions");
    }
    std::ranges::sort(names_, [](const char* a, const char* b) { return std::strcmp(a, b) < 0; });
  }
  Listing(Path folder, std::initializer_list<const char*> names) : folder_(std::move(folder)) {
    for (const char* name : names) {
      if (is_folder(folder_ / name)) names_.push_back(name);
    }
  }

  const Path& folder() const { return folder_; }
  const std::deque<const char*>& names() const { return names_; }
  bool has_afl_names() const { return has_afl_names_; }
  const char* take() { return taken_ < names_.size() ? names_[taken_++] : nullptr; }

 private:
  void add(const std::string& name) {
    bytes_ += name.size() + 1 + sizeof(char*);
    if (bytes_ > corpus_limits::folder_name_bytes) {
      throw UsageError(fmt::format("{} holds too many files to sort (over {})", shown(folder_),
                                   format_count(names_.size())),
                       "spread them over subfolders");
    }
    auto* copy = static_cast<char*>(arena_.allocate(name.size() + 1, 1));
    std::memcpy(copy, name.c_str(), name.size() + 1);
    names_.push_back(copy);
    has_afl_names_ = has_afl_names_ || has_afl_name(name);
  }

  Path folder_;
  std::pmr::monotonic_buffer_resource arena_;
  std::deque<const char*> names_;
  std::size_t bytes_ = 0;
  std::size_t taken_ = 0;
  bool has_afl_names_ = false;
};

std::size_t count_afl_files(const Path& folder) {
  return is_folder(folder) ? std::ranges::count_if(Listing(folder).names(), has_afl_name) : 0;
}

bool is_afl_instance(const Path& folder) {
  return is_folder(folder / "queue") &&
         (is_file(folder / "fuzzer_stats") || is_file(folder / "fuzzer_setup") ||
          count_afl_files(folder / "queue") > 0);
}

/// The first number in a name, so that step 10 comes after step 9 with or without leading zeros.
std::uint64_t step_number(const char* name) {
  return std::strtoull(name + std::strcspn(name, "0123456789"), nullptr, 10);
}

class FolderSource final : public EntrySource {
 public:
  FolderSource(Path root, const CorpusOptions& options) : root_(std::move(root)), options_(options) {}

  std::optional<Entry> next() override {
    if (!std::exchange(started_, true)) {
      if (auto sequence = enter(root_)) return sequence;
    }
    while (!open_.empty()) {
      const char* name = open_.back().take();
      if (name == nullptr) {
        open_.pop_back();
      } else if (auto entry = visit(open_.back(), name)) {
        return entry;
      }
    }
    if (const auto count = std::exchange(hidden_, 0)) {
      options_.note(fmt::format("{}: left out {}", shown(root_),
                                count_of(count, "hidden file or folder", "hidden files or folders")));
    }
    return std::nullopt;
  }

 private:
  std::optional<Entry> visit(const Listing& listing, std::string_view name) {
    const bool from_afl = listing.has_afl_names();
    if (name.starts_with('.')) {
      if (name != ".state" && name != ".synced") ++hidden_;
      return std::nullopt;
    }
    if (name == "README.txt" && (from_afl || has_fuzzer_folder_name(listing.folder()))) return std::nullopt;

    const Path path = listing.folder() / name;
    const fs::file_type type = type_of(path);
    if (type == fs::file_type::directory) return enter(path);
    if (type == fs::file_type::regular || type == fs::file_type::none) {
      if (const auto sequence = sequence_in_place_of(path)) return read_sequence(*sequence);
      return Entry{.source = path, .content = {{}, read_file(path, corpus_limits::input_bytes)}};
    }
    options_.note(fmt::format("{}: left out, as it is {}", shown(path),
                              type == fs::file_type::not_found ? "a broken link" : "not a regular file"));
    return std::nullopt;
  }

  /// Opens a folder for the walk, or reads it whole if it is a sequence.
  std::optional<Entry> enter(const Path& folder) {
    if (own_name(folder).extension() == ".seq") return read_sequence(folder);
    if (open_.size() >= corpus_limits::folder_depth) {
      throw UsageError(
          fmt::format("{} is more than {} folders deep", shown(folder), corpus_limits::folder_depth),
          "name a folder that is nearer to the inputs");
    }
    std::error_code ignored;
    if (std::ranges::any_of(
            open_, [&](const Listing& above) { return fs::equivalent(above.folder(), folder, ignored); })) {
      options_.note(shown(folder) + ": left out, as it links back to a folder above it");
    } else if (is_file(folder / "campaign.db")) {
      options_.note(shown(folder) + ": read as a feeler campaign: queue, crashes and hangs");
      open_.emplace_back(folder, std::initializer_list<const char*>{"queue", "crashes", "hangs"});
    } else if (is_afl_instance(folder)) {
      enter_afl_instance(folder);
    } else {
      const auto& names = open_.emplace_back(folder).names();
      const bool holds_instances = !names.empty() && is_afl_instance(folder / names.back());
      if (open_.size() == 1 && !holds_instances)
        options_.note(shown(folder) + ": read as a folder of raw inputs");
    }
    return std::nullopt;
  }

  void enter_afl_instance(const Path& folder) {
    options_.note(shown(folder) + ": read as AFL++ output: the queue");
    for (const char* name : {"crashes", "hangs"}) {
      if (const std::size_t count = count_afl_files(folder / name)) {
        options_.note(fmt::format("{}: left out {}; name this folder too if you want it",
                                  shown(folder / name), count_of(count, "finding")));
      }
    }
    open_.emplace_back(folder / "queue");
  }

  Entry read_sequence(const Path& folder) {
    const Listing listing(folder);
    std::vector<const char*> names;
    std::ranges::copy_if(listing.names(), std::back_inserter(names),
                         [](const char* name) { return *name != '.'; });
    hidden_ += listing.names().size() - names.size();
    std::ranges::stable_sort(names, {}, step_number);

    const auto refuse = [&](const std::string& cause) {
      throw UsageError(fmt::format("the sequence {} {}", shown(folder), cause),
                       "a .seq folder holds one numbered file for each input, and nothing else");
    };
    if (names.empty()) refuse("is empty");
    if (names.size() > corpus_limits::sequence_steps) {
      refuse(fmt::format("has more than {} steps", format_count(corpus_limits::sequence_steps)));
    }
    Entry entry{.source = folder};
    std::size_t bytes = 0;
    for (const char* name : names) {
      if (std::strpbrk(name, "0123456789") == nullptr || !is_file(folder / name))
        refuse("holds " + quote(name));
      entry.steps.push_back(folder / name);
      entry.content.inputs.push_back(read_file(folder / name, corpus_limits::input_bytes));
      bytes += entry.content.inputs.back().size();
      if (bytes > corpus_limits::input_bytes) {
        refuse(fmt::format("is larger than {} bytes", format_count(corpus_limits::input_bytes)));
      }
    }
    return entry;
  }

  Path root_;
  const CorpusOptions& options_;
  std::deque<Listing> open_;  ///< from the root down
  bool started_ = false;
  std::size_t hidden_ = 0;
};

}  // namespace

std::unique_ptr<EntrySource> open_folder(const Path& folder, const CorpusOptions& options) {
  return std::make_unique<FolderSource>(folder, options);
}

std::optional<Path> sequence_in_place_of(const Path& file) {
  constexpr std::string_view queue = "queue";
  if (!has_afl_name(file.filename().native())) return std::nullopt;
  const Path folder = file.has_parent_path() ? file.parent_path() : ".";
  const std::string name = own_name(folder);
  if (!name.starts_with(queue)) return std::nullopt;
  const Path sequence =
      folder / ".." / ("sequences" + name.substr(queue.size())) / (file.filename().native() + ".seq");
  return is_folder(sequence.lexically_normal()) ? std::optional(sequence.lexically_normal()) : std::nullopt;
}

bool is_fuzzer_file(const Path& file) {
  const std::string name = file.filename();
  const Path folder = fs::absolute(file).parent_path();
  return has_afl_name(name) || has_libfuzzer_name(name) || has_fuzzer_folder_name(folder) ||
         own_name(folder).extension() == ".seq";
}

}  // namespace feeler
