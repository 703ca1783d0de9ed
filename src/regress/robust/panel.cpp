#include "regress/robust/panel.h"

#include <algorithm>
#include <cmath>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "regress/robust/panel.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using robust::kPanelRows;

HWY_INLINE double lane_sum(Doubles values) { return hn::GetLane(hn::SumOfLanes(kDoubles, values)); }

void panel_mix(double* panel, kernels::ConstBlock lower) {
  constexpr std::size_t kTall = 8;
  for (std::size_t row = 0; row < kPanelRows; row += kTall * kDoubleLanes) {
    for (std::size_t k = lower.rows; k-- > 0;) {
      Doubles sums[kTall];
      for (Doubles& sum : sums) sum = hn::Zero(kDoubles);
      for (std::size_t column = 0; column <= k; ++column) {
        const Doubles factor = hn::Set(kDoubles, lower(k, column));
        const double* values = panel + column * kPanelRows + row;
        HWY_UNROLL(8)
        for (std::size_t i = 0; i < kTall; ++i) {
          sums[i] = hn::MulAdd(load_doubles(values + i * kDoubleLanes), factor, sums[i]);
        }
      }
      HWY_UNROLL(8)
      for (std::size_t i = 0; i < kTall; ++i) {
        hn::StoreU(sums[i], kDoubles, panel + k * kPanelRows + row + i * kDoubleLanes);
      }
    }
  }
}

void panel_gram(const double* panel, std::size_t columns, const double* weights, double* gram) {
  constexpr std::size_t kTall = 4;
  constexpr std::size_t kWide = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
  // A tile that overhangs the matrix repeats the last column.
  const auto column = [&](std::size_t index) {
    return panel + std::min(index, columns - 1) * kPanelRows;
  };
  HWY_ALIGN double weighted[kTall][kPanelRows];
  for (std::size_t top = 0; top < columns; top += kTall) {
    for (std::size_t i = 0; i < kTall; ++i) {
      for (std::size_t row = 0; row < kPanelRows; ++row) {
        weighted[i][row] = column(top + i)[row] * weights[row];
      }
    }
    for (std::size_t left = 0; left < top + kTall; left += kWide) {
      Doubles sums[kTall * kWide];
      for (Doubles& sum : sums) sum = hn::Zero(kDoubles);
      for (std::size_t row = 0; row < kPanelRows; row += kDoubleLanes) {
        for (std::size_t j = 0; j < kWide; ++j) {
          const Doubles values = load_doubles(column(left + j) + row);
          for (std::size_t i = 0; i < kTall; ++i) {
            Doubles& sum = sums[i * kWide + j];
            sum = hn::MulAdd(load_doubles(weighted[i] + row), values, sum);
          }
        }
      }
#pragma GCC unroll 16
      for (std::size_t cell = 0; cell < kTall * kWide; ++cell) {
        const std::size_t i = top + cell / kWide;
        const std::size_t j = left + cell % kWide;
        if (i < columns && j <= i) gram[j * columns + i] += lane_sum(sums[cell]);
      }
    }
  }
}

void panel_lengths(const double* panel, std::size_t columns, double* out) {
  for (std::size_t row = 0; row < kPanelRows; row += kDoubleLanes) {
    Doubles sum = hn::Zero(kDoubles);
    for (std::size_t column = 0; column < columns; ++column) {
      sum = accumulate_fused<Norm::l2>(sum, load_doubles(panel + column * kPanelRows + row));
    }
    hn::StoreU(hn::Sqrt(sum), kDoubles, out + row);
  }
}

void panel_magnitudes(const double* panel, std::span<double> sums) {
  for (double& sum : sums) {
    Doubles part = hn::Zero(kDoubles);
    for (std::size_t row = 0; row < kPanelRows; row += kDoubleLanes) {
      part = accumulate<Norm::l1>(part, load_doubles(panel + row));
    }
    sum += lane_sum(part);
    panel += kPanelRows;
  }
}

void panel_raise(double* values, double exponent) {
  const Doubles limit = hn::Set(kDoubles, 600.0);
  for (std::size_t row = 0; row < kPanelRows; row += kDoubleLanes) {
    const Doubles power =
        hn::Log(kDoubles, load_doubles(values + row)) * hn::Set(kDoubles, exponent);
    hn::StoreU(hn::Exp(kDoubles, clamp(power, hn::Neg(limit), limit)), kDoubles, values + row);
  }
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(panel_mix);
HWY_EXPORT(panel_gram);
HWY_EXPORT(panel_lengths);
HWY_EXPORT(panel_magnitudes);
HWY_EXPORT(panel_raise);

void robust::subtract_accurately(const double* panel, std::span<const double> x, double* out) {
  alignas(64) double low[kPanelRows] = {};
  for (std::size_t row = 0; row < kPanelRows; ++row) out[row] = -out[row];
  kernels::add_product(columns_of(panel, x.size()), kernels::Op::transposed, x.data(), {out, low});
  for (std::size_t row = 0; row < kPanelRows; ++row) out[row] = 0.0 - (out[row] + low[row]);
}

void robust::add_products_accurately(const double* panel, const double* y,
                                     std::span<Twofold> sums) {
  for (std::size_t k = 0; k < sums.size(); ++k) {
    Twofold part;
    kernels::add_product(columns_of(panel + k * kPanelRows, 1), kernels::Op::plain, y,
                         {&part.high, &part.low});
    sums[k] += part;
  }
}

void robust::mix_columns(double* panel, kernels::ConstBlock lower) {
  HWY_DYNAMIC_DISPATCH(panel_mix)(panel, lower);
}

void robust::add_gram(const double* panel, std::size_t columns, const double* weights,
                      double* gram) {
  HWY_DYNAMIC_DISPATCH(panel_gram)(panel, columns, weights, gram);
}

void robust::row_lengths(const double* panel, std::size_t columns, double* out) {
  HWY_DYNAMIC_DISPATCH(panel_lengths)(panel, columns, out);
}

void robust::add_magnitudes(const double* panel, std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(panel_magnitudes)(panel, sums);
}

void robust::raise(double* values, double exponent) {
  HWY_DYNAMIC_DISPATCH(panel_raise)(values, exponent);
}

}  // namespace lowdist
#endif
