// The weights and limits of the guided search. `./dev bench search` shows the effect of a change.
#pragma once

#include <array>
#include <string_view>

namespace feeler::guided {

/// Something that the search does with this chance, wherever it could. `./dev bench ablation` switches
/// each off in turn, to show that it pays.
struct Technique {
  std::string_view name;
  double chance = 1;
};

/// How a campaign weighs the device's time against what each execution finds.
struct Pace {
  /// Havoc fills in until the queries in flight take the device this many times as long as the link.
  double margin;
  /// Results that outlast their query hold up all others, so counts that do are charged this many times over.
  double stall_charge;
};

namespace tuning {

// ---- Limits. With these, the model stays under about 20 MB

inline constexpr std::size_t most_marks = 1 << 19, least_state_limit = 64, most_states = 4096;
inline constexpr std::size_t most_nodes = 16000, least_nodes_of_state = 3, most_nodes_of_state = 64;
inline constexpr std::size_t most_closers = 8, longest_closer = 48, most_word_sites = 1024,
                             most_tokens = 1024;
inline constexpr std::size_t most_seeds = 1 << 16, most_heard_words = 4096, most_kept = 8192,
                             most_passing = 512, most_fresh = 2048;
/// By novelty: an input goes to the campaign's queue only while fewer than this many have been kept.
inline constexpr std::array<std::size_t, 3> queue_room{4 * most_kept, most_kept, 2048};

// ---- The corpus

inline constexpr float closer_decay = 0.95F, closer_base_score = 0.5F;
/// An input costs as much as if it had `base_size` more bytes.
inline constexpr double passing_pick_chance = 0.35, base_size = 12;

// ---- Recognising states

/// Of asking again for a sweep that shows a new state, once noise has been ruled out and before.
inline constexpr double audit_chance = 0.1, early_audit_chance = 0.7;
/// A sample of symbols is swept first if all of them would cost this many times more.
inline constexpr double worth_sampling = 1.5, full_sweep_chance = 0.25;
/// So many sweeps that reject nothing are sampled with one more byte, and after that one in so many.
inline constexpr std::size_t early_look_aheads = 16, look_ahead_sample = 8;
inline constexpr std::size_t most_blocked_retries = 32, longest_token = 32;
/// Tells strings and comments apart by the byte that opened them.
inline constexpr Technique text_openers{"text_openers"};
/// Learns bytes that left no choice as a token.
inline constexpr Technique forced_tokens{"forced_tokens"};
/// A place with a higher handicap is tried for keywords less often.
inline constexpr float state_word_handicap = 2, text_state_word_handicap = 6, name_word_handicap = 0.5F,
                       text_word_handicap = 8;

// ---- Exploring

/// Seeds that run before anything else. While more are waiting, each is only finished.
inline constexpr std::size_t early_seeds = 64;
/// Rounds of finishing a prefix, by its novelty.
inline constexpr std::array<unsigned, 4> closing_effort{12, 6, 3, 2};
inline constexpr unsigned seed_closing_effort = 48, most_seed_attempts = 4, repair_effort = 4,
                          most_steps = 12, most_sweeps_of_walk = 4;
/// Factors by which a state is picked less often.
inline constexpr float dead_end_cost = 64, narrow_cost = 32, explored_cost = 4, non_text_cost = 4,
                       text_cost = 1.5F, dead_text_cost = 8, similar_states_that_double = 8;
inline constexpr double shortest_prefix_chance = 0.15, unexplored_shortest_prefix_chance = 0.6;
/// Of finishing an unfinished prefix before walking on; blind is while nothing is valid.
inline constexpr double finish_first_chance = 0.5, blind_finish_first_chance = 0.15;
inline constexpr double keyword_step_chance = 0.15, keyword_in_text_chance = 0.03;
/// Bounds on the chance of looking past a rejected symbol.
inline constexpr double least_doubt = 0.02, least_doubt_of_offsets = 0.2, most_doubt = 0.25;
/// Takes a step that has always led to one state without asking.
inline constexpr Technique predicting{"predicting", 0.9};
/// Goes on with a name from earlier in the prefix.
inline constexpr Technique repeating_names{"repeating_names", 0.1};

// ---- Choosing the next symbol

/// Weights of untried symbols, by what is known of those like them.
inline constexpr float untried_group_weight = 16, untried_class_weight = 3, mixed_class_weight = 0.5F,
                       tried_class_weight = 0.05F;
/// Weights of tried symbols, by where they led.
inline constexpr float shortcut_weight = 6, known_step_weight = 0.3F, loop_weight = 0.15F;
/// Factors for bytes that are not text, in a text parser.
inline constexpr float untried_non_text = 0.05F, tried_non_text = 0.1F, small_byte_in_text = 0.5F,
                       other_byte_in_text = 0.02F;
/// In binary data small bytes may be lengths.
inline constexpr std::array<float, 8> small_byte_weights{8, 24, 12, 6, 6, 3, 3, 3};
inline constexpr float text_byte_in_binary = 0.3F, other_byte_in_binary = 0.15F;
/// While finishing a prefix.
inline constexpr float untried_closing_weight = 0.1F, unknown_distance = 12, closing_weight = 16,
                       closing_loop_cost = 4;
inline constexpr std::size_t keywords_in_a_query = 24;

// ---- Finishing a prefix

inline constexpr double other_last_symbol_chance = 0.1, skip_keywords_in_text_chance = 0.8,
                        needed_keyword_chance = 0.6, any_keyword_chance = 0.1;
inline constexpr double best_part_chance = 0.6, fill_field_chance = 0.5;
inline constexpr unsigned most_forced_steps = 16;
/// Takes the part of a closer that was accepted, which closes one level of nesting.
inline constexpr Technique partial_closers{"partial_closers", 0.8};
/// Repeats a name from the prefix, as an end tag must.
inline constexpr Technique closing_names{"closing_names", 0.3};
/// Puts a name from the prefix into a known closer.
inline constexpr Technique renamed_closers{"renamed_closers"};
inline constexpr Technique matching_brackets{"matching_brackets"};
/// Tries one symbol between the prefix and the suffix that finished its start.
inline constexpr Technique bridging{"bridging"};

// ---- Changing valid inputs

/// As `worth_sampling` and `full_sweep_chance`, for a sweep inside an input.
inline constexpr double worth_sampling_inside = 1.3, full_inside_chance = 0.3,
                        thorough_full_inside_chance = 3;
inline constexpr double near_focus_chance = 0.4, pure_insertion_chance = 0.45, prefix_as_base_chance = 0.03,
                        shared_name_chance = 0.6;
/// Cumulative chances of what fills a gap. The rest is a fragment of another input.
inline constexpr double fill_with_word = 0.25, fill_with_symbols = 0.35, fill_with_name = 0.42;
inline constexpr double bare_word_chance = 0.3, own_fragment_chance = 0.15, from_start_chance = 0.15,
                        to_end_chance = 0.2;
/// Cumulative chances of what a mutation does. The rest follows a valid input through its states.
inline constexpr double sweep_gap = 0.25, fill_gap = 0.55, fill_and_sweep_gap = 0.95;
inline constexpr double one_symbol_chance = 0.4, fill_before_chance = 0.7;
inline constexpr std::size_t filling_bytes = 64, most_exceptions = 8, vary_reach = 4, letters_of_a_name = 20;
/// Tries each keyword between two valid inputs.
inline constexpr Technique linking{"linking", 0.05};
/// Appends one valid input to another.
inline constexpr Technique joining{"joining", 0.1};
/// Finishes a mutation that no single symbol makes valid.
inline constexpr Technique repairing{"repairing", 0.15};
/// Follows a valid input through its states.
inline constexpr Technique studying{"studying"};
/// Follows the few symbols that break free text, as a backslash does.
inline constexpr Technique escapes{"escapes"};

// ---- Stretching

inline constexpr Technique boundary_numbers{"boundary_numbers", 0.12};
inline constexpr double unclosed_chance = 0.1, known_limit_chance = 0.1, without_digits_chance = 0.2;
inline constexpr double power_of_ten_chance = 0.15, type_limit_chance = 0.6, hex_chance = 0.15,
                        negative_chance = 0.25;

// ---- Keywords

/// A dictionary of up to this size is taken on trust. The words of a larger one are tested first.
inline constexpr std::size_t small_dictionary = 48, words_in_a_query = 48;
/// None, lower case, upper case, capitalised.
inline constexpr std::array<float, 4> letter_case_weights{0, 3, 1.5F, 0.3F};
/// Early is while one-letter stems are left.
inline constexpr double listed_word_chance = 0.9, early_listed_word_chance = 0.7;
/// On a place's handicap.
inline constexpr float judged_word_factor = 0.25F, unjudged_word_factor = 8, misleading_word_factor = 1.5F;

// ---- Shares of the device's time, for each kind of work while it has something to do

inline constexpr double seed_share = 100, unfinished_seed_share = 2, vary_share = 18, stretch_share = 8,
                        word_share = 20, timing_share = 8;
/// Exploring gets less after so many walks that finished nothing new.
inline constexpr double explore_share = 40, fruitless_explore_share = 15, fruitless_walks = 200;
/// Blind is while nothing is valid.
inline constexpr double survey_share = 20, blind_survey_share = 150;
inline constexpr double mutate_share = 25, blind_mutate_share = 3;

/// Havoc, scanning, enumeration and guessing checksums start after this many.
inline constexpr std::size_t warm_up_executions = 20000;

/// Of havoc and scanning, while they find as much for their time as the other work does.
inline constexpr double havoc_share = 160;
inline constexpr double unassisted_havoc_share = 20;
inline constexpr double scan_share = 80;
inline constexpr double uncounted_scan_share = 10;
/// Bounds on their part of the recent finds, and what one of their finds is worth.
inline constexpr double least_random_yield = 0.35;
inline constexpr double most_random_yield = 0.6;
inline constexpr double random_find_worth = 0.25;
/// Finds are compared after this much device time, and then fade.
inline constexpr double yield_seconds = 10;
inline constexpr double yield_decay = 0.8;
/// Guessing checksums gets less as it goes on failing; blind is while nothing is valid.
inline constexpr double enumerate_share = 60;
inline constexpr double checksum_share = 8, text_checksum_share = 2;
inline constexpr double blind_checksum_share = 30;
inline constexpr double checksum_attempts_that_halve = 20;
inline constexpr double hex_share = 20;

// ---- Keeping the device busy

inline constexpr Pace busy_pace{.margin = 2.3, .stall_charge = 30},
    sparing_pace{.margin = 1, .stall_charge = 1};
/// Batches of havoc that fill in between two other queries.
inline constexpr std::size_t most_fillers = 3;
/// Havoc does not fill in until other work has had this many times what its faults have cost.
inline constexpr double rest_after_faults = 6;
/// Following states pays most at first in a text parser, so it has the link to itself for so many executions.
inline constexpr std::size_t text_head_start = 50000;
/// The part of havoc's time on the device that its news may take on the link, and how fast that is steered
/// to.
inline constexpr double news_load = 0.2, news_level_step = 0.05, steepest_fall = 12;
/// Bytes on the link for one piece of news. A count that jitters must also be taken again.
inline constexpr double news_bytes = 7, jittery_news_bytes = 20;
inline constexpr double queries_remembered = 16;

// ---- Havoc

/// Of a parent from the corpus, and of one that is a state's prefix. The rest are from the population.
inline constexpr double valid_parent_chance = 0.25;
inline constexpr double state_parent_chance = 0.1;
inline constexpr double word_donor_chance = 0.25;
inline constexpr double text_mutation_chance = 0.7;
/// Of giving a parent with no checksum one that has been found elsewhere.
inline constexpr double other_checksum_chance = 0.1;
inline constexpr double window_chance = 0.7;
/// A batch should take the device this many times as long as its request takes the link.
inline constexpr double batch_margin = 3;
inline constexpr std::size_t least_batch = 32;
inline constexpr std::size_t most_batch = 256;
/// Up to two to the power of the depth changes are stacked.
inline constexpr std::size_t depths = 3;
/// Mutants get more changes, up to a limit, while too many of a sample of them have run before.
inline constexpr std::size_t most_extra_changes = 3, mutants_sampled = 32, most_sampled_repeats = 2;
/// If more than this many still have, another parent is taken.
inline constexpr std::size_t hopeless_repeats = 4;
inline constexpr std::size_t longest_donor = 32;
inline constexpr std::size_t longest_header = 8;
/// Without the assist: the bytes that most batches change, and the bytes of a batch on the link.
inline constexpr std::size_t mutation_window = 6;
inline constexpr std::size_t mutant_bytes = 90;
inline constexpr std::size_t assist_header_bytes = 14;
/// Keeps a valid mutant that shows nothing new in the corpus's changing pool.
inline constexpr Technique drifting{"drifting"};
/// Tests which byte of a header is the length, and tries that at its limits.
inline constexpr Technique proving_lengths{"proving_lengths"};
/// After so many tests, only half of the inputs get one.
inline constexpr double length_proofs_that_halve = 16;

// ---- The population

/// A member costs more by its size and its hits, to these powers, and less for each find.
inline constexpr double size_exponent = 2;
inline constexpr double rarity_exponent = 0.5;
inline constexpr double find_bonus = 0.1;
/// A group gets its full share of turns once it has a member for every so many groups.
inline constexpr double groups_for_each_member = 16;
inline constexpr double base_scans = 1;
/// The cheapest of this many members is picked.
inline constexpr std::size_t tournament_size = 6;
inline constexpr std::size_t most_members = 16384;

// ---- Skip rules

/// A byte that so many sweeps in a row have skipped is left out of all but one in so many queries.
inline constexpr std::size_t convincing_skips = 4, shunned_for_each_try = 32;
/// With so many such bytes, most mutants and words are skipped, so they keep only this part of their share.
inline constexpr std::size_t many_skipped_bytes = 24;
inline constexpr double share_among_skips = 0.1;

// ---- Scanning

/// Sweeps all the free bytes of an input at once.
inline constexpr Technique filling{"filling"};
/// Sweeps a run of equal bytes inside a rejected input, since a line may need several separators or digits.
inline constexpr Technique runs{"runs", 0.5};
inline constexpr std::size_t run_size = 10;
inline constexpr double valid_scan_chance = 0.25;
inline constexpr std::size_t longest_filled = 32;
inline constexpr std::size_t probes_in_a_query = 8;
/// Looks for a value that is slower by less than the jitter, in the mean of so many runs.
inline constexpr Technique averaging{"averaging"};
inline constexpr std::size_t runs_of_a_mean = 8, most_faint_leads = 4;
inline constexpr double least_mean_difference = 0.6;

// ---- Tracing

/// The lower share is for leads that cost more than this.
inline constexpr double trace_share = 250, stale_trace_share = 40, promising_lead_cost = 7;
inline constexpr std::size_t most_leads = 4096;
/// Up to so many symbols that take one time are each followed.
inline constexpr std::size_t most_cases = 26;
/// A fork with up to so many exits of its own is told from others by the byte before it too.
inline constexpr std::size_t narrow_fork = 3, most_known_forks = 256, most_fork_variants = 256;
/// A known fork shows in another that has this part of its exits.
inline constexpr double fork_overlap = 0.75;
/// A sweep jitters if more counts than this lie just below the usual one, or if two counts of one input may
/// differ by more than this.
inline constexpr std::ptrdiff_t most_stray_counts = 3;
inline constexpr unsigned steady_tolerance = 2;
/// What a lead costs for each doubling: of its size, of the variants of a known fork, of the bytes that a
/// narrow fork has come after, and of the longer contexts that it has had after one of those.
inline constexpr double lead_size_cost = 1.5, variant_lead_cost = 1.5, repeated_fork_cost = 0.3,
                        context_cost = 2;
/// And for being of these kinds.
inline constexpr double spare_lead_cost = 1.5, usual_exit_cost = 0.5, rejected_lead_cost = 3,
                        inner_lead_cost = 3;
/// A length is also followed with this value, which leaves room for a magic value.
inline constexpr std::size_t roomy_length = 12;
/// Fills the fields that a parser waits for with ones.
inline constexpr Technique ones{"ones"};
/// Where no byte stands out, so many are added to find the next place where one might.
inline constexpr std::size_t longest_padding = 24, most_padded_leads = 3;

// ---- Numbers in hex

inline constexpr std::size_t fewest_hex_digits = 4, most_hex_sites = 64;
/// Runs that are tried after one byte, while none of them has been a number.
inline constexpr std::size_t turns_of_an_opener = 8;

// ---- Cycle counts

inline constexpr Technique cycles{"cycles"};
/// The leading bits of a count that make it of medium novelty, and at most of low novelty.
inline constexpr std::size_t rough_cycle_bits = 4;
inline constexpr std::size_t most_cycle_bits = 12;
inline constexpr std::size_t slow_link_cycle_bits = 5;
/// Inputs of up to this size are told apart by their size too.
inline constexpr std::size_t sized_cycles = 16;
/// Inputs that run twice before the counter is judged, and in each later audit.
inline constexpr std::size_t early_audits = 512;
inline constexpr std::size_t audited_counts = 32;
inline constexpr std::size_t most_repeated_counts = 48;
/// The count of a longer input jitters by more than one branch takes.
inline constexpr std::size_t longest_jittery_scan = 24;
/// On a slow link, the device would stand idle while a longer one is sent again to confirm its count.
inline constexpr std::size_t longest_recounted = 64;
inline constexpr std::size_t most_branches = 32;
inline constexpr std::size_t longest_lead = 16;
/// Counts that are dear wait while following states has more finds than this in a second, but only for so
/// many seconds: a parser with many states gives such finds for hours.
inline constexpr double rich_find_rate = 2, longest_wait_of_counts = 120;
/// Of auditing a useful counter, and of giving a useless one another chance, in a batch.
inline constexpr double counter_audit_chance = 0.003;
inline constexpr double counter_retry_chance = 0.02;

// ---- Enumeration

/// The states of a text parser are surveyed up to prefixes of this size.
inline constexpr std::size_t deepest_survey = 8;
/// Every symbol is followed from a state that takes no more than so many.
inline constexpr std::size_t few_choices = 24;
/// A state is left once so many signs in a row have led to free text, as all do in a line of a console.
inline constexpr unsigned most_texts_surveyed = 6;
/// Short frames have their length in one of this many first bytes.
inline constexpr std::size_t length_places = 4;
inline constexpr std::size_t longest_enumerated_payload = 6;
/// Breadth-first search ends where a level is neither small nor at most this many times the last.
inline constexpr std::size_t small_level = 32;
inline constexpr std::size_t slow_growth = 4;
inline constexpr std::size_t most_enumerated = 1200;

// ---- Guessing checksums

inline constexpr std::size_t shortest_guessed_frame = 4;
inline constexpr std::size_t longest_guessed_frame = 64;
/// Other bodies that must pass with their own checksum, and fail with the frame's.
inline constexpr std::size_t checksum_proofs = 4;
/// If more kinds than this change the verdict, the place is no checksum.
inline constexpr std::size_t most_lucky_checksums = 8;
inline constexpr std::size_t most_checksum_tests = 12;
inline constexpr std::size_t most_checksums = 16;
inline constexpr std::size_t convincing_unsolved = 4;

// ---- Obstacles

/// Either is long enough to expect a valid input.
inline constexpr double patience_executions = 100000;
inline constexpr double patience_seconds = 30;

}  // namespace tuning
}  // namespace feeler::guided
