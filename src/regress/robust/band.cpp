#include "regress/robust/band.h"

#include <algorithm>
#include <cmath>

namespace lowdist::robust {

Band::Band(const Frame& frame, std::vector<Id> chosen)
    : executor(frame.executor()),
      rank(frame.rank()),
      unevenness(std::sqrt(static_cast<double>(rank) / static_cast<double>(frame.rows())) /
                 typical_size(frame.rows(), [&](auto row) { return frame.lengths()[row]; })),
      rows(std::move(chosen)),
      residuals(round_up(rows.size() + 2, kPanelRows)),
      dual(slots()),
      panels(slots() * rank) {
  sum_panels(slots(), rank, 0, executor, [&](std::size_t first, std::span<double>) {
    const auto rest = std::span(rows).subspan(std::min(first, rows.size()));
    frame.read(rest.first(std::min(kPanelRows, rest.size())), &panels[first * rank]);
    frame.convert(&panels[first * rank]);
  });
}

void Band::read(std::size_t slot, std::span<double> row) {
  for (std::size_t k = 0; k < rank; ++k) row[k] = at(slot, k);
}

void Band::times(std::span<const double> step, std::span<double> out) const {
  sum_panels(slots(), rank / 4, 0, executor, [&](std::size_t first, std::span<double>) {
    robust::times(panel(first), step, &out[first]);
  });
}

void Band::take(std::span<const double> step) {
  travelled += kernels::length(step);
  Vector change(slots());
  times(step, change);
  kernels::add_scaled(-1.0, change, residuals);
}

Vector Band::sum(std::span<const double> weights) const {
  return sum_panels(slots(), rank, rank, executor, [&](std::size_t first, std::span<double> sums) {
    add_products(panel(first), &weights[first], sums);
  });
}

}  // namespace lowdist::robust
