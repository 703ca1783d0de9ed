#include "search/index/lifted_queries.h"

#include <algorithm>
#include <cmath>

#include "kernels/distance.h"

namespace lowdist::search {
namespace {

/// Covers the relative rounding of sums over the most columns that a row may have.
constexpr double kRounding = 0x1p-29;
/// Below this, squares and products of lengths may underflow.
constexpr double kLeastLength = 0x1p-400;

}  // namespace

LiftedQueries::LiftedQueries(PointsView queries, PointsView points, double length,
                             Executor& executor)
    : queries_(queries),
      points_(points),
      length_(length),
      values_(queries.rows() * (queries.columns() + 1)),
      query_lengths_(queries.rows()) {
  const std::size_t dims = queries_.dims;
  executor.for_each(queries_.count, block_for(dims), [&](std::size_t query) {
    const double own = std::sqrt(kernels::row_dot(queries_, query, queries_, query));
    const double factor = own < kLeastLength ? 0.0 : length / own;
    double* out = &values_[query * (dims + 1)];
    queries_.read(query, out);
    for (std::size_t dim = 0; dim < dims; ++dim) out[dim] *= factor;
    out[dims] = 0.0;
    query_lengths_[query] = own;
  });
}

double LiftedQueries::product(std::size_t query, std::size_t row) const {
  return kernels::row_dot(queries_, query, points_, row);
}

double LiftedQueries::radius_for(std::size_t query, double product) const {
  if (std::min(query_lengths_[query], length_) < kLeastLength) return kInfinity;
  const double cosine = product / (query_lengths_[query] * length_);
  return length_ * std::sqrt(std::max(2.0 - 2.0 * cosine + kRounding, 0.0));
}

}  // namespace lowdist::search
