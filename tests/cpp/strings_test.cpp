#include "lowdist/strings.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "core/random.h"
#include "lowdist/similar_pairs.h"
#include "search/strings/band.h"
#include "search/strings/piece_index.h"
#include "search/strings/sliced_strings.h"
#include "support/inputs.h"

namespace lowdist {
namespace {

using String = std::vector<std::uint32_t>;

struct Strings {
  std::vector<std::int64_t> offsets = {0};
  String code_points;

  void add(const String& string) {
    code_points.insert(code_points.end(), string.begin(), string.end());
    offsets.push_back(std::ssize(code_points));
  }
  [[nodiscard]] StringsView view() const { return {offsets, code_points}; }
};

std::size_t table_distance(search::Text first, search::Text second,
                           EditMetric metric = EditMetric::levenshtein) {
  std::vector<std::size_t> row(second.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const std::uint32_t symbol : first) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t change =
          symbol == second[column - 1] ? 0 : (metric == EditMetric::indel ? 2 : 1);
      diagonal = std::exchange(row[column],
                               std::min({diagonal + change, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

Strings binary_strings(std::size_t longest) {
  Strings strings;
  for (std::uint32_t number = 1; number < 2U << longest; ++number) {
    String string;
    for (std::uint32_t rest = number; rest > 1; rest /= 2) string.push_back(rest % 2);
    strings.add(string);
  }
  return strings;
}

/// Families of ten, each a random string with up to `edits` random edits.
Strings families(std::size_t count, std::size_t length, std::size_t alphabet, std::size_t edits) {
  Random random(count, length);
  const auto letter = [&] { return static_cast<std::uint32_t>(0x1F600 + random.below(alphabet)); };
  Strings strings;
  String parent(length);
  for (std::size_t row = 0; row < count; ++row) {
    if (row % 10 == 0) std::ranges::generate(parent, letter);
    String child = parent;
    for (std::size_t edit = random.below(edits + 1); edit > 0; --edit) {
      auto place = child.begin() + static_cast<std::ptrdiff_t>(random.below(child.size()));
      const std::size_t kind = random.below(3);
      if (kind != 0) place = child.erase(place);
      if (kind != 1) child.insert(place, letter());
    }
    strings.add(child);
  }
  return strings;
}

using Table = std::vector<std::vector<std::size_t>>;

Table all_distances(StringsView strings, EditMetric metric) {
  Table table(strings.size(), std::vector<std::size_t>(strings.size()));
  for (std::size_t row = 0; row < strings.size(); ++row) {
    for (std::size_t other = 0; other < row; ++other) {
      table[row][other] = table[other][row] = table_distance(strings[row], strings[other], metric);
    }
  }
  return table;
}

void expect_string_join(StringsView strings, const Table& table, EditMetric metric,
                        std::size_t radius) {
  Pairs wanted;
  for (std::int64_t row = 0; row < std::ssize(table); ++row) {
    for (std::int64_t other = row + 1; other < std::ssize(table); ++other) {
      if (table[row][other] > radius) continue;
      wanted.rows.push_back({row, other});
      wanted.distances.push_back(static_cast<double>(table[row][other]));
    }
  }
  const Pairs found = similar_pairs(strings, static_cast<double>(radius), {.edit_metric = metric});
  EXPECT_TRUE(found.rows == wanted.rows && found.distances == wanted.distances) << radius;
}

void expect_nearest_strings(StringsView strings, const Table& table, EditMetric metric,
                            std::size_t k) {
  const Neighbors found =
      nearest_strings(strings, std::nullopt, static_cast<std::int64_t>(k), {metric});
  for (std::size_t row = 0; row < table.size(); ++row) {
    std::vector<std::pair<double, std::int64_t>> ranked;
    for (std::size_t other = 0; other < table.size(); ++other) {
      if (other != row) ranked.emplace_back(table[row][other], other);
    }
    std::ranges::sort(ranked);
    for (std::size_t cell = row * k; cell < (row + 1) * k; ++cell) {
      ASSERT_EQ(std::pair(found.distances[cell], found.rows[cell]), ranked[cell % k]) << row;
    }
  }
}

TEST(Strings, JoinsAndNeighboursEqualThoseOfThePlainTable) {
  for (const Strings& strings : {binary_strings(7), families(150, 12, 70, 3),
                                 families(60, 64, 4, 8), families(20, 330, 3, 150)}) {
    for (const EditMetric metric : {EditMetric::levenshtein, EditMetric::indel}) {
      SCOPED_TRACE(
          fmt::format("{} strings, metric {}", strings.view().size(), static_cast<int>(metric)));
      const Table table = all_distances(strings.view(), metric);
      for (const std::size_t radius : {0, 1, 2, 3, 6, 11, 90, 170}) {
        expect_string_join(strings.view(), table, metric, radius);
      }
      expect_nearest_strings(strings.view(), table, metric, 12);
    }
  }
}

class StringFilters : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(StringFilters);

TEST_P(StringFilters, FarNeighboursEqualThoseOfThePlainTable) {
  Random random(0, 0);
  Strings strings;
  for (std::size_t row = 0; row < 110; ++row) {
    String string((row < 70 ? 40 : 128) + row % 2 * 3);
    for (std::uint32_t& letter : string) letter = static_cast<std::uint32_t>(random.below(9));
    strings.add(string);
  }
  for (const EditMetric metric : {EditMetric::levenshtein, EditMetric::indel}) {
    expect_nearest_strings(strings.view(), all_distances(strings.view(), metric), metric, 2);
  }
}

TEST_P(StringFilters, TheScanIsExactForFewSymbolsAndThePiecesMissNothing) {
  Executor executor({});
  const Strings given = binary_strings(10);
  const search::SortedStrings strings(given.view(), executor);
  const search::SlicedStrings sliced(strings, executor);
  std::size_t looked_up = 0;
  std::size_t compared = 0;
  for (const std::size_t index : {7, 10}) {
    const auto& group = strings.groups()[index];
    for (std::size_t row = 0; row < given.view().size(); row += 1 + row / 4) {
      const std::vector<search::Symbol> query = strings.alphabet().spell(given.view()[row]);
      std::vector<std::size_t> distances;
      for (Id place = group.begin; place < group.end; ++place) {
        distances.push_back(table_distance(query, strings.text(group, place)));
      }
      for (std::size_t radius = search::length_gap(query.size(), group.length); radius < 7;
           ++radius) {
        std::vector<Id> wanted;
        for (Id place = group.begin; place < group.end; ++place) {
          if (distances[place - group.begin] <= radius) wanted.push_back(place);
        }
        std::vector<Id> found;
        sliced.candidates(query, index, group.begin, group.end, radius, found);
        ASSERT_EQ(found, wanted) << "row " << row << ", radius " << radius;
        if (radius > 3) continue;
        const search::PieceIndex pieces(strings, group, radius, executor);
        ASSERT_TRUE(pieces.candidates(query, group.end, SIZE_MAX, found));
        ASSERT_TRUE(std::ranges::includes(found, wanted)) << "row " << row << ", radius " << radius;
        looked_up += radius == 1 ? found.size() : 0;
        compared += radius == 1 ? group.size() : 0;
      }
    }
  }
  EXPECT_LT(4 * looked_up, compared);
}

TEST(Strings, BadViewsAreRefused) {
  const String code_points = {'a', 0x110000};
  const auto error = [&](std::vector<std::int64_t> offsets) {
    return inputs::error_of([&] {
      static_cast<void>(similar_pairs(StringsView{offsets, code_points}, 1));
    });
  };
  EXPECT_EQ(error({0, 3}), "the offsets of strings must ascend from 0 to its 2 code points");
  EXPECT_EQ(error({0, 1, 2}), "strings, row 1: 1114112 is not a Unicode code point");
}

}  // namespace
}  // namespace lowdist
