#pragma once

#include <cstddef>
#include <memory>

#include "core/basics.h"
#include "core/executor.h"
#include "lowdist/similar_pairs.h"
#include "neighbors/distinct.h"
#include "neighbors/gpu.h"

namespace lowdist::search {

/// Two originals, the lower row first. It stands for every pair of their copies. A link from an
/// original to itself stands for the pairs among its own copies.
struct Link {
  Id first;
  Id second;
  double key;
};

class LinkSink {
 public:
  virtual ~LinkSink() = default;
  /// Links with larger keys need not be added. It may shrink at any time.
  [[nodiscard]] virtual double reach() const { return kInfinity; }
  virtual void add(const Link& link) = 0;
};

/// Finds the links within a radius, in blocks that can be scanned in any order and at once.
class LinkSource {
 public:
  virtual ~LinkSource() = default;

  [[nodiscard]] virtual std::size_t rows() const = 0;
  /// Its copies are linked.
  [[nodiscard]] virtual const neighbors::DistinctRows& distinct() const = 0;
  [[nodiscard]] virtual double distance(double key) const = 0;

  /// Originals in a block.
  [[nodiscard]] virtual std::size_t block_size() const { return 64; }
  [[nodiscard]] std::size_t blocks() const {
    return divide_up(distinct().originals().size(), block_size());
  }

  /// Adds a block's links. Every link is in one block, and in the same place on every run.
  void scan(std::size_t block, LinkSink& sink, Executor& executor) const {
    const std::span<const Id> originals = distinct().originals();
    const std::size_t begin = block * block_size();
    const std::size_t end = std::min(begin + block_size(), originals.size());
    for (const Id row : originals.subspan(begin, end - begin)) {
      if (distinct().copies(row) > 1) sink.add({row, row, 0.0});
    }
    scan_originals(begin, end, sink, executor);
  }

  /// The number of pairs of rows that a link stands for.
  static std::size_t pairs_in(const Link& link, const neighbors::DistinctRows& distinct) {
    const std::size_t copies = distinct.copies(link.first);
    return link.first == link.second ? copies * (copies - 1) / 2
                                     : copies * distinct.copies(link.second);
  }

 private:
  /// Adds the links that belong to a range of originals, in an order of the source's own.
  virtual void scan_originals(std::size_t begin, std::size_t end, LinkSink& sink,
                              Executor& executor) const = 0;
};

/// Only points can be joined on a GPU.
inline RunOptions host_side(const JoinItems& items, const RunOptions& run) {
  return std::holds_alternative<PointsView>(items) ? neighbors::host_side(run) : run;
}

/// Borrows the points.
std::unique_ptr<LinkSource> link_points(PointsView points, double radius,
                                        const JoinOptions& options, Executor& executor);

std::unique_ptr<LinkSource> link_sets(SetsView sets, double radius, Executor& executor);

std::unique_ptr<LinkSource> link_strings(StringsView strings, double radius, EditMetric metric,
                                         Executor& executor);

inline std::unique_ptr<LinkSource> link_items(const JoinItems& items, double radius,
                                              const JoinOptions& options, Executor& executor) {
  if (const auto* sets = std::get_if<SetsView>(&items)) return link_sets(*sets, radius, executor);
  if (const auto* strings = std::get_if<StringsView>(&items)) {
    return link_strings(*strings, radius, options.edit_metric, executor);
  }
  return link_points(std::get<PointsView>(items), radius, options, executor);
}

/// Walks through the pairs of rows that a link stands for. Within a *run*, which has one copy of
/// the first original, each pair comes after the one before it in row order. So do the runs' first
/// pairs.
class LinkPairs {
 public:
  LinkPairs(const Link& link, const neighbors::DistinctRows& distinct)
      : distinct_(&distinct), link_(link), first_(link.first), second_(run_start()) {}

  [[nodiscard]] bool done() const { return second_ == kNoId; }
  [[nodiscard]] bool starts_run() const { return second_ == run_start(); }
  [[nodiscard]] Link pair() const {
    return {std::min(first_, second_), std::max(first_, second_), link_.key};
  }

  void advance() {
    second_ = distinct_->next_copy(second_);
    if (second_ == kNoId) skip_run();
  }

  void skip_run() {
    first_ = distinct_->next_copy(first_);
    second_ = first_ == kNoId ? kNoId : run_start();
  }

 private:
  [[nodiscard]] Id run_start() const {
    return link_.first == link_.second ? distinct_->next_copy(first_) : link_.second;
  }

  const neighbors::DistinctRows* distinct_;
  Link link_;
  Id first_;
  Id second_;
};

}  // namespace lowdist::search
