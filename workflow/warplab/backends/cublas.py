"""Times cuBLAS, as the yardstick for the tensor cores."""

import cupy
import numpy as np

from warplab.errors import Unsupported, WrongResult

_WARM_UP_ROUNDS = 3
_CHECKED_ROWS = 8


def time_half_product(index: int, matrix: np.ndarray, rounds: int) -> list[int]:
    """Nanoseconds of each product of a float16 matrix with the transpose of a copy, summed in float32."""
    with cupy.cuda.Device(index):
        left, right = cupy.asarray(matrix), cupy.asarray(matrix).T
        product = cupy.empty((len(matrix), len(matrix)), np.float16)
        # Back to back, so that the host's work for one product hides behind the one before.
        events = [cupy.cuda.Event() for _ in range(_WARM_UP_ROUNDS + rounds)]
        try:
            for event in events:
                cupy.dot(left, right, out=product)
                event.record()
        except (ImportError, RuntimeError) as error:
            raise Unsupported(f"cuBLAS cannot be loaded: {error}") from None
        corner = product[:_CHECKED_ROWS].get()[:, :_CHECKED_ROWS]
        rows = matrix[:_CHECKED_ROWS].astype(np.float64)
        if not np.allclose(corner, rows @ rows.T, rtol=1e-2, atol=0.1):
            raise WrongResult("cuBLAS's product is not the host's")
        timed = zip(events[_WARM_UP_ROUNDS - 1 :], events[_WARM_UP_ROUNDS:], strict=False)
        return [round(cupy.cuda.get_elapsed_time(*pair) * 1e6) for pair in timed]
