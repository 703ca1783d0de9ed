// The LSH index, and its layout with one set of hashes for all the rows.
#include <algorithm>
#include <array>
#include <numbers>

#include "core/fail.h"
#include "core/random.h"
#include "search/lsh_layout.h"
#include "sketch/collisions.h"

namespace lowdist {
namespace search {
namespace {

using lsh::Distance;
using lsh::Family;

constexpr std::size_t kPolytopeDim = 16;

/// A few times the distance from a sampled row to its nearest distinct one in a larger sample.
double typical_width(const HashedItems& data, std::uint64_t seed, Executor& executor) {
  Random random(seed, data.size());
  std::vector<Id> sample(std::min<std::size_t>(data.size(), 4096));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = static_cast<Id>(random.stratified(index, sample.size(), data.size()));
  }
  std::vector<double> nearest(std::min<std::size_t>(sample.size(), 15));
  executor.for_each(nearest.size(), 1, [&](std::size_t probe) {
    std::vector<double> distances(sample.size());
    data.distances(sample[probe * sample.size() / nearest.size()], data, sample, distances.data());
    std::ranges::replace(distances, 0.0, kInfinity);
    nearest[probe] = std::ranges::min(distances);
  });
  std::ranges::sort(nearest);
  const double median = nearest[nearest.size() / 2];
  return std::isinf(median) ? 1.0 : (data.kind() == Distance::euclidean ? 4.0 : 9.0) * median;
}

bool is_binary(const Rows& rows) {
  for (std::size_t row = 0; row < rows.count; row += 1 + rows.count / 256) {
    const bool binary = rows.visit(row, [&](const auto* values) {
      return std::all_of(values, values + rows.dims, [](double x) { return x == 0.0 || x == 1.0; });
    });
    if (!binary) return false;
  }
  return true;
}

/// Enough of a hash's bits to keep most of its power to tell rows apart.
std::size_t bits_per_hash(Family family, const HashedItems& data) {
  if (family == Family::hyperplane) return 1;
  if (family == Family::bit_sampling) return is_binary(data.rows()) ? 1 : 3;
  if (family == Family::gaussian || family == Family::cauchy) return 2;
  return family == Family::cross_polytope ? std::bit_width(2 * kPolytopeDim - 1) : 6;
}

/// A lower bound on the integral, from a table that is made once.
double polytope_agreement(double distance) {
  constexpr std::size_t kAngles = 96;
  constexpr double kStep = std::numbers::pi / 2.0 / kAngles;
  static const auto kChances = [] {
    std::array<double, kAngles + 1> chances{};
    for (std::size_t index = 0; index < kAngles; ++index) {
      const double angle = kStep * static_cast<double>(index + 1);
      chances[index] = 0.998 * sketch::cross_polytope_collision(angle, kPolytopeDim) - 1e-4;
    }
    return chances;
  }();
  return kChances[std::min(static_cast<std::size_t>(sketch::angle_of(distance) / kStep), kAngles)];
}

class PlainLayout final : public LshLayout {
 public:
  PlainLayout(const HashedItems& data, Family family, double width,
              const lsh::IndexOptions& options, Executor& executor)
      : data_(data),
        tables_(data.size(), static_cast<std::size_t>(options.tables), bits_per_hash(family, data)),
        hashes_({.family = family,
                 .columns = static_cast<std::int64_t>(data.columns()),
                 .hashes = static_cast<std::int64_t>(tables_.hashes()),
                 .width = width,
                 .dim = kPolytopeDim,
                 .seed = options.run.seed}) {
    data.hash_blocks(hashes_, hashes_.block(), executor,
                     [&](std::span<const Id> rows, const std::int64_t* values) {
                       for (const Id row : rows)
                         tables_.put(row, row, values + (row - rows[0]) * hashes_.count());
                     });
    const sketch::Range all{0, data.size()};
    tables_.sort({&all, 1}, executor);
  }

  void search(const HashedItems& queries, double recall, lsh::Found& found,
              Executor& executor) const override {
    const Family family = hashes_.options().family;
    const bool has_intervals = family == Family::gaussian || family == Family::cauchy;
    queries.hash_blocks(
        hashes_, query_block(hashes_), executor, [&](std::span<const Id> ids, const auto* values) {
          Candidates candidates(data_, queries, found.neighbors.k, executor);
          for (const Id query : ids) {
            const double blur = has_intervals ? projection_blur(queries.rows(), query) : 0.0;
            const auto agreement = [&](double distance) {
              return family == Family::cross_polytope
                         ? polytope_agreement(distance)
                         : hashes_.collision_probability(distance + blur);
            };
            candidates.start(query);
            tables_.probe({0, data_.size()}, values + (query - ids[0]) * hashes_.count(), recall,
                          agreement, candidates);
            candidates.finish(found);
          }
        });
  }

 private:
  const HashedItems& data_;
  PrefixTables tables_;
  sketch::Hashes hashes_;
};

void check(const lsh::IndexOptions& options) {
  constexpr std::int64_t kMaxTables = 4096;
  if (options.tables < 1 || options.tables > kMaxTables) {
    fail("tables must be from 1 to {}, but it is {}", kMaxTables, options.tables);
  }
  const bool cosine = options.distance == Distance::cosine;
  const bool euclidean = options.distance == Distance::euclidean;
  if (options.method == lsh::Method::cross_polytope && !cosine) {
    fail("method \"cross_polytope\" is for cosine distance");
  }
  if (options.method == lsh::Method::recentred && !cosine && !euclidean) {
    fail("method \"recentred\" is for Euclidean and cosine distance");
  }
  const bool has_intervals = options.method == lsh::Method::standard &&
                             (euclidean || options.distance == Distance::manhattan);
  if (options.width != 0.0 && !has_intervals) {
    fail("width is for the standard method with Euclidean or Manhattan distance");
  }
}

}  // namespace

std::unique_ptr<LshLayout> hash_plainly(const HashedItems& data, const lsh::IndexOptions& options,
                                        Executor& executor) {
  const Family family = options.method == lsh::Method::cross_polytope
                            ? Family::cross_polytope
                            : family_for(options.distance);
  double width = 1.0;
  if (family == Family::gaussian || family == Family::cauchy) {
    width = options.width != 0.0 ? options.width : typical_width(data, options.run.seed, executor);
  }
  return std::make_unique<PlainLayout>(data, family, width, options, executor);
}

}  // namespace search

class lsh::Index::Impl {
 public:
  Impl(const Items& items, const IndexOptions& options, Executor& executor)
      : data(items, options.distance, search::HashedItems::Role::data, 0, executor) {
    data.sort_sets(executor);
    executor.stage("hashing");
    layout = options.method == Method::recentred ? search::hash_recentred(data, options, executor)
                                                 : search::hash_plainly(data, options, executor);
  }

  search::HashedItems data;
  std::unique_ptr<search::LshLayout> layout;
};

lsh::Index::Index(const Items& items, const IndexOptions& options) {
  search::check(options);
  Executor executor(options.run);
  impl_ = std::make_shared<Impl>(items, options, executor);
}

lsh::Found lsh::Index::search(const Items& queries, std::int64_t k, double recall,
                              const RunOptions& run) const {
  const search::HashedItems& data = impl_->data;
  if (k < 1 || static_cast<std::size_t>(k) > data.size()) {
    fail("k must be from 1 to {0}, since X has {0} rows, but it is {1}", data.size(), k);
  }
  if (!(recall > 0.0 && recall <= 1.0)) {
    fail("recall must be above 0 and at most 1, but it is {}", recall);
  }
  Executor executor(run);
  search::HashedItems input(queries, data.kind(), search::HashedItems::Role::queries,
                            data.columns(), executor);
  input.sort_sets(executor);
  const auto length = static_cast<std::size_t>(k);
  Found found{{length, result_vector<double>(input.size() * length),
               result_vector<std::int64_t>(input.size() * length)},
              std::vector<std::int64_t>(input.size())};
  executor.stage("finding neighbours");
  impl_->layout->search(input, recall, found, executor);
  return found;
}

}  // namespace lowdist
