#include "lowdist/max_cut.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/inputs.h"
#include "support/oracle.h"

namespace lowdist {
namespace {

using inputs::error_of;
using inputs::PointSet;
using testing::IsSubstring;

class Distances {
 public:
  explicit Distances(PointsView points) : rows_(points.rows()), values_(rows_ * rows_) {
    for (std::size_t cell = 0; cell < values_.size(); ++cell) {
      for (std::size_t column = 0; column < points.columns(); ++column) {
        values_[cell] =
            std::hypot(values_[cell], points(cell / rows_, column) - points(cell % rows_, column));
      }
    }
  }

  [[nodiscard]] double value(const std::vector<std::int64_t>& labels) const {
    double sum = 0.0;
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t other = 0; other < row; ++other) {
        if (labels[row] != labels[other]) sum += values_[row * rows_ + other];
      }
    }
    return sum;
  }

  /// The best way to label the rows from `row` on.
  [[nodiscard]] double best(std::vector<std::int64_t>& labels, std::size_t row) const {
    if (row == rows_) return 0.0;
    double most = 0.0;
    for (const std::int64_t side : {0, 1}) {
      labels[row] = side;
      double added = 0.0;
      for (std::size_t other = 0; other < row; ++other) {
        added += labels[other] != side ? values_[row * rows_ + other] : 0.0;
      }
      most = std::max(most, added + best(labels, row + 1));
    }
    return most;
  }

 private:
  std::size_t rows_;
  std::vector<double> values_;
};

double best_cut_of(PointsView points) {
  std::vector<std::int64_t> labels(points.rows());
  return Distances(points).best(labels, 1);
}

TEST(MaxCut, FewRowsAreCutExactly) {
  for (const std::size_t rows : {1, 2, 3, 7, 12}) {
    const PointSet points = inputs::gaussian(rows, 3, rows);
    const MaxCut cut = max_cut(points.view());
    EXPECT_TRUE(cut.exact);
    EXPECT_NEAR(cut.value, best_cut_of(points.view()), 1e-12 * cut.value);
    EXPECT_NO_THROW(verify(cut, points.view()));
  }
}

TEST(MaxCut, SearchFindsTheOptimumAndTheBoundIsAboveIt) {
  for (const PointSet& points : {inputs::gaussian(21, 2), inputs::gaussian(21, 30),
                                 inputs::grid(21, 2, 3), inputs::clusters(21, 4, 3, 20.0)}) {
    SCOPED_TRACE(points.name);
    const MaxCut cut = max_cut(points.view());
    const double optimum = best_cut_of(points.view());
    EXPECT_FALSE(cut.exact);
    EXPECT_NEAR(cut.value, optimum, 1e-12 * optimum);
    EXPECT_GE(cut.upper_bound, optimum);
    EXPECT_LT(cut.ratio, 1.04);
  }
}

class MaxCutKernels : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(MaxCutKernels);

TEST_P(MaxCutKernels, AwkwardInputsGetTrueValuesAndBounds) {
  for (const PointSet& points : inputs::awkward(141, 9, Metric::euclidean)) {
    SCOPED_TRACE(points.name);
    const MaxCut cut = max_cut(points.view());
    EXPECT_NEAR(cut.value, Distances(points.view()).value(cut.labels), 1e-12 * cut.value);
    EXPECT_NEAR(cut_value(points.view(), cut.labels), cut.value, 1e-12 * cut.value);
    EXPECT_LT(cut.ratio, 1.06);
    EXPECT_NO_THROW(verify(cut, points.view(), {.brute = true}));
  }
}

TEST(MaxCut, WithoutTheRelaxationTheCutIsNearlyAsLargeAndBoundedByAllPairs) {
  for (const PointSet& points : {inputs::gaussian(300, 17), inputs::clusters(300, 2, 5, 6.0)}) {
    const MaxCut quick = max_cut(points.view(), {.bound = false});
    EXPECT_GT(quick.value, 0.99 * max_cut(points.view()).value);
    double all_pairs = 0.0;
    for (const auto& row : oracle::distances(points.view(), points.view(), Metric::euclidean)) {
      all_pairs += std::accumulate(row.begin(), row.end(), 0.0) / 2.0;
    }
    EXPECT_NEAR(quick.upper_bound, all_pairs, 1e-10 * all_pairs);
    EXPECT_NO_THROW(verify(quick, points.view()));
    MaxCut lowered = quick;
    lowered.upper_bound *= 0.999;
    lowered.ratio *= 0.999;
    EXPECT_PRED_FORMAT2(IsSubstring, "is proved",
                        error_of([&] { verify(lowered, points.view()); }));
  }
}

TEST(MaxCut, SeveralBatchesGiveOneAnswerOnAnyThreadCount) {
  const PointSet points = inputs::clusters(1100, 2, 5, 6.0);
  const MaxCut cut = max_cut(points.view(), {.run = {.threads = 1}});
  const MaxCut again = max_cut(points.view(), {.run = {.threads = 3}});
  EXPECT_EQ(std::ranges::max(cut.batches), 1);
  EXPECT_EQ(cut.labels, again.labels);
  EXPECT_EQ(cut.upper_bound, again.upper_bound);
  EXPECT_NEAR(cut.value, Distances(points.view()).value(cut.labels), 1e-12 * cut.value);
  EXPECT_LT(cut.ratio, 1.03);
  EXPECT_NO_THROW(verify(cut, points.view()));
}

TEST(MaxCut, VerifyRefusesEachFalseClaim) {
  const PointSet points = inputs::gaussian(60, 3);
  const MaxCut honest = max_cut(points.view());
  const auto refuses = [&](const char* cause, const std::function<void(MaxCut&)>& tamper) {
    MaxCut cut = honest;
    tamper(cut);
    for (const bool brute : {false, true}) {
      EXPECT_PRED_FORMAT2(IsSubstring, cause,
                          error_of([&] { verify(cut, points.view(), {.brute = brute}); }));
    }
  };
  const auto claim = [](MaxCut& cut, double bound) {
    cut.upper_bound = bound;
    cut.ratio = bound / cut.value;
  };
  refuses("the labels cut", [](MaxCut& cut) { cut.labels[7] ^= 1; });
  refuses("neither 0 nor 1", [](MaxCut& cut) { cut.labels[7] = 2; });
  refuses("59 labels", [](MaxCut& cut) { cut.labels.pop_back(); });
  refuses("the ratio", [](MaxCut& cut) { cut.ratio = 1.0; });
  refuses("as exact", [](MaxCut& cut) { cut.exact = true; });
  refuses("is proved", [&](MaxCut& cut) { claim(cut, cut.upper_bound * (1.0 - 1e-6)); });
  refuses("too small", [](MaxCut& cut) { cut.diagonal[3] *= 0.5; });
  refuses("too small", [](MaxCut& cut) { cut.diagonal[3] = std::nan(""); });
  refuses("the witness needs", [](MaxCut& cut) { cut.diagonal.clear(); });
  refuses("is proved", [](MaxCut& cut) { cut.batches[0] = 5; });

  const PointsView few = points.slice(0, 9);
  MaxCut worse = max_cut(few);
  worse.labels[4] ^= 1;
  claim(worse, worse.value = cut_value(few, worse.labels));
  EXPECT_PRED_FORMAT2(IsSubstring, "is proved", error_of([&] { verify(worse, few); }));
}

}  // namespace
}  // namespace lowdist
