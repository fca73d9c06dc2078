#include "transports/gdb/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/endian.hpp"
#include "transports/busy_error.hpp"

namespace feeler::gdb {
namespace {

constexpr unsigned most_retries = 5, interrupt_signal = 2;
constexpr std::size_t most_noise = 4096, longest_document = 1 << 20;
/// A reset, or a scan for chips, takes longer than other requests.
constexpr int patience_for_commands = 4;
constexpr const char* check_port = "check that this is the server's GDB port, and not its telnet or Tcl port";

std::optional<std::uint32_t> hex_after(ByteView text, ByteView label) {
  const std::size_t at = text.find(label);
  std::uint32_t value = 0;
  if (at == ByteView::npos) return std::nullopt;
  const auto result = std::from_chars(text.data() + at + label.size(), text.data() + text.size(), value, 16);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

bool starts_with_code(ByteView packet, ByteView letters) {
  return packet.size() >= 3 && letters.find(packet[0]) != ByteView::npos && from_hex(packet.substr(1, 2));
}

/// Data has an even number of digits, so it cannot be taken for this.
bool is_error_reply(ByteView packet) {
  return packet.starts_with("E.") || (packet.size() == 3 && packet[0] == 'E');
}

}  // namespace

Client::Client(Clock& clock, std::unique_ptr<Stream> stream) : clock_(clock), stream_(std::move(stream)) {
  greet();
}

void Client::greet() {
  put("+");
  const Bytes features = request("qSupported:hwbreak+");
  // The protocol's default is about this, and the rest of a write packet takes up to 24 bytes.
  const std::size_t packet_size = std::clamp(hex_after(features, "PacketSize=").value_or(256), 64U, 1U << 16);
  most_bytes_ = (packet_size - 24) / 2 & ~std::size_t{3};
  has_memory_map_ = features.find("qXfer:memory-map:read+") != Bytes::npos;
  if (features.find("QStartNoAckMode+") != Bytes::npos && request("QStartNoAckMode") == "OK")
    acknowledges_ = false;
  identify();
  if (server_ == Server::black_magic) {
    monitor("swdp_scan");
    if (!request_stop("vAttach;1").empty())
      fail("finds no chip", "check the wiring and the power, and that the chip is not locked");
  }
  // QEMU writes no single register until this has been read.
  if (features.find("qXfer:features:read+") != Bytes::npos)
    description_ = transfer("features:read:target.xml");
  if (const Bytes reply = request_stop("?"); is_error_reply(reply)) {
    fail("cannot halt the CPU", "check the wiring and the power, and that the chip is not locked");
  } else if (!reply.empty()) {
    fail_nonsense("?", reply);
  }
}

void Client::identify() {
  if (request("qqemu.sstepbits").starts_with("ENABLE=")) {
    server_ = Server::qemu;
    return;
  }
  const std::string version = monitor("version").value_or("");
  if (version.find("Open On-Chip Debugger") != std::string::npos) server_ = Server::openocd;
  if (version.find("Black Magic") != std::string::npos) server_ = Server::black_magic;
}

std::string Client::transfer(std::string_view object) {
  for (std::string text; text.size() < longest_document;) {
    const Bytes part = request(fmt::format("qXfer:{}:{:x},{:x}", object, text.size(), most_bytes_));
    if (part.starts_with('l')) return text + part.substr(1);
    if (!part.starts_with('m') || part.size() == 1) break;
    text += part.substr(1);
  }
  return "";
}

// ---- Packets

void Client::fail(const std::string& cause, const std::string& remedy) {
  is_broken_ = true;
  throw LinkError(fmt::format("the GDB server at {} {}", name(), cause), remedy);
}

void Client::fail_nonsense(ByteView asked, ByteView reply) {
  fail(fmt::format("makes no sense: it answers {} with {}", quote(asked, 24), quote(reply, 40)), check_port);
}

void Client::fail_silent() {
  if (!noise_.empty()) fail("does not speak GDB's remote protocol: it sent " + quote(noise_, 40), check_port);
  if (was_heard_) fail("stopped answering", "look at its log, and start it again");
  is_broken_ = true;
  throw BusyError(fmt::format("the GDB server at {} takes the connection, but does not answer", name()),
                  "it is probably busy with another debugger: disconnect that one");
}

void Client::fail_closed() {
  if (!noise_.empty()) fail_silent();
  fail("closed the connection",
       was_heard_
           ? "look at its log, and start it again"
           : "it may be busy with another debugger, or the chip may be locked or unpowered: see its log");
}

void Client::put(ByteView bytes) {
  // Set until it has worked, since the task may be cancelled in the middle.
  const bool was_broken = std::exchange(is_broken_, true);
  if (was_broken) fail("is no longer connected", "look at its log, and start it again");
  try {
    stream_->write(bytes);
  } catch (const LinkError&) {
    fail_closed();
  }
  is_broken_ = false;
}

void Client::send(ByteView data) {
  last_sent_ = encode_packet(data);
  retries_ = 0;
  put(last_sent_);
}

std::optional<Bytes> Client::next_packet(Time deadline) {
  for (bool is_late = false;; is_late = clock_.now() >= deadline) {
    while (!events_.empty()) {
      Event event = std::move(events_.front());
      events_.pop_front();
      if (event.kind == Event::Kind::packet) {
        if (acknowledges_) put("+");
        was_heard_ = true;
        noise_.clear();
        return std::move(event.data);
      }
      noise_ += event.data;
      const bool can_retry = acknowledges_ && event.kind != Event::Kind::noise && ++retries_ <= most_retries;
      if (can_retry) put(event.kind == Event::Kind::refusal ? last_sent_ : "-");
      if (!can_retry && (event.kind == Event::Kind::damaged || noise_.size() > most_noise)) fail_silent();
    }
    if (is_late) return std::nullopt;
    try {
      std::ranges::move(decoder_.feed(stream_->read(deadline)), std::back_inserter(events_));
    } catch (const LinkError&) {
      fail_closed();
    }
  }
}

/// Stops and console output may come at any time.
bool Client::take_unasked(ByteView packet) {
  if (starts_with_code(packet, "WX"))
    fail("says that the target has gone", "check the probe's cable and the power");
  if (starts_with_code(packet, "ST")) {
    const bool is_trap = byte_at(*from_hex(packet.substr(1, 2)), 0) != interrupt_signal;
    stop_ = Stop{.is_trap = is_trap, .watched = hex_after(packet, "watch:")};
    return true;
  }
  if (!starts_with_code(packet, "O")) return packet == "O";
  if (console_.size() < most_noise) console_ += from_hex(packet.substr(1)).value_or("");
  return true;
}

Bytes Client::request(ByteView data, int patience) {
  send(data);
  const Time deadline = clock_.now() + patience * timeout_;
  while (auto packet = next_packet(deadline)) {
    if (!take_unasked(*packet)) return std::move(*packet);
    if (clock_.now() >= deadline) break;
  }
  fail_silent();
}

/// For a request whose answer is a stop. Returns any other answer, and otherwise nothing.
Bytes Client::request_stop(ByteView data) {
  stop_.reset();
  send(data);
  for (const Time deadline = clock_.now() + timeout_; !stop_;) {
    auto packet = clock_.now() < deadline ? next_packet(deadline) : std::nullopt;
    if (!packet) fail_silent();
    if (!take_unasked(*packet)) return packet->empty() ? "E.unsupported" : std::move(*packet);
  }
  return "";
}

// ---- Memory and registers

std::optional<Bytes> Client::try_read(std::uint32_t address, std::size_t size) {
  Bytes bytes;
  while (bytes.size() < size) {
    const std::size_t count = std::min(size - bytes.size(), most_bytes_);
    const Bytes asked = fmt::format("m{:x},{:x}", address + bytes.size(), count);
    const Bytes reply = request(asked);
    if (is_error_reply(reply)) return std::nullopt;
    const auto part = from_hex(reply);
    if (!part || part->empty() || part->size() > count) fail_nonsense(asked, reply);
    bytes += *part;
  }
  return bytes;
}

std::optional<std::uint32_t> Client::try_read_word(std::uint32_t address) {
  const auto bytes = try_read(address, 4);
  return bytes ? std::optional(little_endian<std::uint32_t>(*bytes, 0)) : std::nullopt;
}

Bytes Client::read(std::uint32_t address, std::size_t size) {
  if (auto bytes = try_read(address, size)) return std::move(*bytes);
  fail(fmt::format("cannot read memory at {:#010x}", address),
       "check the probe's cable and the power, and that the chip is not locked");
}

bool Client::try_write(std::uint32_t address, ByteView bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += most_bytes_) {
    const ByteView part = bytes.substr(at, most_bytes_);
    const Bytes asked = fmt::format("M{:x},{:x}:{}", address + at, part.size(), to_hex(part));
    const Bytes reply = request(asked);
    if (is_error_reply(reply)) return false;
    if (reply != "OK") fail_nonsense(asked, reply);
  }
  return true;
}

void Client::write(std::uint32_t address, ByteView bytes) {
  if (try_write(address, bytes)) return;
  fail(fmt::format("cannot write memory at {:#010x}", address),
       "check the probe's cable and the power, and that the chip is not locked");
}

std::vector<std::uint32_t> Client::registers(std::size_t count) {
  Bytes reply = request("g");
  if (is_error_reply(reply)) fail("cannot read the CPU's registers", "check that the chip is not locked");
  std::ranges::replace(reply, 'x', '0');  // a register that the server could not read
  const auto bytes = from_hex(reply);
  if (!bytes || bytes->size() < 4 * count) fail_nonsense("g", reply);
  std::vector<std::uint32_t> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = little_endian<std::uint32_t>(*bytes, 4 * i);
  return values;
}

void Client::set_register(unsigned number, std::uint32_t value) {
  const Bytes asked = fmt::format("P{:x}={}", number, to_hex(little_endian_bytes(value, 4)));
  if (const Bytes reply = request(asked); reply != "OK") fail_nonsense(asked, reply);
}

// ---- Running

bool Client::insert(Trigger trigger, std::uint32_t address, unsigned size) {
  const Bytes asked = fmt::format("Z{},{:x},{:x}", static_cast<int>(trigger), address, size);
  const Bytes reply = request(asked);
  if (reply != "OK" && !reply.empty() && !is_error_reply(reply)) fail_nonsense(asked, reply);
  return reply == "OK";
}

void Client::remove(Trigger trigger, std::uint32_t address, unsigned size) {
  const Bytes asked = fmt::format("z{},{:x},{:x}", static_cast<int>(trigger), address, size);
  if (const Bytes reply = request(asked); reply != "OK" && !is_error_reply(reply))
    fail_nonsense(asked, reply);
}

void Client::resume() {
  stop_.reset();
  send("c");
  is_running_ = true;
}

std::optional<Stop> Client::wait(Time deadline) {
  while (!stop_) {
    const auto packet = next_packet(deadline);
    if (packet && !take_unasked(*packet)) fail_nonsense("c", *packet);
    if (!stop_ && clock_.now() >= deadline) return std::nullopt;
  }
  is_running_ = false;
  return std::exchange(stop_, std::nullopt);
}

Stop Client::halt() {
  const bool asks = !stop_;
  if (asks) put("\x03");
  auto stop = wait(clock_.now() + timeout_);
  if (!stop) fail_silent();
  stop->was_asked = asks;
  return *stop;
}

Stop Client::step() {
  stop_.reset();
  send("s");
  is_running_ = true;
  const auto stop = wait(clock_.now() + 100ms);
  return stop ? *stop : halt();
}

std::optional<std::string> Client::monitor(std::string_view command) {
  console_.clear();
  const Bytes reply = request("qRcmd," + to_hex(command), patience_for_commands);
  if (reply.empty() || is_error_reply(reply)) return std::nullopt;
  return console_ += from_hex(reply).value_or("");
}

void Client::reset() {
  const bool worked = server_ == Server::black_magic
                          ? request_stop("vRun;").empty()
                          : monitor(server_ == Server::qemu ? "system_reset" : "reset halt").has_value();
  if (worked) return;
  fail("cannot reset the chip" + (console_.empty() ? "" : ", saying " + quote(console_, 200)),
       "check that the chip is not locked, or name the server's command as reset.monitor");
}

void Client::detach() { request("D"); }

}  // namespace feeler::gdb
