#include "lowdist/distributed_transport.h"

#include "distributed.h"

namespace lowdist::bindings {

void bind_distributed_transport(nb::module_& module) {
  using distributed::Data;
  module.def("distributed_emd", [](nb::handle cluster, Data first, Data second,
                                   std::string_view metric, double eps, std::size_t max_landmarks,
                                   bool has_masses, bool normalize, nb::handle run) {
    const distributed::EmdOptions options{parse_metric(metric), eps,       max_landmarks,
                                          has_masses,           normalize, to_run_options(run)};
    const distributed::EmdInterval found = on_cluster(
        cluster, [&](distributed::Cluster& engine) { return emd(engine, first, second, options); });
    return nb::make_tuple(found.lower_bound, found.cost, found.ratio, found.exact,
                          nb::make_tuple(found.landmarks[0], found.landmarks[1]));
  });
}

}  // namespace lowdist::bindings
