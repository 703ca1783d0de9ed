#include "lowdist/robust_regression.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "support/inputs.h"

namespace lowdist {
namespace {

const std::vector<Loss> kEveryLoss = {{Loss::Kind::quantile, 0.8}, {Loss::Kind::lp, 1.0},
                                      {Loss::Kind::lp, 1.3},       {Loss::Kind::lp, 5.0, true},
                                      {Loss::Kind::huber},         {Loss::Kind::huber, 0.1, true}};

/// The last column on the others and an intercept.
struct LinearModel {
  explicit LinearModel(inputs::PointSet source) : set(std::move(source)) {
    for (std::size_t row = 0; row < set.rows; ++row) target.push_back(set.at(row, set.columns - 1));
  }
  [[nodiscard]] DataMatrix matrix() const {
    return DataMatrix(PointsView(set.values.data(), set.rows, set.columns - 1, set.columns))
        .with_intercept();
  }

  inputs::PointSet set;
  std::vector<double> target;
};

/// Some best line passes through two of the points.
double best_line_cost(LinearModel& model, double q) {
  double best = std::numeric_limits<double>::infinity();
  const auto x = [&](std::size_t row) { return model.set.at(row, 0); };
  const std::vector<double>& y = model.target;
  for (std::size_t i = 0; i < y.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (x(i) == x(j)) continue;
      double cost = 0.0;
      for (std::size_t row = 0; row < y.size(); ++row) {
        const double residual = y[row] - y[i] - (y[j] - y[i]) / (x(j) - x(i)) * (x(row) - x(i));
        cost += std::max(q * residual, (q - 1.0) * residual);
      }
      best = std::min(best, cost);
    }
  }
  return best;
}

class RobustKernels : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(RobustKernels);

TEST_P(RobustKernels, AQuantileLineIsTheBestOfAllLinesThroughTwoPoints) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    LinearModel model(seed % 2 == 0 ? inputs::gaussian(25, 2, seed) : inputs::grid(24, 2, 4, seed));
    for (const double q : {0.05, 0.25, 0.5}) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", q " << q);
      const double best = best_line_cost(model, q);
      const RobustFit fit = quantile_regression(model.matrix(), model.target, q);
      EXPECT_TRUE(fit.exact);
      EXPECT_NEAR(fit.cost, best, 1e-13 * best);
      EXPECT_LE(fit.lower_bound, best);
      const RobustFit early = quantile_regression(model.matrix(), model.target, q, {2});
      EXPECT_LE(early.lower_bound, best);
      EXPECT_NO_THROW(verify(early, model.matrix(), model.target));
    }
  }
}

TEST_P(RobustKernels, EveryLossIsProvedDespiteAnOffsetAndACollinearColumn) {
  LinearModel model(inputs::grid(700, 5, 9));
  for (std::size_t row = 0; row < model.set.rows; ++row) {
    model.set.at(row, 0) += 1.7e9;
    model.set.at(row, 3) = model.set.at(row, 0) - model.set.at(row, 1);
  }
  for (const Loss& loss : kEveryLoss) {
    const RobustFit fit = robust_regression(model.matrix(), model.target, loss);
    EXPECT_TRUE(fit.exact);
    EXPECT_EQ(fit.collinear, std::vector<std::int64_t>{3});
    EXPECT_NO_THROW(verify(fit, model.matrix(), model.target));
  }
}

TEST(RobustRegression, BandsGiveOneAnswerAtAnyThreadCount) {
  for (const auto& set : {inputs::gaussian(9000, 4), inputs::grid(9000, 4, 3)}) {
    const LinearModel model(set);
    for (const Loss& loss : {kEveryLoss[0], kEveryLoss[4]}) {
      const auto solve = [&](int threads) {
        return robust_regression(model.matrix(), model.target, loss, {.run = {.threads = threads}});
      };
      const RobustFit fit = solve(2);
      EXPECT_TRUE(fit.exact);
      EXPECT_LT(fit.iterations, 60);
      EXPECT_EQ(fit.dual, solve(1).dual);
      EXPECT_NO_THROW(verify(fit, model.matrix(), model.target));
    }
  }
}

TEST(RobustRegression, VerifyRefusesEachFalseClaim) {
  const LinearModel model(inputs::gaussian(60, 4));
  const std::vector<std::pair<std::string, std::function<void(RobustFit&)>>> forgeries = {
      {"residual", [](RobustFit& fit) { fit.x[0] += 1e-9; }},
      {"the cost", [](RobustFit& fit) { fit.cost *= 1.0 - 1e-8; }},
      {"the cost", [](RobustFit& fit) { *fit.loss.parameter *= 1.01; }},
      {"lower bound", [](RobustFit& fit) { fit.lower_bound *= 1.0 + 1e-8; }},
      {"lower bound", [](RobustFit& fit) { std::ranges::reverse(fit.dual); }},
      {"called exact", [](RobustFit& fit) { fit.lower_bound *= 0.999; }},
      {"ratio", [](RobustFit& fit) { fit.ratio = 0.5; }},
      {"not independent", [](RobustFit& fit) { fit.basis[1] = fit.basis[0]; }},
      {"out of range", [](RobustFit& fit) { fit.basis[0] = 60; }},
      {"not finite", [](RobustFit& fit) { fit.dual[0] = std::nan(""); }},
      {"called collinear", [](RobustFit& fit) {
         fit.collinear = {1};
         fit.null_vectors = {0.0, 1.0, 0.0, 0.0};
         fit.basis.pop_back();
       }}};
  for (const Loss& loss : kEveryLoss) {
    const RobustFit honest = robust_regression(model.matrix(), model.target, loss);
    for (const auto& [words, forge] : forgeries) {
      RobustFit fit = honest;
      forge(fit);
      const std::string message =
          inputs::error_of([&] { verify(fit, model.matrix(), model.target); });
      EXPECT_NE(message.find(words), std::string::npos) << words << ": " << message;
    }
  }
}

}  // namespace
}  // namespace lowdist
