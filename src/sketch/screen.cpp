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
/// Scaled coordinates stay below two to this power, which leaves float keys the widest range.
constexpr int kTopExponent = 48;

/// The step at which nine points in ten need no clamping, with some room for queries.
float typical_step(std::vector<float> largest) {
  const auto typical = largest.begin() + std::ssize(largest) * 9 / 10;
  std::nth_element(largest.begin(), typical, largest.end());
  return std::max(*typical / 112.0F, 0x1p-55F);
}

}  // namespace

std::vector<Id> points_of(Range range) {
  std::vector<Id> points(range.size());
  std::iota(points.begin(), points.end(), static_cast<Id>(range.begin));
  return points;
}

Screen::Screen(const ScreenInput& input, const Workload& workload, std::uint64_t seed,
               Executor& executor)
    : input_(input) {
  if (input.norm != Norm::hamming) {
    scale_ = std::ldexp(1.0, kTopExponent - 1 - std::ilogb(input.largest));
    key_scale_ = input.norm == Norm::l2 ? scale_ * scale_ : scale_;
  }
  if (input.norm == Norm::l2) {
    const std::span<const Id> members = input.ids.first(input.members);
    if (const auto map = plan_projection(input.points, members, scale_, workload, seed, executor)) {
      projected_.emplace_back(input.points, members, *map, executor);
      projected_.emplace_back(input.guests, input.ids.subspan(input.members), *map, executor);
      scale_ = 1.0;
    }
  }
  const std::size_t per_word = input.norm == Norm::hamming ? 1 : kernels::kWordBytes;
  shape_ = {input.norm, divide_up(coded(0).dims, per_word), input.points.planes};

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
  if (input_.norm == Norm::hamming) {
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
  if (input_.norm == Norm::hamming) {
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
  frame.step = typical_step(std::move(largest));
  for (std::size_t index = 0; index < count; ++index) {
    frame = kernels::encode_panel(input_.norm, kernels::Role::point, floats[index], measures[index],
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
      kernels::shift_row(coded(is_guest(point)), row, origin, scale_,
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
  kernels::shift_row(Rows(PointsView(cell.centre.data(), 1, cell.centre.size())), 0, origin, scale_,
                     shift);
}

void Screen::load_words(std::span<const Id> points, std::uint32_t* words,
                        kernels::Terms& terms) const {
  for (std::size_t lane = 0; lane < kPanel; ++lane) {
    const Id point = points[std::min(lane, points.size() - 1)];
    const auto* row = coded(is_guest(point)).row<std::uint32_t>(input_.ids[point]);
    for (std::size_t word = 0; word < shape_.words; ++word) words[word * kPanel + lane] = row[word];
  }
  terms.scale.fill(1.0F);
  terms.offset.fill(0.0F);
  terms.bias.fill(0);
}

}  // namespace lowdist::sketch
