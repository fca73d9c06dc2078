#include <zlib.h>

#include "host/formats/corpus/limits.hpp"
#include "tests/unit/corpus/reading.hpp"
#include "transports/doip/message.hpp"

namespace feeler::test {
namespace {

Bytes deflated(ByteView content) {
  uLongf size = compressBound(content.size());
  Bytes packed(size, 0);
  REQUIRE(compress(reinterpret_cast<Bytef*>(packed.data()), &size, data_of(content), content.size()) == Z_OK);
  return packed.substr(0, size);
}

Bytes gzipped(ByteView content) {
  const Bytes packed = deflated(content);
  return hex("1f 8b 08 00 00000000 00 03") + packed.substr(2, packed.size() - 6) +
         number(crc32(0, data_of(content), content.size()), 4) + number(content.size(), 4);
}

Bytes repeated(const Bytes& bytes, std::size_t times) {
  Bytes result;
  while (times-- > 0) result += bytes;
  return result;
}

Bytes blf_object(unsigned type, unsigned header_size, const Bytes& rest) {
  return "LOBJ" + number(header_size, 2) + number(1, 2) + number(16 + rest.size(), 4) + number(type, 4) +
         rest + Bytes(rest.size() % 4, 0);
}
Bytes blf_event(unsigned type, const Bytes& body, std::uint64_t ten_microseconds = 0) {
  return blf_object(type, 32, number(1, 8) + number(ten_microseconds, 8) + body);
}
Bytes blf_frame(Bytes data, std::uint64_t ten_microseconds = 0, unsigned flags = 0) {
  const std::size_t size = data.size();
  data.resize(8);
  return blf_event(1, number(1, 2) + number(flags, 1) + number(size, 1) + number(0x7e0, 4) + data,
                   ten_microseconds);
}
Bytes blf_container(ByteView content) {
  return blf_object(10, 16, number(2, 8) + number(content.size(), 8) + deflated(content));
}
Bytes blf_file(const Bytes& containers) {
  return "LOGG" + number(144, 4) + Bytes(8, 0) + number(144 + containers.size(), 8) + Bytes(120, 0) +
         containers;
}

Bytes capture(unsigned link_type, const std::vector<Bytes>& packets) {
  Bytes file =
      number(0xa1b2c3d4, 4) + hex("0200 0400") + Bytes(8, 0) + number(65535, 4) + number(link_type, 4);
  unsigned second = 0;
  for (const Bytes& packet : packets)
    file += number(++second, 8) + number(packet.size(), 4) + number(packet.size(), 4) + packet;
  return file;
}

Bytes can_packet(std::uint32_t id, const Bytes& data, bool big_endian) {
  return number(id, 4, big_endian) + number(data.size(), 4) + data;
}

constexpr unsigned raw_ip = 101;

Bytes tcp(std::uint32_t sequence, ByteView data, unsigned flags = 0x18, unsigned port = 50000) {
  return hex("4500") + number(40 + data.size(), 2, true) + hex("0000 4000 4006 0000 0a000001 0a000002") +
         number(port, 2, true) + number(13400, 2, true) + number(sequence, 4, true) + hex("00000000 50") +
         number(flags, 1) + hex("ffff 0000 0000") + Bytes(data);
}

Bytes diagnostic(const Bytes& data, std::uint16_t target = 0x1001) {
  return doip::encode(
      doip::Message{doip::Type::diagnostic, doip::encode(doip::Addressed{0x0e00, target, data})});
}

CorpusOptions for_doip() { return {.addresses = {.doip_target = 0x1001}}; }

}  // namespace

TEST_CASE("BLF objects may be cut between containers at any byte") {
  const Bytes fd64 =
      hex("01 09 0c 00") + number(0x7e0, 4) + Bytes(32, 0) + hex("00 09 2E 01 02 03 04 05 06 07");
  const Bytes objects = blf_frame(hex("02 3E 00")) + blf_event(65, "odd") +
                        blf_frame(hex("02 11 01"), 0, 0x80) + blf_event(101, fd64, 50'000);
  for (std::size_t cut = 0; cut <= objects.size(); ++cut) {
    const Reading reading =
        read_content(blf_file(blf_container(objects.substr(0, cut)) + blf_container(objects.substr(cut))));
    REQUIRE(reading.inputs == Sequence{hex("3E 00"), hex("2E 01 02 03 04 05 06 07 00")});
    REQUIRE(reading.entries[1].time == 500ms);
  }
}

TEST_CASE("a binary log that is cut short is refused wherever the cut is") {
  const Bytes frame = blf_container(blf_frame(hex("02 3E 00")));
  const Bytes text = gzipped("can0 7E0#023E00\ncan0 7E0#023E80\n");
  for (const auto& [file, name] :
       {std::pair(blf_file(frame + frame), "a.blf"), std::pair(text, "a.gz"),
        std::pair(capture(227, {can_packet(0x7e0, hex("02 3E 00"), true)}), "a.pcap")}) {
    for (std::size_t size = 0; size + 3 < file.size(); ++size) {
      CAPTURE(name, size);
      CHECK_THROWS_WITH(read_content(file.substr(0, size), for_ecu(), name), contains(name));
    }
  }
}

TEST_CASE("a BLF log that was never closed gives all that was written whole, with a warning") {
  const Bytes first = blf_container(blf_frame(hex("02 3E 00")));
  const Bytes last = blf_container(blf_frame(hex("02 3E 01")) + blf_frame(hex("02 3E 02")));
  const Sequence all{hex("3E 00"), hex("3E 01"), hex("3E 02")};
  std::size_t most = 1;
  for (std::size_t size = 1; size + 3 < last.size(); ++size) {
    CAPTURE(size);
    const Reading reading = read_content(blf_file("") + first + last.substr(0, size));
    REQUIRE(reading.inputs.size() >= most);
    most = reading.inputs.size();
    CHECK(reading.inputs == Sequence(all.begin(), all.begin() + most));
    CHECK_THAT(reading.notes, contains("was not closed"));
  }
  CHECK(most == all.size());
}

TEST_CASE("what comes before the damage in a gzipped log can be had with --skip-broken") {
  CorpusOptions options = for_ecu();
  options.skip_broken = true;
  const Reading reading =
      read_content(gzipped("can0 7E0#023E00\n") + gzipped("can0 7E0#023E80\n") + "\x1f\x8b", options);
  CHECK(reading.inputs == Sequence{hex("3E 00"), hex("3E 80")});
  CHECK_THAT(reading.notes, contains("cut short"));
}

TEST_CASE("gzip that holds no log is a raw input, unless it is named as a packed file") {
  const Bytes packed = gzipped("some text");
  CHECK(read_content(packed).inputs == Sequence{packed});
  CHECK_THROWS_WITH(read_content(packed, {}, "a.tar.gz"), contains("unpacked content is not a log"));
}

TEST_CASE("bombs are refused") {
  const Bytes blanks = gzipped(Bytes(1 << 20, ' ') + "\n");
  CHECK_THROWS_WITH(read_content(gzipped("can0 7E0#023E00\n") + repeated(blanks, 1000)),
                    contains("200 times its size"));
  const Bytes filler = blf_container(blf_event(65, Bytes(1 << 20, 0)));
  CHECK_THROWS_WITH(read_content(blf_file(repeated(filler, 1000))), contains("200 times its size"));
  CHECK_THROWS_WITH(read_content(blf_file(blf_container(Bytes(corpus_limits::blf_object_bytes + 1, 0)))),
                    contains("more than the limit"));
  CHECK_THROWS_WITH(read_content(blf_file(blf_container("LOBJ" + number(32, 4) + number(0xffffffff, 8)))),
                    contains("the limit is"));
}

TEST_CASE("CAN ids in a capture are read in either byte order") {
  for (const bool big_endian : {false, true}) {
    const Bytes frame = can_packet(0x7e0, hex("02 3E 00"), big_endian);
    CHECK(read_content(capture(227, {frame})).inputs == Sequence{hex("3E 00")});
    CHECK(read_content(capture(113, {Bytes(14, 0) + hex("000c") + frame})).inputs == Sequence{hex("3E 00")});
    CHECK(read_content(gzipped(capture(276, {hex("000d") + Bytes(18, 0) + frame}))).inputs ==
          Sequence{hex("3E 00")});
  }
}

TEST_CASE("a frame that was captured going out and looped back counts once") {
  const Bytes rest = Bytes(12, 0) + hex("000c") + can_packet(0x7e0, hex("02 3E 00"), false);
  const Bytes out = hex("0004") + rest, back = hex("0005") + rest;
  CHECK(read_content(capture(113, {out, back, out, back, back})).inputs.size() == 3);
}

TEST_CASE("DoIP survives TCP that is cut anywhere, reordered, repeated and wrapped around") {
  const Bytes stream =
      diagnostic(hex("10 03")) + diagnostic(hex("11 01"), 0x2002) + diagnostic(hex("22 F1 90"));
  const std::uint32_t start = 0xfffffff0;
  for (std::uint32_t cut = 1; cut < stream.size(); ++cut) {
    const Bytes syn = tcp(start - 1, "", 2), first = tcp(start, stream.substr(0, cut)),
                second = tcp(start + cut, stream.substr(cut));
    for (const auto& packets : std::vector<std::vector<Bytes>>{
             {syn, second, first}, {first, first, second, first}, {syn, first, syn, tcp(start, stream)}}) {
      const Reading reading = read_content(capture(raw_ip, packets), for_doip());
      REQUIRE(reading.inputs == Sequence{hex("10 03"), hex("22 F1 90")});
      REQUIRE_THAT(reading.notes, !contains("left out"));
    }
  }
}

TEST_CASE("a gap in a TCP stream is reported, and the messages after it are kept") {
  const Bytes one = diagnostic(hex("22 00 01")), two = diagnostic(hex("22 00 02"));
  const Reading reading =
      read_content(capture(raw_ip, {tcp(0, one), tcp(15, one.substr(0, 13)), tcp(30, two)}), for_doip());
  CHECK(reading.inputs == Sequence{hex("22 00 01"), hex("22 00 02")});
  CHECK_THAT(reading.notes, contains("2 bytes of a DoIP stream"));
}

TEST_CASE("requests keep their order when a later connection follows one with a gap") {
  const Bytes one = diagnostic(hex("22 00 01")), two = diagnostic(hex("22 00 02")),
              three = diagnostic(hex("22 00 03"));
  const Reading reading = read_content(
      capture(raw_ip, {tcp(0, one), tcp(30, two), tcp(45, "", 0x11), tcp(0, three, 0x18, 50001)}),
      for_doip());
  CHECK(reading.inputs == Sequence{hex("22 00 01"), hex("22 00 02"), hex("22 00 03")});
}

TEST_CASE("VLAN tags and Ethernet padding are not data") {
  const Bytes header = Bytes(12, 1) + hex("8100 0005 0800");
  const Bytes message = diagnostic(hex("3E 00"));
  const Bytes file =
      capture(1, {header + tcp(0, message.substr(0, 2)) + Bytes(4, 0), header + tcp(2, message.substr(2))});
  CHECK(read_content(file, for_doip()).inputs == Sequence{hex("3E 00")});
}

TEST_CASE("with no address, DoIP requests are taken only if they all go to one target") {
  const Bytes one = diagnostic(hex("3E 00"));
  CHECK(read_content(capture(raw_ip, {tcp(0, one)}), {}).inputs == Sequence{hex("3E 00")});
  CHECK_THROWS_WITH(read_content(capture(raw_ip, {tcp(0, one + diagnostic(hex("11 01"), 2))}), {}),
                    contains("--log-target"));
}

}  // namespace feeler::test
