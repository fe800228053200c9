"""Black's formula on the forward price, in float64. Puts are priced directly, without parity."""

from typing import Any

import numpy as np
from scipy.special import ndtr

CHUNK = 2**16  # Keeps the temporaries in cache.


def reference(inputs: dict[str, Any], params: dict[str, Any]) -> dict[str, np.ndarray]:
    rate, volatility = float(inputs["rate"]), float(inputs["volatility"])
    call, put = np.empty(inputs["call"].shape), np.empty(inputs["put"].shape)
    for start in range(0, call.size, CHUNK):
        part = slice(start, start + CHUNK)
        spot, strike, years = (inputs[name][part].astype(np.float64) for name in ("spot", "strike", "years"))
        growth = np.exp(rate * years)
        forward = spot * growth
        deviation = volatility * np.sqrt(years)
        moneyness = np.log(forward / strike) / deviation
        above, below = moneyness + deviation / 2, moneyness - deviation / 2
        call[part] = (forward * ndtr(above) - strike * ndtr(below)) / growth
        put[part] = (strike * ndtr(-below) - forward * ndtr(-above)) / growth
    return {"call": call, "put": put}
