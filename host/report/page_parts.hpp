// The larger parts of the report's page.
#pragma once

#include "host/report/html.hpp"
#include "host/report/report.hpp"

namespace feeler {

Html draw_progress(const Report& report);
Html draw_graph(const Learned& learned);
/// Nothing if the protocol has only one state.
Html draw_state_machine(const StateMachine& protocol);
/// `number` counts from 1, and makes the anchor "finding-N".
Html draw_finding(const ReportedFinding& reported, std::size_t number);
/// The row of the list of findings that leads to it.
Html draw_finding_row(const ReportedFinding& reported, std::size_t number);

}  // namespace feeler
