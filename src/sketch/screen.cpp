#include "sketch/screen.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/distance.h"
#include "sketch/settled_cells.h"

namespace lowdist::sketch {
namespace {

using kernels::kPanel;

constexpr std::size_t kCellSize = 1024;

/// Small cells let a probe scan fewer rows, and large ones cost an exact scan less to enter.
std::size_t settled_cell_size(std::size_t members, std::size_t dims) {
  const auto root = static_cast<std::size_t>(std::sqrt(static_cast<double>(members)));
  return std::max(root / 2, std::clamp<std::size_t>(dims * 3 / 2, 192, 384));
}

SharedArray<Range> panels_of(std::span<const Range> ranges, std::size_t first) {
  std::vector<Range> panels;
  for (const Range range : ranges) {
    for (std::size_t begin = range.begin; begin < range.end; begin += kPanel) {
      panels.push_back({first + begin, first + std::min(begin + kPanel, range.end)});
    }
  }
  return SharedArray(std::move(panels));
}

}  // namespace

Screen::Screen(const ScreenInput& input, const Workload& workload, std::uint64_t seed,
               Executor& executor)
    : seed_(seed), coding_(choose_coding(input, workload.lasting)) {
  if (input.norm == Norm::l2) {
    std::vector<Id> shaping(input.members.begin(), input.members.end());
    if (workload.lasting) std::erase_if(shaping, is_held_out);
    if (auto map =
            plan_projection(input.points, shaping, coding_.scaling, workload, seed, executor)) {
      map_ = std::make_shared<const PrincipalMap>(std::move(*map));
      coding_.scaling = {};
    }
  }
  set_source(sides_[0], input.points, input.members, executor);
  set_shape(input.norm);

  const Rows& coded = sides_[0].coded;
  std::vector<Id> ids(input.members.begin(), input.members.end());
  const bool routed = workload.lasting && input.norm == Norm::l2;
  SettledCells cells;
  if (routed) {
    cells = settle_into_cells(coded, ids, settled_cell_size(ids.size(), coded.dims),
                              coding_.scaling, seed, executor);
  } else {
    cells.ranges = split(coded, ids, executor);
    if (!has_exact_bounds()) cells.centres = typical_centres(coded, ids, cells.ranges, executor);
  }
  sides_[0].order = SharedArray(std::move(ids));
  centres_ = SharedArray(std::move(cells.centres));
  encode(lay_out(cells.ranges), executor);
  if (routed) build_router();
  admit(input.guests, executor);
}

void Screen::admit(const Rows& guests, Executor& executor) {
  std::vector<Id> ids = points_of({0, guests.count});
  Side& side = sides_[1];
  set_source(side, guests, ids, executor);
  side.panels = panels_of(split(side.coded, ids, executor), members());
  side.order = SharedArray(std::move(ids));
}

void Screen::set_source(Side& side, const Rows& source, std::span<const Id> ids,
                        Executor& executor) {
  side.source = side.coded = source;
  if (!is_projected()) return;
  side.projected = ProjectedRows(source, ids, *map_, executor);
  side.coded = side.projected.rows();
}

void Screen::set_shape(Norm norm) {
  const Rows& points = sides_[0].source;
  const bool floats = coding_.kind == Coding::Kind::floats;
  shape_ = {norm, floats ? dims() : dims() / kernels::kWordBytes, points.planes, floats};
  if (norm == Norm::hamming) shape_.words = points.dims;
  const double scale = (is_projected() ? map_->scaling : coding_.scaling).scale;
  key_scale_ = norm == Norm::l2 ? scale * scale : scale;
}

std::vector<Range> Screen::split(const Rows& rows, std::span<Id> ids, Executor& executor) const {
  if (!has_exact_bounds()) return split_into_cells(rows, ids, kCellSize, seed_, executor);
  // Row order lets a scan skip the many ties that come after the last row that matters.
  std::ranges::sort(ids);
  std::vector<Range> ranges;
  for (std::size_t begin = 0; begin < ids.size(); begin += kCellSize / 2) {
    ranges.push_back({begin, std::min(begin + kCellSize / 2, ids.size())});
  }
  return ranges;
}

std::vector<Screen::Cell> Screen::lay_out(std::span<const Range> ranges) {
  sides_[0].panels = panels_of(ranges, 0);
  std::vector<Cell> cells;
  for (const Range points : ranges) {
    const std::size_t first = cells.empty() ? 0 : cells.back().panels.end;
    const double* centre =
        centres_.empty() ? nullptr : &centres_[cells.size() * sides_[0].coded.dims];
    cells.push_back({points, {first, first + divide_up(points.size(), kPanel)}, centre, {}});
  }
  return cells;
}

void Screen::encode(std::vector<Cell> cells, Executor& executor) {
  const std::size_t box_size = has_exact_bounds() ? 0 : 2 * dims();
  Buffer<float> boxes(cells.size() * box_size);
  Buffer<std::uint32_t> words(panels().size() * panel_words());
  Buffer<kernels::Terms> terms(panels().size(), {});
  executor.for_each(cells.size(), 1, [&](std::size_t cell) {
    const std::size_t first = cells[cell].panels.begin;
    encode(cells[cell], boxes.data() + cell * box_size, &words[first * panel_words()],
           &terms[first]);
  });
  cells_ = SharedArray(std::move(cells));
  boxes_ = SharedArray(std::move(boxes));
  words_ = SharedArray(std::move(words));
  terms_ = SharedArray(std::move(terms));
}

void Screen::encode(Cell& cell, float* box, std::uint32_t* words, kernels::Terms* terms) const {
  const std::size_t count = cell.panels.size();
  const auto points = [&](std::size_t index) {
    return points_of(panels()[cell.panels.begin + index]);
  };
  if (has_exact_bounds()) {
    for (std::size_t index = 0; index < count; ++index) {
      load_words(points(index), words + index * panel_words(), terms[index]);
    }
    return;
  }

  std::fill_n(box, dims(), std::numeric_limits<float>::infinity());
  std::fill_n(box + dims(), dims(), -std::numeric_limits<float>::infinity());
  kernels::CellFrame& frame = cell.frame;
  frame.low = box;
  frame.high = box + dims();

  Buffer<float> coordinates(count * dims() * kPanel);
  std::vector<kernels::PerLane<float>> drifts(count);
  const std::vector<float> no_shift(dims());
  std::vector<kernels::FloatPanel> floats;
  for (std::size_t index = 0; index < count; ++index) {
    float* values = &coordinates[index * dims() * kPanel];
    load(points(index), cell.centre, values, drifts[index]);
    kernels::widen_box(values, dims(), box, box + dims());
    floats.push_back({values, no_shift.data(), dims(), &drifts[index]});
  }

  std::vector<kernels::Measures> measures(count);
  std::vector<float> largest;
  for (std::size_t index = 0; index < count; ++index) {
    kernels::measure_panel(shape_.norm, floats[index], frame, measures[index]);
    const auto lanes = static_cast<std::ptrdiff_t>(panels()[cell.panels.begin + index].size());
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

void Screen::build_router() {
  const Rows centres(PointsView(centres_.data(), cells_.size(), sides_[0].coded.dims));
  const std::vector<Id> all = points_of({0, cells_.size()});
  origin_ = SharedArray(typical_centre(centres, all));
  router_ = Router(centres, all, origin_.data(), coding_.scaling);
  std::vector<float> radii(router_.width());
  for (const Id cell : all) radii[cell] = cells_[cell].frame.radius;
  radii_ = SharedArray(std::move(radii));
  if (!is_projected()) return;
  Buffer<float> residuals(panels().size() * kPanel);
  for (std::size_t slot = 0; slot < residuals.size(); ++slot) {
    const auto [begin, end] = panels()[slot / kPanel];
    const Id member_row = member_rows()[std::min(begin + slot % kPanel, end - 1)];
    residuals[slot] = sides_[0].projected.residual(member_row);
  }
  residuals_ = SharedArray(std::move(residuals));
}

kernels::Prober Screen::prober(Id point, float* coordinates) const {
  const Side& own = side(point);
  router_.load(own.coded, row(point), coordinates);
  const Rows loaded(PointsView(coordinates, 1, router_.stride()));
  // Rounding the coordinates, and the centres near them, errs in proportion to their length.
  const double drift = 0x1p-21 * std::sqrt(kernels::row_dot(loaded, 0, loaded, 0)) + 0x1p-54 +
                       (is_projected() ? own.projected.drift(row(point)) : 0.0F);
  return {coordinates,
          is_projected() ? own.projected.residual(row(point)) : 0.0F,
          static_cast<float>(drift),
          point,
          {}};
}

kernels::ProbedCell Screen::probed_cell(std::size_t cell) const {
  const Range points = cells_[cell].points;
  const std::size_t panel = cells_[cell].panels.begin;
  return {.centre = router_.centre(cell),
          .frame = cells_[cell].frame,
          .words = shape_.words,
          .codes = &words_[panel * panel_words()],
          .terms = &terms_[panel],
          .residuals = is_projected() ? &residuals_[panel * kPanel] : nullptr,
          .first = static_cast<Id>(points.begin),
          .count = points.size()};
}

std::vector<double> Screen::location(Id point) const {
  std::vector<double> values(sides_[0].coded.dims);
  side(point).coded.read(row(point), values.data());
  return values;
}

void Screen::load(std::span<const Id> points, const double* origin, float* coordinates,
                  kernels::PerLane<float>& drift) const {
  constexpr std::size_t kRun = 16;  // Lanes in a cache line.
  Buffer<float> rows(kRun * dims(), 0.0F);
  for (std::size_t first = 0; first < kPanel; first += kRun) {
    for (std::size_t lane = first; lane < first + kRun; ++lane) {
      const Id point = points[std::min(lane, points.size() - 1)];
      kernels::shift_row(side(point).coded, row(point), origin, coding_.scaling,
                         &rows[(lane - first) * dims()]);
      drift[lane] = is_projected() ? side(point).projected.drift(row(point)) : 0.0F;
    }
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      for (std::size_t lane = 0; lane < kRun; ++lane) {
        coordinates[dim * kPanel + first + lane] = rows[lane * dims() + dim];
      }
    }
  }
}

void Screen::load_shift(const Cell& cell, const double* origin, float* shift) const {
  kernels::shift_row(Rows(PointsView(cell.centre, 1, sides_[0].coded.dims)), 0, origin,
                     coding_.scaling, shift);
}

void Screen::load_words(std::span<const Id> points, std::uint32_t* words,
                        kernels::Terms& terms) const {
  std::vector<std::uint32_t> code(shape_.words);
  for (std::size_t lane = 0; lane < kPanel; ++lane) {
    const Id point = points[std::min(lane, points.size() - 1)];
    const Rows& rows = side(point).coded;
    if (shape_.norm == Norm::hamming) {
      std::copy_n(rows.row<std::uint32_t>(row(point)), code.size(), code.begin());
    } else {
      rows.visit(row(point), [&](const auto* values) {
        std::transform(
            values, values + rows.dims, reinterpret_cast<std::uint8_t*>(code.data()),
            [&](double value) { return static_cast<std::uint8_t>(value - coding_.least); });
      });
    }
    for (std::size_t word = 0; word < code.size(); ++word) words[word * kPanel + lane] = code[word];
  }
  terms.scale.fill(1.0F);
  terms.offset.fill(0.0F);
  terms.bias.fill(0);
}

}  // namespace lowdist::sketch
