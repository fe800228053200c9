import os

from hypothesis import given
from hypothesis import strategies as st
from warplab.backends.staging import line_directive
from warplab.experiments.check.peer_reports import marked, read_oclgrind, read_sanitizer

FILE = "/warplab-job-7_/warplab-user/my%20kernels/k.cu"
SANITIZER = f"""========= COMPUTE-SANITIZER
========= Invalid __global__ write of size 4 bytes
=========     at misaligned_race+0x90 in {FILE}:7
=========     by thread (36,0,0) in block (1,0,0)
=========     Access to 0x7f0000000190 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x7f0000000000 of size 400 bytes
=========
========= Invalid __global__ read of size 16 bytes
=========     at k+0xb0 in {FILE}:8
=========     by thread (1,0,0) in block (0,0,0)
=========     Access to 0x7f0000000014 is misaligned
=========
========= Invalid __shared__ atomic of size 4 bytes
=========     at atomicAdd(int *, int)+0x40 in /warplab-job-7_/cuda/include/device_atomic_functions.hpp:107
=========     by thread (59,0,0) in block (1,0,0)
=========     Access to 0x468 is out of bounds
=========         Device Frame: helper(int *, int)+0x200 in {FILE}:11
=========         Device Frame: k+0x300 in {FILE}:23
=========
a line that the kernel printed
========= Warning: Race reported between Write access at misaligned()+0x70 in {FILE}:12
=========     and Read access at k+0x90 in {FILE}:15 [64 hazards]
=========
========= Uninitialized __global__ memory read of size 4 bytes
=========     at k+0x10 in {FILE}:19
=========
========= Barrier error detected. Divergent thread(s) in block.
=========     at k+0x20
=========
========= Stack overflow
=========     at k+0x30 in {FILE}:2
=========
========= RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)
========= ERROR SUMMARY: 6 errors
"""
OCLGRIND = """
Read-write data race at local memory address 0x1000000000004
\tKernel: k
\t
\tFirst entity:  Global(1,0,0) Local(1,0,0) Group(0,0,0)
\t  store i32 %add, i32 addrspace(3)* %arrayidx, align 4
\tAt line 9 (column 21) of /warplab-user/k.cl:
\t  uninitialized[t] = 1;
\t
\tSecond entity: Global(0,0,0) Local(0,0,0) Group(0,0,0)
\tAt line 12 (column 3) of /warplab-user/k.cl:
\t

Invalid write of size 4 at private memory address 0x10000001c
\tKernel: k
\tAt line 0 (column 0) of /warplab-user/k.cl:
\t  (source not available)

OCLGRIND FATAL ERROR (WorkItem.cpp:1)
Undefined external function: missing
When creating kernel 'k'
"""


def found(reports):
    return [(each.kind, each.severity, each.file, each.line) for report in reports for each in report.findings]


def test_the_sanitizers_reports_get_our_kinds_and_the_users_lines():
    file = "my kernels/k.cu"
    assert found(read_sanitizer(SANITIZER)) == [
        ("out_of_bounds", "error", file, 7),
        ("misaligned", "error", file, 8),
        ("out_of_bounds", "error", file, 11),
        ("race", "warning", file, 12),
        ("race", "warning", file, 15),
        ("uninitialized", "error", file, 19),
        ("barrier_divergence", "error", None, None),
        ("other", "error", file, 2),
    ]
    assert [report.job for report in read_sanitizer(SANITIZER)] == [7, 7, 7, 7, 7, None, 7]


def test_a_sanitizer_that_gives_up_is_no_clean_run():
    (report,) = read_sanitizer("========= COMPUTE-SANITIZER\n========= Error: Device not supported.\n")
    assert report.failure == "Error: Device not supported." and not report.findings


def test_oclgrinds_reports_get_our_kinds_and_the_users_lines():
    reports = list(read_oclgrind(OCLGRIND))
    assert found(reports) == [
        ("race", "error", "k.cl", 9),
        ("race", "error", "k.cl", 12),
        ("out_of_bounds", "error", None, None),
    ]
    assert reports[-1].failure.endswith("Undefined external function: missing")


@given(st.text('k/.:%_7é"', min_size=1), st.integers(0, 10**6))
def test_a_job_and_any_file_name_come_back_through_the_ptx(name, job):
    directive = line_directive(f"/../a {name}").replace("#line", "\t.file")
    in_ptx = os.path.normpath(marked(directive, job).split('"')[1])
    (report,) = read_sanitizer(f"========= Invalid __local__ read of size 4 bytes\n=========     at k in {in_ptx}:3")
    assert (report.job, report.findings[0].file) == (job, f"/../a {name}")


@given(st.integers(0, len(SANITIZER)))
def test_output_that_is_cut_off_keeps_its_whole_reports(end):
    for text, read in ((SANITIZER, read_sanitizer), (OCLGRIND, read_oclgrind)):
        whole = list(read(text[:end]))[:-1]
        assert whole == list(read(text))[: len(whole)]
