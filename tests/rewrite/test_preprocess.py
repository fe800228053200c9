import random
import re
import shutil
import subprocess

import pytest
from support import WORKLOADS, array, launch_once, load, write_workload
from warplab.backends.base import Kernel, Launch
from warplab.errors import Refusal
from warplab.rewrite.clc.preprocess import preprocess
from warplab.rewrite.editors import open_editor
from warplab.workload.file import WorkloadFile
from warplab.workload.load import load_workload
from warplab.workload.model import Source
from warplab.workload.params import Target

# Apart from the product's lexer, so that it cannot share its mistakes.
C_TOKEN = re.compile(
    r'"(?:\\.|[^"])*"|\.?\d(?:[eEpP][+-]|[\w.])*|\w+|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S'
)

TRAPS = [
    "#define NEG -y\nx = -NEG; z = a ^ b; z ^= 1;",
    "#define f 7\n#define e 8\nx = 1.f + .5e-3f + 0x1.8p-3f + 1e+5 + 10ULL + f;",
    "#define CAT(a, b) a ## b\n#define N 4\n#define XCAT(a, b) CAT(a, b)\n"
    "CAT(float, N) XCAT(float, N) CAT(1., f) CAT(<, <=)",
    "#define STR(x) #x\n#define XSTR(x) STR(x)\n#define V 1 +  2\nSTR(V) XSTR(V)",
    "#define CALL(f, ...) f(__VA_ARGS__)\n#define ALIAS CALL\nALIAS(g, 1, (2, 3)) CALL(h)",
    "#define LONG(a) \\\n  a + \\\n  a // note\n/* two\n lines */ LONG(\n q\n)",
    "#define self self + 1\n#define A B\n#define B A\nself A B",
    "#if defined(X) || (3 << 2) % 5 == 2 && !defined Y\nyes\n#elif 1\nno\n#else\nnever\n#endif",
    "#define X 0x10u\n#if X / 3 >= 5 ? -1 < 0 : 0\nyes\n#endif\n#undef X\n#ifndef X\ngone\n#endif",
    "#if 0\n#error don't\n#pragma nothing\n#endif\n// #pragma unroll\nleft",
    "#define EMPTY\n#define ID(x) x\na +EMPTY+ b ID(-)-c ID(ID(d))",
]


def own_tokens(text, tmp_path, defines=()):
    source = Source(tmp_path / "k.cl", "opencl", "k", defines)
    source.path.write_text(text)
    return preprocess(Kernel(text, "k", source), lambda names, options: {})


def gcc_tokens(text, defines=()):
    if shutil.which("cpp") is None:
        pytest.skip("there is no C preprocessor to compare with")
    command = ["cpp", "-P", "-undef", "-w", *(f"-D{name}={value}" for name, value in defines), "-"]
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return C_TOKEN.findall(re.sub(r"(?m)^\s*#pragma.*", "", output))


@pytest.mark.parametrize("text", TRAPS)
def test_known_traps_against_gcc(tmp_path, text):
    assert [token.text for token in own_tokens(text, tmp_path)] == gcc_tokens(text)


@pytest.mark.parametrize("seed", range(40))
def test_random_macros_against_gcc(tmp_path, seed):
    rng = random.Random(seed)
    arities = {}

    def expression(depth, leaves):
        if depth and arities and rng.random() < 0.6:
            name = rng.choice(list(arities))
            arguments = ",".join(expression(depth - 1, leaves) for _ in range(arities[name]))
            return f"{name}({arguments})" if arities[name] else name
        if depth and rng.random() < 0.7:
            return (
                expression(depth - 1, leaves)
                + rng.choice(["-", " + ", "<<", " &", "* "])
                + expression(depth - 1, leaves)
            )
        return rng.choice(["-x", "1.f ", "(y)", "2e-3 ", *leaves])

    lines = []
    for index in range(5):
        params = ["p", "q"][: rng.randint(0, 2)]
        lines.append(f"#define M{index}{'(' + ','.join(params) + ')' if params else ''} {expression(2, params)}")
        arities[f"M{index}"] = len(params)
    text = "\n".join([*lines, *(expression(3, []) + ";" for _ in range(4))])
    assert [token.text for token in own_tokens(text, tmp_path)] == gcc_tokens(text), text


def test_bundled_kernels_against_gcc(tmp_path):
    for folder in WORKLOADS:
        source = load_workload(WorkloadFile(folder), Target("opencl", is_cpu=True)).steps[0].source
        text = source.path.read_text()
        own = [token.text for token in own_tokens(text, tmp_path, source.defines) if not token.is_pragma]
        assert own == gcc_tokens(text, source.defines), folder.name


def test_pragmas_and_lines(tmp_path):
    (tmp_path / "h.h").write_text("#pragma once\n\nin_header")
    text = """#define N 2 * 2
        #define enable 0
        #define HINT _Pragma("unroll") loop
        #include "h.h"
        #include "h.h"
        #pragma OPENCL EXTENSION cl_khr_fp64 : enable
        /* a
           comment */
        #pragma unroll N // why
        HINT"""
    assert [
        (token.text, token.location.file.rpartition("/")[2], token.location.line)
        for token in own_tokens(text, tmp_path)
    ] == [
        ("in_header", "h.h", 3),
        ("#pragma OPENCL EXTENSION cl_khr_fp64 : enable", "k.cl", 6),
        ("#pragma unroll 2 * 2", "k.cl", 9),
        ("#pragma unroll", "k.cl", 10),
        ("loop", "k.cl", 10),
    ]


def test_conditions_see_the_devices_own_macros(info, tmp_path):
    if info.api != "opencl":
        pytest.skip("CUDA is preprocessed by its own compiler")
    code = """#define VERSION __OPENCL_VERSION__
    __kernel void k(__global int *out) {
    #if VERSION >= 110 && defined(cl_khr_byte_addressable_store) && !defined(NO_SUCH_MACRO)
        out[0] = 1;
    #endif
    #ifndef min
    #define min(a, b) 0
    #endif
    #if defined(__has_attribute) && defined(__FAST_RELAXED_MATH__)
        out[2] = 1 + min(0, out[0]);
    #endif
    #ifndef FLT_MAX
        out[1] = 1;
    #endif
    }"""
    device, workload, launch = load(
        info, write_workload(tmp_path, code, args=[array("out", "int32", 3)], options="-cl-fast-relaxed-math")
    )
    preprocessed = Launch(open_editor(launch.kernel, device).finish(), launch.geometry, launch.args)
    assert "#if" not in preprocessed.kernel.code
    for variant in (launch, preprocessed):
        assert launch_once(device, workload.arrays, variant)["out"].tolist() == [1, 0, 1]


@pytest.mark.parametrize("line", ["#if __has_builtin(x)\n#endif", '#include "missing.h"', "#error too small"])
def test_what_cannot_be_preprocessed_is_refused_at_its_line(tmp_path, line):
    with pytest.raises(Refusal, match=r"k\.cl:2: "):
        own_tokens(f"\n{line}\n", tmp_path)
