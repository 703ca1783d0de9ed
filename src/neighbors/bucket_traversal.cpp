// The traversal for few dimensions and many picks.
#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/targets.h"
#include "neighbors/traversal.h"
#include "neighbors/z_order.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/bucket_traversal.cpp"
#include <hwy/foreach_target.h>

#include "kernels/norms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lowdist::HWY_NAMESPACE {
namespace {

using neighbors::NearRow;

constexpr std::size_t kBucket = 64;
constexpr std::size_t kFan = 8;
constexpr std::size_t kMaxWaiting = 10;
/// As a key: barred, or padding. As a row: not known, because the key is only an upper bound.
constexpr double kNone = -1.0;

struct Farthest {
  double key;
  double row;
  std::size_t place;
};

/// The largest of `Count` keys, with the lowest row.
template <std::size_t Count, class Row>
HWY_INLINE Farthest farthest_of(const double* keys, const Row* rows) {
  Doubles top = load_doubles(keys);
  for (std::size_t place = kDoubleLanes; place < Count; place += kDoubleLanes) {
    top = hn::Max(top, load_doubles(keys + place));
  }
  top = hn::MaxOfLanes(kDoubles, top);
  std::uint64_t tied = 0;
  for (std::size_t place = 0; place < Count; place += kDoubleLanes) {
    tied |= std::uint64_t{lane_bits(kDoubles, hn::Eq(load_doubles(keys + place), top))} << place;
  }
  auto best = static_cast<std::size_t>(std::countr_zero(tied));
  while ((tied &= tied - 1) != 0) {
    const auto place = static_cast<std::size_t>(std::countr_zero(tied));
    best = rows[place] < rows[best] ? place : best;
  }
  return {keys[best], static_cast<double>(rows[best]), best};
}

/// Buckets of near rows, under a tree of boxes that each know their farthest row. A new site goes
/// down to the buckets that it may change, and waits there until one of them could hold the next
/// pick. Until then, the far corner of its box bounds the bucket's keys.
template <Norm N, std::size_t FixedDims>
class BucketTraversal final : public neighbors::Traversal {
 public:
  BucketTraversal(const Rows& rows, Executor& executor)
      : source_(rows),
        order_(neighbors::z_order(rows, executor)),
        waiting_(divide_up(rows.count, kBucket)),
        bucket_bytes_(sizeof(Bucket) +
                      dims() * kBucket * (rows.type == Rows::Type::float32 ? 4 : 8)),
        buckets_(waiting_.size() * bucket_bytes_) {
    for (std::size_t entries = waiting_.size(); levels_.empty() || entries > 1;) {
      entries = divide_up(entries, kFan);
      levels_.emplace_back(entries * (2 * dims() + 2) * kFan, kNone);
    }
    executor.for_each(waiting_.size(), 32 * kFan, [&](std::size_t bucket) HWY_ATTR {
      source_.visit(0, [&](const auto* first) HWY_ATTR { fill(bucket, first); });
    });
    for (std::size_t level = 1, count = waiting_.size(); level < levels_.size(); ++level) {
      for (std::size_t child = 0; child < count; ++child) enclose(level, child);
      count = divide_up(count, kFan);
    }
  }

  void add(Id site) override {
    sites_.resize(sites_.size() + dims());
    source_.read(site, &sites_[sites_.size() - dims()]);
    deliver(levels_.size() - 1, 0, static_cast<Id>(sites_.size() / dims() - 1));
  }

  void bar(std::span<const Id> rows) override {
    if (places_.empty() && !rows.empty()) {
      places_.resize(order_.size());
      for (Id place = 0; place < order_.size(); ++place) places_[order_[place]] = place;
    }
    for (const Id row : rows) {
      std::size_t entry = places_[row] / kBucket;
      bucket(entry).keys[places_[row] % kBucket] = kNone;
      for (std::size_t level = 0; level < levels_.size(); ++level, entry /= kFan) {
        node(level, entry / kFan).rows[entry % kFan] = kNone;
      }
    }
  }

  [[nodiscard]] std::optional<std::size_t> pairs() const override { return pairs_; }

  NearRow farthest() override {
    const Farthest found = settle(levels_.size() - 1, 0, 0.0);
    return found.key > 0.0 ? NearRow{found.key, static_cast<Id>(found.row)} : NearRow{0.0, kNoId};
  }

 private:
  /// What is known of kFan siblings, side by side.
  struct Node {
    double* keys;
    double* rows;
    double* boxes;  ///< For each dim, the low ends and then the high ends.
  };

  /// Each coordinate of its rows follows it, in the input's type.
  struct Bucket {
    double keys[kBucket];
    Id rows[kBucket];

    template <class T>
    T* coordinates(std::size_t dim) {
      return reinterpret_cast<T*>(this + 1) + dim * kBucket;
    }
  };

  struct Waiting {
    double gaps[kMaxWaiting];  ///< From each site to the bucket's box.
    Id sites[kMaxWaiting];
    Id count;
  };

  [[nodiscard]] std::size_t dims() const { return FixedDims == 0 ? source_.dims : FixedDims; }

  HWY_INLINE Node node(std::size_t level, std::size_t index) {
    double* start = &levels_[level][index * (2 * dims() + 2) * kFan];
    return {start, start + kFan, start + 2 * kFan};
  }

  HWY_INLINE Bucket& bucket(std::size_t index) {
    return *reinterpret_cast<Bucket*>(&buckets_[index * bucket_bytes_]);
  }

  template <class T>
  void fill(std::size_t index, const T* first_row) {
    Bucket& filled = bucket(index);
    const std::size_t last = order_.size() - 1;
    for (std::size_t lane = 0; lane < kBucket; ++lane) {
      const std::size_t place = index * kBucket + lane;
      __builtin_prefetch(first_row + order_[std::min(place + kBucket, last)] * source_.stride);
      filled.keys[lane] = place <= last ? kInfinity : kNone;
      const Id row = filled.rows[lane] = order_[std::min(place, last)];
      for (std::size_t dim = 0; dim < dims(); ++dim) {
        filled.template coordinates<T>(dim)[lane] = first_row[row * source_.stride + dim];
      }
    }
    const Node parent = node(0, index / kFan);
    parent.keys[index % kFan] = kInfinity;
    for (std::size_t dim = 0; dim < dims(); ++dim) {
      const T* values = filled.template coordinates<T>(dim);
      Doubles low = load_doubles(values);
      Doubles high = low;
      for (std::size_t lane = kDoubleLanes; lane < kBucket; lane += kDoubleLanes) {
        low = hn::Min(low, load_doubles(values + lane));
        high = hn::Max(high, load_doubles(values + lane));
      }
      parent.boxes[2 * dim * kFan + index % kFan] = hn::GetLane(hn::MinOfLanes(kDoubles, low));
      parent.boxes[(2 * dim + 1) * kFan + index % kFan] =
          hn::GetLane(hn::MaxOfLanes(kDoubles, high));
    }
    waiting_[index].count = 0;
  }

  /// Widens an entry of `level` to hold an entry of the level below.
  void enclose(std::size_t level, std::size_t child) {
    const std::size_t entry = child / kFan;
    const double* inner = node(level - 1, entry).boxes + child % kFan;
    const Node parent = node(level, entry / kFan);
    parent.keys[entry % kFan] = kInfinity;
    for (std::size_t side = 0; side < 2 * dims(); ++side) {
      double& end = parent.boxes[side * kFan + entry % kFan];
      const double value = inner[side * kFan];
      if (child % kFan == 0 || (side % 2 == 0 ? value < end : value > end)) end = value;
    }
  }

  HWY_INLINE static void record(Node parent, std::size_t lane, Farthest farthest) {
    parent.keys[lane] = farthest.key;
    parent.rows[lane] = farthest.row;
  }

  /// Box keys round as row keys do, so they bound them to the bit.
  Farthest deliver(std::size_t level, std::size_t index, Id site) {
    const Node at = node(level, index);
    const double* point = &sites_[site * dims()];
    HWY_ALIGN double gaps[kFan];
    HWY_ALIGN double corners[kFan];
    unsigned touched = 0;
    for (std::size_t lane = 0; lane < kFan; lane += kDoubleLanes) {
      Doubles gap = hn::Zero(kDoubles);
      Doubles corner = gap;
      for (std::size_t dim = 0; dim < dims(); ++dim) {
        const Doubles value = hn::Set(kDoubles, point[dim]);
        const Doubles below = hn::Sub(load_doubles(at.boxes + 2 * dim * kFan + lane), value);
        const Doubles above = hn::Sub(value, load_doubles(at.boxes + (2 * dim + 1) * kFan + lane));
        gap = accumulate<N>(gap, hn::Max(hn::Max(below, above), hn::Zero(kDoubles)));
        corner = accumulate<N>(corner, hn::Min(below, above));
      }
      touched |= lane_bits(kDoubles, hn::Lt(gap, load_doubles(at.keys + lane))) << lane;
      hn::Store(gap, kDoubles, gaps + lane);
      hn::Store(corner, kDoubles, corners + lane);
    }
    for (unsigned lanes = touched; level == 0 && lanes != 0; lanes &= lanes - 1) {
      prefetch_bytes(&waiting_[index * kFan + std::countr_zero(lanes)], sizeof(Waiting));
    }
    for (; touched != 0; touched &= touched - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(touched));
      const std::size_t child = index * kFan + lane;
      record(at, lane,
             level > 0 ? deliver(level - 1, child, site)
                       : enqueue(child, site, gaps[lane], std::min(at.keys[lane], corners[lane])));
    }
    return farthest_of<kFan>(at.keys, at.rows);
  }

  HWY_INLINE Farthest enqueue(std::size_t index, Id site, double gap, double bound) {
    Waiting& waiting = waiting_[index];
    waiting.gaps[waiting.count] = gap;
    waiting.sites[waiting.count++] = site;
    if (waiting.count == kMaxWaiting) drop_beyond(waiting, bound);
    return waiting.count == kMaxWaiting ? refresh(index, bound) : Farthest{bound, kNone, 0};
  }

  HWY_INLINE static void drop_beyond(Waiting& waiting, double bound) {
    Id kept = 0;
    for (Id place = 0; place < waiting.count; ++place) {
      const double gap = waiting.gaps[kept] = waiting.gaps[place];
      waiting.sites[kept] = waiting.sites[place];
      kept += gap <= bound ? 1 : 0;
    }
    waiting.count = kept;
  }

  template <class T>
  HWY_INLINE void lower_keys(Bucket& rows, const double* site) {
    constexpr std::size_t kVectors = 8;
    for (std::size_t first = 0; first < kBucket; first += kVectors * kDoubleLanes) {
      Doubles sums[kVectors];
      for (Doubles& sum : sums) sum = hn::Zero(kDoubles);
      for (std::size_t dim = 0; dim < dims(); ++dim) {
        const T* values = rows.template coordinates<T>(dim) + first;
        for (std::size_t part = 0; part < kVectors; ++part) {
          sums[part] = accumulate<N>(sums[part], hn::Sub(load_doubles(values + part * kDoubleLanes),
                                                         hn::Set(kDoubles, site[dim])));
        }
      }
      for (std::size_t part = 0; part < kVectors; ++part) {
        double* known = rows.keys + first + part * kDoubleLanes;
        hn::StoreU(hn::Min(sums[part], load_doubles(known)), kDoubles, known);
      }
    }
  }

  Farthest refresh(std::size_t index, double bound) {
    Bucket& rows = bucket(index);
    for (std::size_t byte = 0; byte < bucket_bytes_; byte += 64)
      __builtin_prefetch(&buckets_[index * bucket_bytes_ + byte]);
    Waiting& waiting = waiting_[index];
    drop_beyond(waiting, bound);
    pairs_ += waiting.count * kBucket;
    for (const Id site : std::span(waiting.sites, std::exchange(waiting.count, 0))) {
      if (source_.type == Rows::Type::float32) {
        lower_keys<float>(rows, &sites_[site * dims()]);
      } else {
        lower_keys<double>(rows, &sites_[site * dims()]);
      }
    }
    return farthest_of<kBucket>(rows.keys, rows.rows);
  }

  /// Refreshes buckets below a node until its farthest row is known, or is below `rival`.
  Farthest settle(std::size_t level, std::size_t index, double rival) {
    const Node at = node(level, index);
    for (;;) {
      const Farthest best = farthest_of<kFan>(at.keys, at.rows);
      if (best.row != kNone || best.key < rival || best.key <= 0.0) return best;
      const std::size_t child = index * kFan + best.place;
      if (level == 0) {
        record(at, best.place, refresh(child, best.key));
        continue;
      }
      double runner_up = rival;
      for (std::size_t lane = 0; lane < kFan; ++lane) {
        runner_up = std::max(runner_up, lane == best.place ? 0.0 : at.keys[lane]);
      }
      record(at, best.place, settle(level - 1, child, runner_up));
    }
  }

  const Rows& source_;
  Buffer<Id> order_;
  std::vector<Id> places_;  ///< The inverse of the order.
  Buffer<Waiting> waiting_;
  std::size_t bucket_bytes_;
  Buffer<std::byte> buckets_;
  std::vector<Buffer<double>> levels_;  ///< From the buckets' parents up to the root.
  std::vector<double> sites_;
  std::size_t pairs_ = 0;
};

std::unique_ptr<neighbors::Traversal> traverse_buckets(const neighbors::Space& space,
                                                       Executor& executor) {
  // Point clouds, and places on the globe.
  if (space.norm() == Norm::l2 && space.points().dims == 3) {
    return std::make_unique<BucketTraversal<Norm::l2, 3>>(space.points(), executor);
  }
  return with_norm(space.norm(), [&](auto norm) HWY_ATTR -> std::unique_ptr<neighbors::Traversal> {
    return std::make_unique<BucketTraversal<norm(), 0>>(space.points(), executor);
  });
}

}  // namespace
}  // namespace lowdist::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist {

HWY_EXPORT(traverse_buckets);

std::unique_ptr<neighbors::Traversal> neighbors::traverse_buckets(const Space& space,
                                                                  Executor& executor) {
  return HWY_DYNAMIC_DISPATCH(traverse_buckets)(space, executor);
}

}  // namespace lowdist
#endif
