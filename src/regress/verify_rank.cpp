// Every double has a residue modulo 2^61 - 1, and no rank can grow by taking residues.
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "regress/relations.h"
#include "sketch/modular.h"

namespace lowdist::regress {
namespace {

namespace modular = sketch::modular;
using Residues = std::vector<std::uint64_t>;

std::uint64_t residue_of(double value) {
  int exponent = 0;
  const auto digits = static_cast<std::int64_t>(std::frexp(value, &exponent) * 0x1p53);
  const int turn = ((exponent - 53) % 61 + 61) % 61;  // 2^61 is 1.
  return modular::multiply(modular::from_signed(digits), std::uint64_t{1} << turn);
}

void add_multiple(std::uint64_t factor, std::uint64_t value, std::uint64_t& sum) {
  sum = modular::add(sum, modular::multiply(factor, value));
}

/// Random sums of rows: the independent columns, and then one random sum of the other columns.
std::vector<Residues> mixed_rows(const DataMatrix& matrix, std::span<const std::size_t> independent,
                                 Executor& executor) {
  const std::size_t rank = independent.size();
  Random random(0, matrix.rows());
  std::vector<std::size_t> places(matrix.columns(), rank);
  for (std::size_t place = 0; place < rank; ++place) places[independent[place]] = place;
  Residues weights(matrix.columns());
  for (std::uint64_t& weight : weights) weight = modular::reduce(random.bits());

  // A row joins one sum in each band, so that even rows which alone span a direction keep apart.
  constexpr std::size_t kBands = 4;
  const std::size_t band = rank / 2 + 16;
  std::vector<Residues> sums(kBands * band, Residues(rank + 1));
  executor.for_each(kBands, 1, [&](std::size_t index) {
    Random draws(1, index);
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
      if (row % 256 == 0) executor.poll();
      Residues& sum = sums[index * band + draws.below(band)];
      const std::uint64_t factor = modular::reduce(draws.bits());
      matrix.for_entries(row, [&](std::size_t column, double value) {
        add_multiple(modular::multiply(factor, weights[column]), residue_of(value),
                     sum[places[column]]);
      });
    }
  });
  return sums;
}

}  // namespace

void check_exact_rank(const DataMatrix& matrix, std::span<const std::size_t> independent,
                      Executor& executor) {
  if (independent.size() == matrix.columns()) return;
  std::vector<Residues> rows = mixed_rows(matrix, independent, executor);
  for (std::size_t column = 0; column <= independent.size(); ++column) {
    const auto found = std::ranges::find_if(rows, [&](auto& row) { return row[column] != 0; });
    if (found == rows.end()) return;
    const Residues pivot = std::move(*found);
    rows.erase(found);
    const std::uint64_t scale = modular::negate(modular::inverse(pivot[column]));
    executor.for_each(rows.size(), block_for(pivot.size()), [&](std::size_t index) {
      const std::uint64_t factor = modular::multiply(scale, rows[index][column]);
      for (std::size_t at = column; at < pivot.size() && factor != 0; ++at) {
        add_multiple(factor, pivot[at], rows[index][at]);
      }
    });
  }
  fail(
      "the lower bound holds for {} columns only, since the others depend on them nearly, but not "
      "exactly",
      independent.size());
}

}  // namespace lowdist::regress
