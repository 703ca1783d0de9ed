// The two random maps of edit distance.
#include <cmath>

#include "core/fail.h"
#include "core/strings.h"
#include "embed/vectors.h"

namespace lowdist::embed {
namespace {

using String = std::span<const std::uint32_t>;

/// Follows a string's end. It is no code point.
constexpr std::uint32_t kPadding = 0x110000;

void check_lengths(StringsView strings, std::size_t length, std::size_t most) {
  check_strings(strings, "strings");
  if (length < 1 || length > most) fail("length must be from 1 to {}, but it is {}", most, length);
  for (std::size_t row = 0; row < strings.size(); ++row) {
    if (strings[row].size() <= length) continue;
    fail(
        "strings, row {}: it has {} code points, but length is {}. Embed all strings with a larger "
        "one",
        row, strings[row].size(), length);
  }
}

/// Ostrovsky and Rabani's map. A block of a string stands for the set of its `s` longest windows of
/// one length, so a shift by less than `s` changes only part of that set. Windows are embedded in
/// turn, and hashed so that near ones collide.
class WindowHashes {
 public:
  /// Strings up to this long are compared position by position.
  static constexpr std::size_t kShort = 32;

  WindowHashes(std::size_t repeats, Executor& executor) : repeats_(repeats), executor_(executor) {}

  /// All randomness follows from `key` and from places within the string.
  [[nodiscard]] Entries embed(String string, std::uint64_t key) const {
    Entries entries;
    if (string.size() <= kShort) {
      for (std::uint64_t place = 0; place < string.size(); ++place) {
        entries.emplace_back(place << 32 | string[place], 0.5);
      }
      return entries;
    }
    const double bits = std::log2(static_cast<double>(string.size()));
    const auto blocks = static_cast<std::size_t>(std::exp2(std::sqrt(bits * std::log2(bits))));
    for (std::size_t index = 0; index < blocks; ++index) {
      const std::size_t begin = index * string.size() / blocks;
      const String block = string.subspan(begin, (index + 1) * string.size() / blocks - begin);
      for (std::size_t windows = 1; windows <= block.size();
           windows *= static_cast<std::size_t>(std::ceil(bits))) {
        add_windows(block, windows, chain(chain(key, index), windows), entries);
      }
    }
    fold(entries, 0, std::plus{});
    return entries;
  }

 private:
  /// Two windows that are `d` apart share a hash with probability exp(-rate d).
  void add_windows(String block, std::size_t windows, std::uint64_t key, Entries& entries) const {
    const double rate = std::log(2.0 * static_cast<double>(windows)) / static_cast<double>(windows);
    for (std::size_t start = 0; start < windows; ++start) {
      if (block.size() > kShort) executor_.poll();
      Entries window = embed(block.subspan(start, block.size() - windows + 1), mix_bits(key));
      for (Entry& entry : window) entry.second = std::exp(-rate * entry.second);
      for (std::size_t repeat = 0; repeat < repeats_; ++repeat) {
        entries.emplace_back(hash_of(window, chain(key, repeat)),
                             0.5 / static_cast<double>(repeats_));
      }
    }
  }

  /// Each coordinate has thresholds at the times of a Poisson process, and the hash is of how many
  /// each value passes. The entries hold the chance that a value passes none.
  static std::uint64_t hash_of(const Entries& window, std::uint64_t key) {
    std::uint64_t hash = key;
    for (const auto& [name, chance] : window) {
      Random random(key, name);
      std::uint64_t passed = 0;
      for (double product = random.uniform(); product > chance; product *= random.uniform())
        ++passed;
      if (passed > 0) hash = chain(chain(hash, name), passed);
    }
    return hash;
  }

  std::size_t repeats_;
  Executor& executor_;
};

}  // namespace

Embedding edit_l1(StringsView strings, std::size_t length, std::size_t repeats,
                  const RunOptions& run) {
  constexpr std::size_t kLongest = 65536;
  constexpr std::size_t kMostRepeats = 256;
  check_lengths(strings, length, kLongest);
  if (repeats < 1 || repeats > kMostRepeats) {
    fail("repeats must be from 1 to {}, but it is {}", kMostRepeats, repeats);
  }
  const std::size_t per_symbol = length <= WindowHashes::kShort ? 1 : 2 * repeats;
  check_size(static_cast<double>(strings.size() * length * per_symbol), "Use fewer repeats");
  Executor executor(run);
  const WindowHashes map(repeats, executor);
  const auto embed_padded = [&](std::size_t row) {
    std::vector<std::uint32_t> padded(length, kPadding);
    std::ranges::copy(strings[row], padded.begin());
    return map.embed(padded, mix_bits(run.seed));
  };
  return sparse_vectors(Metric::manhattan, strings.size(), embed_padded, executor);
}

// At each step the walk writes its code point, and moves on or stays by a coin that depends on the
// step and the code point alone. Two walks that write the same thing move alike, and a step at
// which they differ is at most one edit. That bounds the distance once both have ended, so the
// last quarter of the steps has no coin and always moves.
Embedding edit_hamming(StringsView strings, std::size_t length, const RunOptions& run) {
  check_lengths(strings, length, kMaxStringLength);
  const std::size_t steps = 4 * length;
  check_size(static_cast<double>(strings.size() * steps), "Use shorter strings");
  Executor executor(run);
  Embedding embedding = dense_vectors(Metric::hamming, strings.size(), steps);
  executor.for_each(strings.size(), block_for(steps), [&](std::size_t row) {
    const String string = strings[row];
    Random coins(run.seed, 0);
    for (std::size_t step = 0, place = 0; step < steps; ++step) {
      const std::uint32_t written = place < string.size() ? string[place] : kPadding;
      embedding.values[row * steps + step] = written;
      place += step < 3 * length ? mix_bits(coins.bits() + written) & 1 : 1;
    }
  });
  embedding.upper_slack.assign(strings.size(), 0.0);
  return embedding;
}

}  // namespace lowdist::embed
