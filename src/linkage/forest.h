#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>

#include "linkage/candidates.h"
#include "linkage/packed_edge.h"

namespace lowdist::boruvka {

/// An edge with everything that orders it.
struct Link {
  double price;  ///< The weight, with slack if the edge is not listed.
  double weight;
  double key;
  Id low_row;
  Id high_row;

  friend bool operator<(const Link& x, const Link& y) {
    return std::tie(x.price, x.weight, x.key, x.low_row, x.high_row) <
           std::tie(y.price, y.weight, y.key, y.low_row, y.high_row);
  }
};

/// A component's best edge so far: its coarse weight, the point that lists it, and its rank there.
class Offer {
 public:
  static constexpr std::size_t kFind = Candidates::kMaxLength;  ///< The rank of a search's find.

  Offer() = default;
  Offer(Coarse weight, Id point, std::size_t rank)
      : bits_(std::uint64_t{weight} << 32 | point << 4 | rank) {}

  [[nodiscard]] bool exists() const { return bits_ != Offer().bits_; }
  [[nodiscard]] Coarse weight() const { return static_cast<Coarse>(bits_ >> 32); }
  [[nodiscard]] Id point() const { return static_cast<Id>(bits_) >> 4; }
  [[nodiscard]] std::size_t rank() const { return bits_ & 15; }

  /// No edge heavier than this can beat it.
  [[nodiscard]] double ceiling() const {
    return exists() ? std::bit_cast<double>((std::uint64_t{weight()} + 1) << 31) : kInfinity;
  }

 private:
  std::uint64_t bits_ = ~std::uint64_t{0};
};
static_assert(kMaxRows <= std::size_t{1} << 28 && Offer::kFind < 16);

/// The components of a stretch of points, and the steps of a round that need no search.
class Forest {
 public:
  /// `labels` numbers the components of the points from `first` on, which is a multiple of 64. It
  /// has one more element, kNoId, which stands for every point outside the stretch.
  Forest(const neighbors::Index& index, Candidates& candidates, Id first, Buffer<Id> labels,
         std::size_t components, Executor& executor);

  [[nodiscard]] std::size_t components() const { return components_; }
  [[nodiscard]] std::span<const Id> labels() const { return labels_.slice(0, size_); }
  [[nodiscard]] Id label(Id point) const { return labels_[std::min(point - first_, size_)]; }
  [[nodiscard]] Offer best(Id component) const { return best_[component]; }

  [[nodiscard]] Link link(Id first, Id second, double key, double slack) const {
    const Id first_row = index_.row(first);
    const Id second_row = index_.row(second);
    const double weight = candidates_.weight(key, first, second);
    return {weight * slack, weight, key, std::min(first_row, second_row),
            std::max(first_row, second_row)};
  }
  [[nodiscard]] Link link(Offer offer) const;

  /// Every point offers the least edge out of its component that it knows.
  void propose();
  /// Offers a point's find. Any thread may call this.
  void offer_find(Id point);

  /// Whether an edge that a point does not know could beat its component's best.
  [[nodiscard]] bool may_beat_best(Id point) const {
    const Progress progress = candidates_.progress[point];
    const Offer rival = best_[labels_[point - first_]];
    if (progress.floor == rival.weight() && progress.may_search && progress.proven > 0) {
      // A tie. Unlisted edges come after the last proven one, which may already be too late.
      return link({0, point, progress.proven - 1U}) < link(rival);
    }
    return static_cast<int>(progress.may_search) &
           static_cast<int>(progress.floor <= rival.weight());
  }

  /// The component takes no edge in this round.
  void sit_out(Id component) { best_[component] = {}; }

  /// Each component takes its best edge, unless that leaves the stretch. With c components left out
  /// of n points, the first n - c of `edges` are the forest's, and this appends to them.
  void merge(std::span<PackedEdge> edges);

 private:
  [[nodiscard]] Id target(Offer offer) const {
    return offer.rank() == Offer::kFind ? candidates_.progress[offer.point()].find
                                        : candidates_.list(offer.point())[offer.rank()].target;
  }

  void submit(Id component, Offer offer);
  /// A nonzero `FixedLength` is the lists' length.
  template <std::size_t FixedLength>
  bool propose(Id point);
  template <std::size_t FixedLength>
  void propose_block(std::size_t begin, std::size_t end);

  const neighbors::Index& index_;
  Candidates& candidates_;
  Executor& executor_;
  Id first_;
  Id size_;
  std::size_t components_;
  Buffer<Id> labels_;
  Buffer<Offer> best_;
  // Reused by every round, since fresh pages cost more than a pass over them.
  Buffer<Id> parents_;
  Buffer<Id> roots_;
  Buffer<Id> names_;
};

}  // namespace lowdist::boruvka
