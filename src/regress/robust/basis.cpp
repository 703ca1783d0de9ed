#include "regress/robust/basis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/random.h"

namespace lowdist::robust {

Tableau::Tableau(std::size_t rank) : edges_(rank, rank) {
  for (std::size_t k = 0; k < rank; ++k) edges_(k, k) = 1.0;
}

void Tableau::offer(Id member, std::span<const double> row, double least) {
  const std::size_t taken = members_.size();
  Vector rates(edges_.rows - taken);
  kernels::add_product(kernels::ConstBlock(edges_).row_range(taken, rates.size()), row.data(),
                       rates.data());
  const auto best = std::ranges::max_element(rates, {}, [](double rate) { return std::abs(rate); });
  const std::span<double> edge = edges_.row(taken + static_cast<std::size_t>(best - rates.begin()));
  if (!(std::abs(*best) > least * kernels::length(row) * kernels::length(edge))) return;
  if (best != rates.begin()) std::ranges::swap_ranges(edge, edges_.row(taken));
  members_.push_back(member);
  exchange(taken, member, row);
}

void Tableau::exchange(std::size_t position, Id member, std::span<const double> row) {
  Vector rates(edges_.rows);
  kernels::add_product(kernels::ConstBlock(edges_), row.data(), rates.data());
  for (double& value : edges_.row(position)) value /= rates[position];
  for (std::size_t k = 0; k < edges_.rows; ++k) {
    if (k != position) kernels::add_scaled(-rates[k], edges_.row(position), edges_.row(k));
  }
  members_[position] = member;
}

Tableau choose_rows(std::span<const double> keys, std::size_t rank, Executor& executor,
                    const std::function<void(Id, std::span<double>)>& read) {
  Tableau tableau(rank);
  std::vector<Id> order(keys.size());
  std::iota(order.begin(), order.end(), Id{0});
  const auto key = [&](Id index) { return keys[index]; };
  Vector row(rank);
  for (std::size_t next = 0, sorted = 0; next < keys.size() && !tableau.complete(); ++next) {
    if (next == sorted) {
      sorted = std::min(keys.size(), 16 * (sorted + rank));
      const std::span<Id> rest = std::span(order).subspan(next);
      std::ranges::partial_sort(rest, rest.first(sorted - next).end(), {}, key);
    }
    executor.poll();
    read(order[next], row);
    // In every direction some row of an orthonormal matrix has a share of rank^-1/2 or more.
    tableau.offer(order[next], row, 1e-3);
  }
  return tableau;
}

std::vector<Id> spanning_rows(const Frame& frame, std::uint64_t seed,
                              std::span<const double> weights) {
  // In this order rows come by their leverage, so every direction is met early.
  Vector keys(frame.rows());
  Random random(seed, 1);
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const double leverage = frame.lengths()[row] * frame.lengths()[row];
    keys[row] = random.uniform() / (leverage * (weights.empty() ? 1.0 : weights[row]) + 1e-300);
  }
  Buffer<double> panel((frame.rank() + 1) * kPanelRows);
  Vector original(frame.rank());
  const Tableau tableau =
      choose_rows(keys, frame.rank(), frame.executor(), [&](Id member, std::span<double> row) {
        frame.read({&member, 1}, panel.data());
        for (std::size_t k = 0; k < row.size(); ++k) original[k] = panel[k * kPanelRows];
        Vector low(row.size());
        std::ranges::fill(row, 0.0);
        kernels::add_product(frame.columns().axes.block(), kernels::Op::plain, original.data(),
                             {row.data(), low.data()});
        kernels::add_scaled(1.0, low, row);
      });
  if (!tableau.complete()) fail("A's columns are too nearly collinear to tell their rank");
  return {tableau.members().begin(), tableau.members().end()};
}

Basis::Basis(const Frame& frame, std::span<const Id> rows)
    : frame_(frame),
      rows_(rows.begin(), rows.end()),
      padded_(round_up(rows.size(), kPanelRows)),
      panels_(padded_ * rows.size() + 1),
      inverse_(rows.size(), rows.size()) {
  const std::size_t rank = rows.size();
  Tableau tableau(rank);
  Buffer<double> converted((rank + 1) * kPanelRows);
  Vector row(rank);
  for (std::size_t first = 0; first < rank; first += kPanelRows) {
    const std::size_t count = std::min(kPanelRows, rank - first);
    frame.read(rows.subspan(first, count), &panels_[first * rank]);
    std::copy_n(&panels_[first * rank], rank * kPanelRows, converted.data());
    frame.convert(converted.data());
    for (std::size_t i = 0; i < count; ++i) {
      frame.executor().poll();
      for (std::size_t k = 0; k < rank; ++k) row[k] = converted[k * kPanelRows + i];
      tableau.offer(rows[first + i], row, 0.0);
    }
  }
  frame.executor().for_each(
      rank, 64, [&](std::size_t k) { frame.move(inverse_.row(k), tableau.edges().row(k)); });
}

void Basis::subtract(std::span<const double> x, Vector& values) const {
  for (std::size_t first = 0; first < padded_; first += kPanelRows) {
    subtract_accurately(&panels_[first * x.size()], x, &values[first]);
  }
}

Vector Basis::vertex() const {
  constexpr int kRounds = 12;
  Vector x(rows_.size());
  for (int round = 1; round <= kRounds; ++round) {
    Vector misses(padded_);
    for (std::size_t k = 0; k < x.size(); ++k) misses[k] = frame_.target()[rows_[k]];
    subtract(x, misses);
    Vector next(x.size());
    kernels::add_transposed_product(inverse_.block(), misses.data(), next.data());
    const double negligible = 0x1p-30 * frame_.rounding(x);
    for (std::size_t k = 0; k < x.size(); ++k) {
      const double change = std::abs(std::exchange(next[k], next[k] + x[k]));
      // Refinement only ever approaches a zero. A small value that is real comes back and settles.
      const double size = std::abs(next[k]);
      const bool is_noise =
          round == kRounds && change > 0.25 * size && size * frame_.magnitudes()[k] < negligible;
      if (size < 0x1p-30 * change || is_noise) next[k] = 0.0;
    }
    if (next == x) break;
    x = std::move(next);
  }
  return x;
}

Vector Basis::remainder(std::span<const Twofold> imbalance, const Vector& change) const {
  std::vector<Twofold> sums(imbalance.begin(), imbalance.end());
  for (std::size_t first = 0; first < padded_; first += kPanelRows) {
    add_products_accurately(&panels_[first * sums.size()], &change[first], sums);
  }
  Vector rounded(sums.size());
  std::ranges::transform(sums, rounded.begin(), &Twofold::high);
  return rounded;
}

double Basis::defect() const {
  Vector sums(rows_.size() + 1);
  const double terms = static_cast<double>(rows_.size() + 2);
  frame_.executor().for_each(rows_.size(), 32, [&](std::size_t k) {
    Vector column(padded_);
    column[k] = 1.0;
    subtract(inverse_.row(k), column);
    double sum = terms * terms * 0x1p-54 * frame_.rounding(inverse_.row(k));
    for (const double value : column) sum += std::abs(value);
    sums[k] = sum < 1.0 ? 1.001 * sum : 1.0;
  });
  return std::ranges::max(sums);
}

void Basis::balance(std::span<const Twofold> imbalance, Solution& solution) const {
  const std::size_t rank = rows_.size();
  Vector change(padded_);
  Vector rest = remainder(imbalance, change);
  for (int round = 0; round < 3; ++round) {
    for (std::size_t k = 0; k < rank; ++k) change[k] -= kernels::inner(inverse_.row(k), rest);
    rest = remainder(imbalance, change);
  }
  double largest = 0.0;
  for (const double value : solution.dual) largest = std::max(largest, std::abs(value));
  for (const double value : change) largest = std::max(largest, std::abs(value));

  // The true change differs by rows^-T rest = (I - E)^-T inverse^T rest, where E is the defect.
  // `rest` errs by the panels' products and at most 2^13 additions of them.
  double error = 0.0;
  double stored = 0.0;
  for (std::size_t k = 0; k < rank; ++k) {
    double bound = std::abs(kernels::inner(inverse_.row(k), rest));
    for (std::size_t j = 0; j < rank; ++j) {
      bound += std::abs(inverse_(k, j)) * (0x1p-39 * std::abs(rest[j]) +
                                           0x1p-86 * largest * frame_.magnitudes()[j] + 0x1p-1022);
    }
    error = std::max(error, bound);
    solution.dual[rows_[k]] += change[k];
    stored = std::max(stored, 0x1p-52 * std::abs(solution.dual[rows_[k]]));
  }
  const double shrinking = defect();
  solution.basis = rows_;
  solution.radius = shrinking < 1.0 ? 1.001 * error / (1.0 - shrinking) + stored : kInfinity;
}

}  // namespace lowdist::robust
