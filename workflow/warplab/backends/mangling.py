"""C++ names as compilers spell them in PTX."""

import ctypes
from functools import cache
from typing import Any


@cache
def _demangler() -> Any:
    function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    function.restype = ctypes.c_char_p
    return function


def demangle(name: str) -> str:
    """A name that is not mangled stays as it is."""
    text = _demangler()(name.encode(), None, None, None) if name.startswith("_Z") else None
    return text.decode() if text else name
