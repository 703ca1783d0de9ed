#include "sketch/principal.h"

#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "kernels/dispatch.h"
#include "kernels/distance.h"
#include "sketch/cells.h"

namespace lowdist::sketch {
namespace {

using Eigen::Index;
using kernels::Matrix;

constexpr std::size_t kLeastDims = 48;
/// Beyond this, the second stage's dot products could overflow.
constexpr std::size_t kMostDims = std::size_t{1} << 16;
constexpr Index kFitRows = 1024;
constexpr Index kTestRows = 768;
constexpr Index kProbes = 64;
constexpr Index kDirectionUnit = 8;

// Costs are in cycles, roughly. A scan's cost for one pair:
double scan_cost(double dims) { return 0.2 + dims / (kernels::use_vnni() ? 128.0 : 40.0); }
double survivor_cost(double dims) { return 150.0 + dims / 6.0; }
double projection_cost(double dims, double directions) { return dims * (1.0 + directions / 24.0); }

/// Centred rows in random order, of about unit length. Outliers are shortened, lest they take up
/// the directions.
Matrix centred_sample(const Rows& rows, std::span<const Id> ids, const PrincipalMap& map) {
  Matrix sample(std::ssize(ids), static_cast<Index>(rows.dims));
  for (Index index = 0; index < sample.rows(); ++index) {
    kernels::shift_row(rows, ids[index], map.centre.data(), map.scaling, sample.row(index).data());
  }
  const Eigen::VectorXf lengths = sample.rowwise().norm();
  std::vector<float> sorted(lengths.begin(), lengths.end());
  std::ranges::sort(sorted);
  const float typical = std::max(sorted[sorted.size() / 2], 0x1p-50F);
  for (Index index = 0; index < sample.rows(); ++index) {
    sample.row(index) /= std::max(typical, lengths[index] / 4.0F);
  }
  return sample;
}

/// Applies `function` to both halves of the rows at once, and stacks the results.
template <class Function>
Matrix by_row_blocks(const kernels::MatrixView& rows, Index columns, Executor& executor,
                     const Function& function) {
  Matrix out(rows.rows(), columns);
  const auto count = static_cast<std::size_t>(rows.rows());
  executor.for_blocks(count, divide_up(count, 2), [&](std::size_t begin, std::size_t end) {
    const auto first = static_cast<Index>(begin);
    const auto size = static_cast<Index>(end - begin);
    out.middleRows(first, size) = function(rows.middleRows(first, size));
  });
  return out;
}

/// Subspace iteration from the first rows, and then a rotation that sorts the directions.
Matrix principal_directions(const kernels::MatrixView& sample, Index count, Executor& executor) {
  Matrix basis = sample.topRows(count);
  const auto loadings = [&] {
    return by_row_blocks(basis, sample.rows(), executor,
                         [&](const auto& part) { return kernels::row_products(part, sample); });
  };
  kernels::orthonormalize(basis);
  basis = by_row_blocks(loadings(), sample.cols(), executor,
                        [&](const auto& part) { return kernels::product(part, sample); });
  kernels::orthonormalize(basis);
  const Matrix along = loadings();
  return kernels::product(kernels::eigenvectors(kernels::row_products(along, along)), basis);
}

/// Squared distances from the first kProbes rows to the others.
Matrix probe_keys(const kernels::MatrixView& rows) {
  const Index others = rows.rows() - kProbes;
  const Eigen::VectorXf squares = rows.rowwise().squaredNorm();
  Matrix keys = -2.0F * kernels::row_products(rows.topRows(kProbes), rows.bottomRows(others));
  keys.colwise() += squares.head(kProbes);
  keys.rowwise() += squares.tail(others).transpose();
  return keys;
}

double share_within(const Matrix& keys, const Eigen::VectorXf& reach) {
  return static_cast<double>(((keys.colwise() - reach).array() <= 0.0F).count()) /
         static_cast<double>(keys.size());
}

}  // namespace

std::optional<PrincipalMap> plan_projection(const Rows& rows, std::span<const Id> ids,
                                            kernels::Scaling scaling, const Workload& workload,
                                            std::uint64_t seed, Executor& executor) {
  const auto dims = static_cast<double>(rows.dims);
  const auto count = static_cast<double>(ids.size());
  const Index most =
      std::min<Index>(rows.dims > 1024 ? 256 : 128,
                      static_cast<Index>(rows.dims) / 3 / kDirectionUnit * kDirectionUnit);
  const double least_cost =
      (count + 6.0 * kFitRows) * projection_cost(dims, static_cast<double>(most));
  if (rows.dims < kLeastDims || rows.dims > kMostDims || std::ssize(ids) < kFitRows + kTestRows ||
      workload.pairs * scan_cost(dims) < 4.0 * least_cost) {
    return std::nullopt;
  }

  Random random(seed, rows.dims);
  std::vector<Id> chosen(kFitRows + kTestRows);
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    chosen[index] = ids[random.stratified(index, chosen.size(), ids.size())];
    std::swap(chosen[index], chosen[random.below(index + 1)]);
  }
  const kernels::SerialBlas serial;
  PrincipalMap map{typical_centre(rows, chosen), scaling, {}};
  const Matrix sample = centred_sample(rows, chosen, map);
  const Matrix directions = principal_directions(sample.topRows(kFitRows), most, executor);

  // On rows that the fit has not seen, count the pairs that each prefix of the directions would
  // leave. The whole data's neighbours are nearer than the sample's, so it leaves a smaller share.
  const Matrix true_keys = probe_keys(sample.bottomRows(kTestRows));
  const Eigen::VectorXf reach = true_keys.rowwise().minCoeff().cwiseMax(0.0F);
  const Matrix projected = kernels::row_products(sample.bottomRows(kTestRows), directions);
  const double thinning =
      std::pow(static_cast<double>(workload.list_length) * kTestRows / count, 0.6);
  const double scanned = std::min(1.0, share_within(true_keys, 9.0F * reach) + 2048.0 / count);

  Index best = 0;
  double best_cost = workload.pairs * scanned * scan_cost(dims);
  for (Index prefix = most; prefix >= kDirectionUnit;
       prefix = prefix * 3 / 4 / kDirectionUnit * kDirectionUnit) {
    const double surviving = thinning * share_within(probe_keys(projected.leftCols(prefix)), reach);
    const auto kept = static_cast<double>(prefix);
    const double cost =
        count * projection_cost(dims, kept) +
        workload.pairs * (scanned * scan_cost(kept) + surviving * survivor_cost(dims));
    if (cost < best_cost) {
      best = prefix;
      best_cost = cost;
    }
  }
  if (best == 0) return std::nullopt;

  // Whatever the fit produced, dividing by a proved bound makes the map a contraction.
  map.directions = directions.topRows(best);
  const double stretch = kernels::largest_stretch(map.directions);
  if (!(stretch > 0.5 && stretch < 2.0)) return std::nullopt;
  map.directions *= static_cast<float>((1.0 - 0x1p-16) / stretch);
  return map;
}

}  // namespace lowdist::sketch
