#include <sys/stat.h>

#include "host/formats/corpus/limits.hpp"
#include "tests/unit/corpus/reading.hpp"

namespace feeler::test {

TEST_CASE("a folder gives its files raw and in name order, subfolders included") {
  const TemporaryFolder top;
  put(top / "b.hex", "22 F1 90\n");
  put(top / "a", "");
  put(top / "c/größe 1", "deep");
  put(top / ".DS_Store", "hidden");
  const Reading reading = read_corpus(top.path());
  CHECK(reading.inputs == Sequence{"", "22 F1 90\n", "deep"});
  CHECK(reading.entries[2].source == top / "c/größe 1");
  CHECK_THAT(reading.notes, contains("left out 1 hidden file"));
}

TEST_CASE("AFL++ output gives each instance's queue, and says what it left out") {
  const TemporaryFolder top;
  put(top / "main/fuzzer_stats", "start_time : 1");
  put(top / "main/queue/id:000000,orig:a", "one");
  put(top / "main/queue/.state/auto_extras/auto_000000", "token");
  put(top / "main/crashes/README.txt", "text");
  put(top / "main/crashes/id:000000,sig:11", "boom");
  put(top / "second/queue/id:000000,sync:main", "two");
  put(top / "second/cmdline", "./target");
  const Reading reading = read_corpus(top.path());
  CHECK(reading.inputs == Sequence{"one", "two"});
  CHECK_THAT(reading.notes, contains("main/crashes: left out 1 finding"));
  CHECK(read_corpus(top / "main").inputs == Sequence{"one"});
  CHECK(read_corpus(top / "main/crashes").inputs == Sequence{"boom"});
}

TEST_CASE("a queue entry that has a set-up is read from sequences/, however it is named") {
  const TemporaryFolder top;
  put(top / "campaign.db", "");
  put(top / "queue/id:000000", "last");
  put(top / "sequences/id:000000.seq/0", "first");
  put(top / "sequences/id:000000.seq/1", "last");
  for (const char* path : {"", "queue", "queue/", "queue/id:000000"}) {
    const Reading reading = read_corpus(top / path);
    CHECK(reading.inputs == Sequence{"first", "last"});
    CHECK(reading.entries.size() == 1);
  }
}

TEST_CASE("a campaign gives its queue and then its findings, with sequences in step order") {
  const TemporaryFolder top;
  put(top / "campaign.db", "");
  put(top / "report.html", "");
  put(top / "queue/id:000000", "valid");
  put(top / "hangs/id:000000", "hang");
  for (const char* step : {"9", "10", "2"}) put(top / "crashes/id:000000.seq" / step, step);
  const Reading reading = read_corpus(top.path());
  CHECK(reading.inputs == Sequence{"valid", "2", "9", "10", "hang"});
  REQUIRE(reading.entries.size() == 3);
  CHECK_FALSE(reading.entries[0].is_sequence());
  CHECK(reading.entries[1].source_of(2) == top / "crashes/id:000000.seq/10");
  CHECK(read_corpus(top / "crashes/id:000000.seq/").entries.at(0).content.inputs.size() == 3);
}

TEST_CASE("a sequence that is empty or holds a stray file is refused") {
  const TemporaryFolder top;
  make_folders(top / "a.seq");
  CHECK_THROWS_WITH(read_corpus(top / "a.seq"), contains("is empty"));
  put(top / "a.seq/notes.txt", "");
  CHECK_THROWS_WITH(read_corpus(top / "a.seq"), contains("holds \"notes.txt\""));
}

TEST_CASE("pipes, broken links and loops in a folder are named and passed over") {
  const TemporaryFolder top;
  put(top / "input", "x");
  REQUIRE(::mkfifo((top / "pipe").c_str(), 0600) == 0);
  std::filesystem::create_symlink("nowhere", top / "broken");
  std::filesystem::create_directory_symlink(".", top / "loop");
  const Reading reading = read_corpus(top.path());
  CHECK(reading.inputs == Sequence{"x"});
  for (const char* name : {"pipe", "broken", "loop"})
    CHECK_THAT(reading.notes, contains(name + std::string(": left out")));
}

TEST_CASE("a missing path is refused before anything is read, and so is an oversized file later") {
  const TemporaryFolder top;
  CHECK_THROWS_WITH(open_corpus({top.path(), top / "missing"}), contains("missing: No such file"));
  std::filesystem::resize_file(put(top / "huge", ""), corpus_limits::input_bytes + 1);
  CHECK_THROWS_WITH(read_corpus(top.path()), contains("huge is larger than"));
}

TEST_CASE("a name keeps its accents and loses its control characters when shown") {
  CHECK(printable_name("größe\x1b[2J\xff\xc2\x9b\xe2\x82") == R"(größe\x1b[2J\xff\xc2\x9b\xe2\x82)");
}

}  // namespace feeler::test
