#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "lowdist/matrix.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

inline constexpr std::size_t kMaxSignalSize = std::size_t{1} << 24;

/// Some entries of the unitary Fourier transform of a real signal or image. Each gives two
/// measurements: its real part, then its imaginary part.
struct PartialFourier {
  std::size_t height = 1;  ///< 1 for a signal along one axis.
  std::size_t width = 0;
  std::vector<std::int64_t>
      frequencies;    ///< Row-major positions in the transform. They may repeat.
  bool haar = false;  ///< Whether the unknowns are the signal's orthonormal Haar coefficients.
};

/// The matrix A that takes the unknowns to the measurements.
using Sensing = std::variant<DataMatrix, PartialFourier>;

/// Throws Error for a size past the limit, no frequencies, or one outside the transform.
void check(const PartialFourier& sensing);

/// A x, and A^T y.
[[nodiscard]] std::vector<double> measure(const PartialFourier& sensing, std::span<const double> x);
[[nodiscard]] std::vector<double> back_project(const PartialFourier& sensing,
                                               std::span<const double> y);

/// The signal that the unknowns stand for, and the reverse.
[[nodiscard]] std::vector<double> to_signal(const PartialFourier& sensing,
                                            std::span<const double> x);
[[nodiscard]] std::vector<double> to_unknowns(const PartialFourier& sensing,
                                              std::span<const double> signal);

struct BasisPursuitOptions {
  double noise = 0.0;  ///< How far A x may be from y, in the Euclidean norm.
  double eps = 0.0;    ///< Stop once the ratio is at most 1 + eps.
  /// Each iteration multiplies by A and by its transpose, or is one pivot.
  std::optional<std::int64_t> max_iterations = std::nullopt;
  RunOptions run = {};
};

struct BasisPursuit {
  std::vector<double> x;
  /// The witness. No entry of A^T dual passes 1 in size, so y.dual - noise |dual| is a bound.
  std::vector<double> dual;
  double cost = 0.0;  ///< The l1 norm of x.
  /// No vector that fits has a smaller one, rounding included. The FFT's share of that is assumed,
  /// with a hundredfold margin over what is measured.
  double lower_bound = 0.0;
  double ratio = 1.0;  ///< Cost over bound; 1 if both are zero.
  bool exact = false;  ///< The ratio is at most 1 + 1e-9.
  double noise = 0.0;
  /// |A x - y|. It passes `noise` by at most 1e-9 of |y| + |x| times the length of A's longest row.
  double residual = 0.0;
  std::int64_t iterations = 0;
};

/// The x of least l1 norm with |A x - y| <= noise.
///
/// A large problem whose answer is not sparse may stop short of `eps` when progress stalls; the
/// ratio says where. Throws Error for a value that is not finite, or if no x fits.
[[nodiscard]] BasisPursuit basis_pursuit(const Sensing& sensing, std::span<const double> y,
                                         const BasisPursuitOptions& options = {});

/// Checks the fit, the cost and the witness. Throws Error on the first claim that is false.
/// With `brute`, Fourier transforms are plain sums.
void verify(const BasisPursuit& result, const Sensing& sensing, std::span<const double> y,
            const VerifyOptions& options = {});

}  // namespace lowdist
