#include "regress/basis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/factorizations.h"
#include "kernels/matvec.h"

namespace lowdist::regress {
namespace {

using kernels::length;

double scaled_inverse_norm(const Basis& basis, Executor& executor) {
  const Dense inverse = kernels::upper_inverse(basis.upper, executor);
  std::vector<double> lengths(basis.rank());
  for (std::size_t row = 0; row < lengths.size(); ++row) {
    lengths[row] = length(inverse.row(row)) * basis.norms[basis.independent[row]];
  }
  return std::sqrt(kernels::inner(lengths, lengths));
}

/// Householder's QR with the columns in an order of its choosing, which leaves out the dependent.
class Pivoting {
 public:
  Pivoting(Block columns, Basis& basis)
      : columns_(columns), basis_(basis), open_(basis.norms.size()), left_(open_.size()) {
    std::iota(open_.begin(), open_.end(), Id{0});
    for (const Id column : open_) left_[column] = length(columns.row(column));
  }

  void run(Executor& executor) {
    for (close_dependent(); !open_.empty(); close_dependent()) {
      const auto pivot = choose();
      const Id column = *pivot;
      open_.erase(pivot);
      reflect(column, executor);
      basis_.independent.push_back(column);
    }
  }

 private:
  [[nodiscard]] std::span<double> tail(std::size_t column) const {
    return columns_.row(column).subspan(basis_.rank());
  }

  [[nodiscard]] double share(Id column) const { return left_[column] / basis_.norms[column]; }

  void close_dependent() {
    const double tolerance = rank_tolerance(left_.size());
    std::erase_if(open_, [&](Id column) {
      if (share(column) > tolerance) return false;
      std::ranges::fill(tail(column), 0.0);
      basis_.dependent.push_back(column);
      return true;
    });
  }

  /// Large shares reveal the rank. Among those, long columns keep the dependent ones' coefficients
  /// small, which `shorten` needs.
  std::vector<Id>::iterator choose() {
    double best = 0.0;
    for (const Id column : open_) best = std::max(best, share(column));
    return std::ranges::max_element(
        open_, {}, [&](Id column) { return 4 * share(column) >= best ? left_[column] : 0.0; });
  }

  void reflect(Id pivot, Executor& executor) {
    const std::span<double> column = tail(pivot);
    const double image = -std::copysign(left_[pivot], column[0]);
    std::vector<double> normal(column.begin(), column.end());
    normal[0] -= image;
    for (const double norm = length(normal); double& value : normal) value /= norm;
    std::ranges::fill(column, 0.0);
    column[0] = image;
    const std::size_t targets = columns_.rows - left_.size();
    executor.for_each(open_.size() + targets, block_for(normal.size()), [&](std::size_t index) {
      const bool open = index < open_.size();
      const std::span<double> other =
          tail(open ? open_[index] : left_.size() + index - open_.size());
      kernels::add_scaled(-2.0 * kernels::inner(normal, other), normal, other);
      if (open) left_[open_[index]] = length(other.subspan(1));
    });
  }

  Block columns_;
  Basis& basis_;
  std::vector<Id> open_;
  std::vector<double> left_;  ///< Each open column's distance from the span of the independent.
};

void express_dependent(ConstBlock columns, Basis& basis, Executor& executor) {
  const std::size_t rank = basis.rank();
  basis.mixes = leading_parts(columns, basis.dependent, rank);
  executor.for_blocks(basis.mixes.rows, 128, [&](std::size_t begin, std::size_t end) {
    kernels::divide_by_upper(basis.mixes.block().row_range(begin, end - begin), basis.upper,
                             kernels::Op::transposed);
    // What rounding alone has put there could be large in the units of a short column.
    for (std::size_t row = begin; row < end; ++row) {
      const double noise = 0x1p-50 * basis.norms[basis.dependent[row]];
      for (std::size_t place = 0; place < rank; ++place) {
        double& mix = basis.mixes(row, place);
        if (std::abs(mix) * basis.norms[basis.independent[place]] < noise) mix = 0.0;
      }
    }
  });
  basis.metric = Dense(rank, rank);
  for (std::size_t row = 0; row < rank; ++row) basis.metric(row, row) = 1.0;
  const std::size_t block = std::clamp<std::size_t>((1U << 30) / (rank * rank + 1), 8, 256);
  for (std::size_t first = 0; first < basis.mixes.rows; first += block) {
    executor.poll();
    kernels::fold_rows(basis.metric, basis.mixes.block().row_range(
                                         first, std::min(block, basis.mixes.rows - first)));
  }
}

}  // namespace

Dense leading_parts(ConstBlock columns, std::span<const Id> listed, std::size_t count) {
  Dense parts(listed.size(), count);
  for (std::size_t index = 0; index < listed.size(); ++index) {
    std::ranges::copy(columns.row(listed[index]).first(count), parts.row(index).begin());
  }
  return parts;
}

double rank_tolerance(std::size_t columns) {
  return 0x1p-47 * std::sqrt(static_cast<double>(std::max<std::size_t>(columns, 16)));
}

std::vector<double> Basis::whiten(std::span<const double> gradient) const {
  std::vector<double> white(rank());
  for (std::size_t place = 0; place < rank(); ++place) white[place] = gradient[independent[place]];
  kernels::solve_upper(upper, kernels::Op::transposed, white);
  return white;
}

std::vector<double> Basis::unwhiten(std::vector<double> step) const {
  kernels::solve_upper(upper, kernels::Op::plain, step);
  std::vector<double> x(norms.size());
  for (std::size_t place = 0; place < rank(); ++place) x[independent[place]] = step[place];
  return x;
}

void Basis::shorten(std::span<double> x) const {
  if (dependent.empty()) return;
  std::vector<double> weights(rank());
  for (std::size_t place = 0; place < rank(); ++place) weights[place] = x[independent[place]];
  kernels::solve_upper(metric, kernels::Op::transposed, weights);
  kernels::solve_upper(metric, kernels::Op::plain, weights);
  std::vector<double> moved(dependent.size());
  kernels::add_product(mixes.block(), weights.data(), moved.data());
  // The independent part makes up for exactly what moved, so an error here changes no fit.
  std::vector<double> covered(rank());
  kernels::add_transposed_product(mixes.block(), moved.data(), covered.data());
  for (std::size_t place = 0; place < moved.size(); ++place) x[dependent[place]] = moved[place];
  for (std::size_t place = 0; place < rank(); ++place) x[independent[place]] -= covered[place];
}

Basis reveal_basis(Dense columns, std::size_t count, Executor& executor) {
  Basis basis;
  for (std::size_t column = 0; column < count; ++column) {
    const double norm = length(columns.row(column));
    basis.norms.push_back(norm > 0.0 ? norm : 1.0);
  }
  const auto take_factor = [&] {
    basis.upper = kernels::transposed(leading_parts(columns, basis.independent, basis.rank()));
    basis.inverse_norm = scaled_inverse_norm(basis, executor);
    basis.starts =
        Dense(columns.block().row_range(count, columns.rows - count).column_range(0, basis.rank()));
  };
  if (columns.columns == count) {
    basis.independent.resize(count);
    std::iota(basis.independent.begin(), basis.independent.end(), Id{0});
    take_factor();
    if (basis.inverse_norm * rank_tolerance(count) < 1.0) return basis;
    basis.independent.clear();
  }
  Pivoting(columns, basis).run(executor);
  take_factor();
  if (!basis.dependent.empty()) express_dependent(columns, basis, executor);
  return basis;
}

}  // namespace lowdist::regress
