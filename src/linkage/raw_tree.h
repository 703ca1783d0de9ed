#pragma once

#include <span>

#include "core/buffer.h"
#include "core/executor.h"
#include "linkage/packed_edge.h"
#include "lowdist/spanning_tree.h"
#include "neighbors/distinct.h"
#include "neighbors/space.h"

namespace lowdist {

/// A tree whose weights and cores are keys.
struct RawTree {
  Buffer<PackedEdge> edges;
  Buffer<double> cores;  ///< By row, for originals only.
  double eps = 0.0;      ///< As much as was used.
  double exact_above = 0.0;
};

/// A solver that stretches keys by at most `keys` has earned `eps`, rounding included.
struct Slack {
  double keys = 1.0;
  double eps = 0.0;
};

Slack slack_for(const neighbors::Space& space, double eps);

/// The tree of a space's points, with its edges sorted. Rows that are part of a larger set come
/// with their `given_cores`, and then `options.min_samples` is 1.
RawTree raw_tree(const neighbors::Space& space, const neighbors::DistinctRows& distinct,
                 const SpanningTreeOptions& options, std::span<const double> given_cores,
                 Executor& executor);

}  // namespace lowdist
