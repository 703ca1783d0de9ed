// Kernels on a panel: kPanelRows rows stored by columns, so that a vector holds one column of
// several rows and no lane idles however few the columns are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "kernels/matvec.h"

namespace lowdist::robust {

inline constexpr std::size_t kPanelRows = 256;

/// out = panel * x, over the first `x.size()` columns.
inline void times(const double* panel, std::span<const double> x, double* out) {
  std::fill_n(out, kPanelRows, 0.0);
  kernels::add_transposed_product(kernels::ConstBlock{panel, x.size(), kPanelRows, kPanelRows},
                                  x.data(), out);
}

/// out -= panel * x in twice the precision. With c columns, the error is under 2^-53 of the result
/// plus (c + 2)^2 2^-105 of the terms' absolute sum.
void subtract_accurately(const double* panel, std::span<const double> x, double* out);

/// sums += panel' * y.
inline void add_products(const double* panel, const double* y, std::span<double> sums) {
  kernels::add_product(kernels::ConstBlock{panel, sums.size(), kPanelRows, kPanelRows}, y,
                       sums.data());
}

/// A number held as the unevaluated sum of two.
struct Twofold {
  /// Errs by under 2^-103 of the two numbers' absolute sum.
  Twofold& operator+=(Twofold other) {
    const double sum = high + other.high;
    const double taken = sum - high;
    const double rest = (high - (sum - taken)) + (other.high - taken) + (low + other.low);
    high = sum + rest;
    low = rest - (high - sum);
    return *this;
  }

  double high = 0.0;
  double low = 0.0;
};

/// sums += panel' * y, where the product errs by under 2^-88 of its terms' absolute sum.
void add_products_accurately(const double* panel, const double* y, std::span<Twofold> sums);

/// gram += panel' * diag(weights) * panel, on and above the diagonal of a row-major matrix.
void add_gram(const double* panel, std::size_t columns, const double* weights, double* gram);

/// Writes the rows' Euclidean lengths.
void row_lengths(const double* panel, std::size_t columns, double* out);

/// Adds each column's absolute values.
void add_magnitudes(const double* panel, std::span<double> sums);

/// Raises positive values to a power, to about 1e-13. Results are held between e^-600 and e^600.
void raise(double* values, double exponent);

}  // namespace lowdist::robust
