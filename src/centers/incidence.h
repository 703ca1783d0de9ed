#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "centers/budget.h"
#include "centers/problem.h"

namespace lowdist::centers {

/// Which *candidates*, rows that might be picked, are near which *targets*, rows that are hard to
/// cover. Of a large input, the candidates are a sample and the targets' neighbours.
class Incidence {
 public:
  /// A key in floats, rounded up.
  struct Link {
    float key;
    Id other;
  };

  /// No key at or above `best` is ever of interest.
  Incidence(Problem& problem, double best);

  [[nodiscard]] std::span<const Id> candidates() const { return candidates_; }
  [[nodiscard]] std::span<const Id> targets() const { return targets_; }
  [[nodiscard]] Id candidate_of(Id row) const { return candidate_of_[row]; }
  [[nodiscard]] bool is_target(Id row) const { return target_of_[row] != kNoId; }
  [[nodiscard]] std::span<const Link> targets_near(Id candidate) const {
    return of_candidate_[candidate];
  }
  [[nodiscard]] std::span<const Link> candidates_near(Id target) const {
    return of_target_[target];
  }

  /// A link's key is below this only if the true key is below `key`.
  [[nodiscard]] double limit(double key) const { return key / unit_; }
  [[nodiscard]] bool is_full() const { return links_ > room_; }

  /// Both link pairs with keys below `best`, which must not rise from one call to the next.
  void add_candidates(std::span<const Id> rows, double best);
  void add_targets(std::span<const Id> rows, double best, Budget& budget);

 private:
  using Lists = std::vector<std::vector<Link>>;

  /// Links the sites from `first` on with all of `others`, and returns how many links that made.
  std::size_t link(std::span<const Id> sites, std::size_t first, Lists& of_site,
                   std::span<const Id> others, Lists& of_other, std::span<const Id> place_of,
                   double best);
  void drop_links_from(double best);

  Problem& problem_;
  double unit_;
  double linked_below_;
  std::size_t room_;
  std::size_t links_ = 0;
  std::vector<Id> candidates_;
  std::vector<Id> targets_;
  std::vector<Id> candidate_of_;
  std::vector<Id> target_of_;
  Lists of_candidate_;
  Lists of_target_;
};

}  // namespace lowdist::centers
