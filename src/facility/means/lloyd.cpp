#include "facility/means/lloyd.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

namespace lowdist::means {
namespace {

constexpr double kMomentum = 0.8;
/// A round is one step on all rows, and then steps on those near a border.
constexpr int kStepsInRound = 20;
constexpr int kMostRounds = 50;
/// With fewer rows, plain steps soon come to rest. With more they can creep on for hundreds.
constexpr std::size_t kRowsThatDrift = 4096;

enum class Pass { borders, all, exact_borders, exact };

bool is_partial(Pass pass) { return pass == Pass::borders || pass == Pass::exact_borders; }

double key_between(const double* first, const double* second, std::size_t dims) {
  return kernels::row_key(Norm::l2, Rows(PointsView(first, 1, dims)), 0,
                          Rows(PointsView(second, 1, dims)), 0);
}

/// The mean of each cluster, kept up as rows come and go. Sums are of offsets from an anchor near
/// the cluster, so that they are accurate far from the origin.
class ClusterMeans {
 public:
  ClusterMeans(const Sample& sample, const std::vector<double>& anchors)
      : sample_(sample),
        anchors_(anchors),
        means_(anchors),
        counted_(sample.size(), kNoId),
        totals_(anchors.size() / sample.dims(), sample.dims()),
        peaks_(totals_.masses.size()) {}

  [[nodiscard]] const std::vector<double>& means() const { return means_; }
  [[nodiscard]] double mass(std::size_t cluster) const { return totals_.masses[cluster]; }

  /// About `changed` labels differ from the last call's.
  void update(const std::vector<Id>& labels, std::size_t changed, Executor& executor) {
    if (changed == 0) return;
    const std::size_t clusters = peaks_.size();
    const std::size_t dims = sample_.dims();
    // Each part has sums of its own, which must cost less than its share of the rows.
    const std::size_t parts =
        std::clamp<std::size_t>(std::max(changed / (32 * clusters + 4096 / dims),
                                         labels.size() / (clusters * dims + 65536)),
                                1, 32);
    const std::size_t block = divide_up(labels.size(), parts);
    std::vector<Totals> partial(divide_up(labels.size(), block) - 1);
    executor.for_blocks(labels.size(), block, [&](std::size_t begin, std::size_t end) {
      if (begin > 0) partial[begin / block - 1] = Totals(clusters, dims);
      transfer(labels, begin, end, begin == 0 ? totals_ : partial[begin / block - 1], executor);
    });
    executor.for_each(clusters, block_for(dims * parts), [&](std::size_t cluster) {
      double* sum = &totals_.sums[cluster * dims];
      double& mass = totals_.masses[cluster];
      for (const Totals& part : partial) {
        mass += part.masses[cluster];
        for (std::size_t dim = 0; dim < dims; ++dim) sum[dim] += part.sums[cluster * dims + dim];
      }
      // What remains of a cluster that has emptied is rounding error.
      peaks_[cluster] = std::max(peaks_[cluster], mass);
      if (mass <= 1e-9 * peaks_[cluster]) return;
      for (std::size_t dim = 0; dim < dims; ++dim) {
        means_[cluster * dims + dim] = anchors_[cluster * dims + dim] + sum[dim] / mass;
      }
    });
  }

 private:
  struct Totals {
    Totals() = default;
    Totals(std::size_t clusters, std::size_t dims) : sums(clusters * dims), masses(clusters) {}
    std::vector<double> sums;
    std::vector<double> masses;
  };

  void transfer(const std::vector<Id>& labels, std::size_t begin, std::size_t end, Totals& totals,
                Executor& executor) {
    std::vector<kernels::Transfer> transfers;
    const std::size_t batch = std::min<std::size_t>(4096, 256 * block_for(sample_.dims()));
    while (begin < end) {
      transfers.clear();
      for (; begin < end && transfers.size() < batch; ++begin) {
        if (labels[begin] == counted_[begin]) continue;
        const Id left = std::exchange(counted_[begin], labels[begin]);
        transfers.push_back({sample_.rows[begin], labels[begin], sample_.weights[begin]});
        if (left != kNoId)
          transfers.push_back({sample_.rows[begin], left, -sample_.weights[begin]});
      }
      // Wide sums stay in cache only if a cluster's rows come together.
      if (sample_.dims() >= 256) std::ranges::stable_sort(transfers, {}, &kernels::Transfer::group);
      for (const auto& [row, cluster, weight] : transfers) totals.masses[cluster] += weight;
      kernels::add_offsets(sample_.data.rows(), transfers, anchors_.data(), totals.sums.data());
      executor.poll();
    }
  }

  const Sample& sample_;
  std::vector<double> anchors_;
  std::vector<double> means_;
  std::vector<Id> counted_;
  Totals totals_;
  std::vector<double> peaks_;
};

class Lloyd {
 public:
  Lloyd(const Sample& sample, std::vector<double> centres, Executor& executor)
      : sample_(sample),
        executor_(executor),
        clusters_(centres.size() / sample.dims()),
        means_(sample, centres),
        last_means_(centres),
        second_keys_(sample.size()),
        due_(sample.size()),
        travel_(clusters_),
        travel_share_(std::clamp(2.0 / std::sqrt(sample.dims()), 0.25, 1.0)) {
    fit_.centres = std::move(centres);
    fit_.labels.assign(sample.size(), kNoId);
    fit_.keys.resize(sample.size());
    fit_.runners_up.resize(sample.size());
  }

  /// As of the last pass over all rows.
  [[nodiscard]] double cost() const { return fit_.cost; }
  [[nodiscard]] std::size_t work() const { return fit_.work; }

  /// Relabels rows, and returns what moving the centres to their means would then save.
  double assign(Pass pass) {
    const CodedRows centres(fit_.centres, sample_.data, executor_);
    const std::size_t block = sample_.data.block(clusters_) * (is_partial(pass) ? 4 : 1);
    std::vector<double> costs(divide_up(sample_.size(), block));
    std::atomic<std::size_t> visited = 0;
    std::atomic<std::size_t> changed = 0;
    executor_.for_blocks(sample_.size(), block, [&](std::size_t begin, std::size_t end) {
      const std::vector<Id> places = places_due(pass, begin, end);
      CentreTable table(sample_.data, centres);
      std::size_t moved = 0;
      kernels::for_table_rows(0, places.size(), [&](std::size_t first, std::size_t count) {
        moved += relabel({&places[first], count}, pass, table);
      });
      visited += places.size();
      changed += moved;
      if (is_partial(pass)) return;
      costs[begin / block] = std::transform_reduce(&fit_.keys[begin], fit_.keys.data() + end,
                                                   &sample_.weights[begin], 0.0);
    });
    if (!is_partial(pass)) fit_.cost = std::accumulate(costs.begin(), costs.end(), 0.0);
    fit_.work += visited * sample_.data.work(clusters_) + 2 * sample_.size() +
                 (changed + 4 * clusters_) * sample_.dims();
    means_.update(fit_.labels, changed, executor_);

    const std::size_t dims = sample_.dims();
    double saving = 0.0;
    for (Id cluster = 0; cluster < clusters_; ++cluster) {
      saving += means_.mass(cluster) *
                key_between(&means_.means()[cluster * dims], &fit_.centres[cluster * dims], dims);
    }
    return saving;
  }

  /// Moves the centres to their means, and on by `momentum` times the means' last step.
  void move(double momentum) {
    const std::size_t dims = sample_.dims();
    executor_.for_blocks(clusters_, block_for(2 * dims), [&](std::size_t begin, std::size_t end) {
      std::vector<double> moved(dims);
      for (std::size_t cluster = begin; cluster < end; ++cluster) {
        const double* mean = &means_.means()[cluster * dims];
        double* last_mean = &last_means_[cluster * dims];
        double* centre = &fit_.centres[cluster * dims];
        for (std::size_t dim = 0; dim < dims; ++dim) {
          moved[dim] = mean[dim] + momentum * (mean[dim] - last_mean[dim]);
        }
        travel_[cluster] += travel_share_ * std::sqrt(key_between(centre, moved.data(), dims));
        std::copy_n(mean, dims, last_mean);
        std::ranges::copy(moved, centre);
      }
    });
  }

  /// The last pass must have been over all rows.
  Fit finish() && {
    fit_.clusters.resize(clusters_);
    std::vector<double> innermost(clusters_, kInfinity);
    for (std::size_t place = 0; place < sample_.size(); ++place) {
      const Id label = fit_.labels[place];
      Cluster& cluster = fit_.clusters[label];
      cluster.mass += sample_.weights[place];
      if (clusters_ == 1) continue;
      cluster.loss += sample_.weights[place] * (second_keys_[place] - fit_.keys[place]);
      if (fit_.keys[place] >= innermost[label]) continue;
      innermost[label] = fit_.keys[place];
      cluster.neighbour = fit_.runners_up[place];
    }
    return std::move(fit_);
  }

 private:
  [[nodiscard]] double travel_around(std::size_t place) const {
    return travel_[fit_.labels[place]] + travel_[fit_.runners_up[place]];
  }

  /// A row is due once its two nearest centres have moved enough to close the gap between them.
  [[nodiscard]] std::vector<Id> places_due(Pass pass, std::size_t begin, std::size_t end) const {
    std::vector<Id> places(end - begin);
    std::size_t count = 0;
    for (std::size_t place = begin; place < end; ++place) {
      places[count] = static_cast<Id>(place);
      count += !is_partial(pass) || travel_around(place) > due_[place] ? 1 : 0;
    }
    places.resize(count);
    return places;
  }

  /// Returns how many labels change.
  std::size_t relabel(std::span<const Id> places, Pass pass, CentreTable& table) {
    kernels::Lanes<Id> ids;
    for (std::size_t lane = 0; lane < places.size(); ++lane) ids[lane] = sample_.rows[places[lane]];
    const std::span<const Id> rows(ids.data(), places.size());
    const kernels::NearestTwo found = kernels::nearest_two(
        pass >= Pass::exact_borders ? table.decide(rows) : table.estimate(rows));
    kernels::Line distances[2] = {found.key, found.second_key};
    kernels::take_roots(distances);
    std::size_t changed = 0;
    for (std::size_t lane = 0; lane < places.size(); ++lane) {
      const Id place = places[lane];
      const auto label = static_cast<Id>(found.line[lane]);
      changed += std::exchange(fit_.labels[place], label) != label ? 1 : 0;
      fit_.runners_up[place] = static_cast<Id>(found.second_line[lane]);
      fit_.keys[place] = found.key[lane];
      second_keys_[place] = found.second_key[lane];
      due_[place] = travel_around(place) + distances[1][lane] - distances[0][lane];
    }
    return changed;
  }

  const Sample& sample_;
  Executor& executor_;
  std::size_t clusters_;
  Fit fit_;
  ClusterMeans means_;
  std::vector<double> last_means_;
  Buffer<double> second_keys_;
  Buffer<double> due_;
  std::vector<double> travel_;
  /// In many dimensions a centre's move is mostly across the direction to any one row.
  double travel_share_;
};

}  // namespace

Fit run_lloyd(const Sample& sample, std::vector<double> centres, double tolerance,
              Executor& executor) {
  Lloyd lloyd(sample, std::move(centres), executor);
  double last_cost = kInfinity;
  for (int round = 0;; ++round) {
    double saving = lloyd.assign(Pass::all);
    const double enough = tolerance * lloyd.cost();
    // Rounding to bytes keeps a few rows changing sides, so the saving alone may never be small.
    const bool stalled = last_cost - lloyd.cost() <= 1.5 * kStepsInRound * enough;
    if (saving <= enough || stalled || round == kMostRounds) return std::move(lloyd).finish();
    last_cost = lloyd.cost();
    for (int step = 1; step < kStepsInRound && saving > enough / 2.0; ++step) {
      lloyd.move(step == 1 ? 0.0 : kMomentum);
      saving = lloyd.assign(Pass::borders);
    }
    lloyd.move(0.0);
  }
}

Fit converge(const Sample& sample, std::vector<double> centres, std::size_t most_work,
             Executor& executor) {
  Lloyd lloyd(sample, std::move(centres), executor);
  for (int round = 0;; ++round) {
    double saving = lloyd.assign(Pass::exact);
    if (saving == 0.0 || lloyd.work() > most_work || round == kMostRounds)
      return std::move(lloyd).finish();
    for (int step = 1; step < kStepsInRound && saving > 0.0; ++step) {
      lloyd.move(step > 1 && sample.size() > kRowsThatDrift ? kMomentum : 0.0);
      saving = lloyd.assign(Pass::exact_borders);
    }
    lloyd.move(0.0);
  }
}

Fit settle(const Sample& sample, std::vector<double> centres, double tolerance, int steps,
           Executor& executor) {
  Lloyd lloyd(sample, std::move(centres), executor);
  for (int step = 0;; ++step) {
    const double saving = lloyd.assign(Pass::exact);
    if (saving <= tolerance * lloyd.cost() || step == steps) return std::move(lloyd).finish();
    lloyd.move(0.0);
  }
}

}  // namespace lowdist::means
