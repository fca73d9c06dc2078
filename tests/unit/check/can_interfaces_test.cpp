#include "tests/support/catch.hpp"
#include "transports/can/interfaces.hpp"

namespace feeler {
namespace {

TEST_CASE("only CAN interfaces are listed, with their state and driver") {
  const TemporaryFolder net;
  const auto add = [&](const Path& name, ByteView type, ByteView flags, ByteView mtu) {
    make_folders(net / name / "device");
    write_file(net / name / "type", type);
    write_file(net / name / "flags", flags);
    write_file(net / name / "mtu", mtu);
  };
  add("vcan0", "280\n", "0xc1\n", "72\n");
  add("eth0", "1\n", "0x1003\n", "1500\n");
  add("can0", "280\n", "0x40080\n", "16\n");
  std::filesystem::create_symlink("../../bus/usb/drivers/gs_usb", net / "can0/device/driver");

  const auto found = list_can_interfaces(net.path());
  REQUIRE(found.size() == 2);
  CHECK((found[0].name == "can0" && found[0].driver == "gs_usb" && !found[0].up && !found[0].fd));
  CHECK((found[1].name == "vcan0" && found[1].driver.empty() && found[1].up && found[1].fd));
  CHECK(list_can_interfaces(net / "missing").empty());
}

}  // namespace
}  // namespace feeler
