#include "lowdist/least_squares.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "core/random.h"
#include "lowdist/subspace.h"
#include "regress/residuals.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

/// One matrix of small whole numbers, on which sums are exact, in every form.
class MatrixForms {
 public:
  MatrixForms(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), by_columns_(rows * columns) {
    Random random(rows, columns);
    for (std::size_t cell = 0; cell < rows * columns; ++cell) {
      by_rows_.push_back(static_cast<double>(random.below(7)) - 3);
      by_columns_[cell % columns * rows + cell / columns] = static_cast<float>(by_rows_.back());
      if (cell % columns == 0) offsets_.push_back(std::ssize(entries_));
      if (by_rows_.back() == 0.0) continue;
      indices_.push_back(static_cast<std::int64_t>(cell % columns));
      entries_.push_back(by_rows_.back());
    }
    offsets_.push_back(std::ssize(entries_));
  }

  [[nodiscard]] std::vector<DataMatrix> all() const {
    const DataMatrix plain = PointsView(by_rows_.data(), rows_, columns_);
    return {plain, plain.with_intercept(),
            DataMatrix::by_columns({by_columns_.data(), columns_, rows_}).with_intercept(),
            DataMatrix(SparseView(offsets_, indices_, entries_.data(), columns_)).with_intercept()};
  }

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::vector<double> by_rows_;
  std::vector<float> by_columns_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int64_t> indices_;
  std::vector<double> entries_;
};

std::vector<double> counting_to(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 1.0);
  return values;
}

std::vector<double> looped_times(const DataMatrix& matrix, const std::vector<double>& x) {
  std::vector<double> image(matrix.rows());
  for (std::size_t row = 0; row < image.size(); ++row) {
    matrix.for_entries(row, [&](auto column, double value) { image[row] += value * x[column]; });
  }
  return image;
}

class MatrixPasses : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(MatrixPasses);

TEST_P(MatrixPasses, AgreeWithPlainLoops) {
  const kernels::SerialBlas serial;
  Executor executor({});
  for (const auto& [rows, columns] : {std::pair{1, 1}, {7, 3}, {261, 8}, {131, 37}, {9, 259}}) {
    const MatrixForms forms(rows, columns);
    for (const DataMatrix& matrix : forms.all()) {
      SCOPED_TRACE(testing::Message() << rows << " x " << matrix.columns());
      const std::vector<double> x = counting_to(matrix.columns());
      const std::vector<double> image = looped_times(matrix, x);
      std::vector<double> gradient(x.size());
      for (std::size_t row = 0; row < image.size(); ++row) {
        matrix.for_entries(row, [&](auto at, double value) { gradient[at] += value * image[row]; });
      }
      std::vector<double> found(image.size());
      regress::times(matrix, x, found, executor);
      EXPECT_EQ(found, image);
      EXPECT_EQ(regress::transposed_times(matrix, image, executor), gradient);
      EXPECT_EQ(regress::round_trip(matrix, x, 0, executor, [](auto...) {}), gradient);
      const regress::Dense gram = regress::gram(matrix, {}, executor);
      EXPECT_EQ(looped_times(PointsView(gram.values.data(), x.size(), x.size()), x), gradient);

      // Plain sums would round away all that lies below 2^60.
      std::vector<double> huge = x;
      for (double& value : huge) value *= 0x1p60;
      std::vector<double> target = looped_times(matrix, huge);
      if (matrix.has_intercept()) {
        for (double& value : target) value -= huge.back();
        huge.back() = 1.0;
      }
      EXPECT_EQ(regress::precise_residual(matrix, huge, target, executor).norm,
                matrix.has_intercept() ? std::sqrt(rows) : 0.0);
    }
  }
}

TEST(LeastSquares, EveryMethodRecoversCoefficientsFromEveryForm) {
  using enum LeastSquaresMethod;
  const MatrixForms forms(1500, 35);
  for (const DataMatrix& matrix : forms.all()) {
    const std::vector<double> x = counting_to(matrix.columns());
    const std::vector<double> target = looped_times(matrix, x);
    const PointsView targets(target.data(), target.size(), 1);
    for (const LeastSquaresMethod method : {cholesky, sketch, qr}) {
      const LeastSquares fit = least_squares(matrix, targets, {.method = method});
      EXPECT_EQ(fit.method, method);
      EXPECT_EQ(fit.x, x);
      EXPECT_TRUE(fit.exact);
      if (method == qr) verify(fit, matrix, targets);
    }
  }
}

TEST(LeastSquares, AWideMatrixGetsTheShortestSolution) {
  const double values[] = {1, 1, 0, 2, 2, 0};
  const double target[] = {2, 4};
  LeastSquares fit = least_squares(PointsView(values, 2, 3), PointsView(target, 2, 1));
  EXPECT_EQ(fit.independent.size(), 1U);
  EXPECT_NEAR(std::hypot(fit.x[0] - 1, fit.x[1] - 1, fit.x[2]), 0.0, 1e-15);
  fit.x = {2, 0, 0};
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a shorter x", inputs::error_of([&] {
                        verify(fit, PointsView(values, 2, 3), PointsView(target, 2, 1));
                      }));
}

TEST(LeastSquares, MergedSummariesGiveTheFitOfAllRows) {
  const MatrixForms forms(3000, 6);
  const PointsView all = forms.all()[0].stored();
  const auto part = [&](std::size_t row, std::size_t rows, std::size_t first, std::size_t count) {
    return all.visit(
        [&](const auto* data) { return PointsView(data + 6 * row + first, rows, count, 6); });
  };
  const LeastSquares fit =
      least_squares(merge(summarize_rows(part(0, 2, 0, 5), part(0, 2, 5, 1)),
                          summarize_rows(part(2, 2998, 0, 5), part(2, 2998, 5, 1))));
  EXPECT_TRUE(fit.exact);
  verify(fit, part(0, 3000, 0, 5), part(0, 3000, 5, 1));
}

TEST(Subspace, EveryFormHasTheSameSketchAndScores) {
  using enum SubspaceMethod;
  const MatrixForms forms(200, 16);
  const std::vector<DataMatrix> matrices = forms.all();
  const auto expect_same = [&](const auto& call) {
    const std::vector<double> expected = call(matrices[1]);
    for (const DataMatrix& matrix : {matrices[2], matrices[3]}) {
      const std::vector<double> found = call(matrix);
      ASSERT_EQ(found.size(), expected.size());
      for (std::size_t at = 0; at < found.size(); ++at) EXPECT_NEAR(found[at], expected[at], 1e-9);
    }
  };
  for (const SubspaceMethod method : {sparse, gaussian, hadamard, cauchy, exponential}) {
    expect_same(
        [&](const DataMatrix& matrix) { return SubspaceEmbedding(9, method).apply(matrix); });
  }
  expect_same([](const DataMatrix& matrix) { return sample_rows(matrix, 50, 1.0).weights; });
}

}  // namespace
}  // namespace lowdist
