#include "facility/means/fit.h"

#include <algorithm>
#include <numeric>

#include "core/random.h"
#include "facility/means/lloyd.h"
#include "facility/means/seeding.h"

namespace lowdist::means {
namespace {

constexpr std::size_t kRowsPerCentre = 64;
constexpr std::size_t kLeastSample = 4096;
/// Each sample is this many times the one before.
constexpr std::size_t kGrowth = 8;

// Shares of the cost that one more step of Lloyd's iteration may still gain.
constexpr double kSearchTolerance = 2e-4;
constexpr double kFinalTolerance = 2e-5;
constexpr double kExactTolerance = 1e-4;

/// Work that is worth spending on any input, in the units of CodedRows::work.
constexpr std::size_t kFreeWork = 30'000'000;
/// A change of centres that gains less than this share of the cost counts as a failure.
constexpr double kWorthwhileGain = 2e-3;
constexpr std::size_t kMostFailures = 24;
/// The tolerances and the free work above hold up to this `eps`, and slacken with its square.
constexpr double kThoroughEps = 0.005;
/// From this `eps` on, the centres come from one sample alone.
constexpr double kHastyEps = 0.05;

Sample all_rows(const CodedRows& data, std::span<const double> weights) {
  Sample all{data, std::vector<Id>(data.rows().count), std::vector(data.rows().count, 1.0)};
  std::iota(all.rows.begin(), all.rows.end(), 0);
  if (weights.empty()) return all;
  // With weights of at most one, no sum of keys overflows.
  const double heaviest = std::ranges::max(weights);
  std::ranges::transform(weights, all.weights.begin(),
                         [&](double weight) { return weight / heaviest; });
  return all;
}

class Search {
 public:
  Search(const Sample& all, std::size_t k, double eps, std::uint64_t seed, Executor& executor)
      : all_(all),
        k_(k),
        is_hasty_(eps >= kHastyEps),
        slack_(std::pow(std::clamp(eps, kThoroughEps, kHastyEps) / kThoroughEps, 2)),
        free_work_(static_cast<std::size_t>(kFreeWork / slack_)),
        random_(seed, k),
        executor_(executor) {}

  Fit run() {
    std::size_t size = std::max(k_ * kRowsPerCentre, kLeastSample);
    if (2 * size >= all_.size()) return finished(searched(all_));
    const Sample plain = draw_sample(all_, all_.weights, size / 4, random_);
    const std::vector<double> odds =
        importances(all_, add_centres(plain, {}, {}, k_, random_, executor_), executor_);
    Fit fit = searched(draw_sample(all_, odds, size, random_));
    if (is_hasty_) return finished(fit);
    executor_.stage("moving the centres");
    while ((size *= kGrowth) < all_.size() / 2) {
      fit = run_lloyd(draw_sample(all_, odds, size, random_), fit.centres, slack_ * kFinalTolerance,
                      executor_);
    }
    fit = run_lloyd(all_, fit.centres, slack_ * kFinalTolerance, executor_);
    if (misses_far_rows(fit)) {
      Fit again = searched(all_);
      if (again.cost < fit.cost) fit = std::move(again);
    }
    return finished(fit);
  }

 private:
  [[nodiscard]] std::size_t pass_work() const { return all_.size() * all_.data.work(k_); }

  [[nodiscard]] double search_tolerance() const { return std::sqrt(slack_) * kSearchTolerance; }

  /// Lloyd's iteration cannot carry a centre from one cluster to another. So add a few centres,
  /// let all move, drop the least useful, and keep the result if it is better.
  Fit searched(const Sample& sample) {
    executor_.stage("choosing centres");
    Fit best = run_lloyd(sample, add_centres(sample, {}, {}, k_, random_, executor_),
                         search_tolerance(), executor_);
    if (is_hasty_) return best;
    std::size_t extra = divide_up(k_, 6) + 1;
    std::size_t wasted = 0;
    for (std::size_t failures = 0; failures < kMostFailures && best.cost > 0.0 && k_ > 1;) {
      std::vector<double> more = failures % 3 == 1 ? add_centres(sample, best.centres, best.keys,
                                                                 k_ + extra, random_, executor_)
                                                   : split_centres(sample, best, extra, random_);
      const Fit wider = run_lloyd(sample, std::move(more), 5.0 * search_tolerance(), executor_);
      Fit trial =
          run_lloyd(sample, drop_centres(wider, k_, random_), search_tolerance(), executor_);
      if (trial.cost > (1.0 - kWorthwhileGain) * best.cost) {
        wasted += wider.work + trial.work;
        extra = std::max(extra * 2 / 3, 1 + ++failures % 3);
      }
      if (trial.cost < best.cost) best = std::move(trial);
      if (wasted > free_work_ + pass_work()) break;
    }
    return sample.size() < all_.size()
               ? best
               : run_lloyd(all_, best.centres, slack_ * kFinalTolerance, executor_);
  }

  /// A sample may lack the few rows that deserve a centre of their own.
  bool misses_far_rows(const Fit& fit) {
    if (fit.clusters.size() < k_) return fit.cost > 0.0;
    const std::vector<Offer> offers = draw_offers(all_, fit.keys, 16, random_, executor_);
    return k_ > 1 && !offers.empty() &&
           offers[0].saving > 1.5 * std::ranges::min(fit.clusters, {}, &Cluster::loss).loss +
                                  kExactTolerance * fit.cost;
  }

  Fit finished(const Fit& fit) {
    executor_.stage("labelling the rows");
    if (pass_work() + all_.size() * all_.dims() > free_work_ / 16)
      return settle(all_, fit.centres, slack_ * kExactTolerance, 10, executor_);
    // Small inputs go on until no row gains by moving, or the free work is spent.
    Fit best = converge(all_, fit.centres, free_work_, executor_);
    for (std::size_t round = 0, work = best.work; round < 8 && work < free_work_; ++round) {
      Fit moved = best;
      std::size_t sweeps = 0;
      while (sweeps < 8 && move_single_rows(all_, moved)) ++sweeps;
      if (sweeps == 0) break;
      moved = converge(all_, std::move(moved.centres), free_work_ - work, executor_);
      work += moved.work + 2 * sweeps * pass_work();
      if (!(moved.cost < best.cost)) break;
      best = std::move(moved);
    }
    return best;
  }

  const Sample& all_;
  std::size_t k_;
  bool is_hasty_;
  double slack_;
  std::size_t free_work_;
  Random random_;
  Executor& executor_;
};

}  // namespace

Means fit_means(const Rows& rows, double largest, std::span<const double> weights, std::size_t k,
                double eps, std::uint64_t seed, Executor& executor) {
  const CodedRows data(rows, largest, k, executor);
  const Sample all = all_rows(data, weights);
  Fit fit = Search(all, k, eps, seed, executor).run();

  // Idle centres are replaced by rows. That lowers the cost, and can leave others idle.
  Random random(seed, 0);
  while (std::ranges::min(fit.clusters, {}, &Cluster::mass).mass == 0.0) {
    std::vector<double> used = centres_where(fit.centres, rows.dims, [&](std::size_t centre) {
      return fit.clusters[centre].mass > 0.0;
    });
    fit = settle(all, add_centres(all, std::move(used), fit.keys, k, random, executor), 0.0, 0,
                 executor);
  }
  return {std::move(fit.centres), std::move(fit.labels), std::move(fit.keys)};
}

}  // namespace lowdist::means
