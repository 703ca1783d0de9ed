#include "lowdist/target_dimension.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <string>
#include <utility>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "kernels/values.h"
#include "reduce/lifting.h"
#include "reduce/sample.h"

namespace lowdist {
namespace {

constexpr std::int64_t kRowsPerCentre = 20;

bool has_centres(Problem problem, const LossOptions& options) {
  if (problem == Problem::facility_location) return !options.opening_cost;
  return problem == Problem::k_center || problem == Problem::k_median ||
         problem == Problem::k_means;
}

/// Checks the arguments, and returns how many rows to solve on.
std::size_t sample_size(PointsView points, Problem problem, const LossOptions& options,
                        Executor& executor) {
  kernels::choose_kernels();
  kernels::check_values(points, "X", executor);
  const auto rows = static_cast<std::int64_t>(points.rows());
  if (rows == 0) fail("X has no rows");
  if (options.sample < 2) fail("sample must be at least 2, but it is {}", options.sample);
  if (options.trials < 1) fail("trials must be at least 1, but it is {}", options.trials);
  if (options.opening_cost && problem != Problem::facility_location) {
    fail("opening_cost is only for facility location");
  }
  if (options.opening_cost && !(*options.opening_cost >= 0 && *options.opening_cost < kInfinity)) {
    fail("opening_cost must be finite and 0 or more, but it is {}", *options.opening_cost);
  }
  if (!has_centres(problem, options)) return std::min(options.sample, rows);
  if (options.k < 1 || options.k > rows) {
    fail("k must be from 1 to {}, the number of rows, but it is {}", rows, options.k);
  }
  return std::min(std::max(options.sample, kRowsPerCentre * options.k), rows);
}

/// A problem on a sample, solved once in the original space and then in any projection.
class Experiment {
 public:
  Experiment(PointsView points, Problem problem, const LossOptions& options)
      : options_(options),
        executor_(options.run),
        size_(sample_size(points, problem, options, executor_)),
        copy_(points, size_ == points.rows()
                          ? std::vector<Id>()
                          : reduce::sample_of(points.rows(), size_, {options.run.seed, 0})),
        sample_(size_ == points.rows() ? points : copy_.view()),
        space_(sample_, std::nullopt, Metric::euclidean, executor_),
        task_{problem, options.k, 0.0} {
    if (size_ == 1) return;
    if (problem == Problem::facility_location) {
      // A sample with its share of the opening cost opens the facilities that all rows would.
      task_.opening_cost = options.opening_cost
                               ? *options.opening_cost * static_cast<double>(size_) / points.rows()
                               : reduce::opening_cost_for(options.k, sample_, options.run);
    }
    // The solvers that are not exact depend on the seed.
    const bool is_exact = problem == Problem::nearest_neighbor || problem == Problem::spanning_tree;
    baseline_ = mean_cost(is_exact ? 1 : options.trials, 0,
                          [&](const RunOptions& run) { return cost_from(sample_, run); });
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  double loss(std::int64_t dim) {
    const auto columns = static_cast<std::int64_t>(sample_.columns());
    const double cost = mean_cost(options_.trials, dim, [&](const RunOptions& run) {
      const Projection map(columns, dim, {.method = options_.method, .seed = run.seed});
      if (size_ == 1) return 0.0;
      reduce::OwnedPoints images(size_, map.dim(), map.suits_float(sample_));
      images.write([&](auto values) { map.transform(sample_, values, run); });
      return cost_from(images.view(), run);
    });
    return cost == baseline_ ? 0.0 : cost / baseline_ - 1;
  }

 private:
  double cost_from(PointsView images, const RunOptions& run) {
    return reduce::lifted_cost(task_, sample_, space_, images, run, executor_);
  }

  template <class Cost>
  [[nodiscard]] double mean_cost(std::int64_t trials, std::int64_t stream, const Cost& cost) const {
    Random seeds(options_.run.seed, static_cast<std::uint64_t>(stream) + 1);
    RunOptions run = options_.run;
    double sum = 0.0;
    for (std::int64_t trial = 0; trial < trials; ++trial) {
      run.seed = seeds.bits();
      sum += cost(run);
    }
    return sum / static_cast<double>(trials);
  }

  const LossOptions& options_;
  Executor executor_;
  std::size_t size_;
  reduce::OwnedPoints copy_;
  PointsView sample_;
  neighbors::Space space_;
  reduce::Task task_;
  double baseline_ = 0.0;
};

}  // namespace

Problem parse_problem(std::string_view name) {
  using enum Problem;
  constexpr std::array<std::pair<std::string_view, Problem>, 15> kNames = {
      {{"nearestneighbor", nearest_neighbor},
       {"nearestneighbour", nearest_neighbor},
       {"nearestneighbors", nearest_neighbor},
       {"nearestneighbours", nearest_neighbor},
       {"knn", nearest_neighbor},
       {"nn", nearest_neighbor},
       {"kcenter", k_center},
       {"kcentre", k_center},
       {"kmedian", k_median},
       {"kmeans", k_means},
       {"maxcut", max_cut},
       {"spanningtree", spanning_tree},
       {"mst", spanning_tree},
       {"facilitylocation", facility_location},
       {"ufl", facility_location}}};
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter != '_' && letter != '-' && letter != ' ') letters += std::tolower(letter);
  }
  for (const auto& [known, problem] : kNames) {
    if (known == letters) return problem;
  }
  fail(
      "problem must be nearest_neighbor, k_center, k_median, k_means, max_cut, spanning_tree or "
      R"(facility_location, but it is "{}")",
      name);
}

std::vector<double> projection_loss(PointsView points, Problem problem,
                                    std::span<const std::int64_t> dims,
                                    const LossOptions& options) {
  Experiment experiment(points, problem, options);
  std::vector<double> losses;
  for (const std::int64_t dim : dims) losses.push_back(experiment.loss(dim));
  return losses;
}

std::int64_t target_dimension(PointsView points, Problem problem, double eps,
                              const LossOptions& options) {
  if (!(eps > 0 && eps < kInfinity)) {
    fail("eps must be above 0, but it is {}. To allow a loss of 5%, pass 0.05", eps);
  }
  Experiment experiment(points, problem, options);
  // The margin covers the spread among maps, and the loss's slow growth with the number of rows.
  const double growth = static_cast<double>(points.rows()) / static_cast<double>(experiment.size());
  const double goal = eps / (1.3 + 0.1 * std::log2(growth));
  const auto columns = static_cast<std::int64_t>(points.columns());
  for (std::int64_t dim = 4; dim < columns;) {
    const double loss = experiment.loss(dim);
    if (loss <= goal) return dim;
    // The loss falls about like 1 / dim. Short steps limit the harm of one noisy figure.
    const double wanted = static_cast<double>(dim) * std::clamp(1.05 * loss / goal, 1.25, 3.0);
    dim = static_cast<std::int64_t>(round_up(static_cast<std::size_t>(std::ceil(wanted)), 4));
  }
  return columns;
}

}  // namespace lowdist
