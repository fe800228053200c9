"""What a workload of several launches reports beside its total."""

from collections import Counter
from collections.abc import Mapping

from warplab.backends.base import Plan
from warplab.experiments.task import Outcome, ok
from warplab.measure.bench import Bench
from warplab.measure.statistics import ratio


def add_kernel_rows(outcome: Outcome, table: str, bench: Bench, plans: Mapping[str, Plan]) -> None:
    """A row for each kernel in each plan, the first of which is the original. Timing each launch adds to the total."""
    original, (lane,) = next(iter(plans.items()))
    if len(lane) == 1:
        return
    samples = bench.time(plans, by_kernel=True)
    outcome.samples += samples.rows("kernels")
    outcome.tables[table] = [
        {
            "variant": variant,
            "kernel": kernel,
            "launches": count,
            **ratio(*(samples.elapsed_ns[f"{name}: {kernel}"] for name in (variant, original))).columns(
                "relative_time"
            ),
            **samples.columns(f"{variant}: {kernel}"),
            **ok(bench.warnings),
        }
        for variant in plans
        for kernel, count in Counter(launch.kernel.source.kernel for launch in lane).items()
    ]
