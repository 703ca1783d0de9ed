#include "lowdist/projection.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/hadamard.h"
#include "support/fuzz.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

using inputs::error_of;
using inputs::PointSet;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using enum ProjectionMethod;

template <class T, class View>
std::vector<T> image(const Projection& map, const View& points, const RunOptions& run = {}) {
  std::vector<T> out(points.rows() * map.dim());
  map.transform(points, std::span(out), run);
  return out;
}

/// The images of the unit vectors.
std::vector<double> matrix_of(const Projection& map) {
  std::vector<double> units(map.columns() * map.columns());
  for (std::size_t row = 0; row < map.columns(); ++row) units[row * (map.columns() + 1)] = 1;
  return image<double>(map, PointsView(units.data(), map.columns(), map.columns()));
}

/// Zeroes the small values of `points`, and stores the others by row.
struct Compressed {
  explicit Compressed(PointSet& points) : columns(points.columns) {
    for (std::size_t row = 0; row < points.rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        double& value = points.at(row, column);
        if (std::abs(value) < 1 || row == 3) value = 0;
        if (value == 0) continue;
        indices.push_back(static_cast<std::int64_t>(column));
        values.push_back(value);
      }
      offsets.push_back(static_cast<std::int64_t>(values.size()));
    }
  }

  [[nodiscard]] SparseView view() const { return {offsets, indices, values.data(), columns}; }

  std::size_t columns;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
};

class ProjectionKernels : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(ProjectionKernels);

template <class T>
void check_hadamard(std::size_t count, std::size_t size) {
  const PointSet levels = inputs::grid(2, size, 9, count);  // Whole numbers add up exactly.
  const std::vector<T> values(levels.values.begin(), levels.values.begin() + count);
  std::vector<T> signs(size);
  for (std::size_t index = 0; index < size; ++index) {
    signs[index] = levels.values[size + index] < 5 ? -1 : 1;
  }
  std::vector<T> out(size, 7);
  kernels::hadamard(values.data(), count, signs.data(), size, out.data(), values.data());
  for (std::size_t row = 0; row < size; row += size / 64 + 1) {
    T sum = 0;
    for (std::size_t index = 0; index < count; ++index) {
      sum += values[index] * signs[index] * (std::popcount(row & index) % 2 == 0 ? 1 : -1);
    }
    ASSERT_EQ(out[row], sum) << count << " of " << size << ", output " << row;
  }
  std::vector<T> in_place = values;
  in_place.resize(size, 7);
  kernels::hadamard(in_place.data(), count, signs.data(), size, in_place.data());
  EXPECT_EQ(in_place, out);
}

TEST_P(ProjectionKernels, HadamardMultipliesBySylvestersMatrix) {
  for (std::size_t size = 1; size <= 8192; size *= 2) {
    for (const std::size_t count : {size, size / 2 + 1, std::size_t{1}}) {
      check_hadamard<float>(count, size);
      check_hadamard<double>(count, size);
    }
  }
}

TEST_P(ProjectionKernels, TheImageIsAProductWithOneMatrix) {
  for (const auto& [columns, dim] : {std::pair{1, 1}, {9, 4}, {210, 45}}) {
    const PointSet points = inputs::gaussian(37, columns);
    for (const ProjectionMethod method : {hadamard, gaussian, sparse}) {
      SCOPED_TRACE(fmt::format("{} of {}", projection_method_name(method), columns));
      const Projection map(columns, dim, {.method = method, .seed = 3});
      const std::vector<double> matrix = matrix_of(map);
      std::vector<double> product(points.rows * dim);
      for (std::size_t cell = 0; cell < product.size(); ++cell) {
        for (int column = 0; column < columns; ++column) {
          product[cell] += points.view()(cell / dim, column) * matrix[column * dim + cell % dim];
        }
      }
      EXPECT_THAT(image<double>(map, points.view()), Pointwise(DoubleNear(1e-12), product));
      EXPECT_THAT(image<float>(map, points.view()), Pointwise(DoubleNear(1e-4), product));
    }
  }
}

template <class T>
void check_same_bits(ProjectionMethod method, std::int64_t columns, std::int64_t dim) {
  PointSet points = inputs::gaussian(101, columns);
  const Compressed compressed(points);
  const Projection map(columns, dim, {.method = method});
  const std::vector<T> whole = image<T>(map, points.view(), {.threads = 1});
  EXPECT_EQ(image<T>(map, points.view(), {.threads = 3}), whole);
  EXPECT_EQ(image<T>(map, compressed.view()), whole);
  EXPECT_EQ(image<T>(map, points.slice(70, 1)), std::vector(&whole[70 * dim], &whole[71 * dim]));
  const Projection in_parts(columns, dim, {.method = method});
  EXPECT_EQ(image<T>(in_parts, points.view(), {.memory = 9000}), whole);
  EXPECT_EQ(image<T>(in_parts, compressed.view(), {.memory = 9000}), whole);
}

TEST_P(ProjectionKernels, BatchStorageThreadsAndMemoryChangeNoBit) {
  for (const ProjectionMethod method : {hadamard, gaussian, sparse}) {
    SCOPED_TRACE(projection_method_name(method));
    check_same_bits<float>(method, 300, 50);
    check_same_bits<double>(method, 300, 50);
  }
}

TEST(Projection, ManyGaussianOutputsAreSummedInBands) {
  check_same_bits<float>(gaussian, 600, 550);
}

// These values define version 1 of the format. If they change, saved projections are spoiled.
TEST_P(ProjectionKernels, ASeedGivesTheSameImageForEver) {
  std::vector<double> row(300);
  std::iota(row.begin(), row.end(), -100.0);
  const auto ends = [&](ProjectionMethod method, std::size_t columns = 300) {
    const Projection map(columns, 21, {.method = method, .seed = 2024});
    const std::vector<double> out = image<double>(map, PointsView(row.data(), 1, columns));
    return std::vector{out[0], out[20]};
  };
  EXPECT_THAT(ends(hadamard), Pointwise(DoubleNear(1e-9), {-56.51360192362, 570.34375729738}));
  EXPECT_THAT(ends(hadamard, 256),
              Pointwise(DoubleNear(1e-9), {-130.45338250670, -304.90494713224}));
  EXPECT_THAT(ends(gaussian), Pointwise(DoubleNear(1e-9), {423.83706329608, 210.98437733194}));
  EXPECT_THAT(ends(sparse), Pointwise(DoubleNear(1e-9), {-42.77996026179, -155.91704525163}));
}

TEST(Projection, HadamardKeepingEveryCoordinateIsAnIsometry) {
  const std::vector<double> matrix = matrix_of(Projection(64, 64));
  for (std::size_t pair = 0; pair < matrix.size(); ++pair) {
    const double* first = &matrix[pair / 64 * 64];
    EXPECT_NEAR(std::inner_product(first, first + 64, &matrix[pair % 64 * 64], 0.0),
                pair / 64 == pair % 64 ? 1 : 0, 1e-14);
  }
}

TEST(Projection, EachSparseColumnHasItsEntriesAndUnitLength) {
  for (const std::int64_t sparsity : {1, 8, 30}) {
    const auto matrix = matrix_of(Projection(100, 30, {.method = sparse, .sparsity = sparsity}));
    for (auto first = matrix.begin(); first != matrix.end(); first += 30) {
      EXPECT_EQ(std::count(first, first + 30, 0.0), 30 - sparsity);
      EXPECT_NEAR(std::inner_product(first, first + 30, first, 0.0), 1, 1e-14);
    }
  }
}

TEST(Projection, APromiseSetsTheDimensionOrKeepsEveryColumn) {
  EXPECT_EQ(projection_dimension({2, 0.1}), 332);
  EXPECT_EQ(projection_dimension({10'000, 0.1}), 2037);
  EXPECT_EQ(projection_dimension({1'000'000, 0.2}), 756);
  EXPECT_EQ(Projection(2038, {10'000, 0.1}).dim(), 2037);
  const PointSet points = inputs::gaussian(10, 50);
  for (const double eps : {0.1, 1e-300}) {
    EXPECT_EQ(image<double>(Projection(50, {1000, eps}), points.view()), points.values);
  }
}

TEST(Projection, ComesBackFromItsBytes) {
  const Projection map(900, {50, 0.4}, {.method = sparse, .seed = ~0ULL});
  std::vector<std::byte> bytes = map.to_bytes();
  const Projection loaded = Projection::from_bytes(bytes);
  const PointSet points = inputs::gaussian(2, 900);
  EXPECT_EQ(image<double>(loaded, points.view()), image<double>(map, points.view()));
  EXPECT_TRUE(loaded.options().always_double);
  bytes[64] ^= std::byte{1};
  EXPECT_THROW(static_cast<void>(Projection::from_bytes(bytes)), std::invalid_argument);
}

TEST(Projection, NamesTheFirstValueThatItCannotTake) {
  for (const ProjectionMethod method : {hadamard, gaussian, sparse, identity}) {
    PointSet points = inputs::gaussian(200, 20);
    const Projection map(20, method == identity ? 20 : 3, {.method = method});
    points.at(9, 4) = 1e300;
    EXPECT_THAT(error_of([&] { image<float>(map, points.view()); }),
                HasSubstr("X, row 9: its values are too large"));
    points.at(150, 19) = points.at(170, 0) = NAN;
    EXPECT_THAT(error_of([&] { image<double>(map, points.view()); }),
                HasSubstr("X, row 150, column 19: NaN"));
    EXPECT_THAT(error_of([&] { image<double>(map, Compressed(points).view()); }),
                HasSubstr("X, row 150, column 19: NaN"));
  }
}

TEST(Projection, RefusesMalformedSparseRows) {
  const auto refusal = [](std::vector<std::int64_t> offsets, std::vector<std::int64_t> indices) {
    const std::vector<float> values(indices.size(), 1);
    return error_of(
        [&] { image<float>(Projection(5, 2), SparseView(offsets, indices, values.data(), 5)); });
  };
  EXPECT_THAT(refusal({0, 1, 3}, {0, 1}), HasSubstr("row 1: its offsets"));
  EXPECT_THAT(refusal({-1, 1}, {0}), HasSubstr("row 0: its offsets"));
  EXPECT_THAT(refusal({0, 2}, {1, 1}), HasSubstr("must ascend"));
  EXPECT_THAT(refusal({0, 1}, {5}), HasSubstr("below 5"));
  EXPECT_THAT(refusal({0, 1}, {-1}), HasSubstr("below 5"));
}

TEST(ProjectionFile, SurvivesForgedChecksums) {
  const PointSet points = inputs::gaussian(2, 63);
  for (const ProjectionMethod method : {hadamard, gaussian, sparse}) {
    inputs::fuzz_file(Projection(63, 9, {.method = method}).to_bytes(), 100, [&](auto bytes) {
      const Projection loaded = Projection::from_bytes(bytes);
      if (loaded.columns() == 63) image<double>(loaded, points.view());
    });
  }
}

}  // namespace
}  // namespace lowdist
