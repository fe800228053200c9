import re

from support import KERNELS, array, load_cuda, scalar, write_workload
from warplab.backends.cuda_statements import one_statement_per_line
from warplab.rewrite.editors import open_editor


def test_the_unoptimized_build_has_exactly_the_lines_that_start_a_statement(tmp_path):
    args = [array("out", "int32", 1), scalar("n", "int32", 1)]
    device, workload, _ = load_cuda(write_workload(tmp_path, '\n#include "flow.h"', "cuda", dialect=True, args=args))
    blocks = open_editor(device.compile(workload.source, for_line_counts=True), device).basic_blocks()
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
    assert {old: laid_out.splitlines()[new - 1].split()[0] for new, old in first_statements.items()} == {
        2: "int",
        6: 'h(";',
        9: "run([&]",
        10: "inner();",
        13: "(void)a;",
    }
