// Kernels on a panel: kPanelRows rows stored by columns, so that a vector holds one column of
// several rows and no lane idles however few the columns are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "kernels/matvec.h"
#include "kernels/twice.h"

namespace lowdist::robust {

inline constexpr std::size_t kPanelRows = 256;

/// A panel's first columns, as the rows of a block.
inline kernels::ConstBlock columns_of(const double* panel, std::size_t count) {
  return {panel, count, kPanelRows, kPanelRows};
}

/// Replaces column k by the combination of columns 0 to k that row k of `lower` gives.
void mix_columns(double* panel, kernels::ConstBlock lower);

/// out = panel * x, over the first `x.size()` columns.
inline void times(const double* panel, std::span<const double> x, double* out) {
  std::fill_n(out, kPanelRows, 0.0);
  kernels::add_transposed_product(columns_of(panel, x.size()), x.data(), out);
}

/// out -= panel * x in twice the precision. With c columns, the error is under 2^-53 of the result
/// plus (c + 2)^2 2^-105 of the terms' absolute sum.
void subtract_accurately(const double* panel, std::span<const double> x, double* out);

/// sums += panel' * y.
inline void add_products(const double* panel, const double* y, std::span<double> sums) {
  kernels::add_product(columns_of(panel, sums.size()), y, sums.data());
}

/// A number held as the unevaluated sum of two.
struct Twofold {
  /// Errs by under 2^-103 of the two numbers' absolute sum.
  Twofold& operator+=(Twofold other) {
    low += other.low;
    const kernels::Twice sum{&high, &low};
    sum.add(0, other.high);
    sum.add(0, std::exchange(low, 0.0));
    return *this;
  }

  double high = 0.0;
  double low = 0.0;
};

/// sums += panel' * y, where the product errs by under 2^-88 of its terms' absolute sum.
void add_products_accurately(const double* panel, const double* y, std::span<Twofold> sums);

/// gram += panel' * diag(weights) * panel, on and above the diagonal of a row-major matrix.
/// kernels/gram.h packs values that lie by rows, which takes four times as long at 20 columns.
void add_gram(const double* panel, std::size_t columns, const double* weights, double* gram);

/// Writes the rows' Euclidean lengths.
void row_lengths(const double* panel, std::size_t columns, double* out);

/// Adds each column's absolute values.
void add_magnitudes(const double* panel, std::span<double> sums);

/// Raises positive values to a power, to about 1e-13. Results are held between e^-600 and e^600.
void raise(double* values, double exponent);

}  // namespace lowdist::robust
