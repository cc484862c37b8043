#ifndef RATION_CORE_BASE_SMALL_TABLE_H_
#define RATION_CORE_BASE_SMALL_TABLE_H_

namespace ration::internal {

// Set by the tests that force thread schedules, so that a few calls reach what
// otherwise takes hundreds: splitting, tidying and giving up the search for
// room.
#ifdef RATION_SMALL_TABLE
inline constexpr bool kSmallTable = true;
#else
inline constexpr bool kSmallTable = false;
#endif

}  // namespace ration::internal

#endif  // RATION_CORE_BASE_SMALL_TABLE_H_
