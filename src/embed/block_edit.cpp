// Why the upper sides are certain. Match equal subtrees of two parses from the top down. The nodes
// left over are counted by the l1 distance d, and each has at most three children, so they cut each
// string into few pieces. Deleting and inserting the leaves left over and moving the matched pieces
// takes at most d steps, and at most 2 d + 1 if each piece may also have to be reversed.
//
// With copies, only the presence of a name counts. Write the second string after the first, copying
// each subtree that is already there, and then remove the first in the same way. Each of the two
// takes one step, and two more for each name that only it has. Reversals at most double that.
#include "core/strings.h"
#include "embed/parsing.h"
#include "embed/vectors.h"
#include "kernels/dispatch.h"
#include "kernels/sort.h"

namespace lowdist::embed {

Embedding block_edit(StringsView strings, BlockEdits edits, const RunOptions& run) {
  check_strings(strings, "strings");
  check_size(2.0 * static_cast<double>(strings.code_points.size()), "Use shorter strings");
  kernels::choose_kernels();
  Executor executor(run);
  const auto count_names = [&](std::size_t row) {
    std::vector<std::uint64_t> names = edits.reversals
                                           ? parse_both_ways(strings[row], run.seed, executor)
                                           : parse_forwards(strings[row], executor);
    kernels::sort(names);
    Entries counts;
    for (const std::uint64_t name : names) {
      if (counts.empty() || counts.back().first != name) counts.emplace_back(name, 0.0);
      counts.back().second = edits.copies ? 1.0 : counts.back().second + 1.0;
    }
    return counts;
  };
  Embedding embedding = sparse_vectors(Metric::manhattan, strings.size(), count_names, executor);
  embedding.upper_factor = (edits.copies ? 2.0 : 1.0) * (edits.reversals ? 2.0 : 1.0);
  embedding.upper_slack.assign(strings.size(), embedding.upper_factor - (edits.copies ? 0.0 : 1.0));
  return embedding;
}

}  // namespace lowdist::embed
