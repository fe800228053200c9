"""Bundles a study for artifact review."""

import importlib.metadata
import json
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from warplab.errors import BadInput
from warplab.publish.scrub import FREE_TEXT, OUTSIDE, Scrubber, codec_of
from warplab.results.files import writing
from warplab.results.layout import PUBLISHED, RESULTS
from warplab.results.provenance import file_hashes
from warplab.results.records import read_record
from warplab.results.tables import read_table, write_table

# The author's results go here, where the reviewer's run neither overwrites them nor takes them for its own.
SUBMITTED = "submitted"
# Only these are taken: a study's folder may hold anything.
_STUDY_PARTS = ("Snakefile", "config", "kernels", "profiles", f"{RESULTS}/{PUBLISHED}")
_SOFTWARE_PARTS = ("workflow", "locks", "environment.yml", "pyproject.toml", "hatch_build.py", "reproduce")
_OTHER_PARTS = ("README.md", "LICENSE", "CITATION.cff")
_LEFT_OUT = re.compile(r"\..*|__pycache__|logs|.*\.(pyc|aux|log|out)|.*~")
_MAX_TEXT_BYTES = 16 << 20
_README = Path(__file__).with_name("artifact.md")


class Export(NamedTuple):
    files: int
    warnings: list[str]


def export_study(study: Path, archive: Path, hosts: Iterable[str] = ()) -> Export:
    if archive.suffix != ".zip":
        raise BadInput(f"{archive}: an export is a zip file; end its name with .zip")
    if archive.exists():
        raise BadInput(f"{archive} is there already; delete it or choose another name")
    if not (study / "results/summary.txt").is_file():
        raise BadInput(f"{study}: no finished run here (results/summary.txt is missing); run the workflow first")
    scrubber, warnings = Scrubber(study, hosts), []
    files = {
        path.relative_to(study): path
        for part in (*_STUDY_PARTS, *_SOFTWARE_PARTS, *_OTHER_PARTS)
        for path in _files(study / part)
    }
    for own in sorted((study / RESULTS).iterdir()):
        for path in _files(own) if own.name not in (PUBLISHED, "report") else ():
            files[SUBMITTED / path.relative_to(study / RESULTS)] = path
    for source, digests in _measured_sources(study).items():
        if not (study / source).is_file():
            warnings.append(f"{source} was measured, and is gone")
            continue
        files[scrubber.place(source)] = study / source
        if digests != set(file_hashes([study / source]).values()):
            warnings.append(f"{source} has changed since it was measured; run the workflow again")
    try:
        with writing(archive) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as bundle:
            for name, path in sorted(files.items()):
                if path.resolve() != archive.resolve():
                    warnings += _add(bundle, Path(archive.stem), name, path, scrubber)
            _write(bundle, Path(archive.stem, "versions.txt"), _versions().encode())
            _write(bundle, Path(archive.stem, "ARTIFACT.md"), _README.read_bytes())
            return Export(len(bundle.filelist), warnings)
    except OSError as error:
        raise BadInput(f"{error.filename or archive}: {error.strerror}") from None


def _files(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, but not in circles."""
    if path.is_file() and not _LEFT_OUT.fullmatch(path.name):
        yield path
    elif path.is_dir() and not _LEFT_OUT.fullmatch(path.name) and path.resolve() not in above:
        for own in sorted(path.iterdir()):
            yield from _files(own, (*above, path.resolve()))


def _measured_sources(study: Path) -> dict[Path, set[str]]:
    """With the hashes that they had. An installed warplab's own kernels come with it."""
    sources: dict[Path, set[str]] = {}
    for raw in sorted(study.glob("results/*/raw/*/[!.]*.json")):
        for name, digest in read_record(raw).provenance.get("sources", {}).items():
            if "_bundled" not in Path(name).parts:
                sources.setdefault(Path(name), set()).add(digest)
    return sources


def _add(bundle: zipfile.ZipFile, top: Path, name: Path, path: Path, scrubber: Scrubber) -> Iterator[str]:
    """Yields what the author should know of this file."""
    is_result = name.parts[0] in (SUBMITTED, "results")
    if not is_result and path.stat().st_size > _MAX_TEXT_BYTES:
        with path.open("rb") as source, bundle.open(_entry(top / name), "w", force_zip64=True) as member:
            member.writelines(iter(lambda: source.read(1 << 20), b""))
        return
    content = original = path.read_bytes()
    if is_result:
        content = _clean_result(path, original, scrubber)
    elif name.parts[:2] != ("workflow", "warplab"):
        content = _clean_source(name, original, scrubber)
        if content != original and name.parts[0] != "config":
            yield f"{name} had a path or a host's name replaced, so its hash is no longer the recorded one"
        if scrubber.finds(content):
            yield f"{name} seems to name this host or a home folder where that cannot be replaced: look at it"
    _write(bundle, top / name, content, bool(path.stat().st_mode & 0o100))


def _clean_source(name: Path, content: bytes, scrubber: Scrubber) -> bytes:
    codec = codec_of(content)
    if "\0" in (text := content.decode(*codec)):
        return content
    if name.parts[0] == "config":
        # Workloads that lie outside the study have moved into it.
        outside = r"(?<![\w./-])(?:\.\.|/[^/\s]+)/[^\n,\[\]'\"#]*\.ya?ml"
        text = re.sub(outside, lambda found: str(scrubber.place(Path(found[0]))), text)
    base = name.parent if name.parts[0] in ("kernels", OUTSIDE) else Path()
    return scrubber.source(text, name.suffix, base).encode(*codec)


def _clean_result(path: Path, content: bytes, scrubber: Scrubber) -> bytes:
    if path.suffix == ".json":
        stored = json.loads(content)
        clean = scrubber.tree(stored)
        return content if clean == stored else json.dumps(clean, separators=(",", ":")).encode()
    if path.suffix == ".parquet" or (path.suffix == ".csv" and path.with_suffix(".parquet").exists()):
        is_plain = path.suffix == ".csv" and not scrubber.finds(content)
        return content if is_plain else _clean_table(path, scrubber)
    if path.suffix in (".csv", ".tex", ".txt", ".html"):
        return (scrubber.words if path.name == "summary.txt" else scrubber.paths)(content.decode()).encode()
    return content


def _clean_table(path: Path, scrubber: Scrubber) -> bytes:
    table = read_table(path.with_suffix(".parquet"))
    attrs, table.attrs = scrubber.tree(table.attrs), {}
    for column in table.columns[table.dtypes == "string"]:
        change = scrubber.words if column in FREE_TEXT else scrubber.paths
        if changed := {text: new for text in table[column].dropna().unique() if (new := change(text)) != text}:
            table[column] = table[column].replace(changed)
    table.attrs = attrs
    with tempfile.TemporaryDirectory() as scratch:
        write_table(Path(scratch), path.stem, table, with_csv=path.suffix == ".csv")
        return Path(scratch, path.name).read_bytes()


def _versions() -> str:
    """Names and versions only: `pip freeze` would tell where each came from."""
    pins = {f"{own.name}=={own.version}" for own in importlib.metadata.distributions() if own.name}
    return "".join(f"{pin}\n" for pin in sorted(pins, key=str.lower))


def _entry(name: Path, is_executable: bool = False) -> zipfile.ZipInfo:
    """With no owner and no time."""
    entry = zipfile.ZipInfo(str(name))
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, (0o100755 if is_executable else 0o100644) << 16
    return entry


def _write(bundle: zipfile.ZipFile, name: Path, content: bytes, is_executable: bool = False) -> None:
    bundle.writestr(_entry(name, is_executable), content)
