#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "centers/incidence.h"
#include "centers/size_keys.h"
#include "core/random.h"

namespace lowdist::centers {

/// Swaps picks until every target is strictly within a goal of one, keeping the quotas. A target
/// gains weight for each step that it stays uncovered (after Zhang et al. 2020).
class SwapSearch {
 public:
  SwapSearch(Problem& problem, const Incidence& incidence, SizeKeys& size_keys,
             std::vector<Id> picks);

  [[nodiscard]] const std::vector<Id>& picks() const { return picks_; }
  [[nodiscard]] bool covers_all() const { return uncovered_.empty(); }

  /// Starts on a goal below `best`, with the incidence's present targets. Those for which
  /// `is_exempt` is set need no cover.
  void aim(double goal, double best, const std::vector<bool>& is_exempt);

  /// Covers a random uncovered target by the swap that leaves the least weight uncovered.
  void step(Budget& budget);

  /// Replaces a pick by `row`, of the same group, or with kNoId drops it. The last takes its place.
  /// Call `aim` before the next step.
  void replace(Id place, Id row);
  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] bool is_pick(Id row) const { return is_pick_[row]; }

 private:
  struct Move {
    std::int64_t gain;
    Id row;
    Id place;  ///< One past the last to add a pick.
  };

  struct Target {
    std::int64_t weight = 1;
    Id covers = 0;
    Id places = 0;        ///< The XOR of the covering picks' places, which names a sole one.
    Id position = kNoId;  ///< Among the uncovered.
  };

  template <class Function>
  void for_targets(Id row, const Function& function) const;
  void cover(Id place);
  void uncover(Id place);
  void find_cheapest();
  [[nodiscard]] bool is_cheaper(Id place, Id than) const;
  [[nodiscard]] bool is_frozen(Id row) const { return row == last_in_ || row == last_out_; }
  [[nodiscard]] std::vector<Id> sample_candidates(Id target);
  [[nodiscard]] Move best_move(Id row);
  void make(const Move& move);

  const Rules& rules_;
  const Incidence& incidence_;
  SizeKeys& size_keys_;
  Random random_;
  double goal_ = 0.0;
  double best_ = 0.0;

  std::vector<Id> picks_;
  std::vector<bool> is_pick_;
  Tally tally_;
  std::vector<std::int64_t> losses_;   ///< The weight that each pick alone covers.
  std::vector<std::int64_t> reliefs_;  ///< Scratch: the part of it that a candidate covers too.
  std::vector<Id> relieved_;
  std::vector<std::int64_t> ages_;
  std::vector<Id> cheapest_of_group_;
  Id cheapest_spare_ = kNoId;  ///< Among the groups that are above their minimums.

  std::vector<Target> targets_;
  std::vector<Id> uncovered_;
  std::int64_t clock_ = 0;
  Id last_in_ = kNoId;
  Id last_out_ = kNoId;
};

}  // namespace lowdist::centers
