// A cost is convex in the centre, so it is at least its tangent plane. With tangents for costs the
// load is convex, so in a box it is greatest at a corner.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "facility/witness_checks.h"
#include "neighbors/space.h"

namespace lowdist::verification {
namespace {

constexpr std::size_t kMostDims = 5;
constexpr std::size_t kTasks = 32;

template <std::size_t Dims>
class PeakCheck {
 public:
  using Point = std::array<double, Dims>;

  PeakCheck(const Payers& payers, const neighbors::Space& space, bool has_sites, double limit,
            Executor& executor)
      : executor_(executor),
        norm_(space.norm()),
        on_sphere_(payers.metric == Metric::haversine),
        is_squared_(payers.power == 2),
        has_sites_(has_sites),
        unit_(on_sphere_ ? kEarthRadiusKm : std::ldexp(1.0L, -payers.power * space.exponent())) {
    const double heaviest = std::ranges::max(payers.weights);
    limit_ = static_cast<double>(limit / unit_ / heaviest);
    for (std::size_t row = 0; row < payers.points.rows(); ++row) {
      if (payers.radii[row] == 0.0 || payers.weights[row] == 0.0) continue;
      payers_.push_back({read(space.points(), row), payers.weights[row] / heaviest,
                         static_cast<double>(payers.radii[row] / unit_)});
    }
    for (std::size_t row = 0; row < space.queries().count; ++row)
      sites_.push_back(read(space.queries(), row));
  }

  void run() {
    // Off the sphere, no place has more load than the nearest one in the rows' bounding box.
    Region all{{}, {}, sites_};
    all.low.fill(on_sphere_ ? -1.0 : kInfinity);
    all.high.fill(on_sphere_ ? 1.0 : -kInfinity);
    for (const Payer& payer : payers_) include(all, payer.point);
    if (payers_.empty()) return;

    std::vector<Region> regions = {all};
    for (int level = 0; level < 64 && !regions.empty() && regions.size() < kTasks; ++level) {
      std::vector<std::vector<Region>> parts(regions.size());
      executor_.for_each(regions.size(), 1, [&](std::size_t index) {
        std::vector<Payer> reaching;
        if (!is_proved(regions[index], payers_, reaching)) parts[index] = halves(regions[index]);
      });
      regions.clear();
      for (const std::vector<Region>& pair : parts)
        regions.insert(regions.end(), pair.begin(), pair.end());
    }
    executor_.for_tracked_blocks(regions.size(), 1, 1.0, [&](std::size_t index, std::size_t) {
      prove(regions[index], payers_);
    });
  }

 private:
  struct Payer {
    Point point;
    double weight;
    double radius;
  };

  struct Region {
    Point low;
    Point high;
    std::span<Point> sites;
  };

  static Point read(const Rows& rows, std::size_t row) {
    Point point{};
    rows.read(row, point.data());
    return point;
  }

  static void include(Region& region, const Point& point) {
    for (std::size_t dim = 0; dim < Dims; ++dim) {
      region.low[dim] = std::min(region.low[dim], point[dim]);
      region.high[dim] = std::max(region.high[dim], point[dim]);
    }
  }

  static double dot(const Point& first, const Point& second) {
    return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
  }

  /// The norm of a difference, which it turns into that norm's slope.
  double norm_and_slope(Point& difference) const {
    if (norm_ == Norm::l2) {
      const double square = dot(difference, difference);
      const double length = is_squared_ ? square : std::sqrt(square);
      const double factor = is_squared_ ? 2.0 : (length > 0.0 ? 1.0 / length : 0.0);
      for (double& value : difference) value *= factor;
      return length;
    }
    const double* largest =
        std::ranges::max_element(difference, {}, [](double value) { return std::abs(value); });
    double length = 0.0;
    for (double& value : difference) {
      if (norm_ == Norm::linf && &value != largest) value = 0.0;
      length += std::abs(value);
      value = value > 0.0 ? 1.0 : (value < 0.0 ? -1.0 : 0.0);
    }
    return length;
  }

  void prove(Region region, std::span<const Payer> payers) const {
    std::vector<Payer> reaching;
    if (is_proved(region, payers, reaching)) return;
    if (4 * reaching.size() > 3 * payers.size()) {
      reaching = {};  // Deep copies of nearly all would take more than linear memory.
    } else {
      payers = reaching;
    }
    for (const Region& half : halves(region)) prove(half, payers);
  }

  /// Shrinks a region to its sites, and finds a place in or near it. False if it has no places.
  bool locate(Region& region, Point& place) const {
    if (has_sites_) {
      if (region.sites.empty()) return false;
      region.low = region.high = region.sites.front();
      for (const Point& site : region.sites) include(region, site);
    }
    Point inner{};
    Point outer{};
    for (std::size_t dim = 0; dim < Dims; ++dim) {
      place[dim] = std::midpoint(region.low[dim], region.high[dim]);
      inner[dim] = std::clamp(0.0, region.low[dim], region.high[dim]);
      outer[dim] = std::max(-region.low[dim], region.high[dim]);
    }
    if (!on_sphere_) return true;
    if (dot(place, place) < 1e-20) place[0] = 1.0;
    const double length = std::sqrt(dot(place, place));
    for (double& value : place) value /= length;
    return dot(inner, inner) <= 1.0 + 1e-14 && dot(outer, outer) >= 1.0 - 1e-14;
  }

  /// Turns a chord and its slope at `place` into an arc and its slope along the sphere. Returns a
  /// cost that also allows for the sphere's fall below its tangent plane within `reach_squared`.
  static double bend(double chord, Point& slope, const Point& place, double reach_squared,
                     double& arc) {
    const double sine = std::min(chord / 2.0, 1.0 - 1e-9);
    const double stretch = 1.0 / std::sqrt(1.0 - sine * sine);
    for (std::size_t dim = 0; dim < Dims; ++dim)
      slope[dim] = stretch * (slope[dim] - chord / 2.0 * place[dim]);
    arc = 2.0 * std::asin(sine) + stretch * (chord - 2.0 * sine);
    return arc - stretch * chord * reach_squared / 4.0;
  }

  bool is_proved(Region& region, std::span<const Payer> payers,
                 std::vector<Payer>& reaching) const {
    executor_.poll();
    Point place{};
    if (!locate(region, place)) return true;
    Point far{};
    for (std::size_t dim = 0; dim < Dims; ++dim) {
      far[dim] = std::max(place[dim] - region.low[dim], region.high[dim] - place[dim]);
    }
    double at_place = 0.0;
    double at_nearest = 0.0;
    std::array<double, std::size_t{1} << Dims> at_corners{};
    reaching.reserve(payers.size());
    for (const Payer& payer : payers) {
      Point gap{};
      Point slope{};
      for (std::size_t dim = 0; dim < Dims; ++dim) {
        gap[dim] = std::min(std::max(payer.point[dim], region.low[dim]), region.high[dim]) -
                   payer.point[dim];
        slope[dim] = place[dim] - payer.point[dim];
      }
      const double least = norm_and_slope(gap);
      if (least >= payer.radius) continue;
      reaching.push_back(payer);
      double cost = norm_and_slope(slope);
      const double plane = on_sphere_ ? bend(cost, slope, place, dot(far, far), cost) : cost;
      at_nearest += payer.weight * (payer.radius - least);
      at_place += payer.weight * std::max(payer.radius - cost, 0.0);

      std::array<double, std::size_t{1} << Dims> slacks;  // NOLINT(*-member-init)
      slacks[0] = payer.radius - plane;
      for (std::size_t dim = 0; dim < Dims; ++dim) {
        for (std::size_t corner = 0; corner < std::size_t{1} << dim; ++corner) {
          slacks[corner + (std::size_t{1} << dim)] =
              slacks[corner] - slope[dim] * (region.high[dim] - place[dim]);
          slacks[corner] -= slope[dim] * (region.low[dim] - place[dim]);
        }
      }
      for (std::size_t corner = 0; corner < slacks.size(); ++corner) {
        at_corners[corner] += payer.weight * (slacks[corner] + std::abs(slacks[corner])) / 2.0;
      }
    }
    if (at_place > limit_ && (!has_sites_ || region.low == region.high)) {
      fail("the witness is false: a place has {} times the load that is allowed",
           at_place / limit_);
    }
    return std::min(at_nearest, std::ranges::max(at_corners)) <= limit_;
  }

  std::vector<Region> halves(const Region& region) const {
    std::size_t dim = 0;
    for (std::size_t other = 1; other < Dims; ++other) {
      if (region.high[other] - region.low[other] > region.high[dim] - region.low[dim]) dim = other;
    }
    const double cut = std::midpoint(region.low[dim], region.high[dim]);
    const bool is_thin = cut == region.low[dim] || cut == region.high[dim];
    if (is_thin && (!has_sites_ || region.low == region.high)) {
      fail("the witness cannot be proved: float64 is too coarse to bound its loads");
    }
    const auto middle = std::partition(
        region.sites.begin(), region.sites.end(),
        [&](const Point& site) { return site[dim] <= (is_thin ? region.low[dim] : cut); });
    std::vector<Region> parts = {{region.low, region.high, {region.sites.begin(), middle}},
                                 {region.low, region.high, {middle, region.sites.end()}}};
    parts[0].high[dim] = parts[1].low[dim] = cut;
    return parts;
  }

  Executor& executor_;
  Norm norm_;
  bool on_sphere_;
  bool is_squared_;
  bool has_sites_;
  long double unit_;  ///< The cost of a unit length of the Space.
  double limit_ = 0.0;
  std::vector<Payer> payers_;
  std::vector<Point> sites_;
};

}  // namespace

void check_peak_load(const Payers& payers, std::optional<PointsView> sites, double limit,
                     Executor& executor) {
  if (payers.points.columns() > kMostDims || payers.metric == Metric::cosine ||
      payers.metric == Metric::hamming) {
    fail("boxes prove nothing for {} distance in {} columns", metric_name(payers.metric),
         payers.points.columns());
  }
  const neighbors::Space space(payers.points, sites, payers.metric, executor);
  executor.stage("checking loads");
  const std::size_t dims = space.points().dims;
  if (dims <= 2) return PeakCheck<2>(payers, space, sites.has_value(), limit, executor).run();
  if (dims == 3) return PeakCheck<3>(payers, space, sites.has_value(), limit, executor).run();
  if (dims == 4) return PeakCheck<4>(payers, space, sites.has_value(), limit, executor).run();
  PeakCheck<kMostDims>(payers, space, sites.has_value(), limit, executor).run();
}

}  // namespace lowdist::verification
