#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "core/arguments.h"
#include "core/fail.h"

namespace lowdist {

inline void check_tree_options(double eps, std::int64_t min_samples, std::size_t rows) {
  check_eps(eps);
  if (min_samples < 1 || static_cast<std::size_t>(min_samples) > rows) {
    fail("min_samples must be from 1 to the number of rows, {}, but it is {}", rows, min_samples);
  }
}

inline void check_cluster_count(std::int64_t clusters, std::size_t rows) {
  if (clusters < 1 || static_cast<std::size_t>(clusters) > rows) {
    fail("n_clusters must be from 1 to the number of rows, {}, but it is {}", rows, clusters);
  }
}

inline void check_cut_distance(double distance) {
  if (!(distance >= 0.0)) fail("distance must be 0 or more, but it is {}", distance);
}

}  // namespace lowdist
