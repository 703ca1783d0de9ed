#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "core/basics.h"

namespace lowdist::neighbors {

/// How the cost of a pair follows from its key.
enum class CostShape {
  key,
  root,  ///< The square root of an l2 key.
  arc,   ///< The angle between two unit vectors, from their l2 key.
};

inline double cost_of(CostShape shape, double key) {
  if (shape == CostShape::key) return key;
  const double root = std::sqrt(key);
  return shape == CostShape::root ? root : 2.0 * std::asin(std::min(root / 2.0, 1.0));
}

/// Asks for each guest's cheapest members, where a member's *total* is its cost plus its weight.
struct WeightedRequest {
  CostShape shape;
  /// By row. Those of the members must be finite.
  std::span<const double> weights;
  /// By the guest's row. Only lower totals are wanted.
  std::span<const double> limits;
  /// Places in each guest's list.
  std::size_t length;
};

struct Offer {
  double total;
  double cost;
  Id row;
};

/// One guest's list, cheapest first. An unused place has the row kNoId and the limit as its total,
/// so no member outside the list has a lower total than the last place.
class OfferList {
 public:
  OfferList() = default;
  OfferList(const WeightedRequest& request, std::span<Offer> lists, std::size_t guest_row)
      : places_(lists.subspan(guest_row * request.length, request.length)) {
    std::fill(places_.begin(), places_.end(), Offer{request.limits[guest_row], 0.0, kNoId});
  }

  [[nodiscard]] double limit() const { return places_.back().total; }

  void offer(double cost, double weight, Id row) {
    const double total = cost + weight;
    if (!(total < limit())) return;
    std::size_t place = places_.size() - 1;
    for (; place > 0 && total < places_[place - 1].total; --place) {
      places_[place] = places_[place - 1];
    }
    places_[place] = {total, cost, row};
  }

 private:
  std::span<Offer> places_;
};

}  // namespace lowdist::neighbors
