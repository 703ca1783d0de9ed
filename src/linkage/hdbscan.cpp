#include "lowdist/hdbscan.h"

#include "core/fail.h"
#include "linkage/cluster_selection.h"
#include "linkage/condensed_tree.h"

namespace lowdist {

SelectionMethod parse_selection_method(std::string_view name) {
  if (name == "eom") return SelectionMethod::excess_of_mass;
  if (name == "leaf") return SelectionMethod::leaf;
  fail(R"(cluster_selection_method must be "eom" or "leaf", but it is "{}")", name);
}

Hdbscan hdbscan(PointsView points, const HdbscanOptions& options) {
  check_selection(options.selection);  // Before the long part.
  const auto rows = static_cast<std::int64_t>(points.rows());
  const std::int64_t min_samples = options.min_samples.value_or(options.selection.min_cluster_size);
  if (!options.min_samples && rows > 0 && min_samples > rows) {
    fail("min_samples defaults to min_cluster_size, {}, but X has only {} row{}", min_samples, rows,
         rows == 1 ? "" : "s");
  }
  Hdbscan result;
  result.tree = spanning_tree(points, {.metric = options.metric,
                                       .min_samples = min_samples,
                                       .run = options.run,
                                       .method = options.method,
                                       .exact_above = options.exact_above});
  result.clusters = density_clusters(result.tree, options.selection);
  return result;
}

DensityClusters density_clusters(TreeView tree, const SelectionOptions& options) {
  check_selection(options);
  return select_clusters(condense(tree, options.min_cluster_size), options);
}

}  // namespace lowdist
