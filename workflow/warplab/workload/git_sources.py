"""Fetches a pinned commit, so that a study need not hold a copy of other people's code."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

# Beside the workload file: compute nodes see it there, and no result names a home directory.
_CACHE_FOLDER = ".warplab-sources"
_TIME_LIMIT_S = 600


def checkout(url: str, commit: str, folder: Path) -> Path:
    """The commit's files. Raises ValueError if they are not there yet and cannot be fetched."""
    if not re.fullmatch(r"[0-9a-fA-F]{40}", commit):
        raise ValueError(f"commit: '{commit}' is not a full commit id of 40 digits; a branch or a tag can move")
    cache = folder / _CACHE_FOLDER
    tree = cache / commit.lower()
    if tree.is_dir():
        return tree
    location = str((folder / url).resolve()) if (folder / url).is_dir() else url
    try:
        cache.mkdir(exist_ok=True)
        (cache / ".gitignore").write_text("*\n")
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _fetch(location, commit, Path(scratch))
            # Another job may have been quicker.
            if not tree.is_dir():
                Path(scratch, "tree").rename(tree)
    except (OSError, subprocess.TimeoutExpired) as error:
        if not tree.is_dir():
            raise ValueError(f"git: cannot fetch {url}: {error}") from None
    return tree


def _fetch(url: str, commit: str, scratch: Path) -> None:
    environment = os.environ | {
        "GIT_DIR": str(scratch.resolve() / "git"),
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
        "GIT_TERMINAL_PROMPT": "0",
    }

    def git(*args: str) -> str | None:
        """Git's complaint, if it failed."""
        result = subprocess.run(["git", *args], env=environment, capture_output=True, text=True, timeout=_TIME_LIMIT_S)
        return " ".join(result.stderr.split()) if result.returncode else None

    git("init", "--quiet", "--bare")
    # Not every server hands out a single commit.
    if git("fetch", "--depth=1", "--", url, commit) and (complaint := git("fetch", "--", url, "+refs/*:refs/all/*")):
        raise ValueError(f"git: cannot fetch {url}: {complaint}")
    (scratch / "tree").mkdir()
    if git(f"--work-tree={scratch / 'tree'}", "checkout", commit, "--", "."):
        raise ValueError(f"commit: {url} has no commit {commit}")
