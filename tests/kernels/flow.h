// Every kind of control flow. test_trace.py holds the same program in Python; a comment names each line for it.
#define TWICE(statement) do { statement; statement; } while (0)

HELPER int collatz(int n) {
    int steps = 0;                                  // helper
    while (n != 1) {                                // while
        n = n % 2 ? 3 * n + 1                       // step
                  : n / 2;
        if (++steps == 9) return -1;                // cut
    }
    return steps;                                   // steps
}

KERNEL k(GLOBAL int *out, int n) {
    int i = GLOBAL_ID(0) + GLOBAL_SIZE(0) * (GLOBAL_ID(1) + GLOBAL_SIZE(1) * GLOBAL_ID(2));  // start
    if (i >= n)                                     // guard
        return;                                     // leave
    int sum = 0, j = 0;                             // declare
#pragma unroll 2
    for (int q = 0;                                 // for
         q < i % 7;
         q++) {
        if (q == 1) continue;                       // skip
        if (q == 4 && i % 2)                        // test
            break;                                  // break
        sum += q;                                   // add
    }
    do {                                            // do
        j += 2;                                     // grow
    } while (j < i % 5);
    switch (i % 4) {                                // switch
        case 0: sum += 1;                           // case0
        case 1: sum += 2;                           // case1
            break;                                  // switch_break
        case 2:
            sum += collatz(i + 1);                  // case2
        default:
            TWICE(sum += 3);                        // default
    }
again: j--;                                         // label
    if (j > 0) goto again;                          // goto
    if (i % 3 == 0 ||                               // if
        i % 5 == 0) sum += 5;                       // then
    else if (i % 2) sum += 7;                       // else_if
    else
        for (int a = 0; a < 2; a++)                 // outer
            for (int b = 0; b <= a; b++) sum++;     // inner
    out[i] = sum + j;                               // store
}
