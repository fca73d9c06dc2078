#include "host/board/lease.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "base/printable.hpp"
#include "transports/busy_error.hpp"

namespace feeler {
namespace {

/// A serial port has a lock of its own, but only while it is open, and not during a power cycle. A
/// terminal server's port has none.
std::string lock_name_of(const BoardDraft& draft) {
  const bool is_private = draft.scheme.is_command || draft.address.find('{') != std::string::npos;
  const bool can_disturb = draft.root.has("power") || draft.root.has("flash") || draft.scheme.needs_lock;
  if (is_private || !can_disturb) return "";
  const bool is_path = draft.scheme.is_path && !draft.address.starts_with("usb=");
  // ECUs on one bus differ by their address on it.
  const auto& ecu = draft.board.log_addresses;
  return fmt::format("{}:{}:{}:{}", draft.scheme.name, is_path ? draft.late_path()() : draft.address,
                     ecu.can_id ? ecu.can_id->value : 0, ecu.doip_target.value_or(0));
}

}  // namespace

Lease::Lease(std::string board, std::string lock_name, std::function<void()> acquire,
             std::function<void()> release)
    : board_(std::move(board)),
      lock_name_(std::move(lock_name)),
      acquire_(std::move(acquire)),
      release_(std::move(release)) {}

Lease::~Lease() {
  try {
    if (owes_release_ && release_) release_();
  } catch (const std::exception& error) {
    std::fputs(fmt::format("feeler: {} was not released: {}\n", printable_name(board_), error.what()).c_str(),
               stderr);
  }
}

void Lease::take() {
  if (taken_) return;
  if (!lock_ && !lock_name_.empty()) lock();
  // A hook that is cut short may have got the board already. One that fails has not.
  const bool owed_before = std::exchange(owes_release_, true);
  try {
    if (acquire_) acquire_();
  } catch (const OverdueError& error) {
    throw BusyError(error.what(), "");
  } catch (const LinkError& error) {
    owes_release_ = owed_before;
    throw BusyError(error.what(), "");
  }
  taken_ = true;
}

/// An abstract socket's name needs no folder that every user can write, and ends with its process.
void Lease::lock() {
  Descriptor handle(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name = fmt::format("feeler-board-{:016x}", stable_hash(lock_name_));
  name.copy(address.sun_path + 1, name.size());
  if (::bind(handle.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
      errno == EADDRINUSE) {
    throw BusyError(fmt::format("{} is in use by another feeler, or is listed twice", printable_name(board_)),
                    "stop that feeler, or choose another board");
  }
  lock_ = std::move(handle);
}

std::shared_ptr<Lease> read_lease(const BoardDraft& draft) {
  const Settings hooks = draft.root.table("hooks");
  return std::make_shared<Lease>(draft.board.device.name, lock_name_of(draft),
                                 read_action(draft, hooks, "acquire", "acquire", 60s),
                                 read_action(draft, hooks, "release", "release", 60s));
}

}  // namespace feeler
