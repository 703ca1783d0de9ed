#pragma once

#include <array>
#include <cstddef>

#include "lowdist/cluster.h"
#include "lowdist/metric.h"

namespace lowdist::distributed {

struct EmdOptions {
  /// It must obey the triangle inequality, so it is not cosine.
  Metric metric = Metric::euclidean;
  /// The sample grows until cost <= (1 + eps) * lower_bound, or it has `max_landmarks` rows a side.
  double eps = 0.01;
  std::size_t max_landmarks = 16000;
  /// Whether the tags of both inputs are masses. Otherwise there must be no tags, and the rows of
  /// an input share a mass of 1 equally.
  bool has_masses = false;
  /// Scale each input to a total mass of 1. Otherwise the totals must agree.
  bool normalize = false;
  RunOptions run = {};
};

/// Proved bounds on an earth mover's distance.
struct EmdInterval {
  double lower_bound = 0.0;
  double cost = 0.0;   ///< Some plan costs no more.
  double ratio = 1.0;  ///< Cost over bound; 1 when both are 0.
  bool exact = false;  ///< As for a Transport.
  /// How many rows stood for each input.
  std::array<std::size_t, 2> landmarks = {};
};

/// Bounds the earth mover's distance between two inputs.
///
/// Each row's mass goes to its nearest landmark, and the driver solves the problem between those.
[[nodiscard]] EmdInterval emd(Cluster& cluster, Data first, Data second,
                              const EmdOptions& options = {});

}  // namespace lowdist::distributed
