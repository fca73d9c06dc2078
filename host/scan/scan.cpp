#include "host/scan/scan.hpp"

#include <algorithm>

#include "host/scan/security_scan.hpp"

namespace feeler {
namespace {

using survey::Step;

/// Small enough for the largest group of identifiers to be found in a few tries.
constexpr std::size_t longest_scan_request = 256;

bool is_security_access(const Bytes& opening) { return byte_at(opening, 0) == sid::security_access; }

}  // namespace

Scan::Scan(Clock& clock, DeviceConfig board, CampaignStore& store, ScanOptions options)
    : clock_(clock),
      store_(store),
      options_(std::move(options)),
      guard_record_(std::make_shared<GuardRecord>()),
      ecu_(clock, with_stored_counts(std::move(board)), report_,
           [this](const Finding& finding) { take_finding(finding); }) {}

DeviceConfig Scan::with_stored_counts(DeviceConfig board) {
  guard_record_->sent = decode_counts(store_.get(key::requests_sent));
  guard_record_->on_count = [this](bool has_budget) {
    if (has_budget) store_.put(key::requests_sent, encode_counts(guard_record_->sent));
  };
  board.wear.record = guard_record_;
  return board;
}

void Scan::take_finding(const Finding& finding) {
  store_.put_finding(finding, 0);
  std::string text = finding.fault.describe() + " after";
  for (const Input& message : finding.reproducer.messages()) text += " " + to_hex(message, " ") + ",";
  text.pop_back();
  options_.on_note((finding.confirmed ? "" : "unconfirmed: ") + text);
  if (finding.confirmed && std::ranges::count(report_.findings, text) == 0) report_.findings.push_back(text);
}

bool Scan::resumes(const ScanReport& stored) const {
  if (stored.complete) return false;
  const char* const change = stored.firmware != report_.firmware || stored.vin != report_.vin
                                 ? "the ECU or its firmware has"
                             : stored.allowed != report_.allowed           ? "the guard has"
                             : stored.identifiers != report_.identifiers   ? "--identifiers has"
                             : store_.get(key::scan_sessions) != sessions_ ? "the listed sessions have"
                                                                           : nullptr;
  options_.on_note(change != nullptr ? std::string(change) + " changed, so the unfinished scan starts anew"
                                     : "resuming the scan");
  return change == nullptr;
}

void Scan::begin() {
  ecu_.connect();
  SearchOptions search{.device = ecu_.device().info()};
  search.max_len = std::min(search.device.max_input, longest_scan_request);
  std::vector<Bytes>& openings = search.device.diagnostics->openings;
  report_ = {.firmware = search.device.identity,
             .vin = search.device.diagnostics->vin,
             .allowed = openings,
             .identifiers = options_.identifiers};
  for (const Setup& setup : search.device.setups) sessions_ += title_of({.setup = setup}) + "\n";
  // The survey would send keys of zeros.
  std::erase_if(openings, is_security_access);

  survey::Planner planner(search);
  const auto stored_report = store_.get(key::scan_report);
  auto stored_plan = survey::decode_plan(store_.get(key::scan_plan).value_or(""));
  if (stored_report && stored_plan) {
    ScanReport stored = scan_from_json(*stored_report, store_.folder());
    if (stored.complete) store_.set(key::earlier_scan, *stored_report);
    if (resumes(stored)) {
      report_ = std::move(stored);
      planner.plan() = std::move(stored_plan->plan);
    }
  }
  began_ = clock_.now() - report_.elapsed;
  planner_ = std::move(planner);
}

/// Sets aside what makes up parameters, or lies outside the wanted identifiers. True if nothing is left.
bool Scan::set_aside(Step& step) {
  std::deque<Step>& left_out = planner_->plan().left_out;
  if (step.kind == Step::Kind::identifiers) {
    const std::uint32_t from = std::clamp(options_.identifiers.first, step.from, step.to);
    const std::uint32_t to = std::clamp(options_.identifiers.last + 1, from, step.to);
    if (step.from < from) left_out.emplace_back(step).to = from;
    if (to < step.to) left_out.emplace_back(step).from = to;
    step.from = from;
    step.to = to;
    return from == to;
  }
  if (step.kind == Step::Kind::padding && byte_at(step.head, 0) == sid::tester_present) {
    // It has one sub-function, and some ECUs let each of the others time out.
    left_out.push_back(step);
    step = {Step::Kind::recheck, step.session, step.head + '\0'};
  }
  const bool has_parameters = step.kind == Step::Kind::lengths || step.kind == Step::Kind::formats;
  const bool is_unwanted =
      step.kind == Step::Kind::values ||
      (has_parameters && !service_of(planner_->plan().map.protocol, byte_at(step.head, 0)).read_only);
  if (is_unwanted) left_out.push_back(step);
  return is_unwanted;
}

void Scan::work_off(std::deque<Step>& queue) {
  while (!queue.empty() && !is_stopped_) {
    if (set_aside(queue.front())) {
      queue.pop_front();
      continue;
    }
    const Step step = planner_->take_from(queue);
    Query query = planner_->query_of(step);
    if (query.candidates.empty()) continue;
    running_ = {step, &queue == &planner_->plan().first};
    const Answer answer = ecu_.ask(std::move(query));
    running_.reset();
    planner_->learn(step, answer);
    planner_->take_seeds();
    planner_->take_valid();
  }
}

void Scan::run() {
  begin();
  survey::Plan& plan = planner_->plan();
  stage_ = "sessions and services";
  work_off(plan.first);
  plan.map.services_done = plan.first.empty();
  if (!is_stopped_ && !report_.security_done && std::ranges::any_of(report_.allowed, is_security_access)) {
    stage_ = "security levels";
    report_.security = scan_security(ecu_, plan.map, options_.on_note);
    report_.security_done = true;
  }
  stage_ = "identifiers";
  while (!is_stopped_ && !(plan.later.empty() && plan.first.empty())) {
    work_off(plan.later);
    work_off(plan.first);
  }
  ecu_.settle();
  report_.complete = !is_stopped_;
}

std::uint64_t Scan::requests_left() const {
  const survey::Plan& plan = planner_->plan();
  std::uint64_t count = 0;
  for (const auto* queue : {&plan.first, &plan.later}) {
    for (const Step& step : *queue) {
      if (step.kind == Step::Kind::identifiers) {
        const std::uint32_t from = std::max(step.from, options_.identifiers.first);
        const std::uint32_t to = std::min(step.to, options_.identifiers.last + 1);
        if (from < to) count += (to - from) / planner_->width_of(step);
      } else if (step.kind != Step::Kind::values) {
        count += planner_->query_of(step).candidates.size();
      }
    }
  }
  return count;
}

ScanReport Scan::report() const {
  ScanReport report = report_;
  report.map = planner_->plan().map;
  report.elapsed = clock_.now() - began_;
  return report;
}

std::optional<ScanReport> Scan::earlier() const {
  const auto text = store_.get(key::earlier_scan);
  return text ? std::optional(scan_from_json(*text, store_.folder())) : std::nullopt;
}

void Scan::save() {
  survey::Plan plan = planner_->plan();
  if (running_) (running_->second ? plan.first : plan.later).push_front(running_->first);
  if (!store_.get(key::search())) store_.set(key::diagnostic_map(), encode_map(plan.map));
  store_.set(key::scan_plan, encode(survey::SavedPlan{std::move(plan), ""}));
  store_.set(key::scan_report, to_json(report()));
  store_.set(key::scan_firmware, report_.firmware);
  store_.set(key::scan_sessions, sessions_);
  if (!requests_sent().empty()) store_.set(key::requests_sent, encode_counts(requests_sent()));
  store_.checkpoint(store_.totals());
}

}  // namespace feeler
