#include "facility/box_search.h"

#include <algorithm>
#include <atomic>
#include <cmath>

namespace lowdist::facility {
namespace {

/// Each task follows its own path through this many splits.
constexpr std::size_t kSharedSplits = 4;
/// A neighbourhood is a box whose half diagonal is at most this part of its clients' mean radius.
constexpr double kNeighborhood = 0.125;

constexpr std::size_t kWorkOfABox = 100;

struct Box {
  void include(const Coordinates& point, double margin = 0.0) {
    for (std::size_t dim = 0; dim < kMaxBoxDims; ++dim) {
      low[dim] = std::min(low[dim], point[dim] - margin);
      high[dim] = std::max(high[dim], point[dim] + margin);
    }
  }

  static Box empty() {
    Box box;
    box.low.fill(kInfinity);
    box.high.fill(-kInfinity);
    return box;
  }

  Coordinates low;
  Coordinates high;
};

struct Peak {
  double load = 0.0;  ///< At `place`, which is the site `row` if there are sites.
  double most = 0.0;
  Coordinates place{};
  Id row = kNoId;
};

Shape shape_of(const Demand& demand) {
  if (demand.metric == Metric::haversine) return Shape::arc;
  if (demand.metric == Metric::manhattan) return Shape::sum;
  if (demand.metric == Metric::chebyshev) return Shape::largest;
  return demand.power == 2 ? Shape::square : Shape::length;
}

double length_of(const Coordinates& vector) {
  double squares = 0.0;
  for (const double value : vector) squares += value * value;
  return std::sqrt(squares);
}

Coordinates point_of(const Rows& rows, std::size_t row) {
  Coordinates point{};
  rows.read(row, point.data());
  return point;
}

bool meets_sphere(const Box& box) {
  Coordinates nearest{};
  Coordinates farthest{};
  for (std::size_t dim = 0; dim < kMaxBoxDims; ++dim) {
    nearest[dim] = std::clamp(0.0, box.low[dim], box.high[dim]);
    farthest[dim] = std::max(-box.low[dim], box.high[dim]);
  }
  return length_of(nearest) <= 1.0 + 0x1p-48 && length_of(farthest) >= 1.0 - 0x1p-48;
}

/// Between the demand's costs and those of a Space, where weights are at most 1.
struct Scale {
  [[nodiscard]] double radius(double cost) const { return std::ldexp(cost / length, exponent); }
  [[nodiscard]] double load(double cost) const { return radius(cost / weight); }
  [[nodiscard]] double cost(double load) const {
    return std::ldexp(load, -exponent) * length * weight;
  }

  double length;
  int exponent;
  double weight;
};

struct Terms {
  Shape shape;
  const Rows* sites;  ///< Null for centres anywhere.
  double limit;
  double slack;
  std::span<double> most_loads;
  std::atomic<std::int64_t>& work_left;
};

class BoxSearch {
 public:
  BoxSearch(const Terms& terms, Executor& executor) : terms_(terms), executor_(executor) {}

  /// Takes the part of a box that the low `splits` bits of `path` lead to. Splits at the clients'
  /// median give the parts similar work.
  void follow(Box box, const Crowd& crowd, std::vector<Id> sites, std::size_t path,
              std::size_t splits) {
    if (splits == 0) return explore(box, crowd, sites, nullptr);
    const std::size_t dim = widest(box);
    std::vector<double> sample = {box.low[dim] / 2.0 + box.high[dim] / 2.0};
    for (std::size_t client = 0; client < crowd.size(); client += crowd.size() / 256 + 1) {
      bool inside = true;
      for (std::size_t other = 0; other < crowd.dims(); ++other) {
        const double value = crowd.column(other)[client];
        inside = inside && box.low[other] <= value && value <= box.high[other];
      }
      if (inside) sample.push_back(crowd.column(dim)[client]);
    }
    std::ranges::sort(sample);
    const double cut = sample[sample.size() / 2];
    const bool upper = path % 2 == 1;
    (upper ? box.low : box.high)[dim] = cut;
    std::erase_if(sites, [&](Id row) { return is_below(row, dim, cut) == upper; });
    follow(box, crowd, std::move(sites), path / 2, splits - 1);
  }

  [[nodiscard]] std::size_t unreported_work() const { return unspent_; }

  std::vector<Peak> peaks;

 private:
  /// Within a neighbourhood, only the highest peak matters.
  void explore(Box box, const Crowd& crowd, std::span<Id> sites, Peak* neighborhood) {
    if (terms_.sites != nullptr ? sites.empty() : terms_.shape == Shape::arc && !meets_sphere(box))
      return;
    if (!spend(crowd.size() + kWorkOfABox)) return;
    Peak here = terms_.sites != nullptr ? central_site(box, sites) : central_place(box);
    const Probe probe = probe_of(box, here.place);
    const BoxLoad load = bound_load(crowd, probe);
    if (load.most <= terms_.limit) return;
    here.load = load.at;

    Peak& peak = neighborhood != nullptr ? *neighborhood : here;
    if (here.load > peak.load) peak = {here.load, peak.most, here.place, here.row};
    const std::size_t dim = widest(box);
    const double cut = box.low[dim] / 2.0 + box.high[dim] / 2.0;
    const double floor = std::max(peak.load, terms_.limit);
    const bool is_leaf =
        load.most <= floor + std::max(terms_.slack, (floor - terms_.limit) / 8.0) ||
        cut <= box.low[dim] || cut >= box.high[dim];
    const double reach =
        terms_.shape == Shape::square ? std::sqrt(load.mean_radius) : load.mean_radius;
    const bool starts =
        neighborhood == nullptr && (is_leaf || length_of(probe.half) <= kNeighborhood * reach);

    const bool shrinks = starts || (!is_leaf && 4 * load.reaching <= 3 * crowd.size());
    const Crowd fewer = shrinks ? reaching_clients(crowd, probe, load.reaching) : Crowd();
    if (is_leaf) {
      peak.most = std::max(peak.most, load.most);
    } else {
      split(box, dim, cut, shrinks ? fewer : crowd, sites, starts ? &here : neighborhood);
    }
    if (starts) record(here, fewer);
  }

  /// Whether the search runs out does not depend on the order of the tasks.
  bool spend(std::size_t work) {
    if ((unspent_ += work) > 1U << 20) {
      executor_.poll();
      has_run_out_ =
          (terms_.work_left -= static_cast<std::int64_t>(std::exchange(unspent_, 0))) < 0;
    }
    return !has_run_out_;
  }

  void split(const Box& box, std::size_t dim, double cut, const Crowd& crowd, std::span<Id> sites,
             Peak* neighborhood) {
    const auto middle =
        std::partition(sites.begin(), sites.end(), [&](Id row) { return is_below(row, dim, cut); });
    Box lower = box;
    Box upper = box;
    lower.high[dim] = upper.low[dim] = cut;
    explore(lower, crowd, {sites.begin(), middle}, neighborhood);
    explore(upper, crowd, {middle, sites.end()}, neighborhood);
  }

  void record(const Peak& peak, const Crowd& crowd) {
    if (peak.load > terms_.limit) peaks.push_back(peak);
    for (std::size_t client = 0; peak.most > terms_.limit && client < crowd.size(); ++client) {
      // Negated, so that lowering them raises the loads.
      lower_shared(terms_.most_loads[static_cast<std::size_t>(crowd.rows()[client])], -peak.most);
    }
  }

  [[nodiscard]] bool is_below(Id row, std::size_t dim, double cut) const {
    return terms_.sites->visit(row, [&](const auto* values) { return values[dim] < cut; });
  }

  static std::size_t widest(const Box& box) {
    std::size_t best = 0;
    for (std::size_t dim = 1; dim < kMaxBoxDims; ++dim) {
      if (box.high[dim] - box.low[dim] > box.high[best] - box.low[best]) best = dim;
    }
    return best;
  }

  [[nodiscard]] Peak central_place(const Box& box) const {
    Peak peak;
    for (std::size_t dim = 0; dim < kMaxBoxDims; ++dim) {
      peak.place[dim] = box.low[dim] / 2.0 + box.high[dim] / 2.0;
    }
    if (terms_.shape != Shape::arc) return peak;
    if (length_of(peak.place) < 0x1p-100) peak.place[0] = 1.0;
    const double length = length_of(peak.place);
    for (double& value : peak.place) value /= length;
    return peak;
  }

  /// Also shrinks the box to its sites.
  Peak central_site(Box& box, std::span<const Id> sites) const {
    const Coordinates middle = central_place(box).place;
    Peak peak;
    double least = kInfinity;
    box = Box::empty();
    for (const Id row : sites) {
      const Coordinates point = point_of(*terms_.sites, row);
      box.include(point);
      double gap = 0.0;
      for (std::size_t dim = 0; dim < terms_.sites->dims; ++dim)
        gap += std::abs(point[dim] - middle[dim]);
      if (gap < least) peak = {0.0, 0.0, point, row};
      least = std::min(least, gap);
    }
    return peak;
  }

  [[nodiscard]] Probe probe_of(const Box& box, const Coordinates& place) const {
    Probe probe{terms_.shape, place};
    for (std::size_t dim = 0; dim < kMaxBoxDims; ++dim) {
      const double low = box.low[dim] - place[dim];
      const double high = box.high[dim] - place[dim];
      probe.offset[dim] = (low + high) / 2.0;
      probe.half[dim] = (high - low) / 2.0 + 0x1p-50 * (std::abs(low) + std::abs(high));
    }
    return probe;
  }

  const Terms& terms_;
  Executor& executor_;
  std::size_t unspent_ = 0;
  bool has_run_out_ = false;
};

/// The clients with a radius, and a box that has the greatest load: moving a centre into their
/// bounding box brings it no farther from any, and on the sphere no load is left beyond their
/// radii.
Crowd gather_clients(const Demand& demand, const Rows& points, std::span<const double> radii,
                     const Scale& scale, Box& box) {
  std::vector<Id> rows = demand.clients();
  std::erase_if(rows, [&](Id row) { return radii[row] <= 0.0; });
  Crowd crowd(points.dims, rows.size());
  for (std::size_t client = 0; client < rows.size(); ++client) {
    const Id row = rows[client];
    const Coordinates point = point_of(points, row);
    const double radius = scale.radius(radii[row]);
    box.include(point, demand.metric == Metric::haversine ? std::min(radius, 2.0) : 0.0);
    for (std::size_t dim = 0; dim < points.dims; ++dim) crowd.column(dim)[client] = point[dim];
    crowd.column(points.dims)[client] = demand.weights[row] / scale.weight;
    crowd.column(points.dims + 1)[client] = radius;
    crowd.column(points.dims + 2)[client] = row;
  }
  std::fill(box.low.begin() + std::ssize(box.low) - (kMaxBoxDims - points.dims), box.low.end(),
            0.0);
  std::fill(box.high.begin() + std::ssize(box.high) - (kMaxBoxDims - points.dims), box.high.end(),
            0.0);
  crowd.pad();
  return crowd;
}

}  // namespace

std::optional<Peaks> find_peaks(const Demand& demand, const Sites& sites,
                                std::span<const double> radii, const PeakRequest& request,
                                const Context& context) {
  const neighbors::Space space(demand.points,
                               sites.anywhere ? std::nullopt : std::optional(sites.points),
                               demand.metric, context.executor);
  const Scale scale{demand.metric == Metric::haversine ? kEarthRadiusKm : 1.0,
                    demand.power * space.exponent(), std::ranges::max(demand.weights)};
  Box box = Box::empty();
  const Crowd crowd = gather_clients(demand, space.points(), radii, scale, box);
  Peaks found{std::vector<double>(radii.size()), {}, Places(demand.points.columns())};
  if (crowd.size() == 0) return found;

  std::atomic<std::int64_t> work_left = static_cast<std::int64_t>(request.most_work);
  const Terms terms{shape_of(demand),          sites.anywhere ? nullptr : &space.queries(),
                    scale.load(request.limit), scale.load(request.slack),
                    found.most_loads,          work_left};
  std::vector<BoxSearch> tasks(1U << kSharedSplits, BoxSearch(terms, context.executor));
  context.executor.for_tracked_blocks(tasks.size(), 1, 1.0, [&](std::size_t path, std::size_t) {
    tasks[path].follow(box, crowd, sites.anywhere ? std::vector<Id>() : sites.rows, path,
                       kSharedSplits);
  });
  if (work_left < 0) return std::nullopt;

  for (double& load : found.most_loads) load = scale.cost(-load);
  found.work = request.most_work - static_cast<double>(work_left);
  for (const BoxSearch& task : tasks) {
    found.work += static_cast<double>(task.unreported_work());
    for (const Peak& peak : task.peaks) {
      found.offers.push_back({scale.cost(peak.load - terms.limit),
                              sites.anywhere ? static_cast<Id>(found.places.size()) : peak.row});
      if (sites.anywhere) add_place(found.places, peak.place, space, demand.metric);
    }
  }
  return found;
}

}  // namespace lowdist::facility
