#include "host/share/address.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/url.hpp"
#include "base/words.hpp"
#include "host/share/message.hpp"

namespace feeler {
namespace {

constexpr const char* example = "write it like nats://host:4222/NAME, or tls://host:4222/NAME?ca=FILE";

struct FileOption {
  const char* name;
  const char* variable;
  std::string ShareAddress::* value;
};

constexpr std::array file_options{
    FileOption{"creds", "NATS_CREDS", &ShareAddress::creds}, FileOption{"ca", "NATS_CA", &ShareAddress::ca},
    FileOption{"cert", "NATS_CERT", &ShareAddress::cert}, FileOption{"key", "NATS_KEY", &ShareAddress::key}};

std::string with_port(std::string_view server) {
  const std::size_t colon = server.ends_with(']') ? std::string::npos : server.rfind(':');
  const std::string_view host = server.substr(0, colon);
  const auto port = colon == std::string::npos ? 4222 : parse_integer(server.substr(colon + 1)).value_or(0);
  const auto is_odd = [](char c) { return c <= ' ' || c > '~' || c == ','; };
  if (host.empty() || std::ranges::any_of(host, is_odd) || port < 1 || port > 65535) {
    throw UsageError("--share has no valid host and port", example);
  }
  return fmt::format("{}:{}", host, port);
}

void read_options(ShareAddress& address, const Url& url) {
  for (const auto& [name, value] : url.options) {
    if (name == "max_bytes") {
      address.max_bytes = parse_integer(value.value_or(""));
      if (address.max_bytes > 0) continue;
      throw UsageError("--share has a max_bytes that is not a number above 0",
                       "write it like max_bytes=1000000000");
    }
    const auto option = std::ranges::find(file_options, name, &FileOption::name);
    if (option == file_options.end() || !value || value->empty()) {
      throw UsageError("--share has an option that is unknown or empty",
                       "it takes creds=FILE, ca=FILE, cert=FILE, key=FILE and max_bytes=N");
    }
    address.*option->value = *value;
  }
}

}  // namespace

std::string without_credentials(std::string text) {
  for (const std::string_view scheme : {"nats://", "tls://"}) {
    for (std::size_t start = 0; (start = text.find(scheme, start)) != std::string::npos;) {
      start += scheme.size();
      const std::size_t at = text.rfind('@', text.find(' ', start));
      if (at != std::string::npos && at > start) text.replace(start, at - start, "***");
    }
  }
  return text;
}

std::string ShareAddress::describe() const {
  return fmt::format("{}://{}/{}", tls ? "tls" : "nats", server, campaign);
}

ShareAddress ShareAddress::parse(std::string_view url,
                                 const std::function<const char*(const char*)>& environment) {
  ShareAddress address{.tls = url.starts_with("tls://")};
  if (!address.tls && !url.starts_with("nats://")) throw UsageError("--share needs a NATS URL", example);
  url.remove_prefix(url.find('/') + 2);

  const auto variable = [&](const char* name) {
    return std::string(environment(name) != nullptr ? environment(name) : "");
  };
  // The last @, so that no part of a password with odd characters is ever taken for the host.
  const std::size_t at = url.rfind('@');
  if (at == std::string::npos) {
    address.user = variable("NATS_USER");
    address.token = address.user.empty() ? variable("NATS_TOKEN") : "";
  } else {
    std::string_view secret = url.substr(0, at);
    const bool is_token = secret.find(':') == std::string::npos && variable("NATS_PASSWORD").empty();
    (is_token ? address.token : address.user) = percent_decoded(take_until(secret, ':'));
    address.password = percent_decoded(secret);
    url.remove_prefix(at + 1);
  }
  if (address.password.empty()) address.password = variable("NATS_PASSWORD");

  const Url rest = Url::parse("nats:" + std::string(url));
  std::string_view path = rest.address;
  address.server = with_port(take_until(path, '/'));
  address.campaign = path;
  if (!is_plain_name(address.campaign)) {
    throw UsageError("--share needs the campaign's name after the server, of letters, digits, - and _",
                     example);
  }
  read_options(address, rest);
  for (const FileOption& option : file_options) {
    std::string& file = address.*option.value;
    if (file.empty()) file = variable(option.variable);
    if (!file.empty() && ::access(file.c_str(), R_OK) != 0) {
      throw UsageError(fmt::format("--share cannot read its {} file", option.name),
                       fmt::format("check the path in {}= or {}", option.name, option.variable));
    }
  }
  if (address.cert.empty() != address.key.empty())
    throw UsageError("--share has only one of cert and key", "give both");
  address.tls = address.tls || !address.ca.empty() || !address.cert.empty();
  return address;
}

}  // namespace feeler
