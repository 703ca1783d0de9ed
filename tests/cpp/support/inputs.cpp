#include "inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/random.h"
#include "lowdist/error.h"
#include "neighbors/gpu.h"

namespace lowdist::inputs {
namespace {

double uniform(Random& random) { return static_cast<double>(random.bits() >> 11) * 0x1p-53; }

double normal(Random& random) {
  const double radius = std::sqrt(-2.0 * std::log(1.0 - uniform(random)));
  return radius * std::cos(2.0 * std::numbers::pi * uniform(random));
}

template <class Function>
PointSet changed(PointSet set, std::string_view name, const Function& function) {
  set.name = fmt::format("{} {} x {}", name, set.rows, set.columns);
  for (std::size_t row = 0; row < set.rows; ++row) {
    for (std::size_t column = 0; column < set.columns; ++column) {
      set.at(row, column) = function(set.at(row, column), row, column);
    }
  }
  return set;
}

PointSet as_float32(PointSet set) {
  set.name += ", float32";
  set.floats.assign(set.values.begin(), set.values.end());
  set.values.assign(set.floats.begin(), set.floats.end());
  return set;
}

PointSet blank(std::size_t rows, std::size_t columns) {
  return {"", rows, columns, std::vector<double>(rows * columns), {}};
}

}  // namespace

PointSet gaussian(std::size_t rows, std::size_t columns, std::uint64_t seed) {
  Random random(seed, 1);
  return changed(blank(rows, columns), "gaussian", [&](auto...) { return normal(random); });
}

PointSet grid(std::size_t rows, std::size_t columns, std::size_t levels, std::uint64_t seed) {
  Random random(seed, 2);
  return changed(blank(rows, columns), "grid",
                 [&](auto...) { return static_cast<double>(1 + random.below(levels)); });
}

PointSet clusters(std::size_t rows, std::size_t columns, std::size_t count, double spread,
                  std::uint64_t seed) {
  PointSet centres = gaussian(count, columns, seed + 1);
  return changed(gaussian(rows, columns, seed), fmt::format("clusters {} apart", spread),
                 [&](double value, std::size_t row, std::size_t column) {
                   return value + spread * centres.at(row % count, column);
                 });
}

PointSet low_rank(std::size_t rows, std::size_t columns, std::size_t rank, std::uint64_t seed) {
  PointSet factors = gaussian(rows, rank, seed + 1);
  PointSet basis = gaussian(rank, columns, seed + 2);
  return changed(gaussian(rows, columns, seed), "low rank",
                 [&](double noise, std::size_t row, std::size_t column) {
                   double value = 0.05 * noise;
                   for (std::size_t index = 0; index < rank; ++index) {
                     value += factors.at(row, index) * basis.at(index, column);
                   }
                   return value;
                 });
}

std::vector<PointSet> awkward(std::size_t rows, std::size_t columns, Metric metric,
                              std::uint64_t seed) {
  PointSet base = gaussian(rows, metric == Metric::haversine ? 2 : columns, seed);
  const auto scaled = [&](std::string_view name, double scale, double offset) {
    return changed(base, name, [=](double value, auto...) { return value * scale + offset; });
  };
  std::vector<PointSet> sets = {
      base,
      as_float32(base),
      grid(rows, base.columns, 3, seed),
      changed(
          base, "duplicates",
          [&](double, std::size_t row, std::size_t column) { return base.at(row / 5, column); }),
  };
  if (metric == Metric::haversine) {
    sets.push_back(changed(base, "globe", [](double value, std::size_t, std::size_t column) {
      return column == 0 ? std::clamp(50.0 * value, -90.0, 90.0) : std::fmod(200.0 * value, 360.0);
    }));
    return sets;
  }
  sets.push_back(as_float32(grid(rows, columns, 2, seed)));
  if (metric == Metric::hamming) return sets;
  sets.push_back(scaled("huge", 1e290, 0.0));
  sets.push_back(scaled("tiny", 1e-290, 0.0));
  sets.push_back(changed(base, "heavy tails", [](double value, auto...) { return 1.0 / value; }));
  sets.push_back(changed(base, "outlier", [](double value, std::size_t row, std::size_t) {
    return row == 1 ? 1e25 * value : value;
  }));
  sets.push_back(
      changed(base, "unequal columns", [](double value, std::size_t, std::size_t column) {
        return column % 3 == 2 ? 7.0 : std::ldexp(value, -3 * static_cast<int>(column % 11));
      }));
  sets.push_back(changed(base, "unequal rows", [](double value, std::size_t row, std::size_t) {
    return std::ldexp(value, 2 * static_cast<int>(row % 131) - 131);
  }));
  sets.push_back(clusters(rows, columns, 6, 30.0, seed));
  sets.push_back(clusters(rows, columns, 3, 1e8, seed));
  sets.push_back(scaled("offset", 1.0, 1.7e12));
  return sets;
}

std::vector<Search> searches(Metric metric, std::size_t columns) {
  if (metric == Metric::hamming || columns > 64) return {Search::screen};
  return {Search::tree, Search::screen};
}

bool has_gpu() {
  static const bool found = [] {
    try {
      neighbors::require_gpu();
      return true;
    } catch (const Error&) {
      return false;
    }
  }();
  return found;
}

std::vector<RunOptions> runs(Metric metric, std::size_t columns) {
  std::vector<RunOptions> all;
  for (const Search search : searches(metric, columns)) all.push_back({.search = search});
  if (columns >= kTabledColumns) all.emplace_back();
  if (has_gpu()) all.push_back(kOnGpu);
  return all;
}

std::string name_of(const RunOptions& run) {
  if (run.device == Device::cuda) return "GPU";
  if (run.search == Search::automatic) return "automatic";
  return run.search == Search::tree ? "tree" : "screen";
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace lowdist::inputs
