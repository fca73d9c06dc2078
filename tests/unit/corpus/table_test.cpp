// Logs that are read by their columns: tables of CAN frames, and a logic analyser's UART exports.
#include <algorithm>
#include <utility>

#include "tests/support/folders.hpp"
#include "tests/unit/corpus/reading.hpp"

namespace feeler::test {
namespace {

constexpr std::string_view uart_headings = "Time [s],Value,Parity Error,Framing Error\n";

/// The same table with another separator, and each cell as `write` makes it.
std::string with_cells(std::string_view csv, char separator, std::string (*write)(std::string)) {
  std::string table, cell;
  for (const char c : csv) {
    if (c == ',' || c == '\n') {
      table += write(std::exchange(cell, {})) + (c == ',' ? separator : c);
    } else if (c != '"') {
      cell += c;
    }
  }
  return table;
}

/// One row for each value, all at one pace.
std::string uart_export(const std::vector<std::string>& values) {
  std::string text(uart_headings);
  for (std::size_t at = 0; at < values.size(); ++at) text += std::to_string(at) + "," + values[at] + "\n";
  return text;
}

}  // namespace

TEST_CASE("a table gives the same inputs and times with any separator, quotes or decimal mark") {
  const char* name = GENERATE("savvycan.csv", "kvaser.csv", "saleae.uart", "saleae-table.uart");
  const std::string csv = read_file(source_folder() / "tests/unit/corpus/samples" / name);
  const auto plain = [](std::string cell) { return cell; };
  const auto quoted = [](std::string cell) { return '"' + std::move(cell) + '"'; };
  const auto spaced = [](std::string cell) { return ' ' + std::move(cell); };
  const auto german = [](std::string cell) {
    std::ranges::replace(cell, '.', ',');
    return cell;
  };
  for (const std::string& table : {with_cells(csv, ';', german), with_cells(csv, '\t', plain),
                                   with_cells(csv, '|', plain), with_cells(csv, ',', quoted),
                                   with_cells(csv, ',', spaced), "sep=;\n" + with_cells(csv, ';', plain)}) {
    CAPTURE(table);
    const Reading reading = read_content(table, for_ecu(), "export.csv");
    REQUIRE(reading.inputs == Sequence{hex("22 F1 90"), hex("2E F1 90 01 02 03 04 05 06")});
    CHECK(reading.entries[1].time == 500ms);
  }
}

TEST_CASE("columns are found by their headings, in any order") {
  for (const char* table :
       {"id,D2,D0,D1\n0x7e0,00,02,3E\n", "```\nid,dlc,d0,d1,d2\n2016.0,3.0,0x02,0x3E,0.0\n```\n",
        "Data,Note,CAN ID\n02 3E 00,x,0x7E0\n", "id;dlc;payload\n7e0;3;023e00\n",
        "ID (dec),B0 (dec),B1 (dec),B2 (dec)\n2016,2,62,0\n",
        "timestamp,arbitration_id,extended,remote,error,dlc,data\n1.0,0x7e0,0,0,0,3,Aj4A\n"}) {
    CAPTURE(table);
    CHECK(read_content(table).inputs == Sequence{hex("3E 00")});
  }
}

TEST_CASE("Kvaser's flags are decimal, and the lines above its table say what the other numbers are") {
  const std::string table = "Time;Channel;id;Flags;DLC;Data0;Data1;Data2;Counter\n";
  // A request to send, the frame as it was sent, an error frame, and a frame of CAN FD.
  CHECK(read_content(table + "1;1;7e0;130;3;02;3e;00;1\n2;1;7e0;66;3;02;3e;00;2\n3;1;;34;;;;;3\n"
                             "4;1;7e0;65538;3;02;3e;80;4\n")
            .inputs == Sequence{hex("3E 00"), hex("3E 80")});
  const auto read_in = [&](const std::string& radix, std::uint32_t id) {
    return read_content("Format of data field;" + radix + "\nFormat of id field;" + radix + "\n" + table +
                            "1;1;768;2;3;2;16;3;1\n",
                        {.addresses = {.can_id = CanId::of(id)}});
  };
  CHECK(read_in("DEC", 0x300).inputs == Sequence{hex("10 03")});
  CHECK(read_in("HEX", 0x768).inputs == Sequence{hex("16 03")});
}

TEST_CASE("an export that came out empty is refused, but an empty input for a parser is sent") {
  for (const char* content : {"", "\xef\xbb\xbf\r\n"}) {
    CHECK_THROWS_WITH(read_content(content, for_ecu(), "drive.csv"), contains("is empty"));
    CHECK_THROWS_WITH(read_content(content, {.addresses = {.is_console = true}}, "putty.txt"),
                      contains("is empty"));
    CHECK(read_content(content, {}, "input.csv").inputs == Sequence{content});
  }
  CHECK_THAT(read_content("", {}, "input.csv").notes, contains("which is empty"));
}

TEST_CASE("a table's doubtful or damaged cell is refused with its line") {
  CHECK_THROWS_WITH(read_content("id,dlc,d0,d1,d2\n0x7e0,3,2,10,3\n"),
                    contains("log:2") && contains("hex or decimal"));
  CHECK_THROWS_WITH(read_content("id,dlc,data\n7.00E+00,3,023e00\n"),
                    contains("log:2") && contains("spreadsheet"));
  CHECK_THROWS_WITH(read_content("id,dlc,data\n#VALUE!,3,023e00\n"),
                    contains("log:2") && contains("not a CAN id"));
  CHECK_THROWS_WITH(read_content("id,dlc,data\n7e0,3,023e00\n7e0,3,02" + Bytes(99, 0)), contains("log:3"));
  CHECK_THROWS_WITH(read_content("id,dlc,data\n7e0,4,023e00\n"), contains("should have 4 data bytes"));
}

TEST_CASE("a UART export of text is parted at its line ends, in any notation") {
  for (const auto& values : std::vector<std::vector<std::string>>{
           {"0x41,,", "0x2C,,", "0x0D,,", "0x0A,,", "0x42,,", "0x20,,", "0x0D,,"},
           {"65,,", "44,,", "13,,", "10,,", "66,,", "32,,", "13,,"},
           {"A,,", "COMMA,,", "\\r,,", "\\n,,", "B,,", "' ',,", "\\r,,"}}) {
    CHECK(read_content(uart_export(values)).inputs == Sequence{"A,\r\n", "B \r"});
  }
}

TEST_CASE("a UART message with a framing error is left out aloud") {
  const Reading reading = read_content(uart_export({"0x41,,", "0x42,,Error", "0x0A,,", "0x43,,", "0x0A,,"}));
  CHECK(reading.inputs == Sequence{"C\n"});
  CHECK_THAT(reading.notes, contains("log:2") && contains("damaged byte"));
}

TEST_CASE("of a UART export with two channels, the user must name one") {
  const std::string both = "name,type,start_time,duration,data\nTX,data,1,1,0x41\nRX,data,2,1,0x42\n";
  CHECK_THROWS_WITH(read_content(both), contains("--log-channel"));
  CHECK(read_content(both, {.addresses = {.channel = "RX"}}).inputs == Sequence{"B"});
}

TEST_CASE("a log that feeler cannot read never passes for one raw input, unless that is asked for") {
  const auto [content, remedy] = GENERATE(table<Bytes, std::string>(
      {{"MDF     4.10    " + Bytes(48, 0), "can.logconvert"},
       {"10.001 can-a 7E0 > 02 10 03\n10.002 can-a 7E8 < 02 50 03\n10.003 can-a 7E0 > 02 3E 00\n",
        "export it as"},
       {"Time [s],Packet ID,MOSI,MISO\n0.1,0,0x01,0xFF\n", "export it as"}}));
  CHECK_THROWS_WITH(read_content(content), contains(remedy));
  CHECK(read_content(content, {.format = "raw"}).inputs == Sequence{content});
  const TemporaryFolder folder;
  CHECK(read_corpus(put(folder / "corpus/log", content).parent_path()).inputs == Sequence{content});
  CHECK(read_corpus(put(folder / "id:000001,orig:log", content)).inputs == Sequence{content});
}

TEST_CASE("inputs for a CSV parser stay raw") {
  for (const char* input : {"id,name,data\n1,Ann,x y\n", "time,state\n0.125,warm\n0.250,cold\n"})
    CHECK(read_content(input, for_ecu(), "input.csv").inputs == Sequence{input});
}

TEST_CASE("a log with nothing for the board lists its busiest ids first") {
  std::string log;
  for (int id = 700; id < 730; ++id) log += "can0 " + std::to_string(id) + "#021001\n";
  for (int count = 0; count < 5; ++count) log += "can0 641#023E00\n";
  CHECK_THROWS_WITH(read_content(log), contains("traffic to CAN id 0x641 (5), CAN id 0x729 (1)"));
}

}  // namespace feeler::test
