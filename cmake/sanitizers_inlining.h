// Leaves inlining to the compiler. Forced into one function, the checks of an unrolled kernel take
// most of a minute to optimise.
#include <hwy/base.h>

#undef HWY_INLINE
#define HWY_INLINE inline
#undef HWY_FLATTEN
#define HWY_FLATTEN
