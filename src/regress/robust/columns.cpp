#include "regress/robust/columns.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "kernels/factorizations.h"
#include "regress/factor.h"
#include "regress/relations.h"

namespace lowdist::robust {
namespace {

using kernels::Dense;

/// A column is collinear if the earlier ones leave this share of the terms that explain it.
constexpr double kCollinearShare = 0x1p-44;
/// The Gram matrix squares the cancellation, so it serves only up to here.
constexpr double kMostGramCancellation = 1e5;

/// Reflects the rows of `columns` so that the first one ends after its first entry.
void reflect(kernels::Block columns) {
  std::vector<double> normal(columns.row(0).begin(), columns.row(0).end());
  while (normal.back() == 0.0) normal.pop_back();
  normal[0] += std::copysign(kernels::length(normal), normal[0]);
  const double size = kernels::length(normal);
  for (double& value : normal) value /= size;
  for (std::size_t index = 0; index < columns.rows; ++index) {
    const std::span<double> column = columns.row(index).first(normal.size());
    kernels::add_scaled(-2.0 * kernels::inner(normal, column), normal, column);
  }
}

/// Goes through the rows of `factor`, which have the inner products of the matrix's columns.
Columns take_in_order(const Dense& factor, bool intercept, Executor& executor) {
  const std::size_t width = factor.rows;
  const auto source = [&](std::size_t turn) {
    return (turn + width - (intercept ? 1 : 0)) % width;
  };
  Dense columns(width, width);
  for (std::size_t turn = 0; turn < width; ++turn) {
    std::ranges::copy(factor.row(source(turn)), columns.row(turn).begin());
  }
  Columns found;
  Dense upper(width, width);
  Dense axes(width, width);
  found.norms.resize(width);
  for (std::size_t turn = 0; turn < width; ++turn) {
    executor.poll();
    const std::size_t rank = found.kept.size();
    const std::span<const double> column = columns.row(turn);
    std::vector<double> mix(rank);
    std::ranges::transform(column.first(rank), mix.begin(), std::negate<>());
    kernels::solve_upper(upper.block().row_range(0, rank).column_range(0, rank), kernels::Op::plain,
                         mix);
    const double norm = found.norms[source(turn)] = kernels::length(column);
    const double rest = kernels::length(column.subspan(rank));
    double terms = norm;
    for (std::size_t k = 0; k < rank; ++k) terms += std::abs(mix[k]) * found.norms[found.kept[k]];
    if (!std::isfinite(terms) || (norm > 0.0 && norm < 1e-280)) {
      fail(
          "A, column {}: its values, or their ratios to other columns', are beyond the range of "
          "float64. Rescale it",
          source(turn));
    }
    if (rest <= kCollinearShare * terms) {
      found.collinear.push_back(static_cast<std::int64_t>(source(turn)));
      found.null_vectors.resize(found.null_vectors.size() + width);
      const std::span<double> null = std::span(found.null_vectors).last(width);
      null[source(turn)] = 1.0;
      for (std::size_t k = 0; k < rank; ++k) null[found.kept[k]] = mix[k];
      continue;
    }
    reflect(columns.block().row_range(turn, width - turn).column_range(rank, width - rank));
    mix.push_back(1.0);
    for (std::size_t k = 0; k <= rank; ++k) {
      upper(k, rank) = column[k];
      axes(rank, k) = mix[k] / column[rank];
    }
    found.cancellation = std::max(found.cancellation, terms / rest);
    found.kept.push_back(source(turn));
  }
  const std::size_t rank = found.kept.size();
  found.axes = Dense(axes.block().row_range(0, rank).column_range(0, rank));
  return found;
}

std::vector<std::int64_t> unproved_of(const Columns& found, const DataMatrix& matrix,
                                      Executor& executor) {
  if (found.kept.size() == matrix.rows()) return {};  // Then they span everything.
  std::vector<regress::Relation> relations;
  for (const std::int64_t dropped : found.collinear) {
    const double* null = &found.null_vectors[relations.size() * matrix.columns()];
    relations.push_back({{static_cast<std::size_t>(dropped), 1.0}});
    for (const std::size_t column : found.kept) {
      if (null[column] != 0.0) relations.back().push_back({column, null[column]});
    }
  }
  std::vector<regress::ColumnScale> scales;
  scales.reserve(found.norms.size());
  for (const double norm : found.norms) scales.push_back({norm});
  const Dense inverse = kernels::transposed(found.axes);
  for (std::size_t k = 0; k < inverse.rows; ++k) {
    scales[found.kept[k]].distance = 1.0 / kernels::length(inverse.row(k));
  }
  const std::vector<bool> proved = regress::prove_relations(matrix, relations, scales, executor);
  std::vector<std::int64_t> unproved;
  for (std::size_t index = 0; index < proved.size(); ++index) {
    if (!proved[index]) unproved.push_back(found.collinear[index]);
  }
  return unproved;
}

}  // namespace

Columns choose_columns(const DataMatrix& matrix, Executor& executor) {
  Dense factor = regress::gram(matrix, {}, executor);
  bool in_range = true;
  for (std::size_t k = 0; k < factor.rows; ++k) {
    in_range = in_range && factor(k, k) > 1e-280 && factor(k, k) < 1e280;
  }
  if (!in_range) regress::check_matrix(matrix, "A", executor);
  if (in_range && kernels::cholesky(factor, executor)) {
    Columns found = take_in_order(kernels::transposed(factor), matrix.has_intercept(), executor);
    if (found.collinear.empty() && found.cancellation < kMostGramCancellation) return found;
  }
  Columns found =
      take_in_order(regress::householder_columns(matrix, {}, matrix.columns(), executor),
                    matrix.has_intercept(), executor);
  found.unproved = unproved_of(found, matrix, executor);
  return found;
}

}  // namespace lowdist::robust
