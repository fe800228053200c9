// What it costs to do nothing, and to ask the time.
#include "timing.h"

KERNEL empty(GLOBAL uint *unused) {}

#if HAS_PTX
// With `between`, clocks[slot] gets the sum of the differences of two reads in a row instead of the loop's time.
KERNEL read_clock(TIMING, uint between) {
    ulong differences = 0;
    BEGIN_TIMED
    ulong first = read_cycles(), second = read_cycles();
    differences += (second - first) * pass;
    END_TIMED
    if (between) clocks[slot] = differences;
}
#endif
