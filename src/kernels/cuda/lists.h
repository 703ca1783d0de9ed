// What becomes of survivors that stay on the GPU. Every pointer is the GPU's.
#pragma once

#include <cstddef>

#include "kernels/cuda/rows.h"

namespace lowdist::cuda {

struct Survivors {
  const Pair* pairs;
  const double* keys;
  std::size_t count;
};

struct Listed {
  double key;
  Id point;
  Id row;
};

/// Each slot's nearest members so far, as a heap with the farthest on top.
struct Heaps {
  Listed* entries;  ///< A place that is not yet taken has an infinite key and kNoId.
  std::size_t length;
  std::size_t slots;
  double* reaches;  ///< The keys on top.
  Id* chains;       ///< Room for a number for each slot.
};

struct Newcomers {
  Survivors survivors;
  Id* links;       ///< Room for a number for each survivor.
  const Id* rows;  ///< Of the members, by place.
  Id first_point;  ///< The point at place 0.
  /// If the queries are among the members, their places by slot, so that none lists itself.
  const Id* own_places;
};

void clear_heaps(const Heaps& heaps);
void add_to_heaps(const Heaps& heaps, const Newcomers& newcomers);

/// Lowers each slot's reach to the least key among its survivors.
void lower_reaches(const Survivors& survivors, double* reaches);

}  // namespace lowdist::cuda
