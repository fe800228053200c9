import re

from support import KERNELS, array, load_cuda, scalar, write_workload
from warplab.backends.cuda_statements import one_statement_per_line
from warplab.rewrite.editors import open_editor


def test_the_unoptimized_build_has_exactly_the_lines_that_start_a_statement(tmp_path):
    args = [array("out", "int32", 1), scalar("n", "int32", 1)]
    device, workload, _ = load_cuda(write_workload(tmp_path, '\n#include "flow.h"', "cuda", dialect=True, args=args))
    blocks = open_editor(device.compile(workload.steps[0].source, for_line_counts=True), device).basic_blocks()
    lines = enumerate((KERNELS / "flow.h").read_text().splitlines(), start=1)
    named = [number for number, text in lines if re.search(r" // \w+$", text)]
    assert sorted(location.line for block in blocks for location in block.lines) == named


def test_initializers_strings_and_directives_start_no_statement():
    text = """void f() {
        int a[] = {
            g(1), 2};
        #define M(x) x; \\
            x;
        h("; {",
          ';'); /* ;
        x; */
        run([&] {
            inner();
        }
        , 3);
        (void)a;
    }"""
    laid_out, first_statements = one_statement_per_line(text)
    assert {old: laid_out.splitlines()[new - 1].split()[0] for new, old in reversed(first_statements.items())} == {
        2: "int",
        6: 'h(";',
        9: "run([&]",
        10: "inner();",
        13: "(void)a;",
    }


def test_one_line_functions_macros_and_statements_with_no_code_on_their_first_line(tmp_path):
    code = """#define UNROLL _Pragma("unroll")
    #define EACH(i, n) for (int i = 0; i < n; i++)
    struct Box { int v; __device__ Box(int x) : v{x} {
        v *= 2; } };                                                    // 1
    INLINE int cube(int x) { return x * x * x; }                        // 2
    __device__ __attribute__((always_inline)) inline auto half(int x) -> int {
        return x / 2;                                                   // 3
    }
    __global__ void k(int *a, int n) {
        if (n < 0) a[0] = cube(half(a[1]));                             // 4
        UNROLL
        for (int i = 0; i < 2; i++) a[i] += cube(half(i));              // 5
        EACH(i, n)                                                      // 6
            a[i] += Box(i).v;                                           // 7
        bool hit =                                                      // 8
            n > 3 && a[2];
        int j; for (j = 0; j < n; j++) a[j] += hit;                     // 9
    #if 0
        broken(
    #endif
        ;
        a[3] = 1;                                                       // 10
    }"""
    keys = {
        "args": [array("a", "int32", 4), scalar("n", "int32", 1)],
        "defines": {"INLINE": "__device__ __forceinline__"},
    }
    device, workload, _ = load_cuda(write_workload(tmp_path, code, "cuda", **keys))
    blocks = open_editor(device.compile(workload.steps[0].source, for_line_counts=True), device).basic_blocks()
    found = {location.line: block for block in blocks for location in block.lines}
    assert sorted(found) == [number for number, text in enumerate(code.splitlines(), 1) if "//" in text]
    assert [line for line, block in found.items() if block.repeats] == [14]
    assert "cube" in found[5].function and "half" in found[7].function
