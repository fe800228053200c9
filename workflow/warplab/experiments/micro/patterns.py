"""The orders in which a chase visits memory, as byte offsets. No offset comes twice."""

import numpy as np

NODE_BYTES = 8


def geometric(first: float, last: float, per_octave: float) -> list[float]:
    return (first * 2 ** np.arange(0, np.log2(last / first) + 1e-9, 1 / per_octave)).tolist()


def powers_of_two(first: int, last: int) -> list[int]:
    return [1 << power for power in range(first.bit_length() - 1, last.bit_length())]


def in_sequence(span: int, stride: int) -> np.ndarray:
    return np.arange(max(span // stride, 1), dtype=np.int64) * stride


def shuffled(span: int, stride: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(in_sequence(span, stride))


def scattered(span: int, stride: int, granule: int, rng: np.random.Generator) -> np.ndarray:
    """One node anywhere in each stride, so that the nodes reach every set of a cache whatever the stride."""
    starts = shuffled(span, stride, rng)
    return starts + rng.integers(stride // granule, size=len(starts)) * granule


def in_pairs(nodes: np.ndarray, distance: int) -> np.ndarray:
    """Each node, and then the one in the other half of its aligned block of twice `distance` bytes."""
    # Of two nodes in one block, the one that comes first stays.
    blocks, places = (nodes & ~distance) // int(np.gcd.reduce(nodes & ~distance) or 1), np.arange(len(nodes))
    first_place = np.full(blocks.max() + 1, len(nodes))
    np.minimum.at(first_place, blocks, places)
    firsts = nodes[first_place[blocks] == places]
    return np.column_stack([firsts, firsts ^ distance]).ravel()
