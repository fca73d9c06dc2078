#include "transports/can/socketcan.hpp"

#include <fmt/core.h>
#include <linux/can.h>
#include <linux/can/error.h>
#include <linux/can/raw.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace feeler {
namespace {

/// Room for all the frames of a long message, should they come while another task runs.
constexpr int receive_buffer_size = 1 << 20;

canid_t raw_id(CanId id) { return id.value | (id.extended ? CAN_EFF_FLAG : 0); }

class SocketCanBus final : public CanBus {
 public:
  SocketCanBus(RealClock& clock, std::string interface, std::optional<CanId> wanted, bool fd)
      : clock_(clock),
        interface_(std::move(interface)),
        socket_(::socket(PF_CAN, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, CAN_RAW)) {
    if (!socket_) {
      throw LinkError(fmt::format("cannot open {}: this kernel offers no SocketCAN ({})", interface_,
                                  std::strerror(errno)),
                      "load it with \"modprobe can_raw\", or use a serial adapter with slcan:PORT");
    }
    const auto index = static_cast<int>(::if_nametoindex(interface_.c_str()));
    if (index == 0) {
      throw LinkError(fmt::format("there is no CAN interface {}", quote(interface_)),
                      "\"feeler ports\" lists them");
    }
    set_option(SOL_CAN_RAW, CAN_RAW_FILTER,
               wanted ? can_filter{raw_id(*wanted), CAN_EFF_FLAG | CAN_RTR_FLAG | CAN_EFF_MASK}
                      : can_filter{0, CAN_RTR_FLAG});
    set_option(SOL_CAN_RAW, CAN_RAW_ERR_FILTER,
               can_err_mask_t{CAN_ERR_BUSOFF | CAN_ERR_RESTARTED | CAN_ERR_CRTL | CAN_ERR_TX_TIMEOUT});
    set_option(SOL_CAN_RAW, CAN_RAW_FD_FRAMES, 1);
    set_option(SOL_SOCKET, SO_RCVBUF, receive_buffer_size);
    sockaddr_can address{.can_family = AF_CAN, .can_ifindex = index};
    if (::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
      throw LinkError(fmt::format("{} is not a CAN interface", interface_), "\"feeler ports\" lists them");
    }
    if ((ask(SIOCGIFFLAGS).ifr_flags & IFF_UP) == 0) fail(ENETDOWN);
    if (fd && ask(SIOCGIFMTU).ifr_mtu < static_cast<int>(CANFD_MTU)) {
      throw LinkError(fmt::format("{} is not set up for CAN FD", interface_),
                      "add \"dbitrate 2000000 fd on\" to its \"ip link set\" command");
    }
  }

  std::string name() const override { return interface_; }

  /// The driver takes the carrier away too, which shows a bus that was off before we came.
  bool is_off() const override {
    return off_ || (ask(SIOCGIFFLAGS).ifr_flags & (IFF_UP | IFF_RUNNING)) == IFF_UP;
  }

  bool send(const CanFrame& frame) override {
    canfd_frame raw{};
    raw.can_id = raw_id(frame.id);
    raw.len = static_cast<std::uint8_t>(frame.data.copy(reinterpret_cast<char*>(raw.data), sizeof raw.data));
    raw.flags = frame.fd && frame.bit_rate_switch ? CANFD_BRS : 0;
    if (::write(socket_.get(), &raw, frame.fd ? CANFD_MTU : CAN_MTU) >= 0) return true;
    if (errno != ENOBUFS && errno != EAGAIN && errno != EINTR) fail(errno);
    return false;
  }

  std::optional<CanFrame> receive(Time deadline) override {
    for (;;) {
      canfd_frame raw{};
      const ssize_t size = ::read(socket_.get(), &raw, sizeof raw);
      if (size < 0) {
        if (errno != EAGAIN && errno != EINTR) fail(errno);
        if (clock_.now() >= deadline) return std::nullopt;
        clock_.wait_readable(socket_.get(), deadline);
      } else if ((raw.can_id & CAN_ERR_FLAG) != 0) {
        take_error(raw);
      } else {
        off_ = false;
        return CanFrame{.id = {raw.can_id & CAN_EFF_MASK, (raw.can_id & CAN_EFF_FLAG) != 0},
                        .data = Bytes(view_of(raw.data, std::min<std::size_t>(raw.len, sizeof raw.data))),
                        .fd = size == CANFD_MTU};
      }
    }
  }

 private:
  template <class Value>
  void set_option(int level, int option, const Value& value) {
    if (::setsockopt(socket_.get(), level, option, &value, sizeof value) != 0) fail(errno);
  }

  ifreq ask(unsigned long question) const {
    ifreq request{};
    interface_.copy(request.ifr_name, IFNAMSIZ - 1);
    if (::ioctl(socket_.get(), question, &request) != 0) fail(errno);
    return request;
  }

  void take_error(const canfd_frame& raw) {
    if ((raw.can_id & CAN_ERR_BUSOFF) != 0) {
      off_ = true;
      ++stats_.faults["bus-off"];
    }
    if ((raw.can_id & CAN_ERR_RESTARTED) != 0) off_ = false;
    if ((raw.can_id & CAN_ERR_TX_TIMEOUT) != 0) ++stats_.faults["bus errors"];
    if ((raw.can_id & CAN_ERR_CRTL) == 0) return;
    // Controllers that recover in hardware report only their new state.
    if ((raw.data[1] & CAN_ERR_CRTL_ACTIVE) != 0) off_ = false;
    if ((raw.data[1] & (CAN_ERR_CRTL_RX_OVERFLOW | CAN_ERR_CRTL_TX_OVERFLOW)) != 0)
      ++stats_.faults["controller overruns"];
    if ((raw.data[1] & (CAN_ERR_CRTL_RX_PASSIVE | CAN_ERR_CRTL_TX_PASSIVE)) != 0)
      ++stats_.faults["bus errors"];
  }

  [[noreturn]] void fail(int error) const {
    if (error == ENETDOWN) {
      throw LinkError(
          fmt::format("{} is down", interface_),
          fmt::format("bring it up: ip link set {} up type can bitrate 500000 restart-ms 100", interface_));
    }
    throw LinkError(fmt::format("the link to {} broke: {}", interface_, std::strerror(error)),
                    "check that the adapter is connected");
  }

  RealClock& clock_;
  std::string interface_;
  Descriptor socket_;
  bool off_ = false;
};

}  // namespace

std::unique_ptr<CanBus> open_socketcan(RealClock& clock, const std::string& interface,
                                       std::optional<CanId> wanted, bool fd) {
  return std::make_unique<SocketCanBus>(clock, interface, wanted, fd);
}

}  // namespace feeler
