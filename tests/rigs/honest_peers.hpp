// The least that a device must say for each of the host's stacks to work, with the framing kept apart
// so that a test can frame lies as well.
#pragma once

#include "host/device/device.hpp"

namespace feeler::test {

struct Words {
  Bytes before;  ///< not framed: an echo, or an adapter's own answer
  std::vector<Bytes> payloads;
  Bytes after;

  bool empty() const { return before.empty() && payloads.empty() && after.empty(); }
};

struct HonestPeer {
  std::function<Words(ByteView heard)> answer;
  std::function<Bytes(ByteView payload)> frame = [](ByteView payload) { return Bytes(payload); };
  /// The host's side: its link over the peer's port, and its dialect.
  std::function<std::unique_ptr<Link>(Clock&, std::unique_ptr<Stream>)> link;
  DialectMaker dialect;
  Input valid;  ///< an input that is complete
};

/// By the name of the stack.
const std::map<std::string, HonestPeer (*)()>& honest_peers();

}  // namespace feeler::test
