// Typed values from a TOML file or a URL's query, with errors that name the file, line and key.
//
// Each part of the program asks for the keys that it knows. Whatever nobody asked for is a typing
// mistake, which reject_unknown() reports with the nearest key that was asked for.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/files.hpp"
#include "base/ranges.hpp"
#include "base/time.hpp"
#include "base/words.hpp"

namespace feeler {

/// One table. Copies share it. Every getter throws UsageError for a value of the wrong kind.
class Settings {
 public:
  /// An empty table. `origin` starts its messages.
  explicit Settings(const std::string& origin);
  static Settings from_toml(std::string_view text, const std::string& origin);

  /// Adds a value from a URL or a flag, which reads as whatever kind is asked for. It replaces one
  /// from the file.
  void set(const std::string& key, const std::string& value, const std::string& origin);
  /// Takes from `defaults` every key that is missing here, in nested tables too. Such a key need not
  /// be asked for here: it is unknown only to `defaults`, and only if no heir has asked for it.
  void inherit(const Settings& defaults);
  void remove(const std::string& key);
  /// Replaces {key} with its value among `values`, in all text here and below.
  void fill_in(const Settings& values);
  /// Whether any value here or below holds this text.
  bool mentions(const std::string& text) const;

  std::vector<std::string> keys() const;
  bool has(const std::string& key) const;
  /// For a key that takes a name in place of a number or a table.
  bool is_text(const std::string& key) const;
  /// For a key that takes a word in place of a number, such as "none".
  bool is_word(const std::string& key, std::string_view word) const;
  std::optional<std::string> text(const std::string& key) const;
  std::optional<bool> boolean(const std::string& key) const;
  std::optional<std::int64_t> integer(const std::string& key, std::int64_t least, std::int64_t most) const;
  std::optional<double> number(const std::string& key) const;
  /// A string such as "250ms".
  std::optional<Duration> duration(const std::string& key) const;
  /// The index of the value among `names`.
  std::optional<std::size_t> choice(const std::string& key, const std::vector<std::string>& names) const;
  /// An array of strings, or a lone string as an array of one.
  std::optional<std::vector<std::string>> texts(const std::string& key) const;
  std::optional<std::vector<std::int64_t>> integers(const std::string& key, std::int64_t least,
                                                    std::int64_t most) const;
  /// An array of numbers, and of text such as "0x100-0x1ff".
  std::optional<Ranges> ranges(const std::string& key, std::uint32_t most) const;
  /// An array of arguments, or one string that is split into words with no shell.
  std::optional<CommandLine> command(const std::string& key) const;

  /// A nested table; an empty one if it is missing.
  Settings table(const std::string& key) const;
  /// An array of tables, written [[key]].
  std::vector<Settings> tables(const std::string& key) const;

  /// Throws UsageError at the key's line, or at the table's if the key is missing.
  [[noreturn]] void reject(const std::string& key, const std::string& cause, const std::string& remedy) const;
  /// "ecu.toml:7", for the key or else for the table.
  std::string where(const std::string& key) const;
  /// Throws for the first key, here or below, that nobody asked for.
  void reject_unknown() const;

  /// Gives the text to write for a key's text, or for one item of its array.
  using TextFilter =
      std::function<std::string(const std::string& key, const std::string& text, bool in_array)>;
  /// Without comments, and without arrays of tables.
  std::string to_toml(const TextFilter& filter) const;

  struct Node;

 private:
  explicit Settings(std::shared_ptr<Node> node) : node_(std::move(node)) {}
  Node* find(const std::string& key) const;

  std::shared_ptr<Node> node_;
};

}  // namespace feeler
