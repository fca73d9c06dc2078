#include "transports/channel_stream.hpp"

#include "transports/wrapper.hpp"

namespace feeler {
namespace {

class ChannelStream final : public Wrapper<Stream, Channel> {
 public:
  using Wrapper::Wrapper;

  LinkStats stats() const override { return inner().stats(); }

  void write(ByteView bytes) override {
    while (!bytes.empty()) {
      const ByteView message = bytes.substr(0, inner().max_message());
      if (!inner().send(message)) return;
      bytes.remove_prefix(message.size());
    }
  }

  Bytes read(Time deadline) override {
    Bytes bytes = inner().receive(deadline).value_or(Bytes());
    while (!bytes.empty() && bytes.size() < most_at_once) {
      const auto more = inner().receive(Time{});
      if (!more) break;
      bytes += *more;
    }
    return bytes;
  }

 private:
  static constexpr std::size_t most_at_once = 4096;
};

}  // namespace

std::unique_ptr<Stream> stream_over(std::unique_ptr<Channel> channel) {
  return std::make_unique<ChannelStream>(std::move(channel));
}

std::unique_ptr<Link> as_stream(std::unique_ptr<Link> link) {
  if (dynamic_cast<Channel*>(link.get()) == nullptr) return link;
  return stream_over(std::unique_ptr<Channel>(static_cast<Channel*>(link.release())));
}

}  // namespace feeler
