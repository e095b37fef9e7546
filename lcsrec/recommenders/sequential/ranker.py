"""A network with one hidden layer, trained by softmax to find the answer in a shortlist."""

from typing import NamedTuple

import numpy as np

from lcsrec._core.numeric import ratio
from lcsrec._core.parallel import Block, Workers
from lcsrec._kernels import _fading
from lcsrec._types import Array, Floats
from lcsrec.recommenders.sequential.cases import Cases

LEAST_CASES = 100  # measured: so few already train a ranker that beats the blend
_EPOCHS = 8
_BATCH = 64
_RATE = 0.01
_DECAY = 0.02
_FARTHEST = 10  # standard deviations; an input unlike any in training counts as this far out


class Scaler(NamedTuple):
    """To a mean of 0 and a deviation of 1. An input that never varied in training becomes 0."""

    means: Floats
    scales: Floats

    @classmethod
    def of(cls, sample: Floats) -> Scaler:
        means, deviations = sample.mean(axis=0, dtype=float), sample.std(axis=0, dtype=float)
        scales = ratio(deviations > 1e-4, deviations + 1e-3)
        return cls(means.astype(np.float32), scales.astype(np.float32))

    @classmethod
    def identity(cls, width: int) -> Scaler:
        return cls(np.zeros(width, np.float32), np.ones(width, np.float32))

    def __call__(self, inputs: Floats) -> Floats:
        scaled: Floats = inputs - self.means
        scaled *= self.scales
        np.minimum(scaled, _FARTHEST, out=scaled)
        return np.maximum(scaled, -_FARTHEST, out=scaled)


class Network(NamedTuple):
    """relu(signals @ of_signals + context @ of_context + bias) @ of_hidden + signals @ direct."""

    of_signals: Floats
    of_context: Floats
    bias: Floats
    of_hidden: Floats
    direct: Floats

    @classmethod
    def zeros(cls, n_signals: int, n_context: int) -> Network:
        units = _fading.N_HIDDEN
        shapes = (n_signals, units), (n_context, units), units, units, n_signals
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    def gradients(self, cases: Cases) -> Network:
        """Of the softmax loss, on scaled cases. A basket of k answers weighs √k."""
        count, room, width = cases.signals.shape
        signals = cases.signals.reshape(-1, width)
        hidden = signals @ self.of_signals
        by_case = hidden.reshape(count, room, -1)
        by_case += (cases.context @ self.of_context + self.bias)[:, None]
        np.maximum(hidden, 0, out=hidden)
        outputs = (hidden @ self.of_hidden + signals @ self.direct).reshape(count, room)
        outputs[np.arange(room) >= cases.sizes[:, None]] = -np.inf
        chances = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        weights = np.sqrt(cases.is_answer.sum(axis=1, keepdims=True, dtype=np.float32))
        errors = (chances * weights - cases.is_answer / weights) / count

        flat, is_active = errors.reshape(-1), (hidden > 0).astype(np.float32)
        case_errors = (errors[:, None] @ is_active.reshape(count, room, -1))[:, 0] * self.of_hidden
        return Network(
            of_signals=(signals * flat[:, None]).T @ is_active * self.of_hidden,
            of_context=cases.context.T @ case_errors,
            bias=case_errors.sum(axis=0),
            of_hidden=flat @ hidden,
            direct=flat @ signals,
        )


class Ranker(NamedTuple):
    """Signals describe a candidate, and the context describes the history that it is for."""

    signal_scaler: Scaler
    context_scaler: Scaler
    network: Network

    @classmethod
    def by_one_signal(cls, column: int, n_signals: int, n_context: int) -> Ranker:
        network = Network.zeros(n_signals, n_context)
        network.direct[column] = 1
        return cls(Scaler.identity(n_signals), Scaler.identity(n_context), network)

    @classmethod
    def trained(cls, blocks: list[Cases], withheld: Array, progress: bool) -> Ranker:
        """By Adam, with a rate that falls to 0. It empties `blocks`, to save their memory."""
        sample = [
            block.signals[::8][np.arange(block.signals.shape[1]) < block.sizes[::8, None]]
            for block in blocks
        ]
        signal_scaler = Scaler.of(np.concatenate(sample))
        signal_scaler.scales[withheld] = 0
        context_scaler = Scaler.of(np.concatenate([block.context for block in blocks]))
        for block in blocks:
            block.signals[:] = signal_scaler(block.signals)
            block.context[:] = context_scaler(block.context)
        cases = Cases(*map(np.concatenate, zip(*blocks, strict=True)))
        blocks.clear()
        return cls(signal_scaler, context_scaler, _train(cases, progress))

    def outputs(self, signals: Floats, context: Floats) -> Floats:
        scaled = self.signal_scaler(signals), self.context_scaler(context)
        return _fading.forward(*scaled, *self.network)

    def slopes(self, signals: Floats, context: Floats) -> tuple[Floats, Floats]:
        """One candidate's scaled signals, and the output's mean slope on the way to them from 0.

        These are integrated gradients, so their products sum to the whole change of the output.
        """
        net, values = self.network, self.signal_scaler(signals).astype(np.float64)
        before = self.context_scaler(context).astype(np.float64) @ net.of_context + net.bias
        change = values @ net.of_signals
        active_shares = ratio(np.maximum(before + change, 0) - np.maximum(before, 0), change)
        return values, net.of_signals @ (active_shares * net.of_hidden) + net.direct


def _train(cases: Cases, progress: bool) -> Network:
    rng, count = np.random.default_rng(0), len(cases.sizes)
    shape = cases.signals.shape[2], cases.context.shape[1]
    network, means, squares = (Network.zeros(*shape) for _ in range(3))
    for weights in network.of_signals, network.of_context:
        weights[:] = rng.normal(0, 0.5 / np.sqrt(sum(shape)), weights.shape)
    network.of_hidden[:] = rng.normal(0, 0.1, len(network.of_hidden))
    n_batches = max(8, count // _BATCH)

    def epoch(block: Block) -> None:
        batches = np.array_split(rng.permutation(count), n_batches)
        for step, rows in enumerate(batches, block.first * n_batches + 1):
            signals, *rest = (column[rows] for column in cases)
            gradients = network.gradients(Cases(signals.astype(np.float32), *rest))
            rate = _RATE * min(1, step / 20) * (1 - (step - 1) / (_EPOCHS * n_batches))
            for weights, gradient, mean, square in zip(
                network, gradients, means, squares, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                weights *= 1 - rate * _DECAY
                weights -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)

    Workers(1, 0, progress).run(epoch, [Block(first, first + 1) for first in range(_EPOCHS)])
    return network
