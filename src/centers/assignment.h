#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "centers/problem.h"
#include "lowdist/farthest_first.h"

namespace lowdist::centers {

/// For each row, its pick's place and the key to it.
using Assignment = Buffer<Nearest>;

/// Assigns each row to its nearest pick, and each pick to itself.
Assignment nearest_assignment(neighbors::Balls& balls, std::span<const Id> picks);

/// The largest key once the `outliers` largest are dropped.
double radius_of(const Assignment& assignment, std::size_t outliers);

/// Rows with a key above `radius` get the label -1.
NearestPicks labels_of(const Assignment& assignment, double radius, const neighbors::Balls& balls);

struct Balance {
  double key;
  /// If the minimum size set the key: the places of picks that have too few rows strictly within
  /// it.
  std::vector<Id> crowded;
};

/// Moves rows between picks until each has the minimum size, at the least radius.
class Balancer {
 public:
  explicit Balancer(Problem& problem) : problem_(problem) {}

  /// Starts from any assignment, and gives up with a key above `ceiling` once that is certain.
  /// Outliers stay with their picks, beyond the key.
  Balance balance(std::span<const Id> picks, Assignment& assignment, double ceiling = kInfinity);

  /// The least key at which these picks work, or one above `ceiling`.
  double radius(std::span<const Id> picks, double ceiling = kInfinity);

 private:
  class Flow;

  /// Lengthens the lists of the picks at `places`.
  void extend(std::span<const Id> picks, std::span<const Id> places);

  Problem& problem_;
  /// The nearest rows of rows that have been picks.
  std::unordered_map<Id, std::vector<NearRow>> lists_;
  std::size_t listed_ = 0;
};

}  // namespace lowdist::centers
