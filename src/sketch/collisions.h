#pragma once

#include <cstddef>

/// The chances that two items get the same hash, or different sketch bits.
namespace lowdist::sketch {

/// The angle between vectors at a cosine distance.
double angle_of(double cosine_distance);

/// These take the distance over the width of an interval.
double gaussian_collision(double widths);
double cauchy_collision(double widths);

/// The chances that the intervals' numbers differ in parity.
double gaussian_parity_flip(double widths);
double cauchy_parity_flip(double widths);

/// For a Gaussian matrix with `dim` rows, at least two. It is a numerical integral, good to about
/// 0.2% and 1e-4, that takes a millisecond.
double cross_polytope_collision(double angle, std::size_t dim);

}  // namespace lowdist::sketch
