"""The machine behind the interface of a device."""

import random
import time
from functools import cache, partial

import numpy as np
from support import fake_info
from warplab.backends import cuda_compiler
from warplab.backends.base import Device, Timing
from warplab.backends.machine_code import code_size
from warplab.rewrite.ptx.parser import parse_module

from ptx_machine import building, launching
from ptx_machine.memory import Pool
from ptx_machine.program import Program
from ptx_machine.variables import LoadedModule

_assemble = cache(cuda_compiler.assemble)


@cache
def _translated(ptx, name, in_lockstep):
    program = Program(ptx, name, in_lockstep)
    return program, building.entry_of(program.code)


def _bytes_of(array):
    return array.reshape(-1).view(np.uint8)


class PtxMachine(Device):
    """Runs each launch to its end at once, and a plan's lanes one after the other. Creating one skips without gcc.

    Threads take turns at backward branches and at volatile and atomic accesses. With a `seed` they switch at random,
    there and at any access to global or shared memory. `info` has fields that differ from `fake_info`'s.
    """

    builds_on_host = True

    def __init__(self, seed=None, *, resident_blocks=4, time_limit_s=30, **info):
        building.require_gcc()
        assert 1 <= resident_blocks <= building.MAX_RESIDENT_BLOCKS
        super().__init__(fake_info(**{"compute_units": 4, "last_cache_bytes": 1 << 16, **info}), lambda: None)
        self._random = None if seed is None else random.Random(seed)
        self._resident_blocks, self._time_limit_s = resident_blocks, time_limit_s
        self._pool, self._modules, self._launches = Pool(), {}, 0

    def compile(self, source, *, for_line_counts=False):
        return cuda_compiler.compile_source(source, self.info.architecture, for_line_counts=for_line_counts)

    def build(self, kernel):
        """PTX that a GPU would not take must not run here either."""
        _assemble(kernel, self.info.architecture)

    def unload(self, kernel):
        self._modules = {key: module for key, module in self._modules.items() if key[0] != kernel.code}

    def code_size(self, kernel):
        return code_size(_assemble(kernel, self.info.architecture), kernel.name)

    def compiled_ptx(self, kernel):
        return kernel.code

    def allocate(self, nbytes, view_offsets=()):
        return self._pool.allocate(nbytes)

    def pinned_array(self, nbytes):
        return np.empty(nbytes, np.uint8)

    def upload(self, buffer, array, offset_bytes=0):
        self._pool.view(buffer)[offset_bytes : offset_bytes + array.nbytes] = _bytes_of(array)

    def download(self, buffer, array, offset_bytes=0):
        _bytes_of(array)[:] = self._pool.view(buffer)[offset_bytes : offset_bytes + array.nbytes]

    def copy(self, target, source, nbytes):
        self._pool.view(target)[:nbytes] = self._pool.view(source)[:nbytes]

    def copy_in(self, plan, buffers):
        for launch in (launch for lane in plan for launch in lane):
            for symbol in launch.symbols:
                self._variable(launch, symbol)[:] = self._pool.view(buffers[symbol.buffer])[: symbol.nbytes]

    def copy_out(self, plan, buffers):
        for launch in (launch for lane in plan for launch in lane):
            for symbol in launch.symbols:
                if not symbol.is_constant:
                    self.upload(buffers[symbol.buffer], self._variable(launch, symbol))

    def enqueue(self, launch, buffers):
        self._run(launch, buffers)

    def bare_launch(self, launch, buffers):
        return partial(self.enqueue, launch, buffers)

    def finish(self):
        pass

    def time(self, plan, buffers, gate, each_launch=False):
        """The host's time. Nothing is queued, so the gate need not run."""
        times = [list(self._run_lane(lane, buffers)) for lane in plan]
        return Timing(sum(map(sum, times)), True, times[0] if each_launch else [])

    def _run_lane(self, lane, buffers):
        """Each kernel is a module of its own, so a variable that several may write is handed from one to the next."""
        holders = {}
        for launch in lane:
            for symbol in launch.symbols:
                if not symbol.is_constant and symbol.buffer in holders:
                    self._variable(launch, symbol)[:] = self._variable(*holders[symbol.buffer])
                holders[symbol.buffer] = (launch, symbol)
            started = time.perf_counter_ns()
            self.enqueue(launch, buffers)
            yield time.perf_counter_ns() - started

    def _module(self, launch):
        key = (launch.kernel.code, launch.symbols)
        if key not in self._modules:
            self.build(launch.kernel)
            self._modules[key] = LoadedModule(parse_module(launch.kernel.code), self._pool)
        return self._modules[key]

    def _variable(self, launch, symbol):
        return self._module(launch).view(symbol.name)[: symbol.nbytes]

    def _run(self, launch, buffers, **lockstep):
        """`lockstep` has the fields of a `Request` that make warps run an instruction at a time."""
        self.check_limits(launch)
        module = self._module(launch)
        program, entry = _translated(launch.kernel.code, launch.kernel.name, bool(lockstep))
        launching.check_fit(program, launch, self.info)
        parameters = launching.packed_arguments(program, launch, buffers)
        self._launches += 1
        launching.run(
            launch.kernel,
            entry=entry,
            grid=launch.geometry.grid,
            block=launch.geometry.block,
            pool=self._pool.contents,
            granule_bytes=self._pool.granule_bytes,
            pool_bytes=self._pool.used,
            constants=module.constants,
            constant_bytes=len(module.constants),
            parameters=parameters,
            parameter_bytes=len(parameters),
            variables=np.array([module.addresses[name] for name in program.linked], np.uint64),
            shared_bytes=program.shared_bytes(launch.local_bytes),
            dynamic_bytes=launch.local_bytes,
            sms=self.info.compute_units,
            resident_blocks=1 if lockstep else self._resident_blocks,
            number=self._launches,
            is_random=self._random is not None,
            seed=self._random.getrandbits(64) if self._random else 0,
            limit_ns=int(self._time_limit_s * 1e9),
            **lockstep,
        )
