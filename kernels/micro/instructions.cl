// Chains of one operation from operations.yaml. STEP turns the WORDS values `a` of a chain into their successors.
#include "timing.h"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

// Hides a value from a CPU's optimizer, which would fold a chain or pack several into one vector.
#if !HAS_PTX && defined(__x86_64__) && defined(X86_CLASS)
#define HIDE(value) __asm__ volatile("" : X86_CLASS(value))
#elif !HAS_PTX && defined(__aarch64__) && defined(ARM_CLASS)
#define HIDE(value) __asm__ volatile("" : ARM_CLASS(value))
#else
#define HIDE(value)
#endif

#define INPUT(index) in[(THREAD + (index)) % INPUTS]

#define CHAINS(count)                                                                 \
    KERNEL chains_##count(TIMING, GLOBAL const WORD *in, GLOBAL WORD *out) {          \
        WORD c = INPUT(0), d = INPUT(1), e = INPUT(2), f = INPUT(3), g = INPUT(4), h = INPUT(5); \
        WORD values[count][WORDS], earlier[count];                                    \
        UNROLLED for (uint chain = 0; chain < count; chain++) {                       \
            earlier[chain] = INPUT(6 + chain);                                        \
            UNROLLED for (uint word = 0; word < WORDS; word++) values[chain][word] = INPUT(16 + chain * WORDS + word); \
        }                                                                             \
        BEGIN_TIMED                                                                   \
        UNROLLED for (uint i = 0; i < STEPS_PER_TURN / count; i++) {                  \
            UNROLLED for (uint chain = 0; chain < count; chain++) {                   \
                WORD a = values[chain][0], b = earlier[chain];                        \
                STEP(values[chain]);                                                  \
                HIDE(values[chain][0]);                                               \
                earlier[chain] = a;                                                   \
            }                                                                         \
        }                                                                             \
        END_TIMED                                                                     \
        WORD sum = 0;                                                                 \
        UNROLLED for (uint chain = 0; chain < count; chain++) {                       \
            UNROLLED for (uint word = 0; word < WORDS; word++) sum += values[chain][word]; \
        }                                                                             \
        out[GLOBAL_THREAD] = sum;                                                     \
    }

CHAINS(1)
CHAINS(2)
CHAINS(4)
CHAINS(8)
