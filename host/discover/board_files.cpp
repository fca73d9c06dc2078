#include "host/discover/board_files.hpp"

#include <algorithm>
#include <array>

#include "base/url.hpp"

namespace feeler {
namespace {

constexpr auto address_keys =
    std::to_array<std::string_view>({"tx", "rx", "id_bits", "tx_address", "rx_address", "target", "init",
                                     "init_address", "functional", "dialect"});
constexpr auto command_keys = std::to_array<std::string_view>({"command", "on", "off", "acquire", "release"});

std::string anchored(const std::string& word, const Path& folder) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(folder / word, ignored)
             ? (folder / word).lexically_normal().string()
             : word;
}

/// Moves the URL's query into the table, where each key has a line of its own.
void spread_query(Settings& link, const FoundEcu& ecu) {
  const std::string given = *link.text("url");
  const Url url = Url::parse(given);
  for (const auto& [key, value] : url.options) link.set(key, value.value_or("true"), "");
  link.set("url", ecu.address.empty() ? given.substr(0, given.find('?')) : url.scheme + "://" + ecu.address,
           "");
}

}  // namespace

std::string board_file_for(const FoundEcu& ecu, const Settings& bus, const Path& old_folder) {
  Settings root("");
  root.inherit(bus);
  Settings link = root.table("link");
  spread_query(link, ecu);
  const std::string given = root.text("dialect").value_or(link.text("dialect").value_or(""));
  for (const std::string_view key : address_keys) link.remove(std::string(key));
  for (const auto& [key, value] : ecu.keys) link.set(key, value, "");
  root.set("version", "1", "");
  root.set("name", ecu.name, "");
  root.set("dialect",
           given == "uds" || given == "kwp" ? given
           : ecu.protocol == Protocol::uds  ? "uds"
                                            : "kwp",
           "");

  const auto anchor = [&](const std::string& key, const std::string& text, bool in_array) {
    const bool is_command = std::ranges::count(command_keys, key) > 0;
    if (old_folder.empty() || !(is_command || key == "elf" || key == "dbc")) return text;
    if (in_array || !is_command) return anchored(text, old_folder);
    CommandLine words = split_words(text);
    for (std::string& word : words) word = anchored(word, old_folder);
    return shell_join(words);
  };
  return "# Written by feeler discover." +
         (ecu.vin.empty() ? "" : " The ECU has the VIN " + quote(ecu.vin) + ".") + "\n" +
         root.to_toml(anchor);
}

}  // namespace feeler
