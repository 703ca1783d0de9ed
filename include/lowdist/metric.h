#pragma once

#include <string_view>

namespace lowdist {

inline constexpr double kEarthRadiusKm = 6371.0088;

enum class Metric {
  euclidean,
  manhattan,
  chebyshev,
  cosine,     ///< One minus the cosine of the angle. Zero rows are an error.
  hamming,    ///< The fraction of columns that differ.
  haversine,  ///< Kilometres along the Earth, between (latitude, longitude) in degrees.
};

/// Reads a metric's name, or SciPy's or scikit-learn's alias for it, in any letter case.
[[nodiscard]] Metric parse_metric(std::string_view name);

[[nodiscard]] std::string_view metric_name(Metric metric);

}  // namespace lowdist
