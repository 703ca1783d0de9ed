#pragma once

#include <span>
#include <utility>
#include <vector>

#include "centers/lengths.h"
#include "centers/rules.h"
#include "lowdist/k_center.h"
#include "neighbors/balls.h"

namespace lowdist::centers {

using neighbors::Among;
using neighbors::Nearest;
using neighbors::NearRow;

/// What the steps of one k_center call share. All radii are keys.
struct Problem {
  neighbors::Balls& balls;
  const Rules& rules;
  const KCenterOptions& options;
  Lengths lengths;
  /// The best proved lower bound so far, and its witness.
  double bound = 0.0;
  RadiusWitness witness = {};

  [[nodiscard]] std::size_t rows() const { return balls.rows(); }
  [[nodiscard]] Executor& executor() const { return balls.executor(); }

  void prove(double key, RadiusWitness proof) {
    if (key <= bound) return;
    bound = key;
    witness = std::move(proof);
  }

  /// Takes a proof that needs every witness row served, which outliers would void.
  void prove_without_outliers(double key, RadiusWitness proof) {
    if (rules.outliers == 0) prove(key, std::move(proof));
  }
};

/// A witness of `rows` with weight one each.
inline RadiusWitness unit_weights(std::span<const Id> rows) {
  return {{rows.begin(), rows.end()}, std::vector<std::int64_t>(rows.size(), 1), {}};
}

struct Solution {
  std::vector<Id> picks;
  double key = kInfinity;
};

/// A farthest-first traversal.
struct Pivots {
  std::vector<Id> rows;
  /// `radii[i]` is the key of the first i rows' radius, and infinite for a part of the start.
  std::vector<double> radii;
  std::size_t start;
  /// The row that would come next, or kNoId if the last radius is 0.
  Id next;

  [[nodiscard]] std::span<const Id> first(std::size_t count) const {
    return std::span(rows).first(count);
  }
};

/// Goes on from `start` to `count` pivots, or to radius 0. It ignores the rows in `barred`.
Pivots traverse(neighbors::Balls& balls, std::vector<Id> start, std::size_t count,
                std::span<const Id> barred = {});

}  // namespace lowdist::centers
