#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "kernels/rough.h"
#include "neighbors/index.h"

namespace lowdist::neighbors {

/// A row's nearest among the first `seen` sites of a list. Ties go to the earlier site.
struct Nearest {
  double key = kInfinity;
  Id site = kNoId;  ///< A place in the list.
  Id seen = 0;
};

/// Some rows, or else all of them.
using Among = std::optional<std::span<const Id>>;

/// Compares the rows of a Space with a few of them, the *sites*, when an index would cost more to
/// build than it saves. Float sums rule out most pairs, and the others get their exact keys.
class Sweep {
 public:
  class Sites {
   public:
    [[nodiscard]] std::span<const Id> rows() const { return rows_; }

   private:
    friend Sweep;
    std::vector<Id> rows_;
    std::vector<float> strips_;
    std::vector<float> slack_;  ///< Covers the rounding of coordinates. Infinite in unused lanes.
  };

  /// Borrows `space`.
  Sweep(const Space& space, Executor& executor);

  void add(Sites& sites, Id row) const;
  [[nodiscard]] Sites sites(std::span<const Id> rows) const;

  /// Compares each of `rows` with the sites that it has not seen, and may stop once its key is
  /// below `floor`. `nearest` is indexed by row. Runs on the calling thread.
  void approach(std::span<const Id> rows, const Sites& sites, double floor,
                std::span<Nearest> nearest, Executor& executor) const;

  /// Shows `visitor` the rows within each site's reach, in the order of `among`, or all rows in
  /// order. A slot is a site's place, and a point is a row.
  void scan(std::span<const Id> sites, Among among, Visitor& visitor, Executor& executor) const;

  /// How many rows to give `approach` at once.
  [[nodiscard]] std::size_t block() const { return block_; }

 private:
  static constexpr std::size_t kMaxBlock = 256;

  [[nodiscard]] bool is_rough() const { return space_.norm() != Norm::hamming; }
  /// Points `coordinates` at each row's floats, which last until this thread's next call.
  void load(std::span<const Id> rows, const float** coordinates) const;
  [[nodiscard]] kernels::RoughTile tile(std::span<const float* const> rows, const Sites& sites,
                                        std::size_t begin, std::size_t end) const;
  [[nodiscard]] float rough_limit(double key) const;
  void prefetch_marked(std::span<const Id> rows, const std::uint64_t* marks,
                       std::uint64_t valid) const;
  /// Calls `visit(site, key)` for each site from `first` on that has a bit in `marks`.
  template <class Visit>
  void visit_marked(Id row, const Sites& sites, std::size_t first, std::uint64_t marks,
                    const Visit& visit) const;
  void scan_tile(std::span<const Id> site_rows, std::size_t first_slot, Among among,
                 Visitor& visitor, Executor& executor) const;

  const Space& space_;
  std::size_t dims_;
  std::size_t block_;
  std::vector<double> origin_;  ///< Empty if the rows are floats that serve as they are.
  double scale_;
  float growth_;
  Buffer<float> floats_;  ///< Of every row, if they are short.
};

}  // namespace lowdist::neighbors
