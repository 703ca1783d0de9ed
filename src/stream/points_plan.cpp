#include "stream/points_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/fail.h"

namespace lowdist::stream {
namespace {

/// The coarse grid's problems are solved exactly at each query.
constexpr double kMostCorners = 5000;

Shape box_shape(int levels, std::span<const double> low, std::span<const double> high) {
  Shape shape = {{"dims", low.size()}, {"levels", levels}};
  for (const auto& [name, corner] : {std::pair("low", low), std::pair("high", high)}) {
    for (std::size_t dim = 0; dim < corner.size(); ++dim) {
      shape.emplace_back(fmt::format("{}[{}]", name, dim), corner[dim]);
    }
  }
  return shape;
}

PointsPlan::Corner cell_above(PointsPlan::Corner cell, int level) {
  for (std::uint64_t& coordinate : cell) coordinate >>= level;
  return cell;
}

}  // namespace

PointsPlan::PointsPlan(const Options& options, int levels, std::span<const double> low,
                       std::span<const double> high)
    : Plan(Kind::points, options, box_shape(levels, low, high)),
      low(low.begin(), low.end()),
      high(high.begin(), high.end()),
      dims(low.size()),
      levels(levels),
      coarse(levels),
      width(0.0) {
  if (options.resolution != 0.0) fail("the counts of points are whole, and take no resolution");
  for (std::size_t dim = 0; dim < dims; ++dim) {
    const double side = high[dim] - low[dim];
    if (!(side > 1e-100 && side < 1e100)) {
      fail("high must exceed low by 1e-100 to 1e100, but column {} runs from {} to {}", dim,
           low[dim], high[dim]);
    }
    width = std::max(width, side);
  }
  while (coarse > 0 && std::pow(std::exp2(levels - coarse + 1) + 1, dims) <= kMostCorners) --coarse;
  for (std::size_t dim = 0; dim < dims; ++dim) corners *= corners_in_line();
  first_mass = layout.take(&Layout::wide, corners);
  first_moment = layout.take(&Layout::wide, dims);
  first_cell = layout.take(&Layout::sums, corners);
  fine_masses.emplace(*this, options.eps, failure());

  for (int level = -1; level < coarse; ++level) {
    taken_cells.emplace_back(*this, Occupancy::Of::nonzero_counts, options.eps / 2,
                             failure() / (coarse + 1));
  }
  const double each = failure() / 2 / static_cast<double>(kShifts * (levels + 1) + 1);
  odd_points.emplace(*this, Occupancy::Of::odd_counts, options.eps, each);
  Random random(options.seed, 2);
  for (std::size_t shift = 0; shift < kShifts; ++shift) {
    shifts.push_back({sketch::ShiftedGrid(low, width, levels + 1, random), {}});
    for (int level = 0; level <= levels; ++level) {
      shifts.back().odd_cells.emplace_back(*this, Occupancy::Of::odd_counts, options.eps, each);
    }
  }
  cost = (dims + 1) * coarse * fine_masses->cost() + 5 * kShifts * levels;
}

void PointsPlan::check_keys(const Keys& /*keys*/) const {
  fail("a Points sketch takes points, not keys");
}

double PointsPlan::diameter(int level) const {
  return std::sqrt(static_cast<double>(dims)) * std::ldexp(width, level - levels);
}

void PointsPlan::append_corner(std::size_t index, std::vector<double>& rows) const {
  for (std::size_t dim = 0; dim < dims; ++dim, index /= corners_in_line()) {
    rows.push_back(static_cast<double>(index % corners_in_line()) *
                   std::ldexp(width, coarse - levels));
  }
}

std::size_t PointsPlan::index_of(const Corner& corner) const {
  std::size_t index = 0;
  for (std::size_t dim = dims; dim-- > 0;) index = index * corners_in_line() + corner[dim];
  return index;
}

std::uint64_t PointsPlan::name_of(const Corner& corner, int level) const {
  std::uint64_t name = mix_bits(options.seed + level);
  for (std::size_t dim = 0; dim < dims; ++dim) name = mix_bits(name + corner[dim]);
  return name;
}

void PointsPlan::add_points(std::span<const double> rows, std::span<const std::int64_t> counts,
                            Counters& counters) const {
  std::vector<Corner> cells(counts.size());
  std::vector<std::uint64_t> names(counts.size());
  for (std::size_t row = 0; row < counts.size(); ++row) {
    Corner bits{};
    for (std::size_t dim = 0; dim < dims; ++dim) {
      const double value = rows[row * dims + dim] + 0.0;  // -0 is 0.
      const auto cell = static_cast<std::uint64_t>(std::ldexp((value - low[dim]) / width, levels));
      cells[row][dim] = std::min(cell, (std::uint64_t{1} << levels) - 1);
      bits[dim] = std::bit_cast<std::uint64_t>(value);
      counters.wide[first_moment + dim] += static_cast<Wide>(counts[row]) * cells[row][dim];
    }
    names[row] = name_of(bits, -1);
    counters.sums[first_cell + index_of(cell_above(cells[row], coarse))] += counts[row];
  }
  taken_cells[0].add({names, counts}, counters);
  odd_points->add({names, counts}, counters);
  for (int level = 0; level < coarse; ++level) {
    std::ranges::transform(cells, names.begin(), [&](const Corner& cell) {
      return name_of(cell_above(cell, level), level);
    });
    taken_cells[level + 1].add({names, counts}, counters);
  }
  add_masses(cells, counts, counters);
  add_parities(rows, counts, counters);
}

void PointsPlan::add_masses(std::span<const Corner> cells, std::span<const std::int64_t> counts,
                            Counters& counters) const {
  std::vector<std::uint64_t> names;
  std::vector<std::int64_t> masses;
  std::vector<std::pair<std::int64_t, std::size_t>> offsets(dims);
  for (std::size_t row = 0; row < cells.size(); ++row) {
    for (int level = 0; level <= coarse; ++level) {
      // The simplex's corners lie on the walk along the axes, the largest offset first.
      std::int64_t previous = std::int64_t{1} << level;
      for (std::size_t dim = 0; dim < dims; ++dim) {
        offsets[dim] = {static_cast<std::int64_t>(cells[row][dim]) & (previous - 1), dim};
      }
      std::ranges::sort(offsets, std::greater());
      Corner corner = cell_above(cells[row], level);
      for (std::size_t step = 0; step <= dims && previous > 0; ++step) {
        const std::int64_t next = step < dims ? offsets[step].first : 0;
        const std::int64_t mass = (std::exchange(previous, next) - next) * counts[row];
        if (level == coarse) {
          counters.wide[first_mass + index_of(corner)] += static_cast<Wide>(mass);
        } else if (mass != 0) {
          names.push_back(name_of(corner, level));
          masses.push_back(mass);
        }
        if (step < dims) ++corner[offsets[step].second];
      }
    }
  }
  fine_masses->add({names, masses}, counters);
}

void PointsPlan::add_parities(std::span<const double> rows, std::span<const std::int64_t> counts,
                              Counters& counters) const {
  std::vector<Corner> positions(counts.size());
  std::vector<std::uint64_t> names(counts.size());
  for (const ShiftedParities& shift : shifts) {
    for (std::size_t row = 0; row < counts.size(); ++row) {
      shift.grid.locate(&rows[row * dims], positions[row].data());
    }
    for (int level = 0; level <= levels; ++level) {
      std::ranges::transform(positions, names.begin(), [&](const Corner& position) {
        return shift.grid.cell_name(position.data(), levels + 1 - level);
      });
      shift.odd_cells[level].add({names, counts}, counters);
    }
  }
}

std::shared_ptr<const Plan> points_plan(const Options& options, double levels,
                                        std::span<const double> low, std::span<const double> high) {
  if (low.size() != high.size())
    fail("low has {} columns, but high has {}", low.size(), high.size());
  whole_setting("dims", static_cast<double>(low.size()), 1, PointsPlan::kMostDims);
  return std::make_shared<PointsPlan>(
      options, static_cast<int>(whole_setting("levels", levels, 1, 28)), low, high);
}

}  // namespace lowdist::stream
