// Scans of Euclidean codes with the points in the lanes, so that each query can take its own
// route.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "core/basics.h"
#include "kernels/panel.h"

namespace lowdist::kernels {

/// A probe's rows of floats are padded with zeros to a multiple of this, and so are aligned.
inline constexpr std::size_t kProbeRowUnit = 16;

/// Writes the squared distance from each of `count` padded rows to each point of some float panels,
/// to `keys[(row * panel_count + panel) * kPanel + lane]`.
void panel_keys(const float* rows, std::size_t count, std::size_t dims, const float* panels,
                std::size_t panel_count, float* keys);

/// The place of the first least key. `count` is a multiple of kPanel.
std::size_t least_key(const float* keys, std::size_t count);

/// Cell c may hold a point within `reach` if sqrt(key) * shrink - radii[c] is at most that.
struct Balls {
  const float* radii;
  float shrink;
  float reach;
};

/// Writes, in order, the cells that are within reach and whose centres' keys are at most `limit`.
/// Returns how many there are. `count` is a multiple of kPanel, and `cells` has room for them all.
std::size_t cells_within(const float* keys, std::size_t count, float limit, const Balls& balls,
                         Id* cells);

/// Points in no order, with keys that are not negative. Both arrays have room for kPanel more.
struct Pile {
  float* keys;
  Id* points;
  std::size_t size;
  float limit;  ///< It takes no larger key.
};

/// The room that a pile needs if it is relieved whenever it has over `full` points.
constexpr std::size_t pile_room(std::size_t full) { return full + 2 * kPanel; }

/// Adds the keys that are within the limit, each with its place as its point.
void pile_within(std::span<const float> keys, Pile& pile);

/// Keeps the `count` least by key and then by point, and lowers the limit to the largest of them.
/// A pile with fewer stays as it is.
void keep_least(Pile& pile, std::size_t count);

struct Prober {
  const float* coordinates;  ///< A padded row.
  float residual;            ///< The length of what the coordinates leave out.
  float drift;               ///< How far they may be from their true place.
  Id own;                    ///< A point that it must not find.
  Pile pile;
};

/// A query that enters a cell.
struct Entrant {
  Id prober;
  float key;  ///< To the cell's centre.
};

struct ProbedCell {
  const float* centre;  ///< A padded row.
  const CellFrame& frame;
  std::size_t words;
  const std::uint32_t* codes;
  const Terms* terms;
  const float* residuals;  ///< For each lane of each panel. Null if nothing is left out.
  Id first;
  std::size_t count;
};

/// Entrants that `probe_cell` takes at once.
inline constexpr std::size_t kMostEntrants = 64;

enum class ProbeKeys {
  estimates,  ///< Likely keys, which rank points well.
  bounds,     ///< Proved lower bounds.
};

using Relief = std::function<void(Id prober)>;

struct Probers {
  ProbeKeys keys;
  Prober* all;
  std::size_t full;
  const Relief& relieve;  ///< Called for a pile with over `full` points.
  std::int8_t* scratch;   ///< Has room for a padded row of bytes for each entrant.
};

/// Offers every point of the cell to each entrant's pile.
void probe_cell(const ProbedCell& cell, std::span<const Entrant> entrants, const Probers& probers);

}  // namespace lowdist::kernels
