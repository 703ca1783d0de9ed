#include "neighbors/kd_order.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/buffer.h"

namespace lowdist::neighbors {
namespace {

/// Subtrees up to this many leaves are one task each, and fit the second-level cache.
constexpr std::size_t kTaskLeaves = 512;
constexpr std::size_t kMaxBuckets = 1024;

/// Splits nodes by a counting pass over rounded coordinates, which has no branches to mispredict.
/// Each level moves the points to the other of two arrays.
template <std::size_t FixedDims>
class KdSorter {
 public:
  KdSorter(std::size_t dims, std::span<Id> ids, double* coordinates, Executor& executor)
      : executor_(executor),
        dims_(dims),
        count_(ids.size()),
        spare_coordinates_(count_ * dims),
        spare_ids_(count_),
        buckets_(count_),
        sides_{{{coordinates, ids.data()}, {spare_coordinates_.data(), spare_ids_.data()}}} {}

  void sort() {
    std::vector<KdNode> level = {{0, static_cast<Id>(divide_up(count_, kLeafSize))}};
    std::size_t side = 0;
    for (; level.back().end - level.back().begin > kTaskLeaves; side ^= 1) {
      std::vector<KdNode> children(2 * level.size());
      executor_.for_each(level.size(), 1, [&](std::size_t index) {
        std::vector<Undecided> undecided;
        split(level[index], side, undecided);
        children[2 * index] = level[index].left();
        children[2 * index + 1] = level[index].right();
      });
      level = std::move(children);
    }
    executor_.for_each(level.size(), 1, [&](std::size_t index) {
      std::vector<Undecided> undecided;
      sort_subtree(level[index], side, undecided);
    });
  }

 private:
  struct Side {
    double* coordinates;
    Id* ids;
  };

  struct Axis {
    std::size_t dim;
    double low;
    double high;
  };

  /// A point in the bucket that the split passes through.
  struct Undecided {
    double value;
    std::size_t place;
  };

  [[nodiscard]] std::size_t dims() const { return FixedDims == 0 ? dims_ : FixedDims; }
  [[nodiscard]] std::size_t place_of(Id leaf) const { return std::min(leaf * kLeafSize, count_); }

  void move(Side from, std::size_t source, Side to, std::size_t target) const {
    const double* __restrict values = from.coordinates + source * dims();
    double* __restrict out = to.coordinates + target * dims();
    for (std::size_t dim = 0; dim < dims(); ++dim) out[dim] = values[dim];
    to.ids[target] = from.ids[source];
  }

  void sort_subtree(KdNode node, std::size_t side, std::vector<Undecided>& undecided) {
    if (!node.is_leaf()) {
      split(node, side, undecided);
      sort_subtree(node.left(), side ^ 1, undecided);
      sort_subtree(node.right(), side ^ 1, undecided);
    } else if (side == 1) {
      for (std::size_t place = place_of(node.begin); place < place_of(node.end); ++place) {
        move(sides_[1], place, sides_[0], place);
      }
    }
  }

  /// The axis on which a sample of the points spreads most.
  Axis widest_axis(const double* points, std::size_t count) const {
    const std::size_t step = std::max<std::size_t>(count / (count > 1024 ? 64 : 16), 1);
    Axis widest{0, 0.0, 0.0};
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      double low = points[dim];
      double high = low;
      for (std::size_t index = step; index < count; index += step) {
        const double value = points[index * dims() + dim];
        low = value < low ? value : low;
        high = value > high ? value : high;
      }
      if (high - low > widest.high - widest.low) widest = {dim, low, high};
    }
    return widest;
  }

  void split(KdNode node, std::size_t side, std::vector<Undecided>& undecided) {
    const Side from = sides_[side];
    const Side to = sides_[side ^ 1];
    const std::size_t begin = place_of(node.begin);
    const std::size_t middle = place_of(node.split());
    const std::size_t end = place_of(node.end);
    const Axis axis = widest_axis(from.coordinates + begin * dims(), end - begin);
    const double* values = from.coordinates + axis.dim;
    std::uint16_t* buckets = buckets_.data();

    const std::size_t bucket_count = std::min(end - begin, kMaxBuckets);
    const auto top = static_cast<double>(bucket_count - 1);
    const double scale = top / std::max(axis.high - axis.low, 0x1p-900);
    Id counts[kMaxBuckets];
    std::fill_n(counts, bucket_count, 0);
    for (std::size_t place = begin; place < end; ++place) {
      double scaled = (values[place * dims()] - axis.low) * scale;
      scaled = scaled > 0.0 ? scaled : 0.0;
      scaled = scaled < top ? scaled : top;
      ++counts[buckets[place] = static_cast<std::uint16_t>(scaled)];
    }
    std::size_t crossed = 0;
    std::size_t below = begin;
    while (below + counts[crossed] <= middle) below += counts[crossed++];

    // Points of the crossed bucket are written too, to a place that is filled again later.
    const std::size_t crossed_count = counts[crossed];
    if (undecided.size() <= crossed_count) undecided.resize(2 * crossed_count + 1);
    Undecided* held = undecided.data();
    std::size_t left = begin;
    std::size_t right = end - 1;
    for (std::size_t first = begin; first < end; first += kLightBlock) {
      if (first != begin) executor_.poll();
      const std::size_t last = std::min(first + kLightBlock, end);
      for (std::size_t place = first; place < last; ++place) {
        const std::size_t bucket = buckets[place];
        const std::size_t is_right = bucket > crossed ? 1 : 0;
        move(from, place, to, left + ((right - left) & -is_right));
        held->place = place;
        held += bucket == crossed ? 1 : 0;
        left += bucket < crossed ? 1 : 0;
        right -= is_right;
      }
    }

    held = undecided.data();
    if (below < middle) {
      for (Undecided& point : std::span(held, crossed_count)) {
        point.value = values[point.place * dims()];
      }
      std::nth_element(held, held + (middle - below), held + crossed_count,
                       [](const Undecided& x, const Undecided& y) { return x.value < y.value; });
    }
    for (std::size_t rank = 0; rank < crossed_count; ++rank) {
      move(from, held[rank].place, to, below + rank);
    }
  }

  Executor& executor_;
  std::size_t dims_;
  std::size_t count_;
  Buffer<double> spare_coordinates_;
  Buffer<Id> spare_ids_;
  Buffer<std::uint16_t> buckets_;
  std::array<Side, 2> sides_;
};

}  // namespace

void order_as_kd_tree(const Rows& source, std::span<Id> ids, double* coordinates,
                      Executor& executor) {
  if (ids.empty()) return;
  executor.for_each(ids.size(), block_for(source.dims), [&](std::size_t place) {
    source.read(ids[place], coordinates + place * source.dims);
  });
  with_fixed_dims<6>(source.dims, [&](auto fixed) {
    KdSorter<fixed()>(source.dims, ids, coordinates, executor).sort();
  });
}

}  // namespace lowdist::neighbors
