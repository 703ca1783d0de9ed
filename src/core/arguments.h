// Checks of the arguments that many calls take, so that all refuse them in the same words.
#pragma once

#include <cmath>
#include <string_view>

#include "core/fail.h"

namespace lowdist {

/// For an `eps` of which 0 asks for the exact answer.
inline void check_eps(double eps) {
  if (!(eps >= 0.0 && std::isfinite(eps))) {
    fail("eps must be a finite number, 0 or more, but it is {}", eps);
  }
}

inline void check_fraction(std::string_view name, double value) {
  if (!(value > 0.0 && value < 1.0)) {
    fail("{} must be above 0 and below 1, but it is {}", name, value);
  }
}

}  // namespace lowdist
