"""A CUDA device that runs real PTX on the CPU: translated to C and built by gcc, with a fiber for each thread."""

from ptx_machine.declarations import UnknownPtx
from ptx_machine.device import PtxMachine

__all__ = ["PtxMachine", "UnknownPtx"]
