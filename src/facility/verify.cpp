#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "core/fail.h"
#include "core/plain_distance.h"
#include "facility/problem.h"
#include "facility/witness_checks.h"
#include "lowdist/knn.h"

namespace lowdist {
namespace {

using facility::as_points;
using facility::Places;
using verification::Payers;
using verification::PlainDistances;
using verification::Tolerance;

/// Two correct sums of the same terms differ by less than this part of their size.
constexpr double kSumTolerance = 1e-9;

void check_sum(std::string_view name, double claimed, double truth) {
  if (claimed == truth || std::abs(claimed - truth) <= kSumTolerance * truth) return;
  fail("{} is given as {}, but it is {}", name, claimed, truth);
}

class Checker {
 public:
  Checker(const Facilities& result, PointsView points, const VerifyOptions& options)
      : result_(result),
        problem_(result.problem),
        witness_(result.witness),
        points_(points),
        options_(options),
        executor_(options.run),
        weights_(problem_.weights),
        existing_(problem_.existing_rows.size()) {
    facility::check_problem(points, problem_, executor_);
    weights_.resize(points.rows(), 1.0);
  }

  void check_centers() const {
    const std::size_t count = result_.size();
    if (result_.columns != points_.columns() || count == 0 ||
        count * result_.columns != result_.centers.size()) {
      fail("the centres do not have the {} columns of X, or there are none", points_.columns());
    }
    if (problem_.k > 0 && count > static_cast<std::size_t>(problem_.k)) {
      fail("there are {} centres, but k is {}", count, problem_.k);
    }
    if (count < existing_ ||
        !std::equal(problem_.existing.begin(), problem_.existing.end(), result_.centers.begin())) {
      fail("the centres do not begin with the existing ones");
    }
    if (result_.rows.size() != (is_anywhere() ? 0 : count)) {
      fail("there are {} centres and {} rows for them", count, result_.rows.size());
    }
    for (std::size_t center = 0; center < result_.rows.size(); ++center) {
      const auto row = static_cast<std::size_t>(result_.rows[center]);
      if (center < existing_ && result_.rows[center] == -1) continue;
      bool is_site = row < candidates().rows();
      for (std::size_t column = 0; is_site && column < result_.columns; ++column) {
        is_site = centers()(center, column) == candidates()(row, column);
      }
      if (!is_site) fail("centre {} is not row {} of the candidates", center, result_.rows[center]);
    }
  }

  void check_labels() {
    if (result_.labels.size() != points_.rows() || result_.distances.size() != points_.rows()) {
      fail("there are {} labels and {} distances, but X has {} rows", result_.labels.size(),
           result_.distances.size(), points_.rows());
    }
    const std::vector<double> nearest = least_distances(centers());
    const PlainDistances distance(points_, centers(), problem_.metric);
    const Tolerance tolerance(problem_.metric);
    executor_.for_each(points_.rows(), block_for(points_.columns()), [&](std::size_t row) {
      const auto label = static_cast<std::size_t>(result_.labels[row]);
      if (label >= result_.size() || !tolerance.equal(distance(row, label), nearest[row])) {
        fail("row {} has label {}, which is not its nearest centre", row, result_.labels[row]);
      }
      if (!tolerance.equal(result_.distances[row], nearest[row])) {
        fail("row {} is given a distance of {}, but it is {}", row, result_.distances[row],
             nearest[row]);
      }
    });
  }

  void check_costs() const {
    if (result_.loads.size() != result_.size()) fail("there is not one load for each centre");
    std::vector<double> loads(result_.size());
    long double opening = 0.0L;
    long double service = 0.0L;
    for (std::size_t center = existing_; center < result_.size(); ++center) {
      opening += cost_of(is_anywhere() ? 0 : static_cast<std::size_t>(result_.rows[center]));
    }
    for (std::size_t row = 0; row < points_.rows(); ++row) {
      loads[static_cast<std::size_t>(result_.labels[row])] += weights_[row];
      if (weights_[row] > 0.0)
        service += weights_[row] * std::pow(result_.distances[row], problem_.power);
    }
    for (std::size_t center = 0; center < loads.size(); ++center) {
      check_sum(fmt::format("the load of centre {}", center), result_.loads[center], loads[center]);
    }
    check_sum("the opening cost", result_.opening_cost, static_cast<double>(opening));
    check_sum("the cost", result_.cost, static_cast<double>(opening + service));
    if (!(result_.lower_bound >= 0.0 && result_.lower_bound <= result_.cost)) {
      fail("the lower bound {} is not from 0 to the cost {}", result_.lower_bound, result_.cost);
    }
    const bool is_closed = result_.lower_bound == result_.cost;
    if (result_.exact && !is_closed)
      fail("the result is called exact, but its bound is below its cost");
    check_sum("the ratio", result_.ratio, is_closed ? 1.0 : result_.cost / result_.lower_bound);
  }

  void check_witness() {
    double proved = 0.0;
    if (witness_.proof == Proof::spectrum) {
      if (problem_.power != 2 || problem_.k == 0)
        fail("a spectrum proves a bound only for k-means");
      check_radii();
      const auto k = static_cast<std::size_t>(problem_.k);
      proved = bound_from_spectra(payers(), witness_.batches, k, options_, executor_);
    } else if (witness_.proof != Proof::none) {
      const double total = check_radii();
      const bool may_open = problem_.k == 0 || new_centers() > 0;
      const double saving = may_open ? greatest_saving() : 0.0;
      // The witness can make both terms as large as it likes, so their rounding counts against it.
      proved =
          total - saving - kSumTolerance / 10.0 * (total + saving) + kSumTolerance * result_.cost;
    }
    if (result_.lower_bound > 0.0 && !(result_.lower_bound <= proved)) {
      fail("the lower bound is given as {}, but the witness proves only {}", result_.lower_bound,
           proved);
    }
  }

 private:
  [[nodiscard]] bool is_anywhere() const { return problem_.placement == Placement::anywhere; }
  [[nodiscard]] PointsView centers() const { return as_points(result_.centers, result_.columns); }
  [[nodiscard]] PointsView candidates() const { return facility::candidates_of(points_, problem_); }
  [[nodiscard]] std::size_t new_centers() const {
    return static_cast<std::size_t>(problem_.k) - existing_;
  }
  [[nodiscard]] Payers payers() const {
    return {points_, weights_, witness_.radii, problem_.metric, problem_.power};
  }

  [[nodiscard]] double cost_of(std::size_t candidate) const {
    const std::vector<double>& costs = problem_.opening_costs;
    return costs.empty() ? 0.0 : costs[std::min(candidate, costs.size() - 1)];
  }

  std::vector<double> least_distances(PointsView places) {
    if (!options_.brute) return knn(places, points_, 1, {problem_.metric, options_.run}).distances;
    const PlainDistances distance(points_, places, problem_.metric);
    std::vector<double> least(points_.rows(), kInfinity);
    executor_.for_each(least.size(), block_for(places.rows() * places.columns()),
                       [&](std::size_t row) {
                         for (std::size_t place = 0; place < places.rows(); ++place)
                           least[row] = std::min(least[row], distance(row, place));
                       });
    return least;
  }

  /// Open places must have no load.
  void check_out_of_reach(PointsView places) {
    if (places.rows() == 0) return;
    const std::vector<double> least = least_distances(places);
    const Tolerance tolerance(problem_.metric);
    for (std::size_t row = 0; row < least.size(); ++row) {
      if (witness_.radii[row] >
          std::pow(least[row] + tolerance.around(least[row]), problem_.power)) {
        fail("the witness is false: the radius of row {} passes a centre that costs nothing", row);
      }
    }
  }

  /// Returns their weighted sum.
  double check_radii() {
    const auto is_amount = [](double value) { return value >= 0.0 && std::isfinite(value); };
    if (witness_.radii.size() != points_.rows() ||
        !std::ranges::all_of(witness_.radii, is_amount) || !is_amount(witness_.price)) {
      fail("the witness needs a price and one radius for each row, all finite and none negative");
    }
    check_out_of_reach(as_points(problem_.existing, points_.columns()));
    return static_cast<double>(
        std::inner_product(weights_.begin(), weights_.end(), witness_.radii.begin(), 0.0L));
  }

  /// The most by which the loads of new centres can pass what they cost.
  double greatest_saving() {
    if (witness_.proof == Proof::sites) return saving_at_sites();
    const double cost = least_cost_of_unchecked_sites();
    if (witness_.proof == Proof::members) return saving_in_batches(cost);
    const double price = problem_.k > 0 ? witness_.price : 0.0;
    verification::check_peak_load(payers(),
                                  is_anywhere() ? std::nullopt : std::optional(candidates()),
                                  (cost + price) * (1.0 + kSumTolerance), executor_);
    return problem_.k > 0 ? static_cast<double>(new_centers()) * price * (1.0 + kSumTolerance)
                          : 0.0;
  }

  /// Checks that the free ones among sites with costs of their own have no load.
  double least_cost_of_unchecked_sites() {
    if (problem_.opening_costs.size() <= 1) return cost_of(0);
    Places free(points_.columns());
    double least = kInfinity;
    for (std::size_t site = 0; site < candidates().rows(); ++site) {
      if (cost_of(site) == 0.0) free.add(candidates(), site);
      if (cost_of(site) > 0.0) least = std::min(least, cost_of(site));
    }
    check_out_of_reach(free.view());
    return least;
  }

  [[nodiscard]] double saving_from(std::vector<double> surpluses) const {
    std::erase_if(surpluses, [](double surplus) { return surplus <= 0.0; });
    std::ranges::sort(surpluses, std::greater());
    if (problem_.k > 0) surpluses.resize(std::min(surpluses.size(), new_centers()));
    return std::accumulate(surpluses.begin(), surpluses.end(), 0.0);
  }

  double saving_at_sites() {
    if (is_anywhere()) fail("the loads of sites prove nothing for centres anywhere");
    // Of equal sites only the first counts, so the cheapest go first.
    std::vector<std::size_t> order(candidates().rows());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t site) { return cost_of(site); });
    Places sorted(points_.columns());
    const bool needs_copy = problem_.opening_costs.size() > 1;
    for (std::size_t rank = 0; needs_copy && rank < order.size(); ++rank)
      sorted.add(candidates(), order[rank]);
    std::vector<double> loads =
        site_loads(payers(), needs_copy ? sorted.view() : candidates(), 1.0, options_, executor_);
    for (std::size_t rank = 0; rank < order.size(); ++rank) loads[rank] -= cost_of(order[rank]);
    return saving_from(std::move(loads));
  }

  double saving_in_batches(double cost) {
    if (witness_.batches.size() != points_.rows()) fail("the witness needs one batch for each row");
    std::map<std::int64_t, std::vector<std::size_t>> batches;
    for (std::size_t row = 0; row < points_.rows(); ++row) {
      if (witness_.batches[row] >= 0 || witness_.radii[row] > 0.0)
        batches[witness_.batches[row]].push_back(row);
    }
    const bool is_length = problem_.metric == Metric::euclidean && problem_.power == 1;
    const double shrink = is_length ? 1.0 / std::numbers::sqrt2 : 0.5;
    double saving = 0.0;
    for (const auto& [name, rows] : batches) {
      Places members(points_.columns());
      std::vector<double> weights;
      std::vector<double> radii;
      for (const std::size_t row : rows) {
        members.add(points_, row);
        weights.push_back(weights_[row]);
        radii.push_back(witness_.radii[row]);
      }
      std::vector<double> loads =
          site_loads(Payers{members.view(), weights, radii, problem_.metric, problem_.power},
                     members.view(), shrink, options_, executor_);
      for (double& load : loads) load -= cost / static_cast<double>(batches.size());
      saving += saving_from(std::move(loads));
    }
    return saving;
  }

  const Facilities& result_;
  const FacilityProblem& problem_;
  const DualWitness& witness_;
  PointsView points_;
  const VerifyOptions& options_;
  Executor executor_;
  std::vector<double> weights_;
  std::size_t existing_;
};

}  // namespace

void verify(const Facilities& result, PointsView points, const VerifyOptions& options) {
  Checker checker(result, points, options);
  checker.check_centers();
  checker.check_labels();
  checker.check_costs();
  checker.check_witness();
}

}  // namespace lowdist
