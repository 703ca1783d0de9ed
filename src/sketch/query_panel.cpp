#include "sketch/query_panel.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/distance.h"

namespace lowdist::sketch {

using kernels::kPanel;

QueryPanel::QueryPanel(const Screen& screen, std::span<const Id> queries)
    : screen_(screen), count_(queries.size()), words_(screen.panel_words(), 0) {
  if (!has_frames()) {
    screen.load_words(queries, words_.data(), terms_);
    hide_padding();
    return;
  }
  origin_ = screen.location(queries[count_ / 2]);
  coordinates_ = Buffer<float>(screen.dims() * kPanel);
  shift_.resize(screen.dims());
  screen.load(queries, origin_.data(), coordinates_.data(), drift_);
  // Rounding the coordinates, and later each shift, errs in proportion to these lengths.
  measure_from_shift();
  drift_ = measures_.drift;
}

void QueryPanel::measure_from_shift() {
  kernels::measure_panel(screen_.shape().norm, floats(), {shift_.data(), shift_.data()}, measures_);
}

std::vector<QueryPanel::Stop> QueryPanel::route(std::size_t first_cell) {
  std::vector<Stop> stops;
  for (std::size_t cell = first_cell; cell < screen_.cells().size(); ++cell) {
    stops.push_back({cell, 0.0, 0.0F});
  }
  if (!has_frames() || stops.size() == 1) return stops;

  // A ball around the queries' mean holds them all.
  const std::size_t dims = screen_.dims();
  for (std::size_t dim = 0; dim < dims; ++dim) {
    const float* values = &coordinates_[dim * kPanel];
    shift_[dim] = std::reduce(values, values + kPanel) / kPanel;
  }
  measure_from_shift();
  const std::vector<float> mean = shift_;
  const double tolerance = kernels::sum_tolerance(dims);
  const double radius =
      (std::ranges::max(measures_.length) + 2.0 * std::ranges::max(measures_.drift)) *
      (1.0 + tolerance);

  const Norm norm = screen_.shape().norm;
  const Rows from(PointsView(mean.data(), 1, dims));
  const Rows to(PointsView(shift_.data(), 1, dims));
  for (Stop& stop : stops) {
    const Screen::Cell& cell = screen_.cells()[stop.cell];
    screen_.load_shift(cell, origin_.data(), shift_.data());
    const double key = kernels::row_key(norm, from, 0, to, 0);
    stop.distance = norm == Norm::l2 ? std::sqrt(key) : key;
    const double gap =
        std::max(stop.distance * (1.0 - tolerance) - radius - cell.frame.radius, 0.0);
    stop.gap = static_cast<float>((norm == Norm::l2 ? gap * gap : gap) * (1.0 - tolerance));
  }
  std::ranges::sort(stops, {}, &Stop::distance);
  return stops;
}

const kernels::PerLane<float>& QueryPanel::approach(const Screen::Cell& cell) {
  if (has_frames()) {
    screen_.load_shift(cell, origin_.data(), shift_.data());
    kernels::measure_panel(screen_.shape().norm, floats(), cell.frame, measures_);
  }
  return measures_.gap;
}

void QueryPanel::enter(const Screen::Cell& cell) {
  if (!has_frames()) return;
  kernels::encode_panel(screen_.shape(), kernels::Role::query, floats(), measures_, cell.frame,
                        words_.data(), terms_);
  hide_padding();
}

void QueryPanel::hide_padding() {
  std::fill(terms_.offset.begin() + static_cast<std::ptrdiff_t>(count_), terms_.offset.end(),
            std::numeric_limits<float>::infinity());
}

}  // namespace lowdist::sketch
