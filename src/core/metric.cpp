#include "lowdist/metric.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "core/fail.h"

namespace lowdist {
namespace {

using enum Metric;

// Each metric's own name comes before its aliases.
constexpr auto kNames = std::to_array<std::pair<std::string_view, Metric>>({
    {"euclidean", euclidean}, {"l2", euclidean},        {"minkowski", euclidean},
    {"euclid", euclidean},    {"eu", euclidean},        {"e", euclidean},
    {"manhattan", manhattan}, {"cityblock", manhattan}, {"l1", manhattan},
    {"cblock", manhattan},    {"cb", manhattan},        {"c", manhattan},
    {"chebyshev", chebyshev}, {"chebychev", chebyshev}, {"infinity", chebyshev},
    {"linf", chebyshev},      {"cheby", chebyshev},     {"cheb", chebyshev},
    {"ch", chebyshev},        {"cosine", cosine},       {"cos", cosine},
    {"hamming", hamming},     {"matching", hamming},    {"hamm", hamming},
    {"ha", hamming},          {"h", hamming},           {"haversine", haversine},
});

}  // namespace

Metric parse_metric(std::string_view name) {
  const auto same_letter = [](unsigned char given, char known) {
    return std::tolower(given) == known;
  };
  for (const auto& [known, metric] : kNames) {
    if (std::ranges::equal(name, known, same_letter)) return metric;
  }
  fail(
      "metric must be euclidean, manhattan, chebyshev, cosine, hamming or haversine, "
      "but it is \"{}\"",
      name);
}

std::string_view metric_name(Metric metric) {
  for (const auto& [name, known] : kNames) {
    if (known == metric) return name;
  }
  fail("metric {} is not one of lowdist::Metric's values", static_cast<int>(metric));
}

}  // namespace lowdist
