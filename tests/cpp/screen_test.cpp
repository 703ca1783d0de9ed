#include "sketch/screen.h"

#include <fmt/core.h>

#include "kernels/distance.h"
#include "neighbors/space.h"
#include "sketch/query_panel.h"
#include "support/inputs.h"

namespace lowdist::sketch {
namespace {

using inputs::PointSet;
using kernels::kPanel;

/// A screen of the first rows of a set, with its last hundred as guests.
class Screened {
 public:
  Screened(const PointSet& set, Metric metric, double pairs)
      : members_(set.rows - kGuests),
        space_(set.slice(0, members_), set.slice(members_, kGuests), metric, executor_),
        screen_({space_.norm(), space_.points(), space_.queries(), space_.largest(),
                 points_of({0, members_})},
                {pairs, 8}, 0, executor_) {}

  [[nodiscard]] const Screen& screen() const { return screen_; }

  /// Checks every bound from a few panels of queries to every member, and returns the mean of the
  /// best bound over the true key.
  double check_bounds() {
    for (const Range panel :
         {screen_.panels()[0], screen_.panels().end()[-1], screen_.guest_panels().end()[-1]}) {
      check_panel(points_of(panel));
    }
    check_panel({0, static_cast<Id>(members_ / 2), static_cast<Id>(members_ - 1)});
    EXPECT_EQ(violations_, 0);
    return tightness_ / pairs_;
  }

 private:
  static constexpr std::size_t kGuests = 100;

  void check_panel(const std::vector<Id>& queries) {
    QueryPanel panel(screen_, queries);
    std::vector<float> bounds(kPanel * kPanel);
    for (const auto& stop : panel.route()) {
      const Screen::Cell& cell = screen_.cells()[stop.cell];
      const auto gaps = panel.approach(cell);
      panel.enter(cell);
      for (std::size_t other = cell.panels.begin; other < cell.panels.end; ++other) {
        kernels::tile_bounds(panel.tile(other), bounds.data());
        for (std::size_t offset = 0; const Id point : points_of(screen_.panels()[other])) {
          for (std::size_t lane = 0; lane < queries.size(); ++lane) {
            const double refined =
                screen_.is_projected() ? screen_.refined_bound(queries[lane], point) : 0.0;
            check_pair(queries[lane], point,
                       {stop.gap, gaps[lane], bounds[offset * kPanel + lane], refined});
          }
          ++offset;
        }
      }
    }
  }

  void check_pair(Id query, Id point, std::initializer_list<double> bounds) {
    const Id row =
        query < members_ ? screen_.member_rows()[query] : screen_.guest_rows()[query - members_];
    const double key =
        screen_.key_scale() * kernels::row_key(space_.norm(), screen_.source(query), row,
                                               space_.points(), screen_.member_rows()[point]);
    for (const double bound : bounds) violations_ += bound <= key ? 0 : 1;
    tightness_ += key > 0.0 ? std::max(bounds) / key : 1.0;
    ++pairs_;
  }

  Executor executor_{{}};
  std::size_t members_;
  neighbors::Space space_;
  Screen screen_;
  int violations_ = 0;
  double tightness_ = 0.0;
  double pairs_ = 0.0;
};

class ScreenBounds : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(ScreenBounds);

TEST_P(ScreenBounds, NeverExceedTheTrueKey) {
  for (const Metric metric : inputs::kMetrics) {
    for (const auto& [rows, columns] : {std::pair{1200, 5}, {230, 1}, {200, 131}}) {
      for (const PointSet& set : inputs::awkward(rows, columns, metric, 3)) {
        SCOPED_TRACE(fmt::format("{}, {}", set.name, metric_name(metric)));
        Screened(set, metric, 0.0).check_bounds();
      }
    }
  }
}

TEST_P(ScreenBounds, AreTight) {
  // Two levels put every byte at an end of its range, where a saturating product would show.
  for (const PointSet& set : {inputs::gaussian(400, 100), inputs::grid(400, 100, 2)}) {
    for (const Metric metric : {Metric::euclidean, Metric::manhattan, Metric::chebyshev}) {
      EXPECT_GT(Screened(set, metric, 0.0).check_bounds(), 0.9) << metric_name(metric);
    }
    EXPECT_EQ(Screened(set, Metric::hamming, 0.0).check_bounds(), 1.0);
  }
}

TEST_P(ScreenBounds, HoldUnderProjection) {
  PointSet set = inputs::low_rank(2000, 100, 6);
  for (const double offset : {0.0, 1e9}) {
    for (double& value : set.values) value += offset;
    Screened screened(set, Metric::euclidean, 1e12);
    EXPECT_TRUE(screened.screen().is_projected());
    EXPECT_GT(screened.check_bounds(), 0.9);
    set.at(7, 3) = 1e12;
  }
}

TEST(ScreenBounds, HoldUnderProjectionOfVeryLongRows) {
  Screened screened(inputs::low_rank(1900, 1100, 3), Metric::cosine, 1e12);
  EXPECT_TRUE(screened.screen().is_projected());
  EXPECT_GT(screened.check_bounds(), 0.9);
}

TEST(Screen, KeepsEveryCoordinateOfAFlatSpectrum) {
  EXPECT_FALSE(
      Screened(inputs::gaussian(2000, 100), Metric::euclidean, 1e12).screen().is_projected());
}

}  // namespace
}  // namespace lowdist::sketch
