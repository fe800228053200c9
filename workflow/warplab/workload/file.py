"""A workload file, and the files that it names."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from warplab.errors import BadInput
from warplab.workload.git_sources import checkout
from warplab.workload.includes import with_imports, with_includes
from warplab.workload.model import Language, Source
from warplab.workload.spec import ArgumentSpec, LanguageSpec, LaunchSpec, SourceSpec, WorkloadSpec
from warplab.workload.textfile import read_yaml
from warplab.workload.validation import blaming, suggestion, validate

LANGUAGE_OF_SUFFIX: dict[str, Language] = {".cu": "cuda", ".cuh": "cuda", ".ptx": "cuda", ".cl": "opencl"}
# A language's section adds to these, and replaces every other key.
_MERGED_KEYS = ("defines", "params", "cpu_params", "structs")


def workload_file_in(folder: Path) -> Path | None:
    """Its workload.yaml, also as `.yml` and in any case."""
    found = [path for path in sorted(folder.glob("[wW]*")) if path.name.lower() in ("workload.yaml", "workload.yml")]
    if len(found) > 1:
        raise BadInput(f"{folder}: has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


class WorkloadFile:
    """Reading one is cheap: it makes no array, runs no code and fetches nothing."""

    def __init__(self, path: Path) -> None:
        self.path = (workload_file_in(path) or path / "workload.yaml") if path.is_dir() else path
        if self.path.suffix.lower() in LANGUAGE_OF_SUFFIX:
            raise BadInput(f"{path}: this is a kernel, not a workload file; `warplab new` drafts one from it")
        self._spec = validate(WorkloadSpec, read_yaml(self.path), self.path)
        default_name = self.path.resolve().parent.name if self.path.stem.lower() == "workload" else self.path.stem
        self.name = self._spec.name or default_name
        self.presets = self._spec.presets
        self._sources = self._sources_by_language()
        self.languages = tuple(self._sources)
        for language in self.languages:
            self._check(language)

    def _sources_by_language(self) -> dict[Language, SourceSpec]:
        sources: dict[Language, SourceSpec] = {}
        for source in self._spec.source:
            language = LANGUAGE_OF_SUFFIX.get(Path(source.path).suffix.lower())
            if language is None:
                raise BadInput(
                    f"{self.path}: source: '{source.path}' must end in {', '.join(LANGUAGE_OF_SUFFIX)}, "
                    "or stand under 'cuda' or 'opencl'"
                )
            if sources.setdefault(language, source) is not source:
                raise BadInput(f"{self.path}: source: more than one {language} source")
        for language in dict.fromkeys(LANGUAGE_OF_SUFFIX.values()):
            section = getattr(self._spec, language)
            if section and len(section.source) > 1:
                raise BadInput(f"{self.path}: {language}.source: more than one {language} source")
            if section and section.source:
                sources[language] = section.source[0]
            elif section and language not in sources:
                raise BadInput(f"{self.path}: {language}: there is no {language} source for these keys")
        if not sources:
            raise BadInput(f"{self.path}: source: this key is required")
        return sources

    def _check(self, language: Language) -> None:
        spec = self.spec(language)
        if self._sources[language].git is None:
            self.locate(self.key(language, "source"), self._sources[language].path)
        self.check_params(f"{self.path}: {self.key(language, 'cpu_params')}", spec.cpu_params)
        if spec.symbols and language == "opencl":
            raise BadInput(f"{self.path}: symbols: OpenCL's host cannot set a variable; put these under 'cuda'")

    def spec(self, language: Language) -> LanguageSpec:
        """The top-level keys, with those of the language's own section over them."""
        section: LanguageSpec | None = getattr(self._spec, language)
        if section is None:
            return self._spec
        changes = {key: getattr(section, key) for key in section.model_fields_set} | section.over(self._spec)
        changes |= {key: getattr(self._spec, key) | getattr(section, key) for key in _MERGED_KEYS}
        return self._spec.model_copy(update=changes)

    def key(self, language: Language, key: str) -> str:
        """Where a top-level key's value for this language stands in the file."""
        section = getattr(self._spec, language)
        field = {"global": "global_size", "for": "loop"}.get(key, key)
        return f"{language}.{key}" if section and field in section.model_fields_set else key

    @property
    def param_names(self) -> list[str]:
        specs = [self.spec(language) for language in self.languages]
        return list(dict.fromkeys(name for spec in specs for name in [*spec.params, *spec.sweep]))

    def check_params(self, where: str, names: Iterable[str]) -> None:
        """Only a param that the workload has can be replaced."""
        known = self.param_names
        for name in names:
            if name not in known:
                raise BadInput(f"{where}: '{name}' is not a param of {self.name}{suggestion(name, known)}")

    def locate(self, key: str, relative: str, folder: Path | None = None) -> Path:
        """`relative` may be written as on Windows, or start at `~`."""
        spellings = (relative, os.path.expanduser(relative.replace("\\", "/")))  # noqa: PTH111  (Path's can raise)
        paths = [(folder or self.path.parent) / spelling for spelling in spellings]
        # Path.exists raises on a name that is too long.
        if found := next(filter(os.path.exists, paths), None):
            return found
        beside = paths[1].parent.glob("*") if os.path.exists(paths[1].parent) else ()  # noqa: PTH110
        nearest = [path.name for path in beside if path.name.lower() == paths[1].name.lower()]
        raise BadInput(f"{self.path}: {key}: {paths[0]} does not exist{suggestion(paths[1].name, nearest)}")

    def source(self, language: Language, extra_options: Sequence[str] = ()) -> Source:
        """With no kernel's name, and only the defines that are options. A source in git is fetched, once."""
        spec, given, key = self.spec(language), self._sources[language], self.key(language, "source")
        root = None
        if given.git and given.commit:
            with blaming(self.path, key):
                root = checkout(given.git, given.commit, self.path.parent)
        preludes = [
            self.locate(self.key(language, "prelude"), name, root if root and (root / name).is_file() else None)
            for name in spec.prelude
        ]
        include_dirs = [self.locate(self.key(language, "include_dirs"), folder) for folder in spec.include_dirs]
        include_dirs += [self.locate(f"{key}.include_dirs", folder, root) for folder in given.include_dirs]
        defines, options = {}, []
        with blaming(self.path, self.key(language, "options")):
            texts = [*getattr(spec.options, language), *extra_options]
            words = iter([word for text in texts for word in shlex.split(text)])
        # The editors need defines and include folders, however they were given.
        for word in words:
            if word.startswith("-D"):
                name, has_value, value = (word[2:] or next(words, "")).partition("=")
                defines[name] = value if has_value else "1"
            elif word.startswith("-I"):
                include_dirs.append(self.locate(self.key(language, "options"), word[2:] or next(words, "")))
            else:
                options.append(word)
        folders = tuple(dict.fromkeys([*include_dirs, *(prelude.parent for prelude in preludes)]))
        path = self.locate(key, given.path, root)
        return Source(path, language, "", tuple(defines.items()), folders, tuple(options), tuple(preludes))

    def files_used(self, language: Language, *, with_reference: bool = False) -> list[Path]:
        """Every file that decides what the workload launches in this language."""
        if language not in self.languages:
            return [self.path]
        spec = self.spec(language)
        paths = [self.path, *with_includes(self.source(language))]
        for key in ["generator", *["reference"] * with_reference]:
            if script := getattr(spec, key):
                paths += with_imports(self.locate(self.key(language, key), script))
        arguments = [*spec.arrays, *spec.symbols, *_arguments_in(spec)]
        paths += [self.locate(f"{arg.name}: file", arg.file) for arg in arguments if arg.file]
        return list(dict.fromkeys(paths))


def _arguments_in(launch: LaunchSpec) -> Iterator[ArgumentSpec]:
    yield from launch.args or []
    for inner in launch.launches or []:
        yield from _arguments_in(inner)
