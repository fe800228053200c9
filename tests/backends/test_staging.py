from pathlib import Path

from warplab.backends.staging import follow_line_directives, line_directive, stage_sources, with_user_paths
from warplab.workload.model import Source


def test_messages_of_a_compiler_that_ignores_line_directives_get_the_users_lines(tmp_path):
    (tmp_path / "k.cl").write_text('#include "h.h"')
    (tmp_path / "h.h").write_text("one\ntwo")
    staged = stage_sources(Source(tmp_path / "k.cl", "opencl", "k"), tmp_path / "staged")
    text = f"#define A 1\n{line_directive(Path('my é/k.cl'))}\nfirst\nsecond"
    log = f"<kernel>:4:1: error: x\n{staged.include_dirs[0]}/h.h:3:1: error: y"
    assert (
        with_user_paths(follow_line_directives(log, text)) == f"my é/k.cl:2:1: error: x\n{tmp_path}/h.h:2:1: error: y"
    )
