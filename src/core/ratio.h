#pragma once

namespace lowdist {

/// A result's `ratio`, which is 1 if both are zero. Verifiers work it out for themselves.
constexpr double ratio_of(double cost, double lower_bound) {
  return cost == lower_bound ? 1.0 : cost / lower_bound;
}

}  // namespace lowdist
