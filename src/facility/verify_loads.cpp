#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>

#include "core/plain_distance.h"
#include "facility/witness_checks.h"
#include "neighbors/distinct.h"
#include "neighbors/index.h"

namespace lowdist::verification {
namespace {

double load_at(const Payers& payers, std::size_t row, double distance, double shrink) {
  const double cost = shrink * (payers.power == 2 ? distance * distance : distance);
  return payers.weights[row] * std::max(payers.radii[row] - cost, 0.0);
}

std::vector<double> loads_of_all_pairs(const Payers& payers, PointsView sites, double shrink,
                                       Executor& executor) {
  const PlainDistances distance(payers.points, sites, payers.metric);
  const PlainDistances between(sites, sites, payers.metric);
  const Tolerance tolerance(payers.metric);
  std::vector<double> loads(sites.rows());
  executor.for_tracked_blocks(sites.rows(), 1, 1.0, [&](std::size_t site, std::size_t) {
    for (std::size_t earlier = 0; earlier < site; ++earlier) {
      if (tolerance.equal(between(earlier, site), 0.0)) return;
    }
    for (std::size_t row = 0; row < payers.points.rows(); ++row) {
      loads[site] += load_at(payers, row, distance(row, site), shrink);
    }
  });
  return loads;
}

/// Adds up the loads from some guests.
class LoadTally final : public neighbors::Visitor {
 public:
  LoadTally(const Payers& payers, const neighbors::Space& space, const neighbors::Index& index,
            double shrink)
      : loads(index.members()), payers_(payers), space_(space), index_(index), shrink_(shrink) {}

  void add(std::size_t begin, std::size_t end, Executor& executor) {
    std::vector<Id> guests;
    rows_.clear();
    reaches_.clear();
    for (auto guest = static_cast<Id>(begin); guest < end; ++guest) {
      const Id row = index_.row(guest);
      const double cost = payers_.radii[row] / shrink_;
      if (cost == 0.0 || payers_.weights[row] == 0.0) continue;
      guests.push_back(guest);
      rows_.push_back(row);
      reaches_.push_back(space_.largest_key_within(payers_.power == 2 ? std::sqrt(cost) : cost));
    }
    if (!guests.empty()) index_.scan_batch(guests, 0, *this, executor);
  }

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override { return {reaches_[slot]}; }

  void visit(std::size_t slot, Id site, double key) override {
    loads[site] += load_at(payers_, rows_[slot], space_.distance(key), shrink_);
  }

  std::vector<double> loads;

 private:
  const Payers& payers_;
  const neighbors::Space& space_;
  const neighbors::Index& index_;
  double shrink_;
  std::vector<Id> rows_;
  std::vector<double> reaches_;
};

}  // namespace

std::vector<double> site_loads(const Payers& payers, PointsView sites, double shrink,
                               const VerifyOptions& options, Executor& executor) {
  if (options.brute) return loads_of_all_pairs(payers, sites, shrink, executor);
  const neighbors::Space space(sites, payers.points, payers.metric, executor);
  const neighbors::DistinctRows distinct(space.points(), executor);
  const auto index =
      build_index(space, distinct.originals(), neighbors::kScanBatch, options.run, executor);
  executor.stage("checking loads");
  std::vector<double> loads(sites.rows());
  std::mutex mutex;
  const std::size_t first = index->members();
  const std::size_t share = divide_up(index->guests(), 4 * executor.threads());
  executor.for_tracked_blocks(index->guests(), share, 1.0, [&](std::size_t begin, std::size_t end) {
    LoadTally tally(payers, space, *index, shrink);
    for (; begin < end; begin += neighbors::kScanBatch) {
      executor.poll();
      tally.add(first + begin, first + std::min(begin + neighbors::kScanBatch, end), executor);
    }
    const std::scoped_lock lock(mutex);
    for (Id site = 0; site < first; ++site) loads[index->row(site)] += tally.loads[site];
  });
  return loads;
}

}  // namespace lowdist::verification
