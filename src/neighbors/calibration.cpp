// A pilot sample picks a short ladder of efforts. The rest of the sample then tests its rungs, each
// at an equal share of the risk, so the choice among them cannot flatter the bound.
#include "neighbors/calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/random.h"
#include "core/shuffle.h"
#include "sketch/settled_cells.h"

namespace lowdist::neighbors {
namespace {

constexpr int kRungs = 15;
constexpr double kRungRisk = kRisk / kRungs;
/// Widths are 2^(step / kStepsPerOctave), from kLeastStep to kMostStep.
constexpr double kStepsPerOctave = 8.0;
constexpr int kLeastStep = -64;
constexpr int kMostStep = 32;
/// The share of the allowed misses that the pilot may have, since the test needs a margin.
constexpr double kPilotMisses = 0.8;
/// The share that may be in cells that are not scanned. Poor ranking has the rest.
constexpr double kCellMisses = 0.6;
/// Ranking one point again costs about as much as scanning this many projected ones.
constexpr double kCheckCost = 300.0;
/// A probe that scans more of the members than this saves too little.
constexpr double kMostScanned = 0.85;

/// The least value from `first` to `last` that passes, or one more if a bisection finds none.
template <class Test>
int least_passing(int first, int last, const Test& passes) {
  for (int end = last + 1; first < end;) {
    const int middle = std::midpoint(first, end - 1);
    if (passes(middle)) {
      end = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

double stepped(double value, int steps) { return value * std::exp2(steps / kStepsPerOctave); }

/// Guests whose true neighbours are known.
class Sample {
 public:
  struct Trial {
    std::vector<double> recalls;
    double scanned = 1.0;

    [[nodiscard]] double missed() const {
      return 1.0 -
             std::reduce(recalls.begin(), recalls.end()) / static_cast<double>(recalls.size());
    }
  };

  Sample(const Index& index, std::span<const Id> left_out, const RecallGoal& goal,
         Executor& executor)
      : index_(index),
        left_out_(left_out),
        goal_(goal),
        executor_(executor),
        last_keys_(index.guests()) {
    const std::size_t length = goal.k + (left_out.empty() ? 0 : 1);
    list_neighbors(
        index, length, std::nullopt,
        [&](const NeighborList& list) {
          double& last_key = last_keys_[list.query - index.members()];
          for_each_share(list, [&](double key, std::size_t) { last_key = key; });
        },
        executor);
  }

  /// A neighbour counts if it is no farther than the true k-th, so ties cost nothing.
  [[nodiscard]] Trial run(std::span<const Id> queries, Effort effort) const {
    std::vector<std::size_t> found(index_.guests());
    const auto count = [&](const NeighborList& list) {
      const std::size_t guest = list.query - index_.members();
      for_each_share(list, [&](double key, std::size_t rows) {
        found[guest] += key <= last_keys_[guest] ? rows : 0;
      });
    };
    executor_.stage("calibrating");
    Trial trial{{}, index_.probe({queries, goal_.k, effort, left_out_}, count, executor_)};
    for (const Id query : queries) {
      trial.recalls.push_back(static_cast<double>(found[query - index_.members()]) /
                              static_cast<double>(goal_.k));
    }
    return trial;
  }

 private:
  /// Calls `function` with each listed key and the number of the first k rows that have it.
  template <class Function>
  void for_each_share(const NeighborList& list, const Function& function) const {
    std::size_t wanted = goal_.k;
    for (const Neighbor& neighbor : list.neighbors) {
      if (wanted == 0) return;
      if (!left_out_.empty() && neighbor.point == left_out_[index_.row(list.query)]) continue;
      const std::size_t rows =
          goal_.copies == nullptr ? 1 : std::min(wanted, goal_.copies->copies(neighbor.row));
      function(neighbor.key, rows);
      wanted -= rows;
    }
  }

  const Index& index_;
  std::span<const Id> left_out_;
  const RecallGoal& goal_;
  Executor& executor_;
  std::vector<double> last_keys_;
};

/// The least width that will do with `ample` checks, if one does, and then the fewest checks.
std::optional<Effort> guess_effort(const Index& index, const Sample& sample,
                                   std::span<const Id> pilot, const RecallGoal& goal,
                                   double ample) {
  const double allowed = 1.0 - goal.recall;
  const auto k = static_cast<double>(goal.k);
  double scanned = 1.0;
  int width_step = 2 * least_passing(kLeastStep / 2, kMostStep / 2, [&](int step) {
                     const auto trial = sample.run(
                         pilot, {stepped(1.0, 2 * step), static_cast<std::size_t>(ample)});
                     if (trial.missed() > kCellMisses * allowed) return false;
                     scanned = trial.scanned;
                     return true;
                   });
  if (scanned == 1.0) return std::nullopt;
  // Where scanning costs little beside the checks, more of it lets them be fewer.
  if (index.gains_from_slack() && scanned * static_cast<double>(index.members()) < kCheckCost * k) {
    width_step += 4;
  }
  const auto effort = [&](int step) {
    return Effort{stepped(1.0, width_step), static_cast<std::size_t>(std::ceil(stepped(k, step)))};
  };
  const auto last = static_cast<int>(kStepsPerOctave * std::log2(ample / k));
  return effort(least_passing(0, last, [&](int step) {
    return sample.run(pilot, effort(step)).missed() <= kPilotMisses * allowed;
  }));
}

bool is_pilot(Id row) { return mix_bits(row) % 6 == 0; }

/// Whether a probe can save work, and a sample of this size could show it to meet the goal.
bool is_worth_testing(const Index& index, std::size_t queries, const RecallGoal& goal) {
  return index.can_probe() && 16 * goal.k + 1000 <= index.members() &&
         shows_recall_above(std::vector(queries, 1.0), goal.recall, kRungRisk);
}

}  // namespace

void check_recall(double recall) {
  if (!(recall > 0.0 && recall <= 1.0)) {
    fail("recall must be above 0 and at most 1, but it is {}. For 95%, pass 0.95", recall);
  }
}

std::vector<Id> held_out_members(const Index& index, double recall, std::uint64_t seed) {
  std::vector<Id> members;
  for (Id member = 0; member < index.members(); ++member) {
    if (sketch::is_held_out(index.row(member))) members.push_back(member);
  }
  const auto wanted = static_cast<std::size_t>(std::clamp(40.0 / (1.0 - recall), 2400.0, 48000.0));
  Random random(seed, members.size());
  keep_random(members, wanted, random);
  return members;
}

Buffer<double> values_of(const Index& index, const Rows& rows, std::span<const Id> members,
                         Executor& executor) {
  Buffer<double> values(members.size() * rows.dims);
  executor.for_each(members.size(), block_for(rows.dims), [&](std::size_t place) {
    rows.read(index.row(members[place]), &values[place * rows.dims]);
  });
  return values;
}

Calibrated calibrate(const Index& index, std::span<const Id> left_out, const RecallGoal& goal,
                     Executor& executor) {
  std::vector<Id> pilot;
  std::vector<Id> tested;
  for (const Id guest : sketch::points_of({index.members(), index.members() + index.guests()})) {
    (is_pilot(index.row(guest)) ? pilot : tested).push_back(guest);
  }
  if (pilot.empty() || !is_worth_testing(index, tested.size(), goal)) return {};

  executor.stage("answering a sample exactly");
  const Sample sample(index, left_out, goal, executor);
  const double ample = 6.0 * static_cast<double>(goal.k) + 100.0;
  std::optional<Effort> guess = guess_effort(index, sample, pilot, goal, ample);
  if (!guess && 100.0 * ample < static_cast<double>(index.members())) {
    guess = guess_effort(index, sample, pilot, goal, 8.0 * ample);
  }
  if (!guess) return {};
  std::optional<Effort> best;
  Sample::Trial best_trial;
  least_passing(-kRungs / 2, kRungs / 2, [&](int rung) {
    const double checks = stepped(static_cast<double>(guess->checks), std::max(rung, 0));
    const Effort effort{stepped(guess->width, rung), static_cast<std::size_t>(checks)};
    Sample::Trial trial = sample.run(tested, effort);
    if (!shows_recall_above(trial.recalls, goal.recall, kRungRisk)) return false;
    best = effort;
    best_trial = std::move(trial);
    return true;
  });
  if (!best || best_trial.scanned > kMostScanned) return {};
  RecallSummary recall = summarize_recalls(std::move(best_trial.recalls), kRungRisk);
  recall.lower_bound = std::max(recall.lower_bound, goal.recall);
  return {best, recall, tested.size(), best_trial.scanned};
}

Calibrated calibrate_on_members(const Index& index, const Space& space, const RecallGoal& goal,
                                std::uint64_t seed, Executor& executor) {
  if (!index.can_probe()) return {};
  const std::vector<Id> members = held_out_members(index, goal.recall, seed);
  const Buffer<double> values = values_of(index, space.points(), members, executor);
  const Rows guests(PointsView(values.data(), members.size(), space.points().dims));
  return calibrate(*index.with_guests(guests, executor), members, goal, executor);
}

void list_neighbors(const Index& index, std::size_t length, const std::optional<Effort>& effort,
                    const ListSink& sink, Executor& executor) {
  const bool guests = index.guests() > 0;
  if (!effort) {
    return index.nearest({.guests = guests, .length = length, .proven = length}, sink, executor);
  }
  const std::vector<Id> queries =
      sketch::points_of({guests ? index.members() : 0, index.members() + index.guests()});
  index.probe({queries, length, *effort}, sink, executor);
}

}  // namespace lowdist::neighbors
