#include "sketch/screen.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/distance.h"

namespace lowdist::sketch {
namespace {

using kernels::kPanel;

constexpr std::size_t kCellSize = 1024;

}  // namespace

std::vector<Id> points_of(Range range) {
  std::vector<Id> points(range.size());
  std::iota(points.begin(), points.end(), static_cast<Id>(range.begin));
  return points;
}

Screen::Screen(const ScreenInput& input, const Workload& workload, std::uint64_t seed,
               Executor& executor)
    : input_(input),
      coding_(choose_coding(input)),
      key_scale_(std::pow(coding_.scaling.scale, input.norm == Norm::l2 ? 2 : 1)) {
  if (input.norm == Norm::l2) {
    const std::span<const Id> members = input.ids.first(input.members);
    if (const auto map =
            plan_projection(input.points, members, coding_.scaling, workload, seed, executor)) {
      projected_.emplace_back(input.points, members, *map, executor);
      projected_.emplace_back(input.guests, input.ids.subspan(input.members), *map, executor);
      coding_.scaling = {};
    }
  }
  const bool floats = coding_.kind == Coding::Kind::floats;
  shape_ = {input.norm, floats ? dims() : dims() / kernels::kWordBytes, input.points.planes,
            floats};
  if (input.norm == Norm::hamming) shape_.words = input.points.dims;

  add_cells(0, seed, executor);
  add_cells(1, seed, executor);
  words_ = Buffer<std::uint32_t>(member_panels() * panel_words());
  terms_ = Buffer<kernels::Terms>(member_panels());
  executor.for_each(cells_.size(), 1, [&](std::size_t cell) { encode(cells_[cell]); });
}

const Rows& Screen::coded(std::size_t guest) const {
  if (is_projected()) return projected_[guest].rows();
  return guest == 0 ? input_.points : input_.guests;
}

void Screen::add_cells(std::size_t guest, std::uint64_t seed, Executor& executor) {
  const std::size_t first = guest == 0 ? 0 : input_.members;
  const std::span<Id> ids =
      guest == 0 ? input_.ids.first(input_.members) : input_.ids.subspan(first);
  std::vector<Range> ranges;
  if (has_exact_bounds()) {
    // Row order lets a scan skip the many ties that come after the last row that matters.
    for (std::size_t begin = 0; begin < ids.size(); begin += kCellSize / 2) {
      ranges.push_back({begin, std::min(begin + kCellSize / 2, ids.size())});
    }
  } else {
    ranges = split_into_cells(coded(guest), ids, kCellSize, seed, executor);
  }
  for (const Range range : ranges) {
    const Range points{first + range.begin, first + range.end};
    const std::size_t first_panel = panels_.size();
    for (std::size_t begin = points.begin; begin < points.end; begin += kPanel) {
      panels_.push_back({begin, std::min(begin + kPanel, points.end)});
    }
    if (guest == 0) cells_.push_back({points, {first_panel, panels_.size()}, {}, {}, {}});
  }
}

void Screen::encode(Cell& cell) {
  const std::size_t count = cell.panels.size();
  const auto points = [&](std::size_t index) {
    return points_of(panels_[cell.panels.begin + index]);
  };
  std::uint32_t* words = &words_[cell.panels.begin * panel_words()];
  kernels::Terms* terms = &terms_[cell.panels.begin];
  if (has_exact_bounds()) {
    for (std::size_t index = 0; index < count; ++index) {
      load_words(points(index), words + index * panel_words(), terms[index]);
    }
    return;
  }

  cell.centre = typical_centre(coded(0), input_.ids.subspan(cell.points.begin, cell.points.size()));
  cell.box.assign(dims(), std::numeric_limits<float>::infinity());
  cell.box.resize(2 * dims(), -std::numeric_limits<float>::infinity());
  kernels::CellFrame& frame = cell.frame;
  frame.low = cell.box.data();
  frame.high = cell.box.data() + dims();

  Buffer<float> coordinates(count * dims() * kPanel);
  std::vector<kernels::PerLane<float>> drifts(count);
  const std::vector<float> no_shift(dims());
  std::vector<kernels::FloatPanel> floats;
  for (std::size_t index = 0; index < count; ++index) {
    float* values = &coordinates[index * dims() * kPanel];
    load(points(index), cell.centre.data(), values, drifts[index]);
    kernels::widen_box(values, dims(), cell.box.data(), cell.box.data() + dims());
    floats.push_back({values, no_shift.data(), dims(), &drifts[index]});
  }

  std::vector<kernels::Measures> measures(count);
  std::vector<float> largest;
  for (std::size_t index = 0; index < count; ++index) {
    kernels::measure_panel(input_.norm, floats[index], frame, measures[index]);
    const auto lanes = static_cast<std::ptrdiff_t>(panels_[cell.panels.begin + index].size());
    std::copy_n(measures[index].largest.begin(), lanes, std::back_inserter(largest));
    frame.radius = std::max(frame.radius, std::ranges::max(measures[index].length));
    frame.drift = std::max(frame.drift, std::ranges::max(measures[index].drift));
  }
  frame.radius = (frame.radius + frame.drift) * (1.0F + kernels::sum_tolerance(dims()));
  frame.step = typical_step(largest);
  for (std::size_t index = 0; index < count; ++index) {
    frame = kernels::encode_panel(shape_, kernels::Role::point, floats[index], measures[index],
                                  frame, words + index * panel_words(), terms[index]);
  }
}

std::vector<double> Screen::location(Id point) const {
  std::vector<double> values(coded(0).dims);
  coded(is_guest(point)).read(input_.ids[point], values.data());
  return values;
}

void Screen::load(std::span<const Id> points, const double* origin, float* coordinates,
                  kernels::PerLane<float>& drift) const {
  constexpr std::size_t kRun = 16;  // Lanes in a cache line.
  Buffer<float> rows(kRun * dims(), 0.0F);
  for (std::size_t first = 0; first < kPanel; first += kRun) {
    for (std::size_t lane = first; lane < first + kRun; ++lane) {
      const Id point = points[std::min(lane, points.size() - 1)];
      const Id row = input_.ids[point];
      kernels::shift_row(coded(is_guest(point)), row, origin, coding_.scaling,
                         &rows[(lane - first) * dims()]);
      drift[lane] = is_projected() ? projected_[is_guest(point)].drift(row) : 0.0F;
    }
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      for (std::size_t lane = 0; lane < kRun; ++lane) {
        coordinates[dim * kPanel + first + lane] = rows[lane * dims() + dim];
      }
    }
  }
}

void Screen::load_shift(const Cell& cell, const double* origin, float* shift) const {
  kernels::shift_row(Rows(PointsView(cell.centre.data(), 1, cell.centre.size())), 0, origin,
                     coding_.scaling, shift);
}

void Screen::load_words(std::span<const Id> points, std::uint32_t* words,
                        kernels::Terms& terms) const {
  std::vector<std::uint32_t> row(shape_.words);
  for (std::size_t lane = 0; lane < kPanel; ++lane) {
    const Id point = points[std::min(lane, points.size() - 1)];
    const Rows& rows = coded(is_guest(point));
    if (input_.norm == Norm::hamming) {
      std::copy_n(rows.row<std::uint32_t>(input_.ids[point]), row.size(), row.begin());
    } else {
      rows.visit(input_.ids[point], [&](const auto* values) {
        std::transform(
            values, values + rows.dims, reinterpret_cast<std::uint8_t*>(row.data()),
            [&](double value) { return static_cast<std::uint8_t>(value - coding_.least); });
      });
    }
    for (std::size_t word = 0; word < row.size(); ++word) words[word * kPanel + lane] = row[word];
  }
  terms.scale.fill(1.0F);
  terms.offset.fill(0.0F);
  terms.bias.fill(0);
}

}  // namespace lowdist::sketch
