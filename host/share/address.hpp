// The URL of --share, and the credentials that go with it. No message quotes either.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace feeler {

struct ShareAddress {
  std::string server;  ///< host:port
  std::string campaign;
  bool tls = false;
  std::string user, password, token;
  std::string creds, ca, cert, key;       ///< files
  std::optional<std::int64_t> max_bytes;  ///< of a stream that has to be made

  /// With no credential.
  std::string describe() const;

  /// What the URL leaves out comes from the variables that the `nats` tool reads, such as
  /// NATS_PASSWORD. Throws UsageError.
  static ShareAddress parse(std::string_view url, const std::function<const char*(const char*)>& environment);
};

/// Hides the credentials of any NATS URL in a message, such as one about a mistyped option.
std::string without_credentials(std::string text);

}  // namespace feeler
