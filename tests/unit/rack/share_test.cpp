// Hosts that share a campaign, through a journal in memory and in simulated time.
#include "host/share/address.hpp"
#include "host/share/shared_findings.hpp"
#include "host/share/sharing.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/rack/lab.hpp"

namespace feeler::test {
namespace {

using Kind = SharedItem::Kind;

struct Server {
  std::vector<Bytes> messages;
  bool is_down = false;
  unsigned wipes = 0;

  void post(const SharedItem& item) { messages.push_back(encode_message({"peer", {item}})); }
  /// Of the items of these kinds, how often each is there.
  std::map<Bytes, unsigned> count(Kind kind) const {
    std::map<Bytes, unsigned> counts;
    for (const Bytes& message : messages) {
      const SharedMessage decoded = decode_message(message).value();
      for (const SharedItem& item : decoded.items) {
        if (item.kind == kind) ++counts[item.content];
      }
    }
    return counts;
  }
};

class MemoryJournal final : public Journal {
 public:
  MemoryJournal(Clock& clock, Server& server) : clock_(clock), server_(server) {}

  std::string name() const override { return "memory"; }
  Page read() override {
    reach();
    Page page{.is_first = std::exchange(wipes_, server_.wipes) != server_.wipes};
    if (page.is_first) next_ = 0;
    if (next_ < server_.messages.size()) page.messages = {server_.messages[next_++]};
    page.is_last = next_ == server_.messages.size();
    return page;
  }
  void append(const Bytes& message) override {
    reach();
    server_.messages.push_back(message);
  }

 private:
  void reach() {
    clock_.sleep_for(2ms);
    if (server_.is_down) throw LinkError("the server is down", "");
  }

  Clock& clock_;
  Server& server_;
  std::optional<unsigned> wipes_;
  std::size_t next_ = 0;
};

void share_for(Lab& lab, Server& server, Duration time) {
  lab.options.limits.time = time;
  Campaign& campaign = lab.open();
  Sharing sharing(campaign, std::make_unique<MemoryJournal>(lab.clock, server), "lab");
  Task exchange = lab.clock.spawn([&] { sharing.run(); });
  campaign.run();
  sharing.finish();
  exchange.join();
}

void share_together(Lab& a, Lab& b, Server& server, Duration time) {
  Task other = a.clock.spawn([&] { share_for(b, server, time); });
  share_for(a, server, time);
  other.join();
}

/// What has to be the same on every host.
auto findings_of(const Lab& lab) {
  std::vector<std::tuple<std::string, std::string, Sequence, bool>> all;
  for (const Finding& finding : lab.findings())
    all.emplace_back(finding.signature, finding.firmware, finding.reproducer.messages(), finding.confirmed);
  return all;
}

Finding crash_on(const Input& input, const Setup& setup = {}) {
  return {.signature = "pc-00001234",
          .fault = {Fault::Cause::exception, bug_pc},
          .reproducer = {setup, input},
          .reproduced = 3,
          .attempts = 3,
          .confirmed = true,
          .board = "theirs",
          .firmware = "v1"};
}

TEST_CASE("a host that joins late gets the prefixes, valid inputs and findings, and confirms them") {
  SimulatedClock clock;
  Server server;
  Lab first(clock);
  Lab late(clock);
  first.add("a").bug = late.add("a").bug = "cab";
  share_for(first, server, 5s);
  REQUIRE(first.findings().size() == 1);
  CHECK_FALSE(server.count(Kind::prefix).empty());

  // Its own search could never spell them.
  late.options.search.alphabet = "d";
  share_for(late, server, 5s);
  for (const QueueEntry& entry : first.store->queue())
    CHECK(late.boards.front().ran.contains(entry.content.input()));
  share_for(first, server, 0s);
  CHECK(findings_of(first) == findings_of(late));
  CHECK(first.findings()[0].also_on == std::vector{"a @ " + late.store->get(key::host).value()});
  CHECK(read_roster(*first.store).size() == 2);
}

TEST_CASE("nothing is sent or run twice, also after a restart") {
  SimulatedClock clock;
  Server server;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  board.bug = "cab";
  for (int copy = 0; copy < 3; ++copy) server.post({Kind::valid, "v1", {}, "zzzzzz"});
  share_for(lab, server, 3s);
  const unsigned runs = board.ran["zzzzzz"];
  CHECK(runs > 0);
  share_for(lab, server, 3s);
  CHECK(board.ran["zzzzzz"] == runs);
  for (const Kind kind : {Kind::valid, Kind::prefix, Kind::finding}) {
    for (const auto& [content, count] : server.count(kind)) CHECK(count == (content == "zzzzzz" ? 3 : 1));
  }
}

TEST_CASE("hosts end with the same findings whatever the server does") {
  SimulatedClock clock;
  Server server;
  Lab a(clock);
  Lab b(clock);
  a.add("a", "v1").bug = "ab";
  b.add("b", "v2").bug = "ca";
  SECTION("it is down at first") {
    server.is_down = true;
    a.after(6s, [&] { server.is_down = false; });
  }
  SECTION("it loses everything before the other host has looked") {
    share_for(a, server, 3s);
    a.after(0s, [&] { server = {.wipes = 1}; });
  }
  SECTION("it is down for a whole run") {
    server.is_down = true;
    share_together(a, b, server, 3s);
    CHECK_THAT(a.notes, contains("carrying on alone") && contains("not everything has been shared"));
    server.is_down = false;
  }
  share_together(a, b, server, 10s);
  CHECK(a.findings().size() == 2);
  CHECK(findings_of(a) == findings_of(b));
  CHECK(a.campaign->status().totals.crashes == 2);
  CHECK(b.files_in("crashes") == 2);
}

TEST_CASE("what is learned on one firmware is not run on another") {
  SimulatedClock clock;
  Server server;
  Lab lab(clock);
  lab.add("a", "v2");
  server.post({Kind::valid, "v1", {}, "zzz"});
  server.post({.kind = Kind::finding, .content = encode_finding(crash_on("yyy"))});
  server.post({Kind::valid, "v2", {}, "xxx"});
  share_for(lab, server, 2s);
  const auto& ran = lab.boards.front().ran;
  CHECK((ran.contains("xxx") && !ran.contains("zzz") && !ran.contains("yyy")));
}

TEST_CASE("another host's token is tried") {
  SimulatedClock clock;
  Server server;
  Lab lab(clock);
  lab.options.search = {.alphabet = "printable", .seed = 1, .max_len = 12};
  const LabBoard& board = lab.add("a", "v1", 100us);
  server.post({Kind::token, "v1", {}, "quokka"});
  share_for(lab, server, 4s);
  CHECK(std::ranges::any_of(board.ran,
                            [](const auto& ran) { return ran.first.find("quokka") != Input::npos; }));
}

TEST_CASE("a board on another host tells a faulty board from a bug") {
  SimulatedClock clock;
  Server server;
  Lab a(clock);
  Lab b(clock);
  a.add("board").defect = "a";
  b.add("board");
  share_together(a, b, server, 6s);
  REQUIRE(a.findings().size() == 1);
  CHECK(a.findings()[0].is_board_fault());
  CHECK(findings_of(a) == findings_of(b));
  CHECK(a.files_in("crashes") + b.files_in("crashes") == 0);
}

TEST_CASE("nothing received passes the guard, as an input, a token, a set-up or a finding") {
  SimulatedClock clock;
  Server server;
  Lab lab(clock);
  LabBoard& board = lab.add("a");
  board.config.allows = [](ByteView input) { return input.find("zap") == ByteView::npos; };
  for (const Kind kind : {Kind::prefix, Kind::valid, Kind::token}) server.post({kind, "v1", {}, "zap"});
  server.post({Kind::valid, "v1", {"zap"}, "qqq"});
  Finding in_setup = crash_on("qqq", {"zap"});
  in_setup.signature = "other";
  for (const Finding& finding : {crash_on("zap"), in_setup})
    server.post({.kind = Kind::finding, .content = encode_finding(finding)});
  share_for(lab, server, 3s);

  for (const auto& [input, count] : board.ran) REQUIRE((input.find("zap") == Input::npos && input != "qqq"));
  CHECK(lab.campaign->status().totals.counters[counter::refused] > 0);
  CHECK(std::ranges::count_if(lab.findings(), &Finding::confirmed) == 2);
}

TEST_CASE("damaged messages, and findings that name a path or blame our board, do no harm") {
  SimulatedClock clock;
  Server server;
  Lab lab(clock);
  lab.add("a");
  lab.add("b");
  Finding escaping = crash_on("x");
  escaping.signature = "../../escaped";
  Finding blaming = crash_on("x");
  blaming.board = "a";
  server.post({.kind = Kind::finding, .content = encode_finding(escaping)});
  server.post({.kind = Kind::finding, .content = encode_finding(blaming)});
  server.post({.kind = Kind::boards, .content = "no roster"});
  server.messages.insert(server.messages.end(), {"", "not a FlatBuffer", encode_message({"../host", {}})});
  share_for(lab, server, 3s);

  CHECK_THAT(lab.notes, contains("dropped a message") && !contains("quarantine"));
  REQUIRE(lab.findings().size() == 1);
  CHECK(lab.findings()[0].board == "a @ peer");
  CHECK(std::distance(std::filesystem::directory_iterator(lab.folder.path()), {}) == 1);
}

TEST_CASE("a message survives the trip, and no damage to it is read out of bounds") {
  const SharedMessage sent{"lab-1",
                           {{Kind::valid, "v1", {"\x10\x03"}, Bytes("a\0b", 3)},
                            {.kind = Kind::finding, .content = encode_finding(crash_on("x"))}}};
  const Bytes bytes = encode_message(sent);
  REQUIRE(decode_message(bytes).value().items.at(0).hash() == sent.items[0].hash());
  Random random(1);
  unsigned dropped = 0;
  for (int round = 0; round < 5000; ++round) {
    Bytes damaged = bytes;
    random.pick(damaged) = static_cast<char>(random.next());
    const auto message =
        decode_message(round % 10 == 0 ? damaged.substr(0, random.below(bytes.size())) : damaged);
    const bool is_whole = message && message->items.size() == 2 && unpack_finding(message->items[1], "peer");
    dropped += is_whole ? 0 : 1;
  }
  CHECK(dropped > 1000);
}

TEST_CASE("accounts of a finding join to the same in any order") {
  std::vector<Finding> accounts{crash_on("long input"), crash_on("short"), crash_on("short"), crash_on("x")};
  accounts[0].not_on = {"c", "d"};
  accounts[1].board = "c";
  accounts[2].not_on = {"e"};
  accounts[3].confirmed = false;
  std::vector<std::size_t> order{0, 1, 2, 3};
  std::set<std::uint64_t> results;
  do {
    Finding all = accounts[order[0]];
    for (const std::size_t next : order) all = joined(all, accounts[next]);
    CHECK((all.confirmed && all.reproducer.inputs == Sequence{"short"} && all.not_on == Sequence{"d", "e"}));
    results.insert(news_value_of(all));
  } while (std::ranges::next_permutation(order).found);
  CHECK(results.size() == 1);
}

TEST_CASE("credentials come from the URL or the environment, and no message shows them") {
  std::map<std::string, std::string> variables;
  const auto parse = [&](const std::string& url) {
    return ShareAddress::parse(
        url, [&](const char* name) { return variables.contains(name) ? variables[name].c_str() : nullptr; });
  };
  const ShareAddress address = parse("tls://me:s3%2Fc/r@t@[::1]/night_1");
  CHECK((address.user == "me" && address.password == "s3/c/r@t"));
  CHECK(address.describe() == "tls://[::1]:4222/night_1");
  CHECK(parse("nats://s3cret@host:1/x").token == "s3cret");
  for (const char* url :
       {"http://me:s3cret@h/x", "nats://me:s3cret@h", "nats://me:s3cret@h:0/x", "nats://me:s3cret/x",
        "nats://h/x?password=s3cret", "nats://h/x?ca=/s3cret", "nats://h/a.b"}) {
    CHECK_THAT(message_of<UsageError>([&] { parse(url); }), contains("--share") && !contains("s3cret"));
  }
  CHECK(without_credentials("unexpected: nats://me:s3cret@h/x; mail a@b") ==
        "unexpected: nats://***@h/x; mail a@b");
  variables = {{"NATS_USER", "me"}, {"NATS_PASSWORD", "s3cret"}};
  CHECK(parse("nats://h/x").password == "s3cret");
  CHECK(parse("nats://you@h/x").user == "you");
}

}  // namespace
}  // namespace feeler::test
