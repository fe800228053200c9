import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import warplab
from support import fake_info
from warplab.launcher import cache as entries
from warplab.launcher import compiler
from warplab.launcher.messages import Request, Variant

VARIANT = Variant(b"\x00\n" * 500, "k", ["-w"], [None, "int32"], [("float32", 1e-5), None], ["applied"], [])
KEYS = [f"{number:064x}" for number in range(8)]


def test_a_changed_header_is_compiled_again_and_a_damaged_entry_rebuilt(host, cache, tmp_path):
    def run(value, edit_after_wrapping=False):
        header.write_text(f"#define VALUE {value}\n")
        # The comment gets past CuPy's and the drivers' caches, which do not read headers; warplab is not shown it.
        plain = host.build(f"{code}// {value}", f"-I{tmp_path}")
        out = host.upload(np.zeros(1, np.int32))
        host.launch(plain, 1, 1, out)
        kernel = warplab.specialize(plain, always=True, source=host.text(code))
        if edit_after_wrapping:
            header.write_text(f"#define VALUE {value}\n")
            # File times are coarser than the clock.
            kernel._shared.wrapped_at -= 0.02
        host.launch(kernel, 1, 1, out)
        assert host.read(out, np.int32)[0] == 2 * value
        (entry,) = kernel.explain()
        return entry["from_cache"] if entry["state"] == "specialized" else entry["reason"]

    header, code = tmp_path / "value.h", '#include "value.h"\nKERNEL k(GLOBAL int *out) { *out += VALUE; }'
    assert [run(1), run(1)] == [False, True]
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-1])
    assert run(1) is False and entries.read_entry(entry.stem)
    assert run(2) is False
    assert "value.h has changed since the kernel was wrapped" in run(2, edit_after_wrapping=True)
    (cache / "notes.variant").write_text("mine")
    assert warplab.clear_cache() == 2 and [path.name for path in cache.iterdir()] == ["notes.variant"]


def test_a_header_that_a_macro_names_leaves_the_kernel_generic(host, cache, tmp_path):
    (tmp_path / "value.h").write_text("#define VALUE 3\n")
    (tmp_path / "outer.h").write_text(f'#define NAME "{tmp_path / "value.h"}"\n#include NAME\n')
    plain = host.build('#include "outer.h"\nKERNEL k(GLOBAL int *out) { *out += VALUE; }', f"-I{tmp_path}")
    kernel, out = warplab.specialize(plain, always=True), host.upload(np.zeros(1, np.int32))
    host.launch(kernel, 1, 1, out)
    assert host.read(out, np.int32)[0] == 3 and "a macro names an included file" in kernel.explain()[0]["reason"]


def test_the_key_holds_everything_that_shapes_the_code(tmp_path, monkeypatch):
    def key(info=None, options=(), **changes):
        return compiler.cache_key(request._replace(**changes), info or fake_info(), tmp_path, {"options": options})

    def args(*last, second=("pointer", 1, 0)):
        return [("pointer", 0, 0), second, ("value", *last)]

    request = Request("cuda", 0, "", "k", [], "", 0, ([4], [32]), True, args(np.float32(0), True), True)
    keys = [key(), key(options=["-DA"]), key(knows_alignment=False), key(binds_grid=False), key(geometry=None)]
    keys += [key(geometry=geometry) for geometry in (([5], [32]), ([4], [64]), ([4, 1], [32, 1]))]
    keys += [key(fake_info(**{field: "other"})) for field in ("name", "driver", "architecture")]
    keys += [key(args=args(value, True)) for value in (np.float32(-0.0), np.int32(0), 0.0, -0.0, bytes(4))]
    keys += [key(args=args(np.float32(0), False))]
    keys += [key(args=args(np.float32(0), True, second=b)) for b in (("pointer", 0, 0), ("pointer", 1, 4), ("null",))]
    assert key(args=args(np.float32(9), False)) in keys and key(geometry=([9], [32]), binds_grid=False) in keys
    for text in ("one", "two"):
        (tmp_path / "header.h").write_text(text)
        keys.append(key())
    monkeypatch.setattr(compiler, "package_versions", lambda: {"warplab": "99"})
    keys.append(key())
    assert len(set(keys)) == len(keys)


def test_a_truncated_or_foreign_entry_reads_as_missing(cache):
    entries.write_entry(KEYS[0], VARIANT)
    assert entries.read_entry(KEYS[0]) == VARIANT._replace(from_cache=True)
    path = cache / f"{KEYS[0]}.variant"
    whole = path.read_bytes()
    (cache / f"{KEYS[1]}.variant").write_bytes(whole)
    assert entries.read_entry(KEYS[1]) is None
    for damaged in [*(whole[:size] for size in range(0, len(whole), 13)), whole + b"\0", b"\x7fELF\n{}\n"]:
        path.write_bytes(damaged)
        assert entries.read_entry(KEYS[0]) is None


def test_the_entries_used_longest_ago_make_room(cache, monkeypatch):
    for age, key in enumerate(KEYS[:3]):
        entries.write_entry(key, VARIANT)
        os.utime(cache / f"{key}.variant", (age, age))
    monkeypatch.setattr(entries, "MAX_BYTES", sum(path.stat().st_size for path in cache.iterdir()))
    entries.read_entry(KEYS[0])
    entries.write_entry(KEYS[3], VARIANT)
    assert sorted(path.stem for path in cache.iterdir()) == [KEYS[0], KEYS[2], KEYS[3]]


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file")
    entries.write_entry(KEYS[0], VARIANT)
    assert entries.read_entry(KEYS[0]) is None and cache.read_text() == "a file"


def test_processes_that_write_one_entry_never_show_a_part_of_it(cache):
    entries.write_entry(KEYS[0], VARIANT)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        writes = [pool.submit(entries.write_entry, KEYS[0], VARIANT) for _ in range(60)]
        while not all(write.done() for write in writes):
            assert entries.read_entry(KEYS[0]).binary == VARIANT.binary
    assert [write.result() for write in writes] == [None] * 60 and len(list(cache.iterdir())) == 1
