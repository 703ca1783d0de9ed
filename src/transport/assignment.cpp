#include "transport/assignment.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/buffer.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "transport/assignment.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

class PathSearch {
 public:
  explicit PathSearch(const transport::CostTable& table)
      : table_(table),
        u_(table.lines),
        v_(table.width, kInfinity),
        open_(table.width),
        lengths_(table.width),
        from_(table.width, 0.0),
        sources_(table.lines, kNoId),
        sinks_(table.lines, kNoId) {
    for (std::size_t source = 0; source < table.lines; ++source) {
      const double* costs = table.line(source);
      Doubles least = hn::Set(kDoubles, kInfinity);
      for (std::size_t first = 0; first < table.width; first += kDoubleLanes) {
        least = hn::Min(least, hn::Load(kDoubles, costs + first));
      }
      least = hn::MinOfLanes(kDoubles, least);
      u_[source] = hn::GetLane(least);
      for (std::size_t first = 0; first < table.width; first += kDoubleLanes) {
        const Doubles spare = hn::Sub(hn::Load(kDoubles, costs + first), least);
        hn::Store(hn::Min(spare, hn::Load(kDoubles, &v_[first])), kDoubles, &v_[first]);
      }
    }
    std::fill(v_.begin() + table.lines, v_.end(), 0.0);
  }

  transport::Assignment run(double cutoff) {
    const std::size_t size = table_.lines;
    double bound = std::reduce(u_.begin(), u_.end()) + std::reduce(v_.begin(), v_.end());
    for (Id source = 0; source < size; ++source) {
      if (bound > cutoff * static_cast<double>(size)) {
        sources_.clear();
        break;
      }
      bound += augment(source);
    }
    return {std::move(sources_), {std::move(u_), std::vector(v_.begin(), v_.begin() + size)}};
  }

 private:
  /// Matches one more source, and returns how much that raises the bound.
  double augment(Id start) {
    std::copy(v_.begin(), v_.end(), open_.begin());
    std::fill(lengths_.begin(), lengths_.end(), kInfinity);
    reached_.clear();
    double length = 0.0;
    Id sink = kNoId;
    for (Id source = start; source != kNoId; source = sources_[sink]) {
      sink = relax(source, length - u_[source]);
      length = std::exchange(lengths_[sink], kInfinity);
      open_[sink] = -kInfinity;
      reached_.emplace_back(sink, length);
    }
    u_[start] += length;
    for (const auto& [each, its_length] : reached_) {
      v_[each] -= length - its_length;
      if (each != sink) u_[sources_[each]] += length - its_length;
    }
    while (sink != kNoId) {
      sources_[sink] = static_cast<Id>(from_[sink]);
      sink = std::exchange(sinks_[sources_[sink]], sink);
    }
    return length;
  }

  /// Shortens the paths to the open sinks through `source`, and returns the nearest of them.
  Id relax(Id source, double offset) {
    const double* costs = table_.line(source);
    const Doubles via = hn::Set(kDoubles, static_cast<double>(source));
    Doubles sinks = hn::Iota(kDoubles, 0.0);
    Doubles least = hn::Set(kDoubles, kInfinity);
    Doubles nearest = sinks;
    for (std::size_t first = 0; first < table_.width; first += kDoubleLanes) {
      const Doubles known = hn::Load(kDoubles, &lengths_[first]);
      const Doubles found =
          hn::Add(hn::Sub(hn::Load(kDoubles, costs + first), hn::Load(kDoubles, &open_[first])),
                  hn::Set(kDoubles, offset));
      const Doubles lengths = hn::Min(found, known);
      hn::Store(lengths, kDoubles, &lengths_[first]);
      hn::Store(hn::IfThenElse(hn::Lt(found, known), via, hn::Load(kDoubles, &from_[first])),
                kDoubles, &from_[first]);
      nearest = hn::IfThenElse(hn::Lt(lengths, least), sinks, nearest);
      least = hn::Min(least, lengths);
      sinks = hn::Add(sinks, hn::Set(kDoubles, static_cast<double>(kDoubleLanes)));
    }
    // Of equal lengths the first wins, whatever the number of lanes.
    const auto attains = hn::Eq(least, hn::MinOfLanes(kDoubles, least));
    nearest = hn::IfThenElse(attains, nearest, sinks);
    return static_cast<Id>(hn::GetLane(hn::MinOfLanes(kDoubles, nearest)));
  }

  const transport::CostTable& table_;
  std::vector<double> u_;
  Buffer<double> v_;
  Buffer<double> open_;  ///< The same, but minus infinity once a sink is reached.
  Buffer<double> lengths_;
  Buffer<double> from_;  ///< The source before each sink on its path.
  std::vector<Id> sources_;
  std::vector<Id> sinks_;
  std::vector<std::pair<Id, double>> reached_;
};

transport::Assignment assign(const transport::CostTable& table, double cutoff) {
  return PathSearch(table).run(cutoff);
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(assign);

transport::Assignment transport::assign(const CostTable& table, double cutoff) {
  return HWY_DYNAMIC_DISPATCH(assign)(table, cutoff);
}

}  // namespace lowdist
#endif
