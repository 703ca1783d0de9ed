#include "kernels/targets.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>

#include "core/fail.h"
#include "lowdist/run.h"

namespace lowdist {
namespace {

struct KernelSet {
  std::string name;
  std::int64_t target = 0;
  bool vnni = false;
};

std::vector<KernelSet> detect_sets() {
  std::vector<KernelSet> sets;
  const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
#if HWY_ARCH_X86
  if ((targets & HWY_AVX3) != 0) {
    if (__builtin_cpu_supports("avx512vnni")) sets.push_back({"avx512vnni", HWY_AVX3, true});
    sets.push_back({"avx512", HWY_AVX3});
  }
  if ((targets & HWY_AVX2) != 0) sets.push_back({"avx2", HWY_AVX2});
  if ((targets & HWY_SSE4) != 0) sets.push_back({"sse4", HWY_SSE4});
  sets.push_back({"portable", HWY_STATIC_TARGET});
#else
  sets.push_back({"portable", targets});
#endif
  return sets;
}

const std::vector<KernelSet>& kernel_sets() {
  static const std::vector<KernelSet> sets = detect_sets();
  return sets;
}

const KernelSet* activate(std::string_view name) {
  const auto set = std::ranges::find(kernel_sets(), name, &KernelSet::name);
  if (set == kernel_sets().end()) {
    fail("the kernels must be one of {} on this processor, but \"{}\" was asked for",
         fmt::join(available_kernels(), ", "), name);
  }
  hwy::SetSupportedTargetsForTest(set->target);
  hwy::GetChosenTarget().Update(set->target);
  return &*set;
}

const KernelSet*& active_set() {
  static const KernelSet* active = [] {
    const char* forced = std::getenv("LOWDIST_KERNELS");
    return forced != nullptr && *forced != '\0' ? activate(forced) : &kernel_sets().front();
  }();
  return active;
}

}  // namespace

void kernels::choose_kernels() { active_set(); }

bool kernels::use_vnni() { return active_set()->vnni; }

bool kernels::has_vectors() { return (active_set()->target & ~(HWY_SCALAR | HWY_EMU128)) != 0; }

std::vector<std::string> available_kernels() {
  std::vector<std::string> names;
  for (const KernelSet& set : kernel_sets()) names.push_back(set.name);
  return names;
}

std::string active_kernels() { return active_set()->name; }

void use_kernels(std::string_view name) {
  const KernelSet*& active = active_set();
  active = activate(name);
}

}  // namespace lowdist
