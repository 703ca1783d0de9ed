#pragma once

#include "convert.h"
#include "lowdist/cluster.h"

namespace lowdist::bindings {

/// Forwards to a Python object with the same methods, such as `spark._cluster.SparkCluster`. It
/// takes the GIL for each call.
class PythonCluster final : public distributed::Cluster {
 public:
  using Data = distributed::Data;

  explicit PythonCluster(nb::handle cluster) : cluster_(cluster) {}

  [[nodiscard]] std::size_t slots() const override;
  Data apply(const std::string& task, std::span<const Data> inputs) override;
  Data apply_to_each(const std::string& task, Data input) override;
  Data shuffle(Data input, std::size_t parts) override;
  void keep(Data data) override;
  void drop(Data data) override;
  std::vector<std::string> collect(Data data) override;

 private:
  nb::handle cluster_;
};

/// Calls `function` with a Python cluster, and without the GIL.
template <class Function>
auto on_cluster(nb::handle cluster, const Function& function) {
  PythonCluster wrapped(cluster);
  return without_gil([&] { return function(wrapped); });
}

void bind_distributed_centers(nb::module_& module);

}  // namespace lowdist::bindings
