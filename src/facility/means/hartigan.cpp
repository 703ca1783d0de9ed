#include "facility/means/lloyd.h"

namespace lowdist::means {

bool move_single_rows(const Sample& sample, Fit& fit) {
  const Rows& rows = sample.data.rows();
  const Rows centres(PointsView(fit.centres.data(), fit.clusters.size(), rows.dims));
  const auto add = [&](Id cluster, Id row, double weight) {
    const double share = weight / (fit.clusters[cluster].mass += weight);
    double* centre = &fit.centres[cluster * rows.dims];
    rows.visit(row, [&](const auto* values) {
      for (std::size_t dim = 0; dim < rows.dims; ++dim)
        centre[dim] += share * (values[dim] - centre[dim]);
    });
  };
  bool has_moved = false;
  for (std::size_t place = 0; place < sample.size(); ++place) {
    const Id row = sample.rows[place];
    const double weight = sample.weights[place];
    const Id from = fit.labels[place];
    const Id to = fit.runners_up[place];
    const double from_mass = fit.clusters[from].mass;
    const double to_mass = fit.clusters[to].mass;
    if (weight == 0.0 || from == to || from_mass - weight <= 1e-9 * from_mass) continue;
    const double saved =
        kernels::row_key(Norm::l2, rows, row, centres, from) * (from_mass / (from_mass - weight));
    const double paid =
        kernels::row_key(Norm::l2, rows, row, centres, to) * (to_mass / (to_mass + weight));
    if (paid >= saved * (1.0 - 1e-9)) continue;
    add(from, row, -weight);
    add(to, row, weight);
    std::swap(fit.labels[place], fit.runners_up[place]);
    has_moved = true;
  }
  return has_moved;
}

}  // namespace lowdist::means
