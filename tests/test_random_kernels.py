"""A few random kernels through each tool. `python -m random_kernels` tries many."""

import pytest
from random_kernels.kernels import RandomKernel
from random_kernels.trials import FAULTS, TRIALS

# Their kernels have barriers in helpers.
SEEDS = (17, 21, 43)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("trial", TRIALS)
def test_each_tool_agrees_with_python(any_device, tmp_path, trial, seed):
    TRIALS[trial](seed, any_device, tmp_path)


def test_the_seeds_reach_a_fault_of_each_kind():
    reached = [RandomKernel(seed, FAULTS[seed % len(FAULTS)]).expected().findings for seed in SEEDS]
    assert {kind for findings in reached for kind, _ in findings} == set(FAULTS)
