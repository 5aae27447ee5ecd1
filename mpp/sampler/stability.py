"""Refuse a pair energy under which objects pile up without end.

Let S = Σ U2(x, y) over all ordered pairs of some objects, each with itself included. A pile of m
near copies of each has about the energy m² S / 2. If S < 0, that outgrows the m ln m that a count
law charges, so the energy has no minimum and the process has no law at any temperature. A hard
core makes S infinite. Ruelle, "Statistical Mechanics: Rigorous Results", 1969, section 3.2.
"""

import numpy as np

from mpp.core.errors import InputError
from mpp.sampler.configuration import Configuration
from mpp.sampler.counts import is_bounded
from mpp.sampler.measure import measure_pairs
from mpp.shapes.objects import Objects

NEAR = 1e-6  # Of a radius. A term may treat objects that coincide exactly as a special case.


def require_stable(configuration: Configuration, allowance: float = 0.0) -> None:
    """Raise if the objects prove the energy unstable: S < −`allowance` for each of them."""
    process = configuration.process
    if process.binary.bounds()[0] >= 0:
        return
    bounded = np.array([is_bounded(count) for count in process.counts])
    objects = configuration.objects
    objects = objects[~bounded[objects.kind]]
    if not (n := len(objects)):
        return
    copies = Objects(objects.rows + np.outer(NEAR * objects.radius, np.eye(6)[0]), objects.forms)
    own = np.arange(2 * n).reshape(2, n).T
    total = measure_pairs(process.binary, Objects.join([objects, copies]), own).sum()
    total += 2 * process.links(objects)[2].sum() + process.far * n * (n - 1)
    if total < -allowance * n:
        raise InputError(
            "The count runs away: the binary energy attracts objects more than it keeps them "
            "apart, so they pile up without end and the model has no law. Add a hard_core(...) "
            "or a stronger repulsion, or bound the count with a uniform law."
        )


def refuse_runaway(configuration: Configuration, temperature: float) -> None:
    """Raise if an unstable energy has begun to pile objects up at this temperature.

    A birth then gains more from its neighbours than the heat and its own cost take back. Short of
    that, a search can still end well.
    """
    cost = configuration.unary.mean() if len(configuration) else 0.0
    require_stable(configuration, temperature + max(cost, 0.0))
