#include "host/search/survey/survey.hpp"

#include "host/search/alphabet.hpp"
#include "host/search/guided/guided.hpp"
#include "tests/rigs/simulated_ecu.hpp"
#include "tests/support/catch.hpp"

namespace feeler::test {
namespace {

using Access = MapEntry::Access;

struct SurveyBench : EcuBench {
  std::unique_ptr<Strategy> survey;

  std::unique_ptr<Strategy> make() {
    const SearchOptions options{.alphabet = all_bytes(), .device = device->info()};
    return make_survey(options, make_guided(options));
  }
  const DiagnosticMap& map() const { return *survey->diagnostic_map(); }

  void run_until(const std::function<bool()>& done) {
    if (!survey) {
      start(true);
      survey = make();
    }
    for (;;) {
      const auto query = survey->next();
      REQUIRE(query);
      if (done()) return survey->take_back(*query);
      REQUIRE(ecu.wire.size() < 100'000);
      survey->take(runner->ask(*query));
    }
  }
  void map_services() {
    run_until([&] { return map().services_done; });
  }
  void map_identifiers() {
    run_until([&] {
      return map().services_done && std::ranges::all_of(map().sessions, [](const SessionMap& session) {
               return session.identifiers_tried == 0x10000;
             });
    });
  }

  /// Such as "10 1001 1003 19! 1906?", where ! is blocked and ? is present.
  std::string keys(std::size_t session, const std::function<bool(const Bytes&)>& wanted) const {
    std::string text;
    for (const auto& [key, entry] : map().sessions.at(session).entries) {
      if (!wanted(key)) continue;
      text += (text.empty() ? "" : " ") + to_hex(key);
      if (entry.access != Access::accepted) text += entry.access == Access::blocked ? "!" : "?";
    }
    return text;
  }
  std::string services(std::size_t session) const {
    return keys(session, [](const Bytes& key) { return key.size() <= 2; });
  }
  std::string identifiers(std::size_t session) const {
    return keys(session, [](const Bytes& key) { return key.size() == 3; });
  }
};

constexpr std::string_view by_default = "10 1001 1003 19 1901 1902 1904? 1906! 190a 1917! 22? 23! 3e 3e00";
constexpr std::string_view when_extended =
    "10 1001 1003 19 1901 1902 1904? 1906? 190a 1917 22? 23 2312 2324 3e 3e00";

}  // namespace

TEST_CASE_METHOD(SurveyBench,
                 "every allowed service and sub-function is mapped in 2,000 requests on the wire") {
  map_services();
  CAPTURE(ecu.wire.size());
  CHECK(ecu.wire.size() <= 2000);
  CHECK(services(0) == by_default);
  CHECK(services(1) == when_extended);
  CHECK(map().sessions[1].setup == extended());
  CHECK(map().sessions[1].entries.at(hex("19 17")).lengths == std::set<std::uint32_t>{4});
  CHECK(decode_map(encode_map(map())) == map());
  CHECK_THAT(describe(map()), contains("blocked: sub-function not in this session (0x7e)"));
}

TEST_CASE_METHOD(SurveyBench, "a faulty link gives the same map") {
  ecu.lose = ecu.repeat = ecu.late = 0.01;
  map_services();
  CHECK(services(0) == by_default);
  CHECK(services(1) == when_extended);
}

TEST_CASE_METHOD(SurveyBench, "identifiers are scanned several to a request, and the bug is found once") {
  map_identifiers();
  CHECK(identifiers(0) == "220104 22f186 22f18c 22f190 22f195");
  CHECK(identifiers(1) == "220104 222a51 22f186 22f18c 22f190 22f195 22fd10!");
  CHECK(ecu.wire.size() < 40'000);
  CHECK(ecu.server.modified == 0);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].reproducer.setup == extended());
  CHECK(findings[0].reproducer.inputs.at(0).starts_with(hex("19 17")));
}

TEST_CASE_METHOD(SurveyBench, "identifiers go singly to an ECU that reads only the first of several") {
  ecu.quirk = [&](const Bytes& request) {
    if (request.size() <= 3 || request[0] != '\x22') return false;
    ecu.reply(SimulatedEcu::truth({}, request.substr(0, 3)).value());
    return true;
  };
  run_until([&] { return map().sessions[0].identifiers_tried > 600; });
  CHECK(identifiers(0) == "220104 22f186 22f18c 22f190 22f195");
}

TEST_CASE_METHOD(SurveyBench, "sub-functions are found behind a length check that comes first") {
  ecu.quirk = [&](const Bytes& request) {
    if (request[0] != '\x19') return false;
    const bool has_it = request.size() >= 4 && request[1] == '\x42';
    const bool fits = request.size() == 5 || request.size() == 9;
    ecu.reply(has_it && fits                 ? hex("59 42")
              : request.size() < 4 || has_it ? hex("7F 19 13")
                                             : hex("7F 19 12"));
    return true;
  };
  map_services();
  CHECK(services(0) == "10 1001 1003 19 1942 22? 23! 3e 3e00");
  CHECK(map().sessions[0].entries.at(hex("19 42")).lengths == std::set<std::uint32_t>{5, 9});
}

TEST_CASE_METHOD(SurveyBench, "what the board file allows is mapped too, and nothing else") {
  for (const char* entry : {"ecu-reset", "routine-control 01 02 03"}) config.allowed.allow(entry);
  map_services();
  CHECK(map().sessions[0].entries.at(hex("11 01")).access == Access::accepted);
  CHECK(map().sessions[0].entries.at(hex("31")).access == Access::blocked);
  CHECK(map().sessions[1].entries.at(hex("31 01 02 03")).access == Access::accepted);
  CHECK(ecu.count(hex("31")) == ecu.count(hex("31 01 02 03")));
  CHECK(findings.empty());
}

TEST_CASE_METHOD(SurveyBench, "a restored survey carries on where it stood, with a query outstanding") {
  run_until([&] { return ecu.wire.size() > 400; });
  REQUIRE(survey->next());
  const Bytes saved = survey->save();
  survey = make();
  CHECK_FALSE(survey->restore(saved.substr(1)));
  REQUIRE(survey->restore(saved));
  map_services();
  CHECK(services(0) == by_default);
  CHECK(services(1) == when_extended);
  CHECK(ecu.count(hex("19 55")) == 2);
}

}  // namespace feeler::test
