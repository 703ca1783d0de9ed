#include "centers/bounds.h"

#include <algorithm>
#include <functional>

#include "centers/assignment.h"

namespace lowdist::centers {
namespace {

constexpr std::size_t kBatch = 64;

/// The least key at which some row could be a pick that serves `row`, or a lower bound on it.
double key_to_serve(Problem& problem, Id row, double best, SizeKeys& size_keys, Budget& budget) {
  // Rows beyond these are farther than its own size key.
  const std::vector<NearRow> near =
      problem.balls.nearest_rows({&row, 1}, {problem.rules.min_size, best})[0];
  budget.spend_on_pass(16 * problem.rows(), 4 * near.size());
  double least = std::min(size_keys[row], best);
  const auto try_places = [&](std::size_t begin, std::size_t end, std::size_t stride) {
    std::vector<Id> rows;
    for (std::size_t place = begin; place < end; place += stride) rows.push_back(near[place].row);
    size_keys.measure(std::move(rows), best, budget);
    for (std::size_t place = begin; place < end; place += stride) {
      const Id other = near[place].row;
      if (problem.rules.most[problem.rules.group(other)] > 0)
        least = std::min(least, std::max(near[place].key, size_keys[other]));
    }
  };
  try_places(0, near.size(), divide_up(near.size(), 16));  // Most rows fail on a sample.
  for (std::size_t begin = 0;
       begin < near.size() && near[begin].key < least && least > problem.bound; begin += kBatch) {
    if (budget.is_spent()) return near[begin].key;
    try_places(begin, std::min(begin + kBatch, near.size()), 1);
  }
  return least;
}

/// `picks` of these rows must be picked, so that many clusters lie around them.
void bound_by_room(Problem& problem, std::span<const Id> rows, std::size_t picks) {
  const std::size_t needed = picks * problem.rules.min_size;
  if (rows.size() >= needed) return;
  const Assignment nearest = nearest_assignment(problem.balls, rows);
  const double key = radius_of(nearest, problem.rows() - needed);
  if (key <= problem.bound) return;
  RadiusWitness witness;
  for (const Nearest& row : nearest) witness.districts.push_back(row.key < key ? 0 : -1);
  problem.prove(key, std::move(witness));
}

}  // namespace

void bound_by_small_groups(Problem& problem) {
  const Rules& rules = problem.rules;
  bound_by_room(problem, rules.required, rules.required.size());
  for (std::size_t group = 0; rules.has_quotas && group < rules.open_groups(); ++group) {
    bound_by_room(problem, *rules.members(group), rules.least[group]);
  }
}

void bound_by_pairs(Problem& problem, const Pivots& pivots) {
  if (pivots.next == kNoId) return;
  problem.executor().stage("bounding");
  std::vector<Id> rows(
      pivots.rows.begin() + static_cast<std::ptrdiff_t>(problem.rules.required.size()),
      pivots.rows.end());
  rows.push_back(pivots.next);
  // The required rows are at least this far from every other pivot.
  double second_nearest = pivots.radii.back();
  Buffer<double> nearest(problem.rows(), kInfinity);
  problem.balls.scan(
      rows, std::nullopt, [&](std::size_t) { return just_below(load_shared(second_nearest)); },
      [&](std::size_t, Id row, double key) {
        double other = load_shared(nearest[row]);
        while (key < other && !replace_shared(nearest[row], other, key)) {
        }
        lower_shared(second_nearest, std::max(key, other));
      });
  problem.prove(second_nearest, unit_weights(rows));
}

void bound_by_lonely_rows(Problem& problem, std::span<const Id> rows, double best,
                          SizeKeys& size_keys, double steps) {
  if (problem.rules.min_size == 1 || problem.rules.outliers > 0 || problem.bound >= best) return;
  problem.executor().stage("bounding");
  Budget budget(steps, problem.balls.space().points().dims);
  std::vector<Id> loneliest(rows.begin(), rows.end());
  size_keys.measure(loneliest, best, budget);
  std::ranges::stable_sort(loneliest, std::greater(), [&](Id row) { return size_keys[row]; });
  for (const Id row : loneliest) {
    if (std::min(size_keys[row], best) <= problem.bound || budget.is_spent()) return;
    problem.prove(key_to_serve(problem, row, best, size_keys, budget), unit_weights({&row, 1}));
  }
}

}  // namespace lowdist::centers
