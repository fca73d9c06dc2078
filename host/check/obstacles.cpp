#include "host/check/obstacles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/words.hpp"

namespace feeler {
namespace {

constexpr std::size_t most_starts = 8, most_kinds = 16, most_valid_tried = 8;
constexpr std::size_t header_size = 6, longest_short_frame = 64, longest_padded = 4096, longest_checksum = 8;
/// A shorter message may well have no byte that can change.
constexpr std::size_t shortest_summed = 5, most_changes = 32;
constexpr std::size_t gauged_inputs = 32, gauged_bytes = 8;
/// Padding, which a parser may take for a length.
constexpr char short_length = '\x02', long_length = '\xfe';
/// Where all of these are taken alike, any byte is. Most are delimiters.
constexpr ByteView telling_bytes{"\0\n\r \";A0\x03\x7e\x80\xc0\xff", 13};

constexpr const char* checksum_remedy =
    "if so, declare it under [checksum] in the board file, give three valid samples with -i, or set it in "
    "the "
    "shim's fix_up hook";
constexpr const char* cap_remedy =
    "if real frames are longer, raise MAX_INPUT in port.c, or --max-len of `feeler serve`";

/// Up to `count` inputs with this verdict, from the shortest to the longest.
std::vector<Input> spread_of(const Survey& survey, Outcome outcome, std::size_t count) {
  const std::vector<Observation> all = survey.sample(outcome);
  std::vector<Input> inputs;
  for (std::size_t index = 0; index < all.size(); index += all.size() / count + 1)
    inputs.push_back(all[index].input);
  return inputs;
}

bool looks_like_text(ByteView input) {
  return std::ranges::all_of(input, [](unsigned char c) { return std::isprint(c) || std::isspace(c); });
}

class FrameExaminer {
 public:
  FrameExaminer(const Examinee& device, Survey& survey, const std::vector<Input>& samples,
                const std::optional<Framing>& declared)
      : device_(device), survey_(survey), samples_(samples), declared_(declared) {}

  FrameReport run() {
    for (const Input& start : starts()) find_end(start);
    if (survey_.count(Outcome::complete) == 0) repair_frames();
    check_cap();
    if (declared_ && declared_->checksum) {
      check_declared_checksum();
    } else if (!device_.info.fix_up) {
      check_for_checksum();
    }
    return report_;
  }

 private:
  bool is(Outcome outcome, const Input& input) { return survey_.run(input).outcome == outcome; }

  /// Those of `bytes` that leave the input incomplete when they stand between `prefix` and `tail`.
  Bytes open_among(ByteView bytes, const Input& prefix, const Bytes& tail = {}) {
    const std::vector<Result> results = survey_.sweep(prefix, bytes, tail);
    Bytes open;
    for (std::size_t index = 0; index < bytes.size(); ++index) {
      if (results[index].outcome == Outcome::incomplete) open += bytes[index];
    }
    return open;
  }

  /// Beginnings of frames. Short ones leave the length field to the padding.
  std::set<Input> starts() const {
    std::set<Input> all;
    std::size_t turn = 0;
    for (const Input& input : spread_of(survey_, Outcome::incomplete, 4 * most_starts)) {
      if (all.size() < most_starts) all.insert(input.substr(0, 1 + turn++ % header_size));
    }
    return all;
  }

  /// Pads `start`, and finds where the parser stops waiting.
  void find_end(const Input& start) {
    Input padded = start;
    padded.resize(std::min(survey_.max_input(), longest_short_frame), short_length);
    if (is(Outcome::incomplete, padded)) return;
    std::size_t open = std::min(start.size(), padded.size()), judged = padded.size();
    while (open + 1 < judged) {
      const std::size_t middle = (open + judged) / 2;
      (is(Outcome::incomplete, padded.substr(0, middle)) ? open : judged) = middle;
    }
    padded.resize(judged);
    if (judged > 2 && open_among(telling_bytes, padded.substr(0, judged - 1)).empty() &&
        open_among(telling_bytes, padded.substr(0, judged - 2)) == telling_bytes)
      counted_frames_.push_back({padded, survey_.run(padded)});
  }

  /// Walks into a header, and at each byte looks for a kind of frame that no byte at the cap can end.
  bool is_open_at_cap() {
    const std::size_t cap = survey_.max_input();
    Input header;
    while (cap <= longest_padded && header.size() < std::min(header_size, cap - 1)) {
      Bytes next = open_among(every_byte(), header);
      if (next.empty()) break;
      survey_.random().shuffle(next);
      const Bytes padding(cap - header.size() - 2, long_length);
      const Bytes open = open_among(next.substr(0, most_kinds), header, padding + long_length);
      if (!open.empty()) return open_among(every_byte(), header + open.front() + padding).size() == 256;
      header += next.front();
    }
    return false;
  }

  /// The survey bypasses what would make its frames valid.
  void repair_frames() {
    if (!declared_ && !device_.info.fix_up) return;
    std::vector<Input> frames;
    frames.reserve(counted_frames_.size());
    for (const Observation& frame : counted_frames_) frames.push_back(frame.input);
    for (const Outcome outcome : {Outcome::incorrect, Outcome::incomplete}) {
      for (const Input& input : spread_of(survey_, outcome, 2 * most_starts)) frames.push_back(input);
    }
    for (Input& frame : frames) {
      if (declared_)
        frame =
            declared_->wrap(frame.substr(0, frame.size() - std::min(frame.size(), declared_->overhead())));
      if (device_.ask(Query::single(frame)).front().outcome != Outcome::complete) continue;
      report_.valid = frame;
      return;
    }
  }

  void add(Obstacle::Kind kind, std::string what, const char* remedy) {
    report_.obstacles.push_back({kind, std::move(what), remedy});
  }

  void check_cap() {
    const std::size_t cap = survey_.max_input();
    const auto longest = std::ranges::max_element(samples_, {}, &Input::size);
    if (longest != samples_.end() && longest->size() > cap) {
      add(Obstacle::length_cap,
          fmt::format("a sample has {}, and the longest input that the board takes has {}",
                      count_of(longest->size(), "byte"), cap),
          cap_remedy);
    } else if ((!counted_frames_.empty() || survey_.count(Outcome::complete) == 0) && is_open_at_cap()) {
      // A comment or a line also stays open, but then no frame ends by its size.
      add(Obstacle::length_cap,
          fmt::format("some frames need more than the {} of the longest input", count_of(cap, "byte")),
          cap_remedy);
    }
  }

  /// The user's first, then the survey's longest.
  std::vector<Input> valid_inputs() {
    std::vector<Input> found = spread_of(survey_, Outcome::complete, most_valid_tried), valid;
    found.insert(found.end(), samples_.rbegin(), samples_.rend());
    for (; !found.empty() && valid.size() < most_valid_tried; found.pop_back()) {
      if (std::ranges::count(valid, found.back()) == 0 && is(Outcome::complete, found.back()))
        valid.push_back(found.back());
    }
    return valid;
  }

  void check_declared_checksum() {
    const std::vector<Input> valid = valid_inputs();
    if (!valid.empty() && std::ranges::none_of(valid, [&](const Input& input) {
          return declared_->unwrap(input).has_value();
        })) {
      add(Obstacle::likely_checksum, "the declared checksum fits none of the valid inputs",
          "correct its kind, byte order and start under [checksum]");
    }
  }

  /// Whether no bit can change, although the parser reads on past most changes.
  bool is_summed(const Input& valid) {
    if (valid.size() < shortest_summed || looks_like_text(valid)) return false;
    std::size_t tried = 0, unnoticed = 0;
    for (std::size_t at = 0; at + 1 < valid.size(); at += valid.size() / most_changes + 1, ++tried) {
      Input changed = valid;
      changed[at] = static_cast<char>(changed[at] ^ 1);
      if (is(Outcome::complete, changed)) return false;
      unnoticed += is(Outcome::incomplete, changed.substr(0, at + 1)) ? 1 : 0;
    }
    return 2 * unnoticed > tried;
  }

  /// A wrong checksum is one error, and lies at the end.
  bool are_rejected_alike() const {
    return !counted_frames_.empty() && std::ranges::all_of(counted_frames_, [&](const Observation& frame) {
      const std::size_t size = frame.input.size();
      return frame.result.detail == counted_frames_.front().result.detail &&
             frame.result.offset.value_or(size) + longest_checksum >= size;
    });
  }

  void check_for_checksum() {
    const std::vector<Input> valid = valid_inputs();
    if (valid.empty() && are_rejected_alike()) {
      add(Obstacle::likely_checksum,
          "frames are read to their end and then rejected, so they may have a checksum", checksum_remedy);
    } else if (!valid.empty() && !infer_framing(valid).checksum &&
               std::ranges::all_of(valid, [&](const Input& input) { return is_summed(input); })) {
      add(Obstacle::likely_checksum, "no byte of a valid input can change alone, so it may have a checksum",
          checksum_remedy);
    }
  }

  const Examinee& device_;
  Survey& survey_;
  const std::vector<Input>& samples_;
  const std::optional<Framing>& declared_;
  /// Frames that end by their size: any byte may come last but one, and none that comes last leaves them
  /// open.
  std::vector<Observation> counted_frames_;
  FrameReport report_;
};

}  // namespace

FrameReport examine_frames(const Examinee& device, Survey& survey, const std::vector<Input>& samples,
                           const std::optional<Framing>& declared) {
  return FrameExaminer(device, survey, samples, declared).run();
}

CounterGauge gauge_counter(const Examinee& device, Survey& survey) {
  std::vector<Input> inputs;
  for (const Outcome outcome : {Outcome::complete, Outcome::incomplete, Outcome::incorrect}) {
    for (const Input& input : spread_of(survey, outcome, gauged_inputs)) {
      if (!input.empty()) inputs.push_back(input);
    }
  }
  CounterGauge gauge;
  for (std::size_t turn = 0; turn < gauged_inputs && !inputs.empty(); ++turn) {
    // Inputs of one size that differ in one byte, which may send the parser another way.
    const Input& input = survey.random().pick(inputs);
    const std::size_t at = survey.random().below(input.size());
    Query query{.prefix = input.substr(0, at),
                .candidates = {input.substr(at, 1)},
                .tail = input.substr(at + 1),
                .wants = {.cycles = true},
                .raw = device.info.fix_up};
    while (query.candidates.size() < gauged_bytes)
      query.candidates.push_back(one_byte(survey.random().below(256)));
    const std::vector<Result> first = device.ask(query), second = device.ask(query);
    for (std::size_t index = 0; index < first.size(); ++index) {
      if (first[index].cycles && second[index].cycles)
        gauge.add(input.size(), *first[index].cycles, *second[index].cycles);
    }
  }
  return gauge;
}

}  // namespace feeler
