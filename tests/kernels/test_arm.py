"""Our hand-written LLVM, lowered for ARM. The code is compiled, not run."""

import numba
import numpy as np
import pytest
from llvmlite import binding

from alsoliked.kernels.formulas import call_at
from alsoliked.kernels.lanes import (
    larger,
    load,
    lowest_bit,
    mask_of,
    spread,
    spread_int32,
    store,
    total,
)
from alsoliked.kernels.numba_internals import known_options
from alsoliked.kernels.pairs import WITH_ALL, add_four, adder, prefetch
from alsoliked.kernels.views import viewed

add_pair = adder(WITH_ALL)


def every_intrinsic(sums, a, b, at):
    prefetch(sums, at)
    add_pair(sums, np.uint64(at), a, b)
    call_at(at, at, sums, sums, sums, sums, sums)
    lanes = (load(sums, at) * spread(a) + load(sums, 0) - spread(b)) / spread(a)
    store(sums, at, lanes)
    add_four(sums, viewed(sums, np.uint16), sums, np.uint64(at), a)
    bits, bar = load(viewed(sums, np.int32), 0), spread_int32(at)
    return total(lanes) + total(larger(bits >> bar, bits ^ bar)) + lowest_bit(mask_of(bits > bar))


@pytest.fixture(scope="module")
def code():
    options = known_options(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
    compiled = numba.njit(error_model="numpy", **options)(every_intrinsic)
    compiled.compile(numba.float32(numba.float32[::1], numba.float32, numba.float32, numba.int64))
    return compiled.inspect_llvm(compiled.signatures[0])


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin"])
def test_the_intrinsics_become_neon_instructions(code, triple):
    assert "llvm.x86" not in code
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(triple).create_target_machine()
    module = binding.parse_assembly(code)
    module.triple, module.data_layout = triple, str(machine.target_data)
    assembly = machine.emit_assembly(module)
    for instruction in ("fmla", "fdiv", "faddp", "prfm", "blr", "smax", "cmgt", ".4s"):
        assert instruction in assembly
