#include "sketch/principal.h"

#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "core/shuffle.h"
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
/// For a workload that dwarfs the fit.
constexpr Index kManyFitRows = 4096;
constexpr Index kMostDirections = 256;
constexpr Index kTestRows = 768;
constexpr Index kProbes = 64;
constexpr Index kDirectionUnit = 8;

// Costs are in cycles, roughly. A scan's cost for one pair:
double scan_cost(double dims) { return 0.2 + dims / (kernels::use_vnni() ? 128.0 : 40.0); }
double survivor_cost(double dims) { return 150.0 + dims / 6.0; }
double projection_cost(double dims, double directions) { return dims * (1.0 + directions / 24.0); }

/// Centred rows in random order, of about unit length. Outliers are shortened, lest they take up
/// the directions.
struct Sample {
  Matrix rows;
  double unit;  ///< In the input's lengths.
};

Sample centred_sample(const Rows& rows, std::span<const Id> ids, const PrincipalMap& map) {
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
  return {std::move(sample), typical / map.scaling.scale};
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
  for (int steps = sample.rows() > kFitRows ? 2 : 1; steps > 0; --steps) {
    basis = by_row_blocks(loadings(), sample.cols(), executor,
                          [&](const auto& part) { return kernels::product(part, sample); });
    kernels::orthonormalize(basis);
  }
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

/// Predicts the cost of a workload under each prefix of some directions, by counting the pairs that
/// it would leave among rows that the fit has not seen.
class CostModel {
 public:
  struct Choice {
    Index directions = 0;  ///< None, if scanning every coordinate is cheapest.
    double cost;
    bool wants_more = false;
  };

  CostModel(const Sample& sample, double count, const Workload& workload)
      : rows_(sample.rows.bottomRows(kTestRows)),
        true_keys_(probe_keys(rows_)),
        count_(count),
        pairs_(workload.pairs),
        ranks_(workload.lasting) {
    if (workload.reach < kInfinity) {
      const double reach = std::min(workload.reach / sample.unit / sample.unit, 1e6);
      reach_.setConstant(kProbes, static_cast<float>(reach));
    } else {
      // The whole data's neighbours are nearer than the sample's, so it leaves a smaller share.
      reach_ = true_keys_.rowwise().minCoeff().cwiseMax(0.0F);
      thinning_ = std::pow(static_cast<double>(workload.list_length) * kTestRows / count, 0.6);
    }
    scanned_ = std::min(1.0, share_within(true_keys_, 9.0F * reach_) + 2048.0 / count);
  }

  [[nodiscard]] Choice choose(const Matrix& directions) const {
    const auto dims = static_cast<double>(rows_.cols());
    const Matrix projected = kernels::row_products(rows_, directions);
    Choice best{.cost = pairs_ * scanned_ * scan_cost(dims)};
    for (Index prefix = directions.rows(); prefix >= kDirectionUnit;
         prefix = prefix * 3 / 4 / kDirectionUnit * kDirectionUnit) {
      const Matrix keys = probe_keys(projected.leftCols(prefix));
      const double left = share_within(keys, reach_);
      const auto kept = static_cast<double>(prefix);
      const double scanning = scanned_ * scan_cost(kept);
      const double checking = thinning_ * left * survivor_cost(dims);
      const double cost = count_ * projection_cost(dims, kept) + pairs_ * (scanning + checking);
      if (cost < best.cost && (!ranks_ || ranks_well(keys))) best = {prefix, cost, best.wants_more};
      // Where nearly every pair is left, the spectrum is flat.
      if (prefix == directions.rows()) best.wants_more = checking > 2.0 * scanning && left < 0.7;
    }
    return best;
  }

 private:
  /// A projection can rule out most pairs and still leave out too much to rank the near ones.
  [[nodiscard]] bool ranks_well(const Matrix& keys) const {
    double nearest = 0.0;
    double nearest_kept = 0.0;
    for (Index probe = 0; probe < kProbes; ++probe) {
      Index other = 0;
      nearest += true_keys_.row(probe).minCoeff(&other);
      nearest_kept += keys(probe, other);
    }
    return keys.sum() >= 0.8F * true_keys_.sum() && nearest_kept >= 0.45 * nearest;
  }

  kernels::MatrixView rows_;
  Matrix true_keys_;
  double count_;
  double pairs_;
  bool ranks_;  ///< Whether probes will rank points by the projection.
  Eigen::VectorXf reach_;
  double thinning_ = 1.0;
  double scanned_;
};

}  // namespace

std::optional<PrincipalMap> plan_projection(const Rows& rows, std::span<const Id> ids,
                                            kernels::Scaling scaling, const Workload& workload,
                                            std::uint64_t seed, Executor& executor) {
  const auto dims = static_cast<double>(rows.dims);
  const auto count = static_cast<double>(ids.size());
  const auto thirds = [&](Index parts) {
    return parts * static_cast<Index>(rows.dims) / 3 / kDirectionUnit * kDirectionUnit;
  };
  const auto dwarfs = [&](double times, Index directions) {
    return workload.pairs * scan_cost(dims) >=
           times * (count + 6.0 * kFitRows) *
               projection_cost(dims, static_cast<double>(directions));
  };
  const Index usual = std::min(rows.dims > 1024 ? kMostDirections : kMostDirections / 2, thirds(1));
  if (rows.dims < kLeastDims || rows.dims > kMostDims || std::ssize(ids) < kFitRows + kTestRows ||
      !dwarfs(4.0, usual)) {
    return std::nullopt;
  }

  const Index fit_rows = dwarfs(60.0, usual) ? kManyFitRows : kFitRows;
  Random random(seed, rows.dims);
  const auto size = std::min<std::size_t>(fit_rows + kTestRows, ids.size());
  const std::vector<Id> chosen = random_order(size, random, [&](std::size_t index) {
    return ids[random.stratified(index, size, ids.size())];
  });
  const kernels::SerialBlas serial;
  PrincipalMap map{typical_centre(rows, chosen), scaling, {}};
  const Sample sample = centred_sample(rows, chosen, map);
  const auto fitted = sample.rows.topRows(sample.rows.rows() - kTestRows);
  const CostModel model(sample, count, workload);
  Matrix directions = principal_directions(fitted, usual, executor);
  CostModel::Choice choice = model.choose(directions);
  // Shortlists refine every pair that they are offered, so only scans gain from more directions.
  const bool scans = workload.lasting || workload.reach < kInfinity;
  if (const Index more = std::min(kMostDirections, thirds(2));
      scans && choice.wants_more && more > usual && dwarfs(8.0, more)) {
    directions = principal_directions(fitted, more, executor);
    choice = model.choose(directions);
  }
  if (choice.directions == 0) return std::nullopt;

  // Whatever the fit produced, dividing by a proved bound makes the map a contraction.
  map.directions = directions.topRows(choice.directions);
  const double stretch = kernels::largest_stretch(map.directions);
  if (!(stretch > 0.5 && stretch < 2.0)) return std::nullopt;
  map.directions *= static_cast<float>((1.0 - 0x1p-16) / stretch);
  return map;
}

}  // namespace lowdist::sketch
