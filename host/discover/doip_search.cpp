// Finds DoIP entities, and the logical addresses that each routes to.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/endian.hpp"
#include "base/error.hpp"
#include "host/discover/searches.hpp"

namespace feeler {
namespace {

using doip::Type;

constexpr auto identification_type = static_cast<Type>(1), announcement_type = static_cast<Type>(4);
constexpr std::uint8_t any_version = 0xFF, routing_activated = 0x10;
constexpr std::size_t vin_size = 17, largest_batch = 32;
constexpr std::uint8_t unknown_target = 0x03, out_of_memory = 0x05;

/// A connection on which routing is active.
class Entity {
 public:
  Entity(Discovery& discovery, const DoipNetwork& network, Endpoint endpoint, DoipSettings settings)
      : discovery_(discovery),
        clock_(discovery.clock),
        network_(network),
        endpoint_(std::move(endpoint)),
        settings_(std::move(settings)) {}

  /// Tries the addresses that testers usually have, if it does not take the given one.
  void activate() {
    const Ranges sources{
        {{settings_.source, settings_.source}, {0xE80, 0xE80}, {0xE00, 0xE01}, {0xEF0, 0xEF5}}};
    for (const std::uint32_t source : sources.numbers()) {
      settings_.source = static_cast<std::uint16_t>(source);
      const auto code = connect();
      if (code == routing_activated) return;
      if (code != 0x00 && code != 0x02) break;
    }
    // The channel waits for a confirmation, and puts each refusal into words.
    settings_.source = network_.settings.source;
    stream_.reset();
    open_doip(clock_, network_.connect(endpoint_), settings_);
    reconnect();
  }

  void find_ecus(std::optional<std::uint16_t> announced) {
    if (!own_address_) own_address_ = announced;
    // The ranges that ISO 13400-2 leaves to makers.
    Ranges ranges = discovery_.addresses.value_or(Ranges{{{0x0001, 0x0DFF}, {0x1000, 0x7FFF}}});
    if (own_address_ && !discovery_.addresses)
      ranges.parts.insert(ranges.parts.begin(), {*own_address_, *own_address_});
    std::vector<std::uint32_t> targets = ranges.numbers();
    std::erase_if(targets, [&](std::uint16_t target) {
      return doip::is_functional(target) || target == settings_.source;
    });
    sweep(targets);
    stream_.reset();
    for (const std::uint16_t target : answering_) add(target);
  }

 private:
  std::optional<std::uint8_t> connect() {
    stream_.reset();
    stream_ = network_.connect(endpoint_);
    decoder_ = doip::Decoder(1 << 16);
    if (!settings_.activation) return routing_activated;
    activation_code_.reset();
    write(Type::activation_request,
          doip::activation_request(settings_.source, *settings_.activation, settings_.activation_oem));
    read_until(clock_.now() + settings_.ack_timeout, [&] { return activation_code_.has_value(); });
    return activation_code_;
  }

  void reconnect() {
    if (connect() != routing_activated)
      throw LinkError(endpoint_.text() + " no longer activates DoIP routing",
                      "check that no other tester is connected");
  }

  void write(Type type, Bytes payload) {
    stream_->write(encode(doip::Message{type, std::move(payload), settings_.version}));
  }

  void read_until(Time deadline, const std::function<bool()>& is_enough) {
    while (!is_enough()) {
      decoder_.feed(stream_->read(deadline));
      while (const auto message = decoder_.next()) take(*message);
      if (clock_.now() >= deadline) return;
    }
  }

  void take(const doip::Message& message) {
    const auto addressed = doip::decode_addressed(message.payload);
    if (message.type == Type::alive_request)
      write(Type::alive_response, doip::alive_response(settings_.source));
    if (!addressed) return;
    if (message.type == Type::activation_response) {
      own_address_ = addressed->target;
      activation_code_ = byte_at(addressed->data, 0);
    } else if (message.type == Type::diagnostic_ack || message.type == Type::diagnostic_refusal) {
      ++acknowledged_;
      const std::uint8_t code = byte_at(addressed->data, 0);
      is_overloaded_ = is_overloaded_ || (message.type == Type::diagnostic_refusal && code == out_of_memory);
      refuses_unknown_ =
          refuses_unknown_ || (message.type == Type::diagnostic_refusal && code == unknown_target);
    } else if (message.type == Type::diagnostic && answers_presence(addressed->data) &&
               asked_.contains(addressed->source) && answering_.size() <= largest_batch * 8) {
      answering_.insert(addressed->source);
    }
  }

  /// False if the entity could not take so many at once.
  bool ask_all(std::span<const std::uint32_t> batch) {
    acknowledged_ = 0;
    is_overloaded_ = false;
    try {
      for (const std::uint16_t target : batch) {
        discovery_.pass(Protocol::uds, presence_request);
        asked_.insert(target);
        write(Type::diagnostic, encode(doip::Addressed{settings_.source, target, Bytes(presence_request)}));
      }
      // An entity that is silent about unknown addresses gets its requests at a steady rate.
      const Duration wait =
          refuses_unknown_ || asked_.size() <= largest_batch ? discovery_.timeout : batch.size() * 500us;
      read_until(clock_.now() + wait, [&] { return acknowledged_ >= batch.size(); });
      return !is_overloaded_ && (!refuses_unknown_ || acknowledged_ >= batch.size());
    } catch (const LinkError&) {  // NOLINT(bugprone-empty-catch): it may hang up on an unknown address
    }
    reconnect();
    return false;
  }

  void sweep(std::span<const std::uint32_t> targets) {
    const auto await_replies = [&] { read_until(clock_.now() + discovery_.timeout, [] { return false; }); };
    std::size_t most = largest_batch;
    for (std::size_t done = 0; done < targets.size() && !discovery_.is_stopped;) {
      discovery_.progress("addresses behind " + endpoint_.text(), done, targets.size());
      const std::size_t size = std::min(done == 0 ? 1 : most, targets.size() - done);
      if (ask_all(targets.subspan(done, size)) || size == 1) {
        done += size;
      } else {
        most = 1;
      }
      if (done == 1) await_replies();
      if (answering_.size() >= largest_batch && answering_.size() + largest_batch >= done) {
        discovery_.note(endpoint_.text() + " answers at every address, so only the first is kept");
        answering_ = {static_cast<std::uint16_t>(targets.front())};
        return;
      }
    }
    await_replies();
  }

  void add(std::uint16_t target) {
    settings_.target = target;
    FoundEcu ecu{.name = fmt::format("ecu-{:04x}", target),
                 .keys = {{"target", fmt::format("{:#06x}", target)},
                          {"source", fmt::format("{:#06x}", settings_.source)},
                          {"version", std::to_string(settings_.version)}},
                 .address = endpoint_.text()};
    discovery_.add(std::move(ecu), *open_doip(clock_, network_.connect(endpoint_), settings_));
  }

  Discovery& discovery_;
  Clock& clock_;
  const DoipNetwork& network_;
  Endpoint endpoint_;
  DoipSettings settings_;
  std::unique_ptr<Stream> stream_;
  doip::Decoder decoder_;
  std::optional<std::uint8_t> activation_code_;
  std::optional<std::uint16_t> own_address_;
  std::set<std::uint16_t> asked_, answering_;
  std::size_t acknowledged_ = 0;  ///< of the batch
  bool is_overloaded_ = false, refuses_unknown_ = false;
};

}  // namespace

Bytes identification_request() { return encode(doip::Message{identification_type, {}, any_version}); }

void find_on_doip(Discovery& discovery, const DoipNetwork& network,
                  const std::vector<Datagram>& announcements) {
  struct Announced {
    std::uint8_t version = 0;
    std::optional<std::uint16_t> address{};
  };
  std::map<std::string, Announced> entities;
  for (const auto& [host, content] : announcements) {
    doip::Decoder decoder;
    decoder.feed(content);
    const auto message = decoder.next();
    if (!message || message->type != announcement_type || message->payload.size() < vin_size + 2) continue;
    const auto address = big_endian<std::uint16_t>(message->payload, vin_size);
    if (entities
            .emplace(host,
                     Announced{message->version <= 4 ? message->version : network.settings.version, address})
            .second) {
      discovery.note(fmt::format("the DoIP entity {:#06x} at {} announces the VIN {}", address, host,
                                 quote(message->payload.substr(0, vin_size))));
    }
  }
  if (entities.empty()) {
    discovery.note("no DoIP entity announced itself, so " + network.endpoint.text() + " is tried as one");
    entities[network.endpoint.host] = {network.settings.version};
  }

  for (const auto& [host, announced] : entities) {
    if (discovery.is_stopped) return;
    DoipSettings settings = network.settings;
    settings.version = announced.version;
    Entity entity(discovery, network, {host, network.endpoint.port}, settings);
    try {
      entity.activate();
      entity.find_ecus(announced.address);
    } catch (const LinkError& error) {
      if (entities.size() == 1) throw;
      discovery.note(error.what());
    }
  }
}

}  // namespace feeler
