#include "host/core/diagnostics.hpp"

#include <algorithm>
#include <array>

namespace feeler {
namespace {

using enum Selector;

constexpr std::array obd_services = std::to_array<Service>({
    {0x01, "obd-current-data", local_id, true},
    {0x02, "obd-freeze-frame", local_id, true},
    {0x03, "obd-stored-dtcs", none, true},
    {0x04, "obd-clear-dtcs"},
    {0x05, "obd-oxygen-sensor-results", local_id, true},
    {0x06, "obd-monitoring-results", local_id, true},
    {0x07, "obd-pending-dtcs", none, true},
    {0x08, "obd-control-operation", local_id},
    {0x09, "obd-vehicle-information", local_id, true},
    {0x0a, "obd-permanent-dtcs", none, true},
});

constexpr std::array uds_services = std::to_array<Service>({
    {0x10, "diagnostic-session-control", sub_function},
    {0x11, "ecu-reset", sub_function},
    {0x14, "clear-diagnostic-information"},
    {0x19, "read-dtc-information", sub_function, true},
    {0x22, "read-data-by-identifier", identifier, true},
    {0x23, "read-memory-by-address", memory, true},
    {0x24, "read-scaling-data-by-identifier", identifier, true},
    {0x27, "security-access", sub_function},
    {0x28, "communication-control", sub_function},
    {0x29, "authentication", sub_function},
    {0x2a, "read-data-by-periodic-identifier"},
    {0x2c, "dynamically-define-data-identifier", sub_function},
    {0x2e, "write-data-by-identifier", identifier},
    {0x2f, "input-output-control-by-identifier", identifier},
    {0x31, "routine-control", routine},
    {0x34, "request-download"},
    {0x35, "request-upload"},
    {0x36, "transfer-data"},
    {0x37, "request-transfer-exit"},
    {0x38, "request-file-transfer"},
    {0x3d, "write-memory-by-address", memory},
    {0x3e, "tester-present", sub_function, true},
    {0x83, "access-timing-parameter", sub_function},
    {0x84, "secured-data-transmission"},
    {0x85, "control-dtc-setting", sub_function},
    {0x86, "response-on-event", sub_function},
    {0x87, "link-control", sub_function},
});

constexpr std::array kwp_services = std::to_array<Service>({
    {0x10, "start-diagnostic-session", sub_function},
    {0x11, "ecu-reset", sub_function},
    {0x12, "read-freeze-frame-data", none, true},
    {0x13, "read-diagnostic-trouble-codes", none, true},
    {0x14, "clear-diagnostic-information"},
    {0x17, "read-status-of-dtcs", none, true},
    {0x18, "read-dtcs-by-status", none, true},
    {0x1a, "read-ecu-identification", local_id, true},
    {0x20, "stop-diagnostic-session"},
    {0x21, "read-data-by-local-identifier", local_id, true},
    {0x22, "read-data-by-common-identifier", identifier, true},
    {0x23, "read-memory-by-address", none, true},
    {0x26, "set-data-rates"},
    {0x27, "security-access", sub_function},
    {0x28, "disable-normal-message-transmission"},
    {0x29, "enable-normal-message-transmission"},
    {0x2c, "dynamically-define-local-identifier", local_id},
    {0x2e, "write-data-by-common-identifier", identifier},
    {0x2f, "input-output-control-by-common-identifier", identifier},
    {0x30, "input-output-control-by-local-identifier", local_id},
    {0x31, "start-routine-by-local-identifier", local_id},
    {0x32, "stop-routine-by-local-identifier", local_id},
    {0x33, "request-routine-results-by-local-identifier", local_id},
    {0x34, "request-download"},
    {0x35, "request-upload"},
    {0x36, "transfer-data"},
    {0x37, "request-transfer-exit"},
    {0x38, "start-routine-by-address"},
    {0x39, "stop-routine-by-address"},
    {0x3a, "request-routine-results-by-address"},
    {0x3b, "write-data-by-local-identifier", local_id},
    {0x3d, "write-memory-by-address"},
    {0x3e, "tester-present", none, true},
    {0x81, "start-communication"},
    {0x82, "stop-communication"},
    {0x83, "access-timing-parameters"},
    {0x85, "control-dtc-setting"},
    {0x86, "response-on-event"},
});

template <std::size_t Size>
constexpr auto with_obd(const std::array<Service, Size>& own) {
  std::array<Service, obd_services.size() + Size> all;
  std::ranges::copy(own, std::ranges::copy(obd_services, all.begin()).out);
  return all;
}
constexpr auto all_uds = with_obd(uds_services);
constexpr auto all_kwp = with_obd(kwp_services);

constexpr auto code_names = std::to_array<std::pair<std::uint8_t, std::string_view>>({
    {0x10, "general reject"},
    {0x11, "service not supported"},
    {0x12, "sub-function not supported"},
    {0x13, "wrong length or format"},
    {0x14, "reply too long"},
    {0x21, "busy"},
    {0x22, "conditions not correct"},
    {0x24, "request sequence error"},
    {0x31, "request out of range"},
    {0x33, "security access denied"},
    {0x34, "authentication required"},
    {0x35, "invalid key"},
    {0x36, "too many attempts"},
    {0x37, "time delay not expired"},
    {0x70, "upload or download not accepted"},
    {0x71, "transfer suspended"},
    {0x72, "programming failure"},
    {0x73, "wrong block counter"},
    {0x78, "response pending"},
    {0x7e, "sub-function not in this session"},
    {0x7f, "service not in this session"},
    {0x80, "service not in this session"},
});

}  // namespace

std::span<const Service> services_of(Protocol protocol) {
  if (protocol == Protocol::uds) return all_uds;
  return all_kwp;
}

Service service_of(Protocol protocol, std::uint8_t id) {
  const auto services = services_of(protocol);
  const auto found = std::ranges::find(services, id, &Service::id);
  return found != services.end() ? *found : Service{.id = id};
}

bool has_suppress_bit(Protocol protocol, std::uint8_t id) {
  const Selector selector = service_of(protocol, id).selector;
  return protocol == Protocol::uds && (selector == sub_function || selector == routine);
}

Bytes audible(Protocol protocol, ByteView request) {
  Bytes loud(request);
  if (request.size() < 2) return loud;
  if (has_suppress_bit(protocol, byte_at(request, 0))) loud[1] = static_cast<char>(loud[1] & ~suppress_bit);
  if (protocol == Protocol::kwp && request == "\x3e\x02") loud[1] = 1;
  return loud;
}

bool is_seed_request(ByteView request) {
  return request.size() >= 2 && byte_at(request, 0) == sid::security_access && byte_at(request, 1) % 2 == 1;
}

bool is_key(ByteView request) {
  return request.size() >= 2 && byte_at(request, 0) == sid::security_access && byte_at(request, 1) % 2 == 0;
}

bool is_key_for(ByteView seed_request, ByteView key) {
  return is_seed_request(seed_request) && is_key(key) &&
         ((byte_at(seed_request, 1) + 1) & ~suppress_bit) == (byte_at(key, 1) & ~suppress_bit);
}

bool starts_transfer(ByteView request) {
  return !request.empty() &&
         (byte_at(request, 0) == sid::request_download || byte_at(request, 0) == sid::request_upload);
}

bool is_transfer_step(ByteView request) {
  return !request.empty() && byte_at(request, 0) >= sid::request_download &&
         byte_at(request, 0) <= sid::transfer_exit;
}

bool is_within_transfer(const Sequence& requests) {
  const auto last = std::find_if(requests.rbegin(), requests.rend(), is_transfer_step);
  return std::ranges::any_of(requests, starts_transfer) && byte_at(*last, 0) != sid::transfer_exit;
}

std::optional<std::uint8_t> code_of(ByteView reply) {
  if (reply.size() < 3 || byte_at(reply, 0) != sid::negative_reply) return std::nullopt;
  return byte_at(reply, 2);
}

std::string_view name_of_code(std::uint8_t code) {
  const auto* const found = std::ranges::find_if(code_names, [&](auto row) { return row.first == code; });
  return found != code_names.end() ? found->second : "";
}

bool is_session_code(std::uint8_t code) {
  return code >= nrc::sub_function_not_in_session && code <= nrc::kwp_not_in_session;
}

}  // namespace feeler
