#pragma once

#include <optional>

#include "linkage/raw_tree.h"

namespace lowdist {

/// The unsorted edges between a space's originals, exact above the tree's `exact_above`. Returns
/// nothing if a graph would not be faster than the exact tree.
std::optional<RawTree> graph_tree(const neighbors::Space& space,
                                  const neighbors::DistinctRows& distinct,
                                  const SpanningTreeOptions& options, Executor& executor);

}  // namespace lowdist
