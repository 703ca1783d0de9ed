// The dual simplex method with long steps (Barrodale and Roberts 1973) and steepest edges. A row
// that ties with the fit may hold any dual value, so the central path's values need no clearing up.
#include <algorithm>
#include <cmath>

#include "core/random.h"
#include "regress/robust/band.h"
#include "regress/robust/basis.h"

namespace lowdist::robust {
namespace {

/// How far a basic dual value may lie outside its range, as a share of that side of the range.
constexpr double kDualSlack = 1e-12;
/// Rows at a smaller angle to an edge are taken as parallel to it.
constexpr double kLeastPivot = 1e-10;
/// Ties get residuals this far below the noise, which order them and change nothing else.
constexpr double kNudge = 1e-20;

class Simplex {
 public:
  Simplex(const Frame& frame, Band& band, double q, Vector imbalance, double noise)
      : band_(band),
        q_(q),
        noise_(noise),
        imbalance_(std::move(imbalance)),
        lengths_(band.rows.size()),
        rates_(band.slots()),
        row_(band.rank),
        tableau_(band.rank) {
    for (std::size_t i = 0; i < lengths_.size(); ++i) lengths_[i] = frame.lengths()[band.rows[i]];
  }

  /// Moves to a vertex of rows that are near the fit and inside their range, if there is one.
  bool start() {
    Vector keys(lengths_.size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const double room = std::min(q_ - band_.dual[i], band_.dual[i] - (q_ - 1.0));
      keys[i] = (std::abs(band_.residuals[i]) + noise_ + 1e-300) /
                (lengths_[i] * (std::max(room, 0.0) + 1e-3));
      // Among many ties the nearest lie close together, and would make a poor basis.
      if (room > 0.1 * q_ * (1.0 - q_))
        keys[i] = -lengths_[i] * lengths_[i] / (1.0 - random_.uniform());
    }
    tableau_ = choose_rows(keys, band_.rank, band_.executor,
                           [&](Id slot, std::span<double> row) { band_.read(slot, row); });
    if (!tableau_.complete()) return false;
    Vector step(band_.rank);
    for (std::size_t k = 0; k < band_.rank; ++k) {
      kernels::add_scaled(band_.residuals[tableau_.members()[k]], tableau_.edges().row(k), step);
    }
    band_.take(step);
    for (const Id slot : tableau_.members()) band_.residuals[slot] = 0.0;
    const double blur = 1e-12 * band_.travelled;
    Vector changes(band_.slots());
    for (std::size_t i = 0; i < lengths_.size(); ++i) {
      double& residual = band_.residuals[i];
      if (std::abs(residual) <= noise_ + blur * lengths_[i]) residual = 0.0;
      const double dual =
          std::clamp(band_.dual[i], residual > 0.0 ? q_ : q_ - 1.0, residual < 0.0 ? q_ - 1.0 : q_);
      changes[i] = dual - std::exchange(band_.dual[i], dual);
    }
    kernels::add_scaled(1.0, band_.sum(changes), imbalance_);
    return true;
  }

  /// Cancels the imbalance on the basis. Returns the edge that gains fastest, or the rank if none.
  std::size_t price() {
    std::size_t best = band_.rank;
    double steepest = 0.0;
    for (std::size_t k = 0; k < band_.rank; ++k) {
      const std::span<const double> edge = tableau_.edges().row(k);
      double& dual = band_.dual[tableau_.members()[k]];
      dual -= kernels::inner(edge, imbalance_);
      const double bound = dual > 0.0 ? q_ : q_ - 1.0;
      if (dual / bound <= 1.0 + kDualSlack) continue;
      const double slope = std::abs(dual - bound) / kernels::length(edge);
      if (slope <= steepest) continue;
      steepest = slope;
      best = k;
    }
    std::ranges::fill(imbalance_, 0.0);
    return best;
  }

  /// Follows an edge for as long as the cost falls. Returns false if no row of the band ends it.
  bool pivot(std::size_t position) {
    const Id leaving = tableau_.members()[position];
    const double side = band_.dual[leaving] > 0.0 ? 1.0 : -1.0;
    double excess = std::abs(band_.dual[leaving] - end_of_range(side));
    list_crossings(position, side);
    for (auto end = crossings_.end(); end != crossings_.begin();) {
      std::pop_heap(crossings_.begin(), end--);
      const Crossing next = *end;
      if (next.capacity < excess) {
        excess -= next.capacity;
        set_dual(next.slot, end_of_range(side * rates_[next.slot]));
        continue;
      }
      set_dual(leaving, end_of_range(side));
      kernels::add_scaled(side * next.distance, rates_, band_.residuals);
      band_.residuals[leaving] = side * next.distance;
      band_.residuals[next.slot] = 0.0;
      band_.read(next.slot, row_);
      tableau_.exchange(position, next.slot, row_);
      return true;
    }
    return false;
  }

  [[nodiscard]] std::vector<Id> rows() const {
    std::vector<Id> found;
    for (const Id slot : tableau_.members()) found.push_back(band_.rows[slot]);
    return found;
  }

 private:
  /// Where a row's residual changes sign along an edge, and how much of the slope that uses up.
  struct Crossing {
    /// The heap's top is the nearest, and of equals the one that absorbs most.
    bool operator<(const Crossing& other) const {
      return distance != other.distance ? distance > other.distance : capacity < other.capacity;
    }

    double distance;
    double capacity;
    Id slot;
  };

  [[nodiscard]] double end_of_range(double side) const { return side > 0.0 ? q_ : q_ - 1.0; }

  void set_dual(Id slot, double value) {
    band_.read(slot, row_);
    kernels::add_scaled(value - std::exchange(band_.dual[slot], value), row_, imbalance_);
  }

  void list_crossings(std::size_t position, double side) {
    const std::span<const double> edge = tableau_.edges().row(position);
    band_.times(edge, rates_);
    for (const Id slot : tableau_.members()) rates_[slot] = 0.0;
    const double least = kLeastPivot * kernels::length(edge);
    const double nudge = kNudge * noise_ + 1e-200;
    crossings_.clear();
    for (Id slot = 0; slot < lengths_.size(); ++slot) {
      const double rate = side * rates_[slot];
      const double dual = band_.dual[slot];
      const double capacity = (end_of_range(rate) - dual) * rate;
      if (std::abs(rate) <= least * lengths_[slot]) rates_[slot] = 0.0;
      if (capacity <= 0.0 || rates_[slot] == 0.0) continue;
      double& residual = band_.residuals[slot];
      // A random distance for each tie makes every step gain, so the method cannot cycle.
      if (dual == end_of_range(-rate) && residual / rate >= 0.0) {
        residual = std::copysign(nudge * (1.0 + random_.uniform()), -rate);
      }
      crossings_.push_back({std::max(-residual / rate, 0.0), capacity, slot});
    }
    std::make_heap(crossings_.begin(), crossings_.end());
  }

  Band& band_;
  double q_;
  double noise_;
  Vector imbalance_;
  Vector lengths_;
  Vector rates_;
  Vector row_;
  Tableau tableau_;
  std::vector<Crossing> crossings_;
  Random random_{0, 0};
};

}  // namespace

std::vector<Id> pivot_to_vertex(const Frame& frame, Band& band, double q, Vector imbalance,
                                double noise, std::size_t& budget) {
  Simplex simplex(frame, band, q, std::move(imbalance), noise);
  if (!simplex.start()) return {};
  for (std::size_t allowed = 50 * band.rank + 500;; --allowed, --budget) {
    const std::size_t position = simplex.price();
    if (position == band.rank || budget == 0 || allowed == 0) return simplex.rows();
    if (!simplex.pivot(position)) return {};
  }
}

}  // namespace lowdist::robust
