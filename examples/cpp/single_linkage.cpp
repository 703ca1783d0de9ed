// Prints: weight 34, labels 0 0 0 1
#include <lowdist/dendrogram.h>
#include <lowdist/spanning_tree.h>

#include <iostream>
#include <vector>

int main() {
  const std::vector<double> values = {0, 0, 3, 4, 3, 16, 11, 31};
  const lowdist::PointsView points(values.data(), 4, 2);

  const lowdist::SpanningTree tree = lowdist::spanning_tree(points);
  lowdist::verify(tree, points);  // Throws lowdist::Error if any claim is false.

  std::cout << "weight " << tree.cost << ", labels";
  for (const auto label : lowdist::cut_into(tree, 2).labels) std::cout << ' ' << label;
  std::cout << '\n';
}
