// Joins of points. Each block of the index scans the members from its own on.
#include "neighbors/fixed_reach.h"
#include "neighbors/index.h"
#include "search/link_source.h"
#include "sketch/cells.h"

namespace lowdist::search {
namespace {

/// The index is planned as if each row had about this many partners.
constexpr std::size_t kTypicalPartners = 4;

class LaterMembers final : public neighbors::Visitor {
 public:
  LaterMembers(const neighbors::Index& index, Id first, double reach, LinkSink& sink)
      : index_(index), first_(first), reach_(reach), sink_(sink) {}

  [[nodiscard]] Id first_member() const override { return first_; }

  [[nodiscard]] neighbors::Reach reach(std::size_t /*slot*/) const override {
    return {std::min(reach_, sink_.reach())};
  }

  void visit(std::size_t slot, Id point, double key) override {
    const auto query = static_cast<Id>(first_ + slot);
    if (point <= query || key > reach_) return;
    const Id own = index_.row(query);
    const Id other = index_.row(point);
    sink_.add({std::min(own, other), std::max(own, other), key});
  }

 private:
  const neighbors::Index& index_;
  Id first_;
  double reach_;
  LinkSink& sink_;
};

class PointLinks final : public LinkSource {
 public:
  PointLinks(PointsView points, double radius, const JoinOptions& options, Executor& executor)
      : points_(neighbors::on_host(points, options.run, executor)),
        space_(points_.view, std::nullopt, options.metric, executor),
        reach_(space_.largest_key_within(radius)),
        distinct_(space_.points(), executor),
        index_(neighbors::build_index_for_reach(space_, distinct_.originals(), kTypicalPartners,
                                                reach_, options.run, executor)) {
    distinct_.link_copies();
  }

  [[nodiscard]] std::size_t rows() const override { return space_.points().count; }
  [[nodiscard]] const neighbors::DistinctRows& distinct() const override { return distinct_; }
  [[nodiscard]] double distance(double key) const override { return space_.distance(key); }
  [[nodiscard]] std::size_t block_size() const override { return index_->batch_size(); }

 private:
  void scan_originals(std::size_t begin, std::size_t end, LinkSink& sink,
                      Executor& executor) const override {
    const std::vector<Id> queries = sketch::points_of({begin, end});
    LaterMembers visitor(*index_, queries[0], reach_, sink);
    index_->scan_batch(queries, 0, visitor, executor);
  }

  neighbors::HostPoints points_;
  neighbors::Space space_;
  double reach_;
  neighbors::DistinctRows distinct_;
  std::unique_ptr<neighbors::Index> index_;
};

}  // namespace

std::unique_ptr<LinkSource> link_points(PointsView points, double radius,
                                        const JoinOptions& options, Executor& executor) {
  return std::make_unique<PointLinks>(points, radius, options, executor);
}

}  // namespace lowdist::search
