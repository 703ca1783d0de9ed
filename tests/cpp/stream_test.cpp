#include "lowdist/stream.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/random.h"
#include "lowdist/error.h"
#include "lowdist/stream_points.h"
#include "support/fuzz.h"
#include "support/inputs.h"

namespace lowdist::stream {
namespace {

struct Stream {
  std::string name;
  std::vector<std::uint64_t> keys;  ///< Distinct.
  std::vector<std::int64_t> counts;

  template <class Kind>
  [[nodiscard]] Kind into(Kind sketch) const {
    sketch.update(keys, counts);
    return sketch;
  }

  /// Without the first `skipped` counts, which are the largest.
  [[nodiscard]] double norm(double p, std::size_t skipped = 0) const {
    double sum = 0.0;
    for (const std::int64_t count : std::span(counts).subspan(skipped))
      sum += std::pow(std::abs(count), p);
    return std::pow(sum, 1 / p);
  }
};

/// Keys in sequence, at multiples of 2^32, and scattered.
std::vector<Stream> three_streams(std::size_t size) {
  std::vector<Stream> streams = {{"flat", {}, {}}, {"Zipf", {}, {}}, {"spike", {}, {}}};
  for (std::size_t rank = 0; rank < size; ++rank) {
    const std::int64_t sign = rank % 2 == 0 ? 1 : -1;
    streams[0].keys.push_back(rank);
    streams[0].counts.push_back(sign);
    streams[1].keys.push_back(rank << 32);
    streams[1].counts.push_back(sign * static_cast<std::int64_t>(10 * size / (rank + 1)));
    streams[2].keys.push_back(mix_bits(rank));
    streams[2].counts.push_back(rank == 0 ? -1000000 : sign);
  }
  return streams;
}

bool holds(const Estimate& estimate, double truth) {
  return estimate.lower <= truth * (1 + 1e-12) && truth * (1 - 1e-12) <= estimate.upper;
}

template <class Trial>
int seeds_that_pass(int seeds, const Trial& trial) {
  int passed = 0;
  for (int seed = 0; seed < seeds; ++seed)
    passed += trial(static_cast<std::uint64_t>(seed)) ? 1 : 0;
  return passed;
}

/// One small sketch of each kind that takes keys.
std::vector<Sketch> small_sketches() {
  const Options options{.eps = 0.5, .seed = 7};
  return {Norm(2, options),    Norm(1, options),
          Norm(0.25, options), Norm(1.7, options),
          Distinct(options),   HeavyHitters(2, options),
          Sampler(3, options), Histogram(1 << 18, 2, options)};
}

TEST(StreamCoverage, NormIntervalsHoldFor930Of1000Seeds) {
  for (const double p : {2.0, 1.0, 0.5}) {
    for (const Stream& stream : three_streams(p == 2 ? 500 : 24)) {
      const double truth = stream.norm(p);
      EXPECT_GE(
          seeds_that_pass(
              1000,
              [&](std::uint64_t seed) {
                return holds(
                    stream.into(Norm(p, {.eps = p == 2 ? 0.3 : 0.3 / p, .seed = seed})).estimate(),
                    truth);
              }),
          930)
          << stream.name << ", p = " << p;
    }
  }
}

TEST(StreamCoverage, TheL1NormMeetsEpsWithFewKeysAndWithManyInABucket) {
  for (const std::size_t size : {2, 300, 3000}) {
    for (const Stream& stream : three_streams(size)) {
      const double truth = stream.norm(1);
      const auto meets_eps = [&](std::uint64_t seed) {
        const Estimate found = stream.into(Norm(1, {.eps = 0.1, .seed = seed})).estimate();
        return holds(found, truth) && std::abs(found.value - truth) <= 0.1 * truth;
      };
      EXPECT_GE(seeds_that_pass(100, meets_eps), 95) << stream.name << ", " << size << " keys";
    }
  }
}

TEST(StreamCoverage, DistinctIntervalsHoldFor930Of1000Seeds) {
  for (const Stream& stream :
       {three_streams(2000)[0], three_streams(100)[1], three_streams(5)[2]}) {
    EXPECT_GE(seeds_that_pass(1000,
                              [&](std::uint64_t seed) {
                                return holds(
                                    stream.into(Distinct({.eps = 0.15, .seed = seed})).estimate(),
                                    static_cast<double>(stream.keys.size()));
                              }),
              930)
        << stream.name;
  }
}

TEST(StreamSampler, IsUniformOverTheKeysThatRemain) {
  const Stream stream = three_streams(40)[1];
  std::map<std::uint64_t, double> drawn;
  const int full = seeds_that_pass(1000, [&](std::uint64_t seed) {
    Sampler sampler = stream.into(Sampler(4, {.seed = seed}));
    const std::vector<std::int64_t> undone = {-stream.counts[0]};
    sampler.update(std::span(stream.keys).first(1), undone);
    const Sample sample = sampler.sample();
    for (std::size_t index = 0; index < sample.keys.size(); ++index) {
      EXPECT_EQ(sample.counts[index], stream.counts.at(sample.keys[index] >> 32));
      ++drawn[sample.keys[index]];
    }
    return sample.keys.size() == 4 && !sample.complete;
  });
  EXPECT_GE(full, 950);
  ASSERT_EQ(drawn.size(), 39);
  EXPECT_FALSE(drawn.contains(0));
  double chi_squared = 0.0;
  for (const auto& [key, times] : drawn)
    chi_squared += std::pow(times - 4000.0 / 39, 2) / (4000.0 / 39);
  EXPECT_LT(chi_squared, 70.7);  // The 99.9th percentile for 38 degrees of freedom.
}

TEST(StreamHeavyHitters, LeaveLittleMoreThanTheBestTermsDo) {
  for (const Stream& stream : three_streams(3000)) {
    const int good = seeds_that_pass(10, [&](std::uint64_t seed) {
      const KeyCounts top = stream.into(HeavyHitters(10, {.eps = 0.1, .seed = seed})).top(10);
      Stream rest = stream;
      for (std::size_t index = 0; index < top.keys.size(); ++index) {
        std::int64_t& count =
            rest.counts.at(std::ranges::find(rest.keys, top.keys[index]) - rest.keys.begin());
        count -= static_cast<std::int64_t>(top.counts[index]);
        EXPECT_LE(std::abs(count), top.margin);
      }
      return rest.norm(2) <= 1.1 * stream.norm(2, 10);
    });
    EXPECT_EQ(good, 10) << stream.name;
  }
}

class StreamBytes : public inputs::EachKernelSet {};
INSTANTIATE_FOR_EACH_KERNEL_SET(StreamBytes);

TEST_P(StreamBytes, DependOnlyOnTheNetCounts) {
  Random random(1, 0);
  std::vector<std::uint64_t> keys;
  std::vector<std::int64_t> counts;
  for (int row = 0; row < 17000; ++row) {
    keys.push_back(random.below(100) * 2000);
    counts.push_back(static_cast<std::int64_t>(random.bits()) >> (row % 100 == 0 ? 12 : 60));
  }
  std::map<std::uint64_t, std::int64_t> net;
  for (std::size_t row = 0; row < keys.size(); ++row) net[keys[row]] += counts[row];
  for (const Sketch& empty : small_sketches()) {
    Sketch whole = empty;
    use_kernels(GetParam());
    whole.update(keys, counts, {.threads = 3});
    Sketch singly = empty;
    use_kernels(available_kernels().front());
    for (const auto& [key, count] : net) singly.update(std::span(&key, 1), std::span(&count, 1));
    EXPECT_TRUE(whole.to_bytes() == singly.to_bytes());
    EXPECT_FALSE(whole.to_bytes() == empty.to_bytes());
    whole.subtract(singly);
    EXPECT_TRUE(whole.to_bytes() == empty.to_bytes());
  }
}

TEST(StreamUpdate, ChangesNothingIfItFails) {
  const std::vector<std::uint64_t> keys(40000, 5);
  std::vector<std::int64_t> counts(keys.size(), 1);
  counts.back() = kCountLimit;
  for (Sketch& sketch : small_sketches()) {
    const auto before = sketch.to_bytes();
    EXPECT_TRUE(
        inputs::error_of([&] { sketch.update(keys, counts); }).starts_with("counts, row 39999"));
    EXPECT_TRUE(sketch.to_bytes() == before);
  }
}

/// Asks every question of the sketch's kind.
void question(const Sketch& sketch) {
  switch (sketch.kind()) {
    case Kind::norm:
      return static_cast<void>(Norm(sketch).estimate());
    case Kind::distinct:
      return static_cast<void>(Distinct(sketch).estimate());
    case Kind::heavy_hitters:
      return static_cast<void>(HeavyHitters(sketch).top(1));
    case Kind::sampler:
      return static_cast<void>(Sampler(sketch).sample());
    case Kind::histogram:
      static_cast<void>(Histogram(sketch).wavelets(1));
      return static_cast<void>(Histogram(sketch).buckets(1));
    case Kind::points:
      static_cast<void>(Points(sketch).spanning_tree());
      static_cast<void>(Points(sketch).emd(Points(sketch)));
      return static_cast<void>(Points(sketch).matching());
  }
}

TEST(StreamFile, DamageIsRefusedAndForgeryIsSurvived) {
  std::vector<Sketch> sketches = small_sketches();
  sketches.back() = Histogram(300, 2);
  const Stream stream = three_streams(20)[0];
  for (Sketch& sketch : sketches) sketch = stream.into(sketch);
  const std::vector<double> corners = {0.0, 1.0};
  Points points({corners.data(), 1}, {&corners[1], 1}, 3, {.eps = 0.9});
  points.update({corners.data(), 2, 1}, std::vector<std::int64_t>{1});
  sketches.push_back(points);

  for (const Sketch& sketch : sketches) {
    const std::vector<std::byte> good = sketch.to_bytes();
    ASSERT_TRUE(Sketch::from_bytes(good).to_bytes() == good);
    inputs::fuzz_file(good, 40, [](auto bytes) { question(Sketch::from_bytes(bytes)); });
  }
}

}  // namespace
}  // namespace lowdist::stream
