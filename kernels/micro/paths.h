// The ways to read memory. PATH_<name> chooses one; each defines
//   SOURCE         the parameter through which a kernel reaches the buffer
//   node_t         what a node holds: whatever the next load needs, so that nothing lies between two loads
//   NODE(offset)   the node of a byte offset, and OFFSET(node) its inverse
//   load_node      one dependent load
//   LOAD_WORD(i)   the i-th 16-byte word
#include "timing.h"

// Where a buffer starts is chance, and addresses on both sides of a large boundary collide in some caches.
#define ALIGNED(pointer) (((ulong)(pointer) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT)

#if defined(PATH_texture)
typedef uint node_t;
#define NODE(offset) ((uint)((offset) / 4))
#define OFFSET(node) ((ulong)(node) * 4)
#ifdef __CUDACC__
#define SOURCE cudaTextureObject_t source
#define load_node(node) tex1Dfetch<uint>(source, (int)(node))
#define LOAD_WORD(index) tex1Dfetch<uint4>(source, (int)(index))
#else
#define SOURCE __read_only image1d_buffer_t source
#define load_node(node) read_imageui(source, (int)(node)).x
#define LOAD_WORD(index) read_imageui(source, (int)(index))
#endif

#elif defined(PATH_constant)
typedef uint node_t;
#define NODE(offset) ((uint)(offset))
#define OFFSET(node) ((ulong)(node))
#ifdef __CUDACC__
extern "C" { __constant__ uint4 table[CONSTANT_BYTES / 16]; }
#define SOURCE const void *unused
#define load_node(node) (*(const uint *)((const char *)table + (node)))
#define LOAD_WORD(index) table[index]
#else
#ifdef TABLE
// NVIDIA reads a __constant argument through the read-only path: only the program's own tables are in constant memory.
__constant uint table[] __attribute__((aligned(256))) = {TABLE};
#define SOURCE GLOBAL const uint *unused
#else
#define SOURCE __constant uint *table
#endif
#define load_node(node) (*(__constant uint *)((__constant char *)table + (node)))
#define LOAD_WORD(index) ((__constant uint4 *)table)[index]
#endif

#else
typedef ulong node_t;
#define HOLDS_ADDRESSES
#define SOURCE GLOBAL const char *source
#define NODE(offset) (ALIGNED(source) + (offset))
#define OFFSET(node) ((node) - ALIGNED(source))
#define LOAD_WORD(index) load_word(ALIGNED(source) + 16 * (ulong)(index))
#if HAS_PTX
#if defined(PATH_readonly)
#define LOAD "ld.global.nc"
#elif defined(PATH_bypass)
#define LOAD "ld.global.cg"
#else
#define LOAD "ld.global"
#endif

// A pointer read from memory could point anywhere, and would get a generic load.
HELPER ulong load_node(ulong node) {
    __asm__ volatile(LOAD ".u64 %0, [%0];" : "+l"(node) : : "memory");
    return node;
}

HELPER uint4 load_word(ulong address) {
    uint x, y, z, w;
    __asm__ volatile(LOAD ".v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "l"(address));
    uint4 word = {x, y, z, w};
    return word;
}
#else
#define load_node(node) (*(GLOBAL const ulong *)(node))
#define load_word(address) (*(GLOBAL const uint4 *)(address))
#endif
#endif

// The first byte of the buffer that the path reads, for the kernels that write it.
#ifdef HOLDS_ADDRESSES
#define FIRST_BYTE(source) ALIGNED(source)
#else
#define FIRST_BYTE(source) ((ulong)(source))
#endif
