#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sketch/shifted_grid.h"
#include "stream/cauchy_buckets.h"
#include "stream/tables.h"

namespace lowdist::stream {

/// Grids over a cube, with lengths in units of the finest cell. A cell of level l has side 2^l.
/// The grid of the level `coarse` is stored, and the finer ones are sketched.
///
/// For transport, a point's count is spread over the corners of the simplex that holds it, by its
/// barycentric coordinates. Unlike a cell's count, this changes continuously as the point moves.
class PointsPlan : public Plan {
 public:
  static constexpr std::size_t kMostDims = 8;
  /// Independent shifts, whose product of odd cells bounds a matching from below.
  static constexpr std::size_t kShifts = 6;
  using Corner = std::array<std::uint64_t, kMostDims>;

  struct ShiftedParities {
    sketch::ShiftedGrid grid;
    std::vector<Occupancy> odd_cells;  ///< By level, up to `levels`.
  };

  PointsPlan(const Options& options, int levels, std::span<const double> low,
             std::span<const double> high);

  void check_keys(const Keys& keys) const override;
  /// Points have no keys, so `check_keys` lets nothing get here.
  void add(Batch /*batch*/, Counters& /*counters*/) const override {}
  /// For rows inside the box.
  void add_points(std::span<const double> rows, std::span<const std::int64_t> counts,
                  Counters& counters) const;

  /// The diameter of a cell, in the user's units.
  [[nodiscard]] double diameter(int level) const;
  /// Appends the place of a corner of the coarse grid, in the user's units from `low`.
  void append_corner(std::size_t index, std::vector<double>& rows) const;

  std::vector<double> low;
  std::vector<double> high;
  std::size_t dims;
  int levels;
  int coarse;
  double width;              ///< Of the cube.
  std::size_t corners = 1;   ///< Of the coarse grid. A cell has the number of its lowest corner.
  std::size_t first_mass;    ///< For each corner, its spread counts times the side.
  std::size_t first_cell;    ///< For each cell, its count.
  std::size_t first_moment;  ///< For each column, the counts times the coordinates.
  std::optional<CauchyBuckets> fine_masses;  ///< Of the corners of all finer levels together.
  /// For the points themselves, and then by level up to `coarse`.
  std::vector<Occupancy> taken_cells;
  std::optional<Occupancy> odd_points;
  std::vector<ShiftedParities> shifts;

 private:
  [[nodiscard]] std::size_t corners_in_line() const {
    return (std::size_t{1} << (levels - coarse)) + 1;
  }
  [[nodiscard]] std::size_t index_of(const Corner& corner) const;
  [[nodiscard]] std::uint64_t name_of(const Corner& corner, int level) const;
  void add_masses(std::span<const Corner> cells, std::span<const std::int64_t> counts,
                  Counters& counters) const;
  void add_parities(std::span<const double> rows, std::span<const std::int64_t> counts,
                    Counters& counters) const;
};

}  // namespace lowdist::stream
