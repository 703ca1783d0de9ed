// A clustering costs half the inner product of the squared distances with a projection of rank k
// that has no negative entry. So lowering any distance keeps a bound true, and then the best
// projection of any sign follows from eigenvalues (Ky Fan). Capping the long distances removes most
// of what negative entries could gain.
#include "facility/means/spectral_bound.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "facility/problem.h"
#include "kernels/dense.h"
#include "kernels/sort.h"
#include "kernels/symmetric.h"

namespace lowdist::means {
namespace {

using kernels::Dense;

/// A batch loses about one row's cost for each centre, and some more to chance.
constexpr std::size_t kBatchRowsPerCentre = 64;
constexpr std::size_t kLeastBatchRows = 512;
constexpr int kMostDoublings = 16;

/// Projects both sides of a matrix off a unit vector, and returns the vector's quadratic form.
double deflate(Dense& matrix, const std::vector<double>& unit) {
  std::vector<double> image = kernels::multiply(matrix, unit);
  const double form = std::inner_product(unit.begin(), unit.end(), image.begin(), 0.0);
  for (std::size_t row = 0; row < matrix.rows; ++row) image[row] -= form / 2.0 * unit[row];
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    for (std::size_t other = 0; other < matrix.rows; ++other) {
      matrix(row, other) -= image[row] * unit[other] + unit[row] * image[other];
    }
  }
  return form;
}

/// Works in the Space's units, with weights of at most one.
class Prover {
 public:
  Prover(const neighbors::Space& space, const Facilities& solution, Executor& executor)
      : space_(space),
        solution_(solution),
        executor_(executor),
        k_(static_cast<std::size_t>(solution.problem.k)),
        heaviest_(solution.problem.weights.empty() ? 1.0
                                                   : std::ranges::max(solution.problem.weights)) {
    // Dealing by cluster and then by distance gives every batch its share of every cluster.
    Buffer<kernels::WideKey> keys(solution.labels.size());
    executor.for_each(keys.size(), kLightBlock, [&](std::size_t row) {
      const auto distance = std::bit_cast<std::uint64_t>(solution.distances[row]);
      keys[row] = {distance >> 32 << 32 | row, static_cast<std::uint64_t>(solution.labels[row])};
    });
    kernels::sort(keys, executor);
    for (const kernels::WideKey& key : keys) {
      if (const auto row = static_cast<Id>(key.low); weight(row) > 0.0) order_.push_back(row);
    }
  }

  facility::Bound prove() {
    const double price = best_price();
    const std::size_t rows = solution_.labels.size();
    DualWitness witness{Proof::spectrum, std::vector<double>(rows), 0.0,
                        std::vector<std::int64_t>(rows, -1)};
    std::vector<double> bounds(batches_for(kBatchRowsPerCentre * k_));
    executor_.for_tracked_blocks(bounds.size(), 1, 1.0, [&](std::size_t batch, std::size_t) {
      const std::vector<Id> members = dealt(batch, bounds.size());
      bounds[batch] =
          bound(members, kernels::key_matrix(space_.points(), members, executor_), price);
      for (const Id row : members) {
        witness.batches[row] = static_cast<std::int64_t>(batch);
        witness.radii[row] = radius(row, price);
      }
    });
    const long double sum = std::accumulate(bounds.begin(), bounds.end(), 0.0L);
    return {static_cast<double>(std::ldexp(sum * heaviest_, -2 * space_.exponent())),
            std::move(witness)};
  }

 private:
  [[nodiscard]] double weight(Id row) const {
    return facility::weight_of(solution_.problem, row) / heaviest_;
  }

  /// In the input's units: what a row pays, plus its share of a price for its centre.
  [[nodiscard]] double radius(Id row, double price) const {
    const double load = solution_.loads[static_cast<std::size_t>(solution_.labels[row])];
    return std::min(std::pow(solution_.distances[row], 2) + price / load,
                    std::numeric_limits<double>::max());
  }

  [[nodiscard]] std::size_t batches_for(std::size_t wanted_rows) const {
    if (order_.size() <= kMostBatchRows && wanted_rows * 2 > order_.size()) return 1;
    return divide_up(order_.size(), std::clamp(wanted_rows, kLeastBatchRows, kMostBatchRows));
  }

  [[nodiscard]] std::vector<Id> dealt(std::size_t batch, std::size_t batches) const {
    std::vector<Id> members;
    // Starting half way keeps the first batch from having the innermost row of each cluster.
    for (std::size_t rank = (batch + batches / 2) % batches; rank < order_.size();
         rank += batches) {
      members.push_back(order_[rank]);
    }
    return members;
  }

  /// Doubles or halves the price while that raises the bound of a small batch.
  double best_price() {
    const std::vector<Id> members = dealt(0, batches_for(8 * k_));
    const Dense keys = kernels::key_matrix(space_.points(), members, executor_);
    double price = solution_.cost / static_cast<double>(k_) / 4.0;
    double best = bound(members, keys, price);
    const auto improves = [&](double factor) {
      const double trial = bound(members, keys, price * factor);
      if (!(trial > best * (1.0 + 1e-6))) return false;
      best = trial;
      price *= factor;
      return true;
    };
    const double factor = improves(2.0) ? 2.0 : 0.5;
    for (int step = 0; step < kMostDoublings && improves(factor);) ++step;
    if (!improves(1.4)) improves(0.7);
    return price;
  }

  double bound(std::span<const Id> members, Dense matrix, double price) {
    std::vector<double> roots;
    std::vector<double> radii;
    double mass = 0.0;
    for (const Id row : members) {
      roots.push_back(std::sqrt(weight(row)));
      radii.push_back(std::ldexp(radius(row, price), 2 * space_.exponent()));
      mass += weight(row);
    }
    double norm = 0.0;
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      double row_norm = 0.0;
      for (std::size_t other = 0; other < matrix.rows; ++other) {
        double& entry = matrix(row, other);
        entry = std::min(entry, radii[row] + radii[other]) * (-0.5 * roots[row] * roots[other]);
        row_norm -= entry;
      }
      norm = std::max(norm, row_norm);
    }
    for (double& root : roots) root /= std::sqrt(mass);
    const double one_cluster = -deflate(matrix, roots);
    const std::vector<double> values = kernels::eigenvalues(std::move(matrix), executor_);
    double saving = 0.0;
    for (const double value : std::span(values).last(std::min(k_ - 1, values.size()))) {
      saving += std::max(value, 0.0);
    }
    // Several times what rounding can do to each of the k terms, so that a check has room too.
    const double rounding =
        static_cast<double>(k_ * (members.size() + space_.columns() + 16)) * 0x1p-48 * norm;
    return std::max(one_cluster - saving - rounding, 0.0);
  }

  const neighbors::Space& space_;
  const Facilities& solution_;
  Executor& executor_;
  std::size_t k_;
  double heaviest_;
  std::vector<Id> order_;  ///< The rows that have weight.
};

}  // namespace

facility::Bound spectral_bound(const neighbors::Space& space, const Facilities& solution,
                               Executor& executor) {
  const kernels::SerialBlas serial;
  executor.stage("proving the bound");
  return Prover(space, solution, executor).prove();
}

}  // namespace lowdist::means
