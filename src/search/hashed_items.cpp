#include "search/hashed_items.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "kernels/distance.h"
#include "kernels/values.h"
#include "sketch/cells.h"

namespace lowdist {
namespace {

using lsh::Distance;
using lsh::Family;

// Between these, squares and projections neither overflow nor vanish.
constexpr double kLargest = 1e140;
constexpr double kLeast = 1e-130;

Distance distance_of(Family family) {
  if (family == Family::bit_sampling) return Distance::hamming;
  if (family == Family::gaussian) return Distance::euclidean;
  if (family == Family::cauchy) return Distance::manhattan;
  return family == Family::min_hash ? Distance::jaccard : Distance::cosine;
}

double share_differing(const Rows& first, std::size_t row, const Rows& second, Id other) {
  Id differing = 0;
  first.visit(row, [&](const auto* x) {
    second.visit(other, [&](const auto* y) {
      for (std::size_t dim = 0; dim < first.dims; ++dim) differing += x[dim] != y[dim] ? 1 : 0;
    });
  });
  return differing / static_cast<double>(first.dims);
}

}  // namespace

lsh::Distance lsh::parse_distance(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const std::string_view alias : {"jaccard", "tanimoto"}) {
    if (std::ranges::equal(name, alias, {}, lower)) return Distance::jaccard;
  }
  const Metric metric = parse_metric(name);
  if (metric == Metric::euclidean) return Distance::euclidean;
  if (metric == Metric::manhattan) return Distance::manhattan;
  if (metric == Metric::cosine) return Distance::cosine;
  if (metric == Metric::hamming) return Distance::hamming;
  fail("metric must be euclidean, manhattan, cosine, hamming or jaccard, since {} has no hashes",
       metric_name(metric));
}

lsh::HashFamily::HashFamily(const FamilyOptions& options)
    : hashes_(std::make_shared<sketch::Hashes>(options)) {}

std::vector<std::int64_t> lsh::HashFamily::hash(const Items& items, const RunOptions& run) const {
  Executor executor(run);
  const FamilyOptions& options = hashes_->options();
  const search::HashedItems input(items, distance_of(options.family),
                                  search::HashedItems::Role::data,
                                  static_cast<std::size_t>(options.columns), executor);
  const std::size_t count = hashes_->count();
  auto table = result_vector<std::int64_t>(input.size() * count);
  executor.stage("hashing");
  input.hash_blocks(*hashes_, hashes_->block(), executor,
                    [&](std::span<const Id> ids, const std::int64_t* values) {
                      std::copy_n(values, ids.size() * count, &table[ids[0] * count]);
                    });
  return table;
}

double lsh::HashFamily::collision_probability(double distance) const {
  return hashes_->collision_probability(distance);
}

namespace search {

Family family_for(Distance distance) {
  if (distance == Distance::euclidean) return Family::gaussian;
  if (distance == Distance::manhattan) return Family::cauchy;
  if (distance == Distance::cosine) return Family::hyperplane;
  return distance == Distance::hamming ? Family::bit_sampling : Family::min_hash;
}

HashedItems::HashedItems(const Items& items, Distance distance, Role role, std::size_t columns,
                         Executor& executor)
    : kind_(distance) {
  kernels::choose_kernels();
  const std::string_view name = role == Role::data ? "X" : "queries";
  const auto* points = std::get_if<PointsView>(&items);
  if ((points == nullptr) != (distance == Distance::jaccard)) {
    fail("{} must be sets for Jaccard distance, and points for any other", name);
  }
  if (points == nullptr) {
    sets_ = std::get<SetsView>(items);
    size_ = check_sets(sets_, name);
    if (size_ == 0 && role == Role::data) fail("X has no rows");
    return;
  }
  if (columns != 0 && points->columns() != columns) {
    fail("{} has shape ({}, {}), but the hashes are for {} columns", name, points->rows(),
         points->columns(), columns);
  }
  size_ = points->rows();
  if (size_ == 0 && role == Role::data) fail("X has no rows");
  if (distance != Distance::cosine) {
    const double largest = kernels::check_values(*points, name, executor).largest;
    if (largest > kLargest || (largest > 0.0 && largest < kLeast && role == Role::data)) {
      fail("the largest value in {} is {}, but hashes need it to be from {} to {}. Scale the data",
           name, largest, kLeast, kLargest);
    }
    rows_ = Rows(*points);
  } else if (size_ > 0) {
    const neighbors::SpaceOptions named{.points_name = name};
    rows_ = space_.emplace(*points, std::nullopt, Metric::cosine, executor, named).points();
  }
}

void HashedItems::hash_blocks(
    const sketch::Hashes& hashes, std::size_t block, Executor& executor,
    const std::function<void(std::span<const Id>, const std::int64_t*)>& use) const {
  executor.for_tracked_blocks(size_, block, 1.0, [&](std::size_t begin, std::size_t end) {
    const std::vector<Id> ids = sketch::points_of({begin, end});
    Buffer<std::int64_t> values(ids.size() * hashes.count());
    if (kind_ == Distance::jaccard) {
      hashes.hash(sets_, ids, values.data());
    } else {
      hashes.hash(rows_, ids, values.data());
    }
    use(ids, values.data());
  });
}

void HashedItems::sort_sets(Executor& executor) {
  if (kind_ == Distance::jaccard) sorted_.emplace(sets_, executor, std::identity());
}

void HashedItems::distances(std::size_t item, const HashedItems& others, std::span<const Id> ids,
                            double* out) const {
  if (kind_ == Distance::jaccard) {
    const auto set = (*sorted_)[item];
    for (const Id id : ids) {
      const auto other = (*others.sorted_)[id];
      *out++ = jaccard_distance(overlap(set, other), set.size() + other.size());
    }
    return;
  }
  constexpr std::size_t kAhead = 4;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    if (index + kAhead < ids.size()) others.rows_.prefetch(ids[index + kAhead]);
    if (kind_ == Distance::hamming) {
      out[index] = share_differing(rows_, item, others.rows_, ids[index]);
      continue;
    }
    const Norm norm = kind_ == Distance::manhattan ? Norm::l1 : Norm::l2;
    const double key = kernels::row_key(norm, rows_, item, others.rows_, ids[index]);
    out[index] = kind_ == Distance::cosine ? space_->distance(key)
                                           : (norm == Norm::l2 ? std::sqrt(key) : key);
  }
}

}  // namespace search
}  // namespace lowdist
