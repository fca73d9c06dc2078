#include "analysis/concolic/explorer.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "analysis/concolic/extrapolator.hpp"
#include "analysis/concolic/frontier.hpp"
#include "analysis/concolic/resize.hpp"
#include "analysis/concolic/splicer.hpp"

namespace feeler::analysis {
namespace {

using Scope = PathCondition::Scope;

/// Bytes after the focus, in the first round. Each round has eight times more, to overflow buffers.
constexpr std::size_t first_padding = 8;
constexpr unsigned tries_per_edge = 6;
constexpr unsigned resizes_per_edge = 2;
constexpr unsigned forced_leads_per_edge = 2;
/// A resize counts as one more for each so much of its work.
constexpr std::uint64_t work_per_resize = 5'000'000;
/// Extrapolation gets one part in so many of the work, and so does resizing for an edge where it has failed.
constexpr std::uint64_t side_share = 20;
/// Extrapolation may have this much more when nothing else waits.
constexpr std::uint64_t extrapolation_allowance = 50'000'000;
constexpr std::size_t most_waiting_extrapolations = 4000;
/// For turns that lead to no new edge, Z3 gets one part in so many of the work, and this much more in the
/// first round. Each round has eight times more, so a program that is small enough for many gets all that it
/// needs.
constexpr std::uint64_t guessing_share = 10;
constexpr std::uint64_t first_guessing_allowance = 20'000'000;
/// Looking at the clock costs as much as a decision that needs no turn.
constexpr std::size_t decisions_per_look = 16;
constexpr unsigned most_repairs = 3;
constexpr unsigned longest_streak = 64;
constexpr unsigned idle_rounds = 2;
/// A splice counts as one more for each so many steps of its run, since one may set a loop's count to
/// billions.
constexpr std::uint64_t steps_per_splice = 20'000;
/// There are this many times more splices while they have found a seed more recently than the families have.
constexpr std::size_t splicing_boost = 8;

/// These keep the hashes of one input apart.
constexpr std::uint64_t offered_salt = 0x9e3779b97f4a7c15, repaired_salt = 0xbf58476d1ce4e5b9;

/// The more families there are, the more ways there are to join them.
constexpr std::size_t splices_per_family(std::size_t families) {
  return std::clamp<std::size_t>(8 * families, 30, 300);
}

std::uint64_t mix(std::uint64_t a, std::uint64_t b) { return Random(a * 0x100000001b3 + b).next(); }

std::size_t size_of_word(ByteView text) {
  return std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0; }) - text.begin();
}

/// The input with the keyword in place of a word of UTF-16. Empty unless a NUL stands beside the compared
/// byte.
Bytes with_wide_word(const Bytes& input, const Keyword& keyword) {
  const std::size_t start = keyword.position;
  const auto is_nul = [&](std::size_t at) { return at < input.size() && input[at] == 0; };
  if (!is_nul(start + 1) && !is_nul(start - 1)) return {};
  std::size_t last = start;
  while (is_nul(last + 1) && size_of_word(ByteView(input).substr(last + 2, 1)) == 1) last += 2;
  Bytes wide;
  for (const char c : keyword.text) wide += {c, '\0'};
  wide.pop_back();
  return Bytes(input).replace(start, last + 1 - start, wide);
}

/// A set of hashes in fixed memory, at the price of a few false members.
class Tried {
 public:
  bool contains(std::uint64_t key) const { return bits_[key % size]; }
  /// True if it was not there.
  bool add(std::uint64_t key) {
    if (contains(key)) return false;
    if (++count_ > size / 16) clear();
    return bits_[key % size] = true;
  }
  void clear() {
    bits_.assign(size, false);
    count_ = 0;
  }

 private:
  static constexpr std::size_t size = 1 << 27;
  std::vector<bool> bits_ = std::vector<bool>(size);
  std::size_t count_ = 0;
};

class Explorer {
 public:
  Explorer(Workbench& bench, const Weights& weights)
      : bench_(bench),
        weights_(weights),
        tries_(bench.program.edges.size()),
        extrapolator_(bench, [this](const Bytes& input, const Run& tried, std::size_t focus) {
          offer(input, tried, focus, 0);
        }) {}

  bool run() {
    frontier_.found_family({}, 0, 0);
    for (const Seed& seed : bench_.seeds())
      frontier_.found_family(seed.input, seed.input.size() - std::min<std::size_t>(seed.input.size(), 1), 0);
    for (unsigned round = 0, idle = 0; idle < idle_rounds && bench_.has_time(); ++round) {
      bench_.set_flags_raised(round % 2 == 1);
      const std::size_t before = frontier_.family_count();
      run_round();
      idle = frontier_.family_count() > before || round == 0 ? 0 : idle + 1;
      padding_ = std::min(8 * padding_, bench_.options.max_len);
      guessing_allowance_ = std::min(8 * guessing_allowance_, UINT64_MAX / 16);
      tried_.clear();
      extrapolator_.start_again();
      std::ranges::fill(tries_, 0);
      bench_.choose_bytes_with(&random_);
      frontier_.start_again();
    }
    bench_.choose_bytes_with(nullptr);
    return bench_.has_time();
  }

 private:
  /// One run that is being walked.
  struct Walk {
    const Lead& lead;
    const Bytes& input;
    const Run& run;
    Trail trail;
    /// For each branch, how many single bytes in a row it has just matched.
    std::unordered_map<CodeId, unsigned> streaks;
  };

  void run_round() {
    for (std::size_t splices = 0; bench_.has_time();) {
      const auto lead = frontier_.take();
      if (extrapolate(lead ? 0 : extrapolation_allowance) && !lead) continue;
      if (!lead && splices > splices_per_family(frontier_.family_count()) * frontier_.family_count()) return;
      const std::uint64_t before = bench_.runs();
      const bool is_urgent = lead && (lead->is_founder || lead->is_novel);
      if (is_urgent) extend(*lead);
      if (lead && !is_urgent) spend(dry_extending_, [&] { extend(*lead); });
      if (frontier_.has_urgent()) continue;
      const std::size_t boost = dry_splicing_ < dry_extending_ ? splicing_boost : 1;
      for (const std::size_t end = splices + boost * ((bench_.runs() - before) / 2 + 1);
           splices < end && bench_.has_time();)
        splices += 1 + spend(dry_splicing_, [&] { splice(); }) / steps_per_splice;
    }
  }

  /// Returns the work that the search took. `dry` is its work since it last found a seed.
  template <class Search>
  std::uint64_t spend(std::uint64_t& dry, const Search& search) {
    const std::size_t families = frontier_.family_count();
    const std::uint64_t before = bench_.work();
    search();
    const std::uint64_t work = bench_.work() - before;
    dry = frontier_.family_count() > families ? 0 : dry + work;
    return work;
  }

  void extend(const Lead& lead) {
    bench_.limit_memory();
    Bytes padded = lead.input;
    const std::size_t padding = lead.is_founder ? padding_ : first_padding;
    if (lead.is_founder || padded.size() < lead.focus + padding / 2) {
      const std::size_t wanted = (lead.is_founder ? padded.size() : lead.focus) + padding;
      padded.resize(std::min(wanted, bench_.options.max_len), filler);
    }
    walk(lead, padded);
    // A length field may allow no other size.
    if (lead.is_founder && padded != lead.input) walk(lead, lead.input);
  }

  void walk(const Lead& lead, const Bytes& input) {
    const Run run = bench_.run(input, Record::decisions);
    if (bench_.keep_if_new(input, run, lead.input.size()) && input != lead.input)
      frontier_.found_family(input, lead.focus, 0);
    if (lead.is_founder) splicer_.learn(lead.family, run, bench_.formulas);
    if (lead.is_founder && lead.is_novel && input == lead.input) make_room_where_stopped(lead, run);
    Walk walk{lead, input, run, Trail(bench_, input, run)};
    for (const Keyword& keyword : run.keywords) try_keyword(walk, keyword);
    for (std::size_t i = 0; i < run.decisions.size(); ++i) {
      if (i % decisions_per_look == 0 && !bench_.has_time()) return;
      const Decision& decision = run.decisions[i];
      walk.trail.walk_to(i);
      for (const Turn& turn : walk.trail.turns_at(decision)) try_turn(walk, decision, turn);
      if (decision.kind == Decision::Kind::branch) note_taken(walk, decision);
    }
    if ((lead.is_founder || lead.is_novel) && run.ending != Run::Ending::too_long) {
      to_extrapolate_.push_back(input);
      if (to_extrapolate_.size() > most_waiting_extrapolations) to_extrapolate_.pop_front();
    }
  }

  /// Takes the input that has waited longest, if extrapolation has had less than its share.
  bool extrapolate(std::uint64_t allowance) {
    const std::uint64_t before = bench_.work();
    if (to_extrapolate_.empty() || extrapolation_work_ > allowance + before / side_share) return false;
    const Bytes input = std::move(to_extrapolate_.front());
    to_extrapolate_.pop_front();
    bench_.limit_memory();
    extrapolator_.vary(input, bench_.run(input, Record::decisions));
    extrapolation_work_ += bench_.work() - before;
    return true;
  }

  /// Tells turns apart by their place, their callers and, for one byte, the values that take them.
  std::uint64_t key_of(const Decision& decision, const Turn& turn) {
    const Node node = bench_.formulas[turn.condition];
    const bool is_one_byte =
        node.has_one_variable() && node.lowest != length_variable && decision.kind != Decision::Kind::check;
    const std::uint64_t values =
        is_one_byte ? std::hash<ByteSet>()(bench_.formulas.satisfying(turn.condition)) : 0;
    return mix(mix(decision.at, decision.context), mix(turn.outcome, values));
  }

  /// Zero unless the decision is about a byte in focus. A loop that matches a key with repeated bytes
  /// makes the same turn many times over, so the length of the match so far is part of it. A forced lead
  /// tries again what its family has tried.
  std::uint64_t family_key_of(Walk& walk, const Decision& decision, std::uint64_t key) {
    if (bench_.formulas[decision.subject].highest <= walk.lead.focus ||
        decision.kind == Decision::Kind::check)
      return 0;
    const auto streak = walk.streaks.find(decision.at);
    const std::uint64_t owner = walk.lead.is_forced ? stable_hash(walk.lead.input) : walk.lead.family;
    return mix(mix(key, owner), streak == walk.streaks.end() ? 0 : streak->second);
  }

  void note_taken(Walk& walk, const Decision& decision) {
    const Turn taken{bench_.condition_for(decision.subject, decision.edge), decision.edge, decision.edge};
    const std::uint64_t key = key_of(decision, taken);
    tried_.add(key);
    tried_.add(family_key_of(walk, decision, key));
    const Node node = bench_.formulas[taken.condition];
    const bool is_match = node.has_one_variable() && bench_.formulas.satisfying(taken.condition).count() == 1;
    if (is_match && bench_.program.code[decision.at].op == Op::branch && is_keyed(decision)) {
      walk.streaks[decision.at] = std::min(walk.streaks[decision.at] + 1, longest_streak);
    } else {
      walk.streaks.erase(decision.at);
    }
  }

  /// Whether the branch compares with something that may change, and not with a constant.
  bool is_keyed(const Decision& decision) const {
    const Instruction& test = bench_.program.code[decision.at - (decision.at > 0 ? 1 : 0)];
    return is_comparison(test.op) && test.a >= 0 && test.b >= 0;
  }

  void try_turn(Walk& walk, const Decision& decision, const Turn& turn) {
    const bool is_wanted =
        turn.edge != no_id && !bench_.is_covered(turn.edge) && tries_[turn.edge] < tries_per_edge;
    const bool is_possible = walk.trail.may_allow(turn.condition);
    if (!is_wanted && !is_possible) return;
    const std::uint64_t key = key_of(decision, turn);
    const bool is_novel = is_possible && !tried_.contains(key);
    const std::uint64_t family_key = is_possible ? family_key_of(walk, decision, key) : 0;
    const bool is_new_here = family_key != 0 && tried_.add(family_key);
    if ((!is_wanted && !is_novel && !is_new_here) || !bench_.has_time()) return;
    if (is_wanted) ++tries_[turn.edge];
    if (is_novel) tried_.add(key);

    const std::uint64_t before = bench_.work();
    const bool may_guess = is_novel && guessing_work_ < guessing_allowance_ + before / guessing_share;
    const bool try_hard = (is_wanted || may_guess) && bench_.is_worth_solving(decision.at);
    Solved solved = walk.trail.solve(turn.condition, Scope::whole_path, try_hard);
    if (!is_wanted) guessing_work_ += bench_.work() - before;
    if (solved.status == Solution::Status::impossible && is_wanted && tries_[turn.edge] <= resizes_per_edge) {
      if (auto resized = resize(walk, decision, turn.edge))
        solved = {Solution::Status::solved, std::move(*resized)};
    }
    if (try_hard && is_possible && solved.status == Solution::Status::too_hard)
      bench_.note_too_hard(decision.at);
    if (try_hard && !is_wanted && solved.status == Solution::Status::impossible)
      bench_.note_impossible(decision.at);
    if (!solved && is_possible)
      solved = walk.trail.solve(turn.condition, Scope::single_bytes, is_wanted && try_hard);
    const bool is_forced = !solved && is_wanted;
    if (is_forced) solved = walk.trail.solve(turn.condition, Scope::goal_alone, false);
    if (!solved) return;

    const std::size_t position = bench_.formulas[decision.subject].highest;
    const std::size_t focus =
        position != length_variable ? position - 1 : std::min(walk.input.size(), solved.input.size());
    const double rarity = turn.edge != no_id ? -std::log2(weights_.probability[turn.edge]) : 0;
    if (!offer(solved.input, focus, rarity) && decision.kind != Decision::Kind::check) {
      if (is_novel || is_new_here) {
        frontier_.add({solved.input, focus, walk.lead.family, false, is_novel});
      } else if (is_forced && tries_[turn.edge] <= forced_leads_per_edge) {
        frontier_.add(
            {.input = solved.input, .focus = focus + 1, .family = walk.lead.family, .is_forced = true});
      }
    }
    if ((is_wanted && !bench_.is_covered(turn.edge)) || decision.kind == Decision::Kind::check)
      repair(walk, solved.input, focus, rarity);
  }

  std::optional<Bytes> resize(const Walk& walk, const Decision& decision, EdgeId edge) {
    const std::uint64_t before = bench_.work();
    const bool is_repeat = resizes_[edge] >= resizes_per_edge;
    if (is_repeat && repeated_resize_work_ > before / side_share) return std::nullopt;
    const auto goal = [&](Expr subject) { return bench_.condition_for(subject, edge); };
    auto resized = solve_resized(bench_, walk.input, decision, goal);
    resizes_[edge] += 1 + (bench_.work() - before) / work_per_resize;
    if (is_repeat) repeated_resize_work_ += bench_.work() - before;
    return resized;
  }

  /// The changed bytes may have broken an earlier test whose formula was out of reach, such as a checksum.
  void repair(const Walk& walk, Bytes input, std::size_t focus, double rarity) {
    if (!tried_.add(stable_hash(input, repaired_salt))) return;
    const Program& program = bench_.program;
    std::unordered_map<BlockId, EdgeId> taken;
    for (const EdgeId edge : walk.run.edges) {
      if (!taken.emplace(program.edges[edge].from, edge).second) taken[program.edges[edge].from] = no_id;
    }
    for (unsigned n = 0; n < most_repairs && bench_.has_time(); ++n) {
      const Run run = bench_.run(input, Record::decisions);
      const auto stray = std::ranges::find_if(run.decisions, [&](const Decision& decision) {
        const auto before =
            decision.edge != no_id ? taken.find(program.edges[decision.edge].from) : taken.end();
        return before != taken.end() && before->second != no_id && before->second != decision.edge;
      });
      if (stray == run.decisions.end()) return;
      Trail trail(bench_, input, run);
      for (std::size_t i = 0; i < std::min(input.size(), walk.input.size()); ++i) {
        if (input[i] != walk.input[i]) trail.keep_byte(i);
      }
      trail.walk_to(stray - run.decisions.begin());
      const Expr back = bench_.condition_for(stray->subject, taken[program.edges[stray->edge].from]);
      const Solved solved = trail.solve(back, Scope::whole_path, bench_.is_worth_solving(stray->at));
      if (solved.status == Solution::Status::too_hard) bench_.note_too_hard(stray->at);
      if (!solved || offer(solved.input, focus, rarity)) return;
      input = solved.input;
    }
  }

  /// Puts the keyword in place of the word that stands there, and over as many bytes as it has.
  void try_keyword(const Walk& walk, const Keyword& keyword) {
    const std::uint64_t key = mix(stable_hash(keyword.text), keyword.context);
    const bool is_novel = tried_.add(key);
    const bool is_new_here = (keyword.position >= walk.lead.focus || walk.lead.is_founder) &&
                             tried_.add(mix(key, walk.lead.family));
    if ((!is_novel && !is_new_here) || !bench_.has_time()) return;
    const std::size_t word = size_of_word(ByteView(walk.input).substr(keyword.position));
    const std::size_t focus = keyword.position + keyword.text.size();
    for (const std::size_t replaced : std::set{word, keyword.text.size()}) {
      const Bytes input = Bytes(walk.input).replace(keyword.position, replaced, keyword.text);
      if (input.size() > bench_.options.max_len) continue;
      if (!offer(input, focus, 8.0 * keyword.text.size()) && replaced == word)
        frontier_.add({input, focus, walk.lead.family, false, is_novel});
    }
    if (const Bytes wide = with_wide_word(walk.input, keyword);
        !wide.empty() && wide.size() <= bench_.options.max_len)
      offer(wide, focus + keyword.text.size() - 1, 8.0 * keyword.text.size());
    // What is compared may be a copy of the input's end, to which the program has added a sign.
    const std::size_t stem = size_of_word(keyword.text);
    if (is_novel && stem != 0 && stem < keyword.text.size() && focus <= bench_.options.max_len)
      offer(walk.input.substr(0, keyword.position) + keyword.text.substr(0, stem), keyword.position + stem,
            0);
  }

  void splice() {
    const Lead joined = splicer_.splice();
    if (joined.input.size() <= bench_.options.max_len) offer(joined.input, joined.focus, 0);
  }

  /// True if it is a new seed. Different turns often lead to one input, which is run once in a round.
  bool offer(const Bytes& input, std::size_t focus, double rarity) {
    return tried_.add(stable_hash(input, offered_salt)) && offer(input, bench_.run(input), focus, rarity);
  }
  bool offer(const Bytes& input, const Run& run, std::size_t focus, double rarity) {
    std::vector<EdgeId> new_edges;
    std::ranges::copy_if(run.edges, std::back_inserter(new_edges),
                         [&](EdgeId edge) { return !bench_.is_covered(edge); });
    if (!bench_.keep_if_new(input, run, focus + 1)) return false;
    frontier_.found_family(input, focus, rarity);
    if (!new_edges.empty() && input.size() > focus + 2 && bench_.seeds().back().input.size() > focus + 2)
      make_room(input, focus, rarity, new_edges);
    return true;
  }

  /// A seed that needs the bytes after its focus may be inside a token whose end is looked for first. Padding
  /// at the end gives the token no room to grow, so a second family gets its padding at the focus.
  void make_room(Bytes input, std::size_t focus, double rarity, std::span<const EdgeId> edges) {
    if (input.size() + first_padding > bench_.options.max_len) return;
    const Run run = bench_.run(input.insert(focus + 1, first_padding, filler));
    const auto is_taken = [&](EdgeId edge) { return std::ranges::count(run.edges, edge) > 0; };
    if (!std::ranges::all_of(edges, is_taken)) return;
    bench_.keep_if_new(input, run, focus + 1);
    frontier_.found_family(std::move(input), focus, rarity);
  }

  /// The same for a founder that is back for another round, and so has no focus, if its run has read ahead.
  void make_room_where_stopped(const Lead& lead, const Run& run) {
    std::size_t last = 0, furthest = 0;
    for (const Decision& decision : run.decisions) {
      const Variable variable = bench_.formulas[decision.subject].highest;
      if (variable != length_variable) furthest = std::max(furthest, last = variable);
    }
    if (last + 1 >= furthest || lead.input.size() + first_padding > bench_.options.max_len) return;
    frontier_.add({Bytes(lead.input).insert(last, first_padding, filler), last, lead.family, false, true});
  }

  Workbench& bench_;
  const Weights& weights_;
  Frontier frontier_;
  Tried tried_;
  std::vector<std::uint8_t> tries_;               ///< for each edge, in this round
  std::unordered_map<EdgeId, unsigned> resizes_;  ///< in all rounds
  std::uint64_t repeated_resize_work_ = 0;
  Extrapolator extrapolator_;
  std::deque<Bytes> to_extrapolate_;
  std::uint64_t extrapolation_work_ = 0;
  std::uint64_t guessing_work_ = 0, guessing_allowance_ = first_guessing_allowance;
  std::uint64_t dry_extending_ = 0, dry_splicing_ = 0;
  std::size_t padding_ = first_padding;
  Random random_{1};
  Splicer splicer_{frontier_, random_, bench_.options.max_len};
};

}  // namespace

bool explore(Workbench& bench, const Weights& weights) { return Explorer(bench, weights).run(); }

}  // namespace feeler::analysis
