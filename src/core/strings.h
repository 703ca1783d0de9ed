#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lowdist/strings.h"

namespace lowdist {

/// Zero if there are none.
std::uint32_t largest_code_point(std::span<const std::uint32_t> code_points);

/// Throws Error, calling the strings `name`, unless their offsets are in order and all is within
/// the limits.
void check_strings(StringsView strings, std::string_view name);

}  // namespace lowdist
