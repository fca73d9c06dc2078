// Charts of a campaign's progress, as SVG.
#include <algorithm>
#include <cmath>

#include "base/words.hpp"
#include "host/report/page_parts.hpp"

namespace feeler {
namespace {

constexpr double plot_left = 40, right = 252, top = 10, bottom = 108;

struct Point {
  double seconds = 0, value = 0;
};

/// "950", "12k", "1.5M".
std::string brief(double value) {
  const char* unit = "";
  for (const char* larger : {"k", "M", "G"}) {
    if (value < 1000) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{:.3g}{}", value, unit);
}

/// A round number at or above `value`, whose half is whole too.
double round_up(double value) {
  const double power = std::pow(10, std::floor(std::log10(std::max(value, 1.0))));
  for (const double step : {2, 4, 6, 8}) {
    if (step * power >= value) return step * power;
  }
  return 10 * power;
}

Html draw_chart(const Report& report, const char* title, const std::string& figure,
                const std::vector<Point>& points) {
  const double length = std::max(to_seconds(report.totals.elapsed), 1e-3);
  const double height = round_up(std::ranges::max(points, {}, &Point::value).value);
  const auto x_of = [&](double seconds) {
    return plot_left + (right - plot_left) * std::min(seconds / length, 1.0);
  };
  const auto y_of = [&](double value) { return bottom - (bottom - top) * value / height; };

  Html svg;
  for (const double value : {0.0, height / 2, height}) {
    svg.add(R"(<path class="grid" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
            plot_left, y_of(value), right, plot_left - 6, y_of(value) + 3, brief(value));
  }
  svg.add(R"(<text x="{0}" y="{2}">0</text><text x="{1}" y="{2}" text-anchor="end">{3}</text>)", plot_left,
          right, bottom + 16, format_duration(report.totals.elapsed));
  Html path;
  for (const Point& point : points) path.add("{:.1f},{:.1f} ", x_of(point.seconds), y_of(point.value));
  svg.add(
      R"(<polygon class="area" points="{0:.1f},{1} {2}{3:.1f},{1}"/><polyline class="line" points="{2}"/>)",
      x_of(points.front().seconds), bottom, path, x_of(points.back().seconds));
  for (const ReportedFinding& reported : report.findings) {
    const Finding& finding = reported.finding;
    if (!finding.confirmed) continue;
    svg.add(R"(<path class="mark {0}" d="M{1:.1f} {2}l-4 -8h8z"><title>{0} after {3}</title></path>)",
            name_of(finding.fault.outcome()), x_of(to_seconds(finding.found_after)), bottom,
            format_duration(finding.found_after));
  }
  return html(R"(<figure><figcaption>{0} <b>{1}</b></figcaption>)"
              R"(<svg viewBox="0 0 260 130" role="img" aria-label="{0} over time">{2}</svg></figure>)",
              title, figure, svg);
}

Html draw_count(const Report& report, const char* title, std::uint64_t Totals::* count) {
  std::vector<Point> points;
  points.reserve(report.progress.size());
  for (const Totals& sample : report.progress)
    points.push_back({to_seconds(sample.elapsed), static_cast<double>(sample.*count)});
  return draw_chart(report, title, format_count(report.totals.*count), points);
}

/// Steps, since each rate is the mean between two samples.
Html draw_rate(const Report& report) {
  const auto rate = [](const Totals& from, const Totals& to) {
    return static_cast<double>(to.executions - std::min(from.executions, to.executions)) /
           std::max(to_seconds(to.elapsed - from.elapsed), 1e-3);
  };
  std::vector<Point> points(1);
  const Totals start{};
  const Totals* from = &start;
  for (const Totals& to : report.progress) {
    // A rate over a moment is mostly noise.
    if (to.elapsed - from->elapsed < std::min<Duration>(report.totals.elapsed / 2, 1s)) continue;
    points.push_back({to_seconds(from->elapsed), rate(*from, to)});
    points.push_back({to_seconds(to.elapsed), rate(*from, to)});
    from = &to;
  }
  return draw_chart(report, "Executions per second",
                    format_count(static_cast<std::uint64_t>(rate(start, report.totals))), points);
}

}  // namespace

Html draw_progress(const Report& report) {
  if (report.progress.size() < 2) return html("<p>The campaign has only just begun.</p>");
  return html(R"(<div class="charts">{}{}{}{}</div>)", draw_rate(report),
              draw_count(report, "States", &Totals::states),
              draw_count(report, "Valid inputs", &Totals::valid),
              draw_count(report, "Queue", &Totals::queue));
}

}  // namespace feeler
