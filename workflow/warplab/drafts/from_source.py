"""Outlines a kernel from its file, with the compilers that need no device."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warplab.backends.base import Kernel
from warplab.backends.declarations import declared_parameters, without_comments
from warplab.drafts.from_ptx import outline_ptx
from warplab.drafts.outline import BLOCK_NAME, Outline
from warplab.errors import BadInput, BuildError, Refusal
from warplab.rewrite.clc.editor import ClcEditor
from warplab.rewrite.clc.preprocess import preprocess
from warplab.rewrite.cxx.names import named_numbers
from warplab.rewrite.cxx.text import Definition, Text
from warplab.rewrite.ranges import evaluate
from warplab.rewrite.words import closing, split
from warplab.workload.includes import with_includes
from warplab.workload.model import Source
from warplab.workload.params import split_arguments
from warplab.workload.textfile import read_text
from warplab.workload.validation import suggestion

# Any device is taken to have these.
_OPENCL_MACROS = {"__OPENCL_VERSION__": "120", "__OPENCL_C_VERSION__": "120", "cl_khr_fp64": "1"}
_MISSING_MACRO = re.compile(r"""(undeclared identifier|unknown type name|identifier) ['"]([A-Z][A-Z\d_]*)['"]""")
_TYPE_NAME = re.compile(r"T$|.*(TYPE|REAL|FLOAT|_T$)")
_CUDA_KERNEL = re.compile(r"__global__ [^;{]*?(\w+) \([^()]*\) \{")
_LATE_ATTRIBUTE = re.compile(r"\b(\w+ \([^()]*\)) (__attribute__ [^{;]*\))(?= \{)")
_MAX_GUESSED_MACROS = 16
_SMALL_NUMBER, _BLOCK_THREADS = "16", "256"


def outline(source: Source) -> Outline:
    """With no kernel named, of the file's first. A macro that the host would have to define is given a value."""
    read = _ptx if source.path.suffix.lower() == ".ptx" else _cuda if source.language == "cuda" else _opencl
    guessed: dict[str, str] = {}
    while True:
        try:
            found = read(replace(source, defines=(*source.defines, *guessed.items())))
        except (BuildError, Refusal) as error:
            more = {name: value for name, value in _missing(source, str(error)) if name not in dict(source.defines)}
            if more.keys() <= guessed.keys() or len(guessed) >= _MAX_GUESSED_MACROS:
                raise BadInput(f"{error}\n--define and --include give what the file takes from its host") from None
            guessed |= more
            continue
        # A side of a tile would be too few threads for a block of one axis.
        blocks = {name: _BLOCK_THREADS for name in guessed if found.axes == 1 and BLOCK_NAME.fullmatch(name)}
        if blocks.items() <= guessed.items():
            return found
        guessed |= blocks


def _missing(source: Source, message: str) -> Iterator[tuple[str, str]]:
    """The macros that a compiler's message is about, each with a value to try."""
    for complaint, name in _MISSING_MACRO.findall(message):
        yield name, "float" if "type" in complaint or _TYPE_NAME.match(name) else _SMALL_NUMBER
    if re.search("(?i)by zero", message):
        code = without_comments("\n".join(map(read_text, with_includes(source))))
        conditions = " ".join(re.findall(r"#\s*if\s.*[/%].*", code))
        for name in re.findall(r"\b[A-Z][A-Z\d_]*\b", conditions):
            if not re.search(rf"#\s*define\s+{name}\b", code):
                yield name, _SMALL_NUMBER


def _choose(source: Source, kernels: Sequence[str]) -> tuple[str, list[str]]:
    """The kernel, and the others."""
    if not kernels:
        raise BadInput(f"{source.path}: found no kernel in this file")
    if source.kernel and source.kernel not in kernels:
        raise BadInput(f"--kernel: {source.path} has no '{source.kernel}'{suggestion(source.kernel, kernels)}")
    chosen = source.kernel or kernels[0]
    return chosen, [name for name in kernels if name != chosen]


def _ptx(source: Source) -> Outline:
    code = read_text(source.path)
    name, others = _choose(source, re.findall(r"\.entry\s+([\w$]+)", without_comments(code)))
    return replace(outline_ptx(Kernel(code, name, replace(source, kernel=name))), others=others)


def _kernels_in(text: Text, *marks: str) -> list[Definition]:
    return [own for own in text.definitions() if set(marks).intersection(text.words[own.head.start : own.head.stop])]


def _opencl(source: Source) -> Outline:
    def macros(names: Sequence[str], _options: tuple[str, ...]) -> dict[str, str]:
        return {name: _OPENCL_MACROS[name] for name in names if name in _OPENCL_MACROS}

    code = read_text(source.path)
    tokens = preprocess(Kernel(code, "", source), macros)
    spelled = " ".join(token.text for token in tokens if not token.is_pragma)
    text = Text({source.path: _LATE_ATTRIBUTE.sub(r"\2 \1", spelled)})
    kernels = {own.name: own for own in _kernels_in(text, "kernel", "__kernel")}
    name, others = _choose(source, list(kernels))
    source, own, words = replace(source, kernel=name), kernels[name], text.words
    editor = ClcEditor(Kernel(code, name, source), None, macros)
    numbers = named_numbers(text, source, own)
    required = [
        evaluate(words[size.start : size.stop], numbers).constant or 1
        for index in own.head
        if words[index] == "reqd_work_group_size"
        for size in split(words, index + 1, ",")
    ]
    # Helper functions may ask for ids too.
    foreign = {index for other in others for index in range(kernels[other].open_brace, kernels[other].close_brace)}
    reached = " ".join(word for index, word in enumerate(words) if index not in foreign)
    axes = max(map(int, re.findall(r"get_(?:global|local|group)_id \( ([012])", reached)), default=0) + 1
    names = [name or f"arg{index}" for index, name in enumerate(editor.parameter_names())]
    parameters = dict(zip(names, editor.parameters(), strict=True))
    body = words[own.open_brace : own.close_brace + 1]
    return Outline(source, parameters, axes, others, required, words=body, numbers=numbers)


def _cuda(source: Source) -> Outline:
    try:
        from warplab.backends.cuda_compiler import compile_source
    except ImportError:
        raise BadInput(f"{source.path}: reading CUDA needs a CUDA extra, or `./reproduce setup --cuda 13`") from None

    files = {path: read_text(path) for path in with_includes(source)}
    text = Text(files)
    kernels = {_with_namespaces(text, own): own for own in _kernels_in(text, "__global__")}
    plain, is_instance, _ = source.kernel.partition("<")
    # One that a macro makes is left for the compiler to find.
    # The arms of an `#if` can leave a definition's braces unpaired.
    listed = list(kernels) or _CUDA_KERNEL.findall(" ".join(text.words))
    name = plain.strip() or _choose(source, listed)[0]
    own, others = kernels.get(name), [other for other in listed if other != name]
    if not is_instance:
        source = replace(source, kernel=name + (_template_arguments(text, own) if own else ""))
    found = replace(outline_ptx(compile_source(source, "sm_90")), others=others)
    names = [name for _, name in declared_parameters("\n".join(files.values()), source.kernel) or []]
    if len(set(names)) == len(found.parameters):
        found = replace(found, parameters=dict(zip(names, found.parameters.values(), strict=True)))
    if own is None:
        return found
    body = text.words[own.open_brace : own.close_brace + 1]
    return replace(found, words=body, numbers=named_numbers(text, source, own))


def _with_namespaces(text: Text, kernel: Definition) -> str:
    words, scopes = text.words, []
    for index in (index for index in range(kernel.head.start) if words[index] == "namespace"):
        end = next(later for later in range(index, len(words)) if words[later] in ("{", ";"))
        if words[end] == "{" and end > index + 1 and closing(words, end) > kernel.open_brace:
            scopes.append("".join(words[index + 1 : end]))
    return "::".join([*scopes, kernel.name])


def _template_arguments(text: Text, kernel: Definition) -> str:
    """Values for those with no default, in brackets."""
    template = re.search(r"\btemplate < (.*) >", " ".join(text.words[kernel.head.start : kernel.head.stop]))
    if template is None:
        return ""
    values = {"typename": "float", "class": "float", "bool": "true"}
    guesses = [
        values.get(declared.split()[0], _BLOCK_THREADS if BLOCK_NAME.fullmatch(declared.split()[-1]) else _SMALL_NUMBER)
        for declared in split_arguments(template[1])
        if "=" not in declared
    ]
    return f"<{', '.join(guesses)}>"
