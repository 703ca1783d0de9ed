#include "lowdist/low_rank.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "core/random.h"
#include "lowdist/basis_pursuit.h"
#include "lowdist/error.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

/// A sum of cosine waves, which are orthonormal, so that its singular values are 1 / (1 + j).
template <class T>
std::vector<T> harmonic_matrix(std::size_t rows, std::size_t columns, std::size_t terms) {
  const auto wave = [](std::size_t term, std::size_t place, std::size_t size) {
    const auto count = static_cast<double>(size);
    return std::sqrt(2.0 / count) *
           std::cos(std::numbers::pi * static_cast<double>((term + 1) * (2 * place + 1)) /
                    (2.0 * count));
  };
  std::vector<double> sums(rows * columns);
  std::vector<double> across(columns);
  for (std::size_t term = 0; term < terms; ++term) {
    for (std::size_t column = 0; column < columns; ++column)
      across[column] = wave(term, column, columns);
    for (std::size_t row = 0; row < rows; ++row) {
      const double factor = wave(term, row, rows) / static_cast<double>(1 + term);
      for (std::size_t column = 0; column < columns; ++column)
        sums[row * columns + column] += factor * across[column];
    }
  }
  return {sums.begin(), sums.end()};
}

double harmonic_tail(std::size_t first, std::size_t terms) {
  double sum = 0.0;
  for (std::size_t term = first; term < terms; ++term)
    sum += std::pow(static_cast<double>(1 + term), -2);
  return std::sqrt(sum);
}

class LowRankKernels : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(LowRankKernels);

TEST_P(LowRankKernels, EveryMethodFindsAKnownSpectrum) {
  const auto doubles = harmonic_matrix<double>(205, 101, 70);
  const std::vector<float> floats(doubles.begin(), doubles.end());
  for (const DataMatrix& matrix : {DataMatrix(PointsView(doubles.data(), 205, 101)),
                                   DataMatrix::by_columns(PointsView(floats.data(), 205, 101)),
                                   DataMatrix::by_columns(PointsView(doubles.data(), 205, 101))}) {
    for (const auto method :
         {LowRankMethod::gram, LowRankMethod::krylov, LowRankMethod::subspace}) {
      const LowRank result = low_rank(matrix, 5, {.method = method});
      EXPECT_EQ(result.method, method);
      EXPECT_NEAR(result.cost, harmonic_tail(5, 70), 4e-5);
      EXPECT_NEAR(result.values[4], 0.2, 1e-4);
      EXPECT_EQ(result.exact, method == LowRankMethod::gram);
      verify(result, matrix);
    }
  }
}

TEST_P(LowRankKernels, ATallMatrixStartsFromASample) {
  const auto values = harmonic_matrix<float>(6201, 99, 12);
  const LowRank result = low_rank(PointsView(values.data(), 6201, 99), 3,
                                  {.center = true, .method = LowRankMethod::krylov});
  EXPECT_NEAR(result.cost, harmonic_tail(3, 12), 4e-5);
}

TEST(LowRank, ASparseDiagonalKeepsItsLargestEntries) {
  constexpr std::size_t kSize = 120;
  std::vector<std::int64_t> places(kSize + 1);
  std::vector<double> values(kSize);
  for (std::size_t index = 0; index < kSize; ++index) {
    places[index + 1] = static_cast<std::int64_t>(index + 1);
    values[index] = 1.0 / static_cast<double>(1 + index);
  }
  const DataMatrix matrix =
      SparseView(places, std::span(places).first(kSize), values.data(), kSize + 9);
  LowRank result = low_rank(matrix, 4, {.eps = 0.0, .method = LowRankMethod::krylov});
  EXPECT_TRUE(result.exact);
  EXPECT_LE(result.lower_bound, harmonic_tail(4, kSize));
  verify(result, matrix);
  result.values[0] *= 1.01;
  EXPECT_THROW(verify(result, matrix), Error);
}

TEST(LowRank, ASampledProductIsWithinItsEstimatedError) {
  const auto values = harmonic_matrix<double>(600, 46, 8);
  const PointsView matrix(values.data(), 600, 46);
  const SketchedProduct exact = sketch_product(matrix, matrix, 0.0);
  const SketchedProduct sampled = sketch_product(matrix, matrix, 0.3, {.estimate_error = true});
  double squares = 0.0;
  for (std::size_t index = 0; index < exact.values.size(); ++index)
    squares += std::pow(sampled.values[index] - exact.values[index], 2);
  EXPECT_LE(sampled.rows_used, 181);
  EXPECT_NEAR(*sampled.error / std::sqrt(squares), 1.0, 0.5);
}

TEST(BasisPursuit, RecoversSparseSignalsFromFrequencies) {
  Random random(0, 0);
  for (PartialFourier sensing : {PartialFourier{1, 83, {}, false},
                                 {12, 9, {}, true},
                                 {16, 32, {}, false},
                                 {1, 8192, {}, false}}) {
    const std::size_t size = sensing.height * sensing.width;
    for (std::size_t index = 0; index < size / 2; ++index)
      sensing.frequencies.push_back(static_cast<std::int64_t>(random.below(size)));
    std::vector<double> x(size);
    for (std::size_t index = 0; index < size / 25; ++index)
      x[size - 1 - random.below(size / 2)] = random.normal();
    const std::vector<double> y = measure(sensing, x);
    const BasisPursuit result = basis_pursuit(sensing, y);
    EXPECT_TRUE(result.exact) << size;
    for (std::size_t index = 0; index < size; ++index)
      ASSERT_NEAR(result.x[index], x[index], 1e-8) << size;
    verify(result, sensing, y, {.brute = size < 200});
  }
}

TEST(BasisPursuit, PivotsProveTheOptimumAmongTies) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed, 0);
    std::vector<double> values(std::size_t{12} * 40);
    for (double& value : values) value = static_cast<double>(random.below(3)) - 1.0;
    std::vector<double> y(12);
    for (double& value : y) value = static_cast<double>(random.below(4));
    const DataMatrix matrix = PointsView(values.data(), 12, 40);
    BasisPursuit result = basis_pursuit(matrix, y, {.noise = static_cast<double>(seed % 2)});
    EXPECT_TRUE(result.exact) << seed;
    verify(result, matrix, y);
    result.lower_bound *= 1.001;
    EXPECT_THROW(verify(result, matrix, y), Error);
  }
}

}  // namespace
}  // namespace lowdist
