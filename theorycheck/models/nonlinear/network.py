"""A neural network with one hidden layer, Σ_h a_h tanh(w_h'x + b_h), on fixed inputs x."""

import numpy as np
from scipy.linalg import block_diag

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.models.forward import ForwardMap, PullBack

INPUT_SIZE = 2
UNIT_SIZE = INPUT_SIZE + 2  # w, b and a
GAIN, SPREAD = 3.0, 0.6  # of the teacher's units: their steepness, and how far from the origin they switch
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def input_grid(side: int) -> Array:
    """One row per input: an even grid on [-1, 1]², and a column of ones for the biases."""
    ticks = np.linspace(-1, 1, side)
    return np.column_stack([np.repeat(ticks, side), np.tile(ticks, side), np.ones(side**2)])


def teacher(units: int) -> Array:
    """One row (w, b, a) per unit. They face different ways, so no two are equal or opposite, and none is switched off.

    That makes the teacher an isolated maximum of E L. It is one of 2^units units! that give the same function.
    """
    angles = GOLDEN_ANGLE * np.arange(units)
    offsets = SPREAD * np.sqrt((np.arange(units) + 1 / 2) / units)
    return np.column_stack(
        [GAIN * np.cos(angles), GAIN * np.sin(angles), -GAIN * offsets, (-1.0) ** np.arange(units) / np.sqrt(units)]
    )


def activations(inputs: Array, units: Array) -> Array:
    """[..., unit, input], for `units` as [..., unit, (w, b, a)]."""
    return np.tanh(units[..., :-1] @ inputs.T)


class Network(ForwardMap):
    """From all the weights to the outputs. These are divided by √inputs, so that n counts observations over all inputs.

    Fits set out from the weights `start`, and so find the mode that has their order and signs of units.
    """

    def __init__(self, inputs: Array, start: Array) -> None:
        if start.ndim != 2 or start.shape[1] != inputs.shape[1] + 1:
            raise InputError(f"start has shape {start.shape}, but needs a row of {inputs.shape[1] + 1} for each unit")
        self.inputs, self.start, self._shape = inputs, start.ravel(), start.shape
        parts = [*(f"w{axis + 1}" for axis in range(inputs.shape[1] - 1)), "b", "a"]
        self.names = [f"{part}[{unit}]" for unit in range(len(start)) for part in parts]
        self.measurements, self.entries = len(inputs), 4 * len(inputs) * len(start)
        self.scale = len(inputs) ** -0.5

    def units(self, points: Array) -> Array:
        return points.reshape(points.shape[:-1] + self._shape)

    def output(self, units: Array, hidden: Array) -> Array:
        return self.scale * (units[..., None, :, -1] @ hidden)[..., 0, :]

    def linearise(self, points: Array) -> tuple[Array, PullBack]:
        units = self.units(points)
        hidden = activations(self.inputs, units)

        def pull_back(weights: Array) -> Array:
            inner = units[..., -1:] * (((1 - hidden**2) * weights[:, None]) @ self.inputs)
            return self.scale * np.concatenate([inner, hidden @ weights[..., None]], axis=-1).reshape(points.shape)

        return self.output(units, hidden), pull_back

    def expand(self, point: Array) -> _Expansion:
        return _Expansion(self, self.units(point))


class _Expansion:
    def __init__(self, network: Network, units: Array) -> None:
        self._network, self._units, self._hidden = network, units, activations(network.inputs, units)
        self._slopes = 1 - self._hidden**2
        self.value = network.output(units, self._hidden)
        inner = (units[:, -1:] * self._slopes).T[..., None] * network.inputs[:, None]
        by_unit = np.concatenate([inner, self._hidden.T[..., None]], axis=-1)
        self.jacobian: Array = network.scale * by_unit.reshape(network.measurements, -1)

    def curvature(self, weights: Array) -> Array:
        """The units do not interact, so each has a block of its own."""
        inputs, (count, size) = self._network.inputs, self._units.shape
        slopes = self._network.scale * weights * self._slopes
        blocks = np.zeros((count, size, size))
        blocks[:, :-1, :-1] = (-2 * self._units[:, -1:] * self._hidden * slopes)[:, None] * inputs.T @ inputs
        blocks[:, -1, :-1] = blocks[:, :-1, -1] = slopes @ inputs
        return block_diag(*blocks)

    def increment(self, steps: Array) -> Array:
        return self._network.in_batches(self._increment, steps)

    def _increment(self, steps: Array) -> Array:
        """tanh(s + t) - tanh s = (1 - tanh s tanh(s + t)) tanh t."""
        network, changes = self._network, self._network.units(steps)
        moved = activations(network.inputs, self._units + changes)
        rises = (1 - self._hidden * moved) * activations(network.inputs, changes)
        return network.output(changes, moved) + network.output(self._units, rises)
