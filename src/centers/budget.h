#pragma once

#include <algorithm>
#include <cstddef>

namespace lowdist::centers {

/// Work in steps of about 50 microseconds. It is counted, not timed, so that results repeat.
class Budget {
 public:
  Budget(double steps, std::size_t dims) : left_(steps), dims_(static_cast<double>(dims)) {}

  [[nodiscard]] double left() const { return left_; }
  [[nodiscard]] bool is_spent() const { return left_ <= 0.0; }
  void spend(double steps) { left_ -= steps; }

  /// Pays for comparing `pairs` and handling `hits` of them, and returns the price. It is capped,
  /// so that a large input still gets some passes.
  double spend_on_pass(std::size_t pairs, std::size_t hits) {
    const double steps =
        static_cast<double>(pairs) * (dims_ + 8.0) / 5e6 + static_cast<double>(hits) / 2500.0;
    const double price = std::min(1.0 + steps, kDearestPass);
    left_ -= price;
    return price;
  }

 private:
  static constexpr double kDearestPass = 500.0;

  double left_;
  double dims_;
};

}  // namespace lowdist::centers
