// The fuzzer of every saved format. LOWDIST_FUZZ_SCALE multiplies its rounds.
#pragma once

#include <gtest/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/basics.h"
#include "core/random.h"
#include "lowdist/error.h"

namespace lowdist::inputs {

/// Alters a few fields, most often near an end, where the sizes are.
inline std::vector<std::byte> altered(std::vector<std::byte> bytes, Random& random) {
  constexpr std::uint32_t kValues[] = {0,          1,          2,          63,   1000,
                                       0x7F800000, 0x7FF80000, 0x80000000, kNoId};
  const std::size_t words = (bytes.size() - 44) / 4;
  for (std::size_t left = 1 + random.below(3); left > 0; --left) {
    const std::size_t near_end = random.below(std::min(words, std::size_t{1} << random.below(20)));
    const std::size_t word = random.below(2) == 0 ? near_end : words - 1 - near_end;
    const std::uint32_t value = random.below(3) == 0 ? static_cast<std::uint32_t>(random.bits())
                                                     : kValues[random.below(std::size(kValues))];
    std::memcpy(&bytes[40 + 4 * word], &value, 4);
  }
  return bytes;
}

/// `use` loads bytes and queries the result. The checksum must catch accidents. Once that is
/// forged, it must throw Error or else stay within its arrays, which the sanitizers check.
inline void fuzz_file(const std::vector<std::byte>& good, int rounds,
                      const std::function<void(std::span<const std::byte>)>& use) {
  const char* scale = std::getenv("LOWDIST_FUZZ_SCALE");
  rounds *= scale == nullptr ? 1 : std::stoi(scale);
  use(good);
  Random random(good.size(), 0);
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::byte> bytes = altered(good, random);
    if (round % 8 == 0 && bytes != good) {
      EXPECT_THROW(use(bytes), Error);
      EXPECT_THROW(use(std::span(good).first(random.below(good.size()))), Error);
    }
    const auto sum = static_cast<std::uint32_t>(
        crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size() - 4));
    std::memcpy(&bytes[bytes.size() - 4], &sum, 4);
    try {
      use(bytes);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, rounds);
}

}  // namespace lowdist::inputs
