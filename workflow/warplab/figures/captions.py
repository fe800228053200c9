"""What each figure shows. Rendering adds the device, and the notes that were made while drawing."""

_INTERVALS = "Medians with 95% intervals."
_RATIOS = "Bars are 95% bootstrap intervals within one run, often hidden by their dot; the line at 1 is no change."
_CELLS = "Gains are blue, and losses yellow and slanted."

CAPTIONS = {
    "run": f"The time of each unmodified kernel, and its ratio to a second build of itself. {_INTERVALS}",
    "micro_latency": "Latency of a dependent load against the working set of a pointer chase. Rings are the inferred "
    f"capacities, and stars were taken on a throttled or shared device. {_INTERVALS}",
    "micro_bandwidth": f"Memory bandwidth of streaming kernels. {_INTERVALS}",
    "micro_model": "The memory hierarchy as inferred from the microbenchmarks, from the cores outwards.",
    "micro_instructions": "Latency and throughput of each operation, as medians.",
    "micro_paths": f"Latency along each path to memory. Dashed vertical lines are the inferred edges. {_INTERVALS}",
    "micro_strides": f"Latency around the capacity of each first-level cache, for several strides. {_INTERVALS}",
    "micro_scaling": "Throughput of one SM against its warps, for several numbers of independent chains in a thread "
    f"(ILP). {_INTERVALS}",
    "micro_cores": f"Costs and limits inside an SM, and of transfers between host and device. {_INTERVALS}",
    "micro_partitions": f"L2 latency as each SM sees it, which shows the cache's partitions. {_INTERVALS}",
    "micro_apis": "One GPU through both APIs: the latency curves, and the ratio of each value that both measured.",
    "specialize": "Speedup of a kernel compiled for the arguments and geometry of its launch, over the original. "
    f"Compiling is not counted. {_RATIOS}",
    "specialize_ablation": f"Speedup over the original as transformations are added from left to right. {_CELLS}",
    "specialize_code": "Registers and instructions in the machine code, before and after specializing.",
    "specialize_compile": "Time to compile the best variant, and the launches after which its gain has paid for "
    "that. A kernel that gains nothing has no dot on the right.",
    "specialize_program": "Time of a whole program, compiling included, against its launches: with the generic "
    "kernel, always specializing, and the adaptive launcher.",
    "fuse": "Speedup of the best fused kernel over the best way to run the same kernels unfused, with no fallback "
    f"where it loses. {_RATIOS}",
    "fuse_strategies": "Speedup of each way to run a pair over its best unfused baseline. From the left: baselines, "
    f"controls, fusions, the best fusion, and fusion of specialized kernels. {_CELLS}",
    "fuse_search": "Speedup of each candidate in the search against its split of the threads at the start, for pairs "
    "from the greatest gain to the least. These are the search's own few samples.",
    "fuse_ratios": f"Speedup of fusion against the ratio of the two kernels' times alone. {_RATIOS}",
    "fuse_resources": "Registers and occupancy of each pair, alone and fused, and the share of the speedup that the "
    "device's resources allow which the best fusion reaches.",
    "trace": f"Slowdown of a kernel from exact counts of its basic blocks. {_RATIOS}",
    "trace_modes": "Cost of each design of tracing: the kernel's slowdown, and all passes, copies and decoding over "
    "one untraced launch. Numbers are geometric means.",
    "trace_occupancy": "Running warps per SM during each kernel, from its timeline.",
    "trace_heat": "Where in each argument a kernel's accesses to global memory begin.",
    "check_costs": "Slowdown of a kernel under each of warplab's checks, and under other checkers where they ran. "
    f"{_RATIOS}",
    "profile_roofline": "Each kernel's rate of operations against its operations for each byte of footprint, under "
    "the device's ceilings. A marker's shape is what bounds the kernel.",
    "sweep": f"Each swept workload against its params. {_INTERVALS}",
    "devices": "The headline ratios on each device and API. Ticks are workloads, and diamonds and numbers their "
    "geometric mean. Devices may differ in their workloads and problem sizes.",
    "devices_specialize": f"Speedup from specializing for the launch, on each device and API. {_RATIOS}",
    "devices_fuse": f"Speedup of fusion over the best unfused baseline, on each device and API. {_RATIOS}",
    "devices_trace": f"Slowdown from counting basic blocks, on each device and API. {_RATIOS}",
    "devices_latency": f"Latency of a dependent load against the working set, on each device. {_INTERVALS}",
    "devices_apis": "Time of each unmodified kernel in OpenCL over its time in CUDA, on the same GPU. Bars span the "
    "two medians' 95% intervals; the line at 1 is equal time.",
}
