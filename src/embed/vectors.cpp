#include "embed/vectors.h"

#include <cmath>

#include "core/fail.h"

namespace lowdist::embed {
namespace {

struct Vector {
  Vector(const VectorsView& all, std::size_t item) {
    const auto first = static_cast<std::size_t>(all.offsets[item]);
    values = all.values.subspan(first, static_cast<std::size_t>(all.offsets[item + 1]) - first);
    if (!all.features.empty()) features = all.features.subspan(first, values.size());
  }

  std::span<const std::uint64_t> features;
  std::span<const double> values;
};

double extended(Metric metric, double distance, double difference) {
  if (metric == Metric::chebyshev) return std::max(distance, std::abs(difference));
  return distance + (metric == Metric::hamming ? static_cast<double>(difference != 0.0)
                                               : std::abs(difference));
}

double distance_between(Metric metric, const Vector& first, const Vector& second) {
  double distance = 0.0;
  const bool dense = first.features.empty() && second.features.empty();
  std::size_t i = 0;
  std::size_t j = 0;
  while (i < first.values.size() && j < second.values.size()) {
    const bool takes_first = dense || first.features[i] <= second.features[j];
    const bool takes_second = dense || second.features[j] <= first.features[i];
    distance =
        extended(metric, distance, first.values[i] * takes_first - second.values[j] * takes_second);
    i += takes_first;
    j += takes_second;
  }
  for (const double rest : first.values.subspan(i)) distance = extended(metric, distance, rest);
  for (const double rest : second.values.subspan(j)) distance = extended(metric, distance, rest);
  return distance;
}

void check_vectors(const VectorsView& vectors) {
  if (vectors.offsets.empty() || vectors.offsets.front() != 0 ||
      !std::ranges::is_sorted(vectors.offsets) ||
      vectors.offsets.back() != std::ssize(vectors.values) ||
      (!vectors.features.empty() && vectors.features.size() != vectors.values.size())) {
    fail("the offsets, features and values of these vectors do not fit together");
  }
}

Embedding uncertain(Metric metric, std::size_t items) {
  return {.metric = metric,
          .lower_slack = std::vector(items, kInfinity),
          .upper_slack = std::vector(items, kInfinity)};
}

}  // namespace

void check_size(double values, std::string_view advice) {
  if (values > static_cast<double>(kMaxValues)) {
    fail("this embedding could have {:.2g} values, but the limit is {}. {}, or embed fewer at once",
         values, kMaxValues, advice);
  }
}

Embedding dense_vectors(Metric metric, std::size_t items, std::size_t columns) {
  Embedding embedding = uncertain(metric, items);
  embedding.columns = columns;
  embedding.values.resize(items * columns);
  for (std::size_t item = 1; item <= items; ++item) {
    embedding.offsets.push_back(static_cast<std::int64_t>(item * columns));
  }
  return embedding;
}

Embedding sparse_vectors(Metric metric, std::size_t items,
                         const std::function<Entries(std::size_t item)>& vector_of,
                         Executor& executor) {
  std::vector<Entries> vectors(items);
  executor.stage("embedding");
  executor.for_tracked_blocks(items, 1, 1.0, [&](std::size_t item, std::size_t) {
    vectors[item] = vector_of(item);
    vectors[item].shrink_to_fit();
  });
  Embedding embedding = uncertain(metric, items);
  for (const Entries& entries : vectors) {
    embedding.offsets.push_back(embedding.offsets.back() + std::ssize(entries));
  }
  embedding.features.reserve(static_cast<std::size_t>(embedding.offsets.back()));
  embedding.values.reserve(embedding.features.capacity());
  for (Entries& entries : vectors) {
    executor.poll();
    for (const auto& [feature, value] : std::exchange(entries, {})) {
      embedding.features.push_back(feature);
      embedding.values.push_back(value);
    }
  }
  return embedding;
}

std::vector<double> distances(const VectorsView& first, const VectorsView& second,
                              const RunOptions& run) {
  check_vectors(first);
  check_vectors(second);
  if (first.metric != second.metric || (!first.values.empty() && !second.values.empty() &&
                                        first.features.empty() != second.features.empty())) {
    fail("these vectors come from different maps");
  }
  const std::size_t rows = first.offsets.size() - 1;
  const std::size_t columns = second.offsets.size() - 1;
  if (rows * columns > kMaxValues) {
    fail("a table of {} by {} distances is above the limit of {}. Compare fewer at once", rows,
         columns, kMaxValues);
  }
  std::vector<double> table(rows * columns);
  if (table.empty()) return table;
  Executor executor(run);
  executor.stage("comparing vectors");
  const std::size_t block =
      block_for(1 + first.values.size() / rows + second.values.size() / columns);
  executor.for_tracked_blocks(table.size(), block, 1.0, [&](std::size_t begin, std::size_t end) {
    for (std::size_t cell = begin; cell < end; ++cell) {
      table[cell] =
          distance_between(first.metric, {first, cell / columns}, {second, cell % columns});
    }
  });
  return table;
}

}  // namespace lowdist::embed
