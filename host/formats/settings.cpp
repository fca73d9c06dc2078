#include "host/formats/settings.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>

#include "base/error.hpp"

namespace feeler {

struct Settings::Node {
  /// `loose` is text from a URL or a flag, where nothing marks its kind.
  enum class Kind { table, array, text, loose, boolean, number, other };

  Kind kind = Kind::table;
  std::string where;
  std::string path;  ///< of a table, such as "link"
  std::string value;
  std::vector<std::shared_ptr<Node>> items;
  std::map<std::string, std::shared_ptr<Node>> members;
  std::vector<std::string> asked;
  /// The first word of each title line, and where it is.
  std::map<std::string, std::string> titles;
  /// The node among the defaults that this one is a copy of, or has been filled in from.
  std::shared_ptr<Node> defaults;
  bool inherited = false;

  bool is(Kind wanted) const { return kind == wanted || kind == Kind::loose; }
  std::string child_path(const std::string& key) const { return path.empty() ? key : path + "." + key; }
};

namespace {

using Node = Settings::Node;
using Kind = Node::Kind;

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

/// Blanks what comes along when a file is pasted: title lines, Markdown fences and no-break spaces.
std::string without_clutter(std::string_view text, const std::string& origin,
                            std::map<std::string, std::string>& titles) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  std::string toml;
  bool started = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    for (std::size_t at = 0; (at = line.find(no_break_space, at)) < line.find_first_of("\"'");)
      line.replace(at, no_break_space.size(), " ");
    const std::size_t start = line.find_first_not_of(" \t");
    if (line.starts_with("```")) {
      line.clear();
    } else if (!started && start != line.npos && line[start] != '#') {
      started = line[start] == '[' || line.find_first_of("=]") != line.npos;
      if (!started) {
        titles[lower_case(line.substr(start, line.find_first_of(" \t:", start) - start))] =
            fmt::format("{}:{}", origin, number);
        line.clear();
      }
    }
    toml += line + "\n";
  }
  return toml;
}

std::shared_ptr<Node> convert(const toml::node& from, const std::string& origin, const std::string& path) {
  auto node = std::make_shared<Node>();
  node->where = fmt::format("{}:{}", origin, std::max<unsigned>(from.source().begin.line, 1));
  node->path = path;
  if (const auto* table = from.as_table()) {
    for (const auto& [name, member] : *table) {
      const std::string key = lower_case(name.str());
      if (node->members.contains(key)) {
        throw UsageError(fmt::format("{}:{}: {} is set twice, in different cases", origin,
                                     member.source().begin.line, quote(key)),
                         "keep one");
      }
      node->members[key] = convert(member, origin, node->child_path(key));
    }
  } else if (const auto* array = from.as_array()) {
    node->kind = Kind::array;
    for (const auto& item : *array) node->items.push_back(convert(item, origin, path));
  } else if (const auto* text = from.as_string()) {
    node->kind = Kind::text;
    node->value = text->get();
  } else if (const auto* boolean = from.as_boolean()) {
    node->kind = Kind::boolean;
    node->value = boolean->get() ? "true" : "false";
  } else if (from.is_number()) {
    node->kind = Kind::number;
    node->value = from.is_integer() ? std::to_string(from.as_integer()->get())
                                    : fmt::format("{}", from.as_floating_point()->get());
  } else {
    node->kind = Kind::other;
  }
  return node;
}

std::shared_ptr<Node> clone(const std::shared_ptr<Node>& node) {
  auto copy = std::make_shared<Node>(*node);
  copy->defaults = node;
  copy->inherited = true;
  for (auto& item : copy->items) item = clone(item);
  for (auto& [key, member] : copy->members) member = clone(member);
  return copy;
}

void inherit_into(Node& node, const std::shared_ptr<Node>& defaults) {
  node.defaults = defaults;
  node.path = defaults->path;
  for (const auto& [key, member] : defaults->members) {
    auto& own = node.members[key];
    if (!own) {
      own = clone(member);
    } else if (own->kind == Kind::table && member->kind == Kind::table) {
      inherit_into(*own, member);
    }
  }
}

void replace_in(Node& node, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = node.value.find(from, at)) != std::string::npos; at += to.size()) {
    node.value.replace(at, from.size(), to);
  }
  for (const auto& item : node.items) replace_in(*item, from, to);
  for (const auto& [key, member] : node.members) replace_in(*member, from, to);
}

bool occurs_in(const Node& node, const std::string& text) {
  return node.value.find(text) != std::string::npos ||
         std::ranges::any_of(node.items, [&](const auto& item) { return occurs_in(*item, text); }) ||
         std::ranges::any_of(node.members,
                             [&](const auto& member) { return occurs_in(*member.second, text); });
}

void reject_unknown_in(const Node& node) {
  for (const auto& [word, where] : node.titles) {
    if (std::ranges::find(node.asked, word) == node.asked.end()) continue;
    throw UsageError(fmt::format("{}: not valid TOML: {} has no = or brackets", where, quote(word)),
                     R"(write key = "text" or [table], or start a title with #)");
  }
  for (const auto& item : node.items) reject_unknown_in(*item);
  for (const auto& [key, member] : node.members) {
    if (std::ranges::find(node.asked, key) == node.asked.end()) {
      if (member->inherited) continue;
      const bool in_table = !node.path.empty() && member->kind != Kind::loose;
      throw UsageError(
          fmt::format("{}: unknown {} {}{}", member->where, member->kind == Kind::table ? "table" : "key",
                      quote(key), in_table ? " in [" + node.path + "]" : ""),
          suggest(key, node.asked));
    }
    reject_unknown_in(*member);
  }
}

/// A lone value counts as an array of one.
std::vector<const Node*> items_of(const Node& node) {
  if (node.kind != Kind::array) return {&node};
  std::vector<const Node*> items;
  items.reserve(node.items.size());
  for (const auto& item : node.items) items.push_back(item.get());
  return items;
}

std::string quoted_for_toml(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string toml_key(const std::string& key) {
  const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return std::ranges::all_of(key, is_bare) ? key : quoted_for_toml(key);
}

std::string toml_value(const std::string& key, const Node& node, const Settings::TextFilter& filter,
                       bool in_array) {
  if (node.kind == Kind::array) {
    std::string items;
    for (const auto& item : node.items)
      items += (items.empty() ? "" : ", ") + toml_value(key, *item, filter, true);
    return "[" + items + "]";
  }
  if (node.kind == Kind::number || node.kind == Kind::boolean) return node.value;
  if (const auto number = node.kind == Kind::loose ? parse_integer(node.value) : std::nullopt)
    return node.value.starts_with("0x") ? node.value : std::to_string(*number);
  if (node.kind == Kind::loose && (node.value == "true" || node.value == "false")) return node.value;
  return quoted_for_toml(filter(key, node.value, in_array));
}

std::string toml_table(const Node& table, const std::string& path, const Settings::TextFilter& filter) {
  std::string values, tables;
  for (const auto& [key, member] : table.members) {
    if (member->kind == Kind::table) {
      tables += toml_table(*member, path + (path.empty() ? "" : ".") + toml_key(key), filter);
    } else {
      values += fmt::format("{} = {}\n", toml_key(key), toml_value(key, *member, filter, false));
    }
  }
  return (path.empty() || values.empty() ? "" : "\n[" + path + "]\n") + values + tables;
}

}  // namespace

std::string Settings::to_toml(const TextFilter& filter) const { return toml_table(*node_, "", filter); }

Settings::Settings(const std::string& origin) : node_(std::make_shared<Node>(Node{.where = origin})) {}

Settings Settings::from_toml(std::string_view text, const std::string& origin) {
  try {
    std::map<std::string, std::string> titles;
    auto root = convert(toml::parse(without_clutter(text, origin, titles)), origin, "");
    if (root->members.empty() && !titles.empty()) {
      throw UsageError(origin + ": not valid TOML: it holds no setting",
                       "check that it is the file you meant");
    }
    root->titles = std::move(titles);
    root->where = origin;
    return Settings(root);
  } catch (const toml::parse_error& error) {
    throw UsageError(fmt::format("{}:{}: not valid TOML: {}", origin, error.source().begin.line,
                                 escape(error.description())),
                     R"(a setting is written key = "text" or key = 123, under its [table])");
  }
}

void Settings::set(const std::string& key, const std::string& value, const std::string& origin) {
  node_->members[key] = std::make_shared<Node>(Node{.kind = Kind::loose, .where = origin, .value = value});
}

void Settings::inherit(const Settings& defaults) { inherit_into(*node_, defaults.node_); }

void Settings::remove(const std::string& key) { node_->members.erase(key); }

bool Settings::mentions(const std::string& text) const { return occurs_in(*node_, text); }

void Settings::fill_in(const Settings& values) {
  for (const std::string& key : values.keys()) {
    const Node& value = *values.find(key);
    if (!value.is(Kind::text) && !value.is(Kind::number)) {
      values.reject(key, "must be text or a number", R"(write it like port = 2 or hub = "1-1")");
    }
    replace_in(*node_, "{" + key + "}", std::string(value.value));
  }
}

Settings::Node* Settings::find(const std::string& key) const {
  for (Node* node = node_.get(); node != nullptr; node = node->defaults.get()) {
    if (std::ranges::find(node->asked, key) == node->asked.end()) node->asked.push_back(key);
  }
  const auto found = node_->members.find(key);
  return found == node_->members.end() ? nullptr : found->second.get();
}

std::vector<std::string> Settings::keys() const {
  std::vector<std::string> all;
  all.reserve(node_->members.size());
  for (const auto& [key, member] : node_->members) all.push_back(key);
  return all;
}

bool Settings::has(const std::string& key) const { return node_->members.contains(key); }

bool Settings::is_text(const std::string& key) const {
  const Node* node = find(key);
  return node != nullptr && node->is(Kind::text);
}

bool Settings::is_word(const std::string& key, std::string_view word) const {
  const Node* node = find(key);
  return node != nullptr && node->is(Kind::text) && node->value == word;
}

std::optional<std::string> Settings::text(const std::string& key) const {
  const Node* node = find(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is(Kind::text)) reject(key, "must be text", "put it in double quotes");
  return node->value;
}

std::optional<bool> Settings::boolean(const std::string& key) const {
  const Node* node = find(key);
  if (node == nullptr) return std::nullopt;
  if (node->is(Kind::boolean)) {
    if (node->value == "true" || node->value == "1") return true;
    if (node->value == "false" || node->value == "0") return false;
  }
  reject(key, "must be true or false", "write it without quotes");
}

std::optional<std::int64_t> Settings::integer(const std::string& key, std::int64_t least,
                                              std::int64_t most) const {
  const auto values = integers(key, least, most);
  if (!values) return std::nullopt;
  if (values->size() != 1) reject(key, "must be one number", "remove the brackets");
  return values->front();
}

std::optional<std::vector<std::int64_t>> Settings::integers(const std::string& key, std::int64_t least,
                                                            std::int64_t most) const {
  const Node* node = find(key);
  if (node == nullptr) return std::nullopt;
  std::vector<std::int64_t> values;
  for (const Node* item : items_of(*node)) {
    const auto value = parse_integer(item->value);
    if (!value || *value < least || *value > most) {
      reject(key, fmt::format("cannot be {}", quote(item->value)),
             fmt::format("give a whole number from {} to {}", least, most));
    }
    values.push_back(*value);
  }
  return values;
}

std::optional<double> Settings::number(const std::string& key) const {
  const Node* node = find(key);
  if (node == nullptr) return std::nullopt;
  double value = 0;
  const char* end = node->value.data() + node->value.size();
  const auto parsed = std::from_chars(node->value.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) reject(key, "must be a number", "write it like 2.5");
  return value;
}

std::optional<Duration> Settings::duration(const std::string& key) const {
  const Node* node = find(key);
  if (node == nullptr) return std::nullopt;
  // In a file, 500 is as likely to mean milliseconds as seconds.
  if (!node->is(Kind::text) || (parse_integer(node->value).value_or(0) != 0)) {
    reject(key, "needs a unit", R"(write it like "250ms" or "2s")");
  }
  return parse_duration(node->value, fmt::format("{}: {}", node->where, key));
}

std::optional<std::size_t> Settings::choice(const std::string& key,
                                            const std::vector<std::string>& names) const {
  const auto value = text(key);
  if (!value) return std::nullopt;
  const auto found = std::ranges::find(names, lower_case(*value), lower_case);
  if (found == names.end()) reject(key, fmt::format("cannot be {}", quote(*value)), suggest(*value, names));
  return found - names.begin();
}

std::optional<std::vector<std::string>> Settings::texts(const std::string& key) const {
  const Node* node = find(key);
  if (node == nullptr) return std::nullopt;
  std::vector<std::string> values;
  for (const Node* item : items_of(*node)) {
    if (!item->is(Kind::text)) reject(key, "must be a list of text", R"(write it like ["a", "b"])");
    values.push_back(item->value);
  }
  return values;
}

std::optional<Ranges> Settings::ranges(const std::string& key, std::uint32_t most) const {
  const Node* node = find(key);
  if (node == nullptr) return std::nullopt;
  std::string text;
  for (const Node* item : items_of(*node)) text += (text.empty() ? "" : ",") + item->value;
  return Ranges::parse(text, most, fmt::format("{}: {}", node->where, key));
}

std::optional<CommandLine> Settings::command(const std::string& key) const {
  auto words = texts(key);
  if (!words) return std::nullopt;
  if (find(key)->kind != Kind::array) words = split_words(words->front());
  if (words->empty()) reject(key, "is an empty command", R"(write it like ["program", "argument"])");
  return words;
}

Settings Settings::table(const std::string& key) const {
  const Node* node = find(key);
  if (node == nullptr) {
    node_->members[key] = std::make_shared<Node>(Node{.where = node_->where, .path = node_->child_path(key)});
  } else if (node->kind != Kind::table) {
    reject(key, "must be a table", fmt::format("put its settings under [{}]", node_->child_path(key)));
  }
  return Settings(node_->members[key]);
}

std::vector<Settings> Settings::tables(const std::string& key) const {
  const Node* node = find(key);
  if (node == nullptr) return {};
  if (node->kind == Kind::table) return {table(key)};
  const auto is_table = [](const auto& item) { return item->kind == Kind::table; };
  if (node->kind != Kind::array || !std::ranges::all_of(node->items, is_table)) {
    reject(key, "must be a list of tables", fmt::format("start each with [[{}]]", node_->child_path(key)));
  }
  std::vector<Settings> all;
  all.reserve(node->items.size());
  for (const auto& item : node->items) all.push_back(Settings(item));
  return all;
}

std::string Settings::where(const std::string& key) const {
  return has(key) ? node_->members[key]->where : node_->where;
}

void Settings::reject(const std::string& key, const std::string& cause, const std::string& remedy) const {
  const bool loose = has(key) && node_->members[key]->kind == Kind::loose;
  const std::string table = node_->path.empty() || loose ? "" : " in [" + node_->path + "]";
  throw UsageError(fmt::format("{}: \"{}\"{} {}", where(key), key, table, cause), remedy);
}

void Settings::reject_unknown() const { reject_unknown_in(*node_); }

}  // namespace feeler
