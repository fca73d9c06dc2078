#include "host/formats/corpus/requests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/words.hpp"
#include "host/formats/corpus/byte_reader.hpp"
#include "host/formats/corpus/limits.hpp"

namespace feeler {
namespace {

constexpr std::size_t addresses_tallied = 1 << 16;
constexpr std::size_t busiest_shown = 10, highest_shown = 4;
constexpr unsigned consecutive_frame = 2;

std::string name_of(CanId id) { return "CAN id 0x" + id.text(); }
std::string name_of_target(std::uint16_t target) { return fmt::format("DoIP target 0x{:04X}", target); }

class BusLog final : public EntrySource {
 public:
  BusLog(std::unique_ptr<LogReader> reader, LogFile& file)
      : reader_(std::move(reader)), file_(file), requests_(file) {}

  std::optional<Entry> next() override {
    for (;;) {
      if (auto entry = requests_.take()) return entry;
      if (!reader_) return std::nullopt;
      try {
        if (reader_->read(requests_)) continue;
        reader_.reset();
        requests_.finish();
      } catch (const BrokenRecord& error) {
        file_.broken(error.cause);
      }
    }
  }

 private:
  std::unique_ptr<LogReader> reader_;
  LogFile& file_;
  Requests requests_;
};

}  // namespace

void Requests::add_raw(const LoggedFrame& frame) {
  constexpr Duration longest_burst = 1s;
  constexpr std::size_t room_for_frame = 2 * fd_frame_size;
  const auto offset = [&] {
    return frame.time && burst_->time ? *frame.time - *burst_->time : burst_->length;
  };
  if (burst_ && (offset() >= longest_burst ||
                 burst_->frames.input().size() + room_for_frame > injection::longest_input))
    end_burst();
  if (!burst_) burst_ = Burst{file_.place(), frame.time};
  const Duration gap =
      std::max<Duration>(std::chrono::floor<std::chrono::milliseconds>(offset() - burst_->length), 0s);
  burst_->length += gap;
  burst_->frames.pause(gap).raw({frame.id, frame.data, frame.data.size() > classic_frame_size});
  ++raw_count_;
}

void Requests::end_burst() {
  const auto burst = std::exchange(burst_, std::nullopt);
  if (!burst) return;
  push(burst->frames.input(), burst->place, burst->time);
  --count_;
}

void Requests::add(const LoggedFrame& frame) {
  const bool on_channel = !addresses_.channel || frame.channel == *addresses_.channel;
  if (on_channel && frame.id != addresses_.can_id && addresses_.takes_raw && addresses_.takes_raw(frame.id))
    return add_raw(frame);
  const bool to_address =
      !addresses_.isotp_address || frame.data.starts_with(static_cast<char>(*addresses_.isotp_address));
  if (frame.id != addresses_.can_id || !on_channel || !to_address) {
    ++others_;
    if (count_ == 0) tally(name_of(frame.id) + (on_channel ? "" : " on channel " + quote(frame.channel, 16)));
    return;
  }
  Channel& channel = channel_named(frame.channel);
  const bool was_in_progress = channel.reassembler.in_progress();
  isotp::Reassembler::Step step = channel.reassembler.feed(frame.data);
  report(step, frame, channel);
  if ((step.advanced || step.message) && (!was_in_progress || step.fault == isotp::Fault::interrupted)) {
    channel.first_place = file_.place();
    channel.first_time = frame.time;
    channel.reported_loss = false;
  }
  if (step.message) push(std::move(*step.message), channel.first_place, channel.first_time);
}

void Requests::report(const isotp::Reassembler::Step& step, const LoggedFrame& frame, Channel& channel) {
  const std::size_t header = addresses_.isotp_address ? 1 : 0;
  const bool consecutive =
      frame.data.size() > header && byte_at(frame.data, header) >> 4 == consecutive_frame;
  switch (step.fault) {
    case isotp::Fault::none:
      if (!consecutive || step.advanced || channel.reported_loss) return;
      file_.warn("left out the end of a request whose first frame is not in the log");
      break;
    case isotp::Fault::repeated:
      file_.warn("left out a repeat of the frame before");
      return;
    case isotp::Fault::out_of_sequence:
    case isotp::Fault::interrupted:
      file_.warn(channel.first_place, "left out a request with a frame missing before " +
                                          printable_name(file_.source(file_.place())));
      break;
    case isotp::Fault::malformed:
      file_.warn("left out a frame that is not valid ISO-TP: " + to_hex(frame.data, " "));
      break;
    case isotp::Fault::too_long:
      file_.warn(fmt::format("left out a request of more than {} bytes",
                             format_count(corpus_limits::message_bytes)));
      break;
  }
  channel.reported_loss = true;
}

Requests::Channel& Requests::channel_named(const std::string& name) {
  if (const auto known = channels_.find(name); known != channels_.end()) return known->second;
  if (channels_.size() == corpus_limits::channels) {
    file_.refuse(fmt::format("the requests are on more than {} channels", corpus_limits::channels),
                 "choose one with --log-channel");
  }
  if (channels_.size() == 1) {
    file_.warn(
        fmt::format("{} is on channels {} and {}; all are taken, unless you choose one with --log-channel",
                    name_of(*addresses_.can_id), quote(channels_.begin()->first), quote(name)));
  }
  const isotp::Reassembler::Options options{.address = addresses_.isotp_address,
                                            .max_message = corpus_limits::message_bytes};
  return channels_[name] = Channel{.reassembler = isotp::Reassembler(options)};
}

void Requests::add(const doip::Message& message, bool to_standard_port, Duration time) {
  if (message.type != doip::Type::diagnostic) return;
  auto addressed = doip::decode_addressed(message.payload);
  if (!addressed) return file_.warn("left out a DoIP diagnostic message with no data");
  // A board that is known by its CAN id alone takes nothing from DoIP.
  const bool wanted = addresses_.doip_target ? addressed->target == *addresses_.doip_target
                                             : to_standard_port && !addresses_.can_id;
  if (!wanted) {
    ++others_;
    if (count_ == 0) tally(name_of_target(addressed->target));
    return;
  }
  if (sole_target_ && *sole_target_ != addressed->target) {
    file_.refuse(fmt::format("there are requests to {} and to {}", name_of_target(*sole_target_),
                             name_of_target(addressed->target)),
                 "choose one with --log-target");
  }
  sole_target_ = addressed->target;
  push(std::move(addressed->data), file_.place(), time);
}

void Requests::push(Bytes request, std::uint64_t place, std::optional<Duration> time) {
  end_burst();
  if (!start_) start_ = time;
  if (time) *time -= *start_;
  ready_.push_back({.source = file_.source(place), .content = {{}, std::move(request)}, .time = time});
  ++count_;
}

std::optional<Entry> Requests::take() {
  if (ready_.empty()) return std::nullopt;
  Entry entry = std::move(ready_.front());
  ready_.pop_front();
  return entry;
}

void Requests::tally(const std::string& address) {
  if (seen_.size() < addresses_tallied || seen_.contains(address)) ++seen_[address];
}

void Requests::finish() {
  for (const auto& [name, channel] : channels_) {
    if (channel.reassembler.in_progress())
      file_.warn(channel.first_place, "left out a request that the log ends inside");
  }
  file_.finish();
  end_burst();
  if (raw_count_ > 0) file_.note(count_of(raw_count_, "raw frame") + " on the listed ids");
  if (count_ == 0 && raw_count_ > 0) return file_.note(count_of(others_, "frame") + " on other ids left out");
  if (count_ == 0) refuse_as_empty();
  std::string to = channels_.empty() ? "" : name_of(*addresses_.can_id);
  if (sole_target_) to += (to.empty() ? "" : " and ") + name_of_target(*sole_target_);
  file_.note(fmt::format("{} to {}, and {} to other addresses", count_of(count_, "request"), to,
                         count_of(others_, "frame or message", "frames or messages")));
}

void Requests::refuse_as_empty() const {
  std::string cause = file_.shown_name() + " holds no request";
  if (addresses_.can_id) cause += " to " + name_of(*addresses_.can_id);
  if (addresses_.isotp_address)
    cause += fmt::format(" with the address byte 0x{:02X}", *addresses_.isotp_address);
  if (addresses_.doip_target)
    cause += (addresses_.can_id ? " or " : " to ") + name_of_target(*addresses_.doip_target);
  if (seen_.empty()) throw UsageError(cause, "check that it is a log of ISO-TP or unencrypted DoIP traffic");
  if (!addresses_.can_id && !addresses_.doip_target)
    cause = file_.shown_name() + " is a bus log, and the board has no address on a bus";

  // The busiest come first. On a vehicle those are cyclic frames, and diagnostic ids are the highest of the
  // rest.
  std::vector<std::pair<std::string, std::uint64_t>> shown(seen_.rbegin(), seen_.rend());
  const auto rest = shown.begin() + std::min<std::ptrdiff_t>(busiest_shown, std::ssize(shown));
  std::ranges::stable_sort(shown, std::greater(), [](const auto& tallied) { return tallied.second; });
  std::sort(rest, shown.end(), std::greater());
  shown.resize(std::min(shown.size(), busiest_shown + highest_shown));
  std::string addresses;
  for (const auto& [address, count] : shown)
    addresses += fmt::format("{}{} ({})", addresses.empty() ? "" : ", ", address, format_count(count));
  throw UsageError(fmt::format("{}. It has traffic to {}{}", cause, addresses,
                               seen_.size() > shown.size() ? " and more" : ""),
                   "say which is the board with --log-id or --log-target");
}

std::unique_ptr<EntrySource> open_bus_log(std::unique_ptr<LogReader> reader, LogFile& file) {
  return std::make_unique<BusLog>(std::move(reader), file);
}

}  // namespace feeler
