import numpy as np
import pytest

import mpp
from energies import intersection_area
from mpp.annealing.anneal import starting_temperature
from mpp.core.errors import InputError

STEPS = np.array([0.0, 2.0, 6.0])


def packing(scale=1.0, side=30):
    count = mpp.Poisson(side**2 / 30)
    return mpp.Process(
        mpp.Circle(radius=(2, 4)), (side, side), count, -scale, scale * intersection_area()
    )


@pytest.mark.parametrize(
    ("schedule", "temperatures"),
    [
        (mpp.Geometric(8, cooling=0.5), [8, 2, 1 / 8]),
        (mpp.Geometric(8, end=1), [8, 4, 1]),
        (mpp.Geometric(end=3), [24, 12, 3]),
        (mpp.Logarithmic(6), [6, 3, 2]),
        (mpp.InverseLinear(1, rate=0.5), [1, 1 / 2, 1 / 4]),
        (mpp.InverseLinear(1, end=1 / 7), [1, 1 / 3, 1 / 7]),
        (mpp.Stepped(mpp.Geometric(8, end=2), hold=3), [8, 8, 2]),
        (mpp.Constant(5), [5, 5, 5]),
    ],
    ids=str,
)
def test_schedules(schedule, temperatures):
    assert schedule(STEPS, 7, lambda: 24.0) == pytest.approx(temperatures)


@pytest.mark.parametrize("options", [{"cooling": 1.0}, {"start": 0}, {"end": float("nan")}])
def test_a_schedule_that_cannot_cool_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        mpp.Geometric(**options)


def test_the_starting_temperature_follows_the_energy_and_not_the_window():
    small, strong, wide = (
        starting_temperature(process, mpp.default_kernels(process))
        for process in (packing(side=60), packing(1000, side=60), packing(side=300))
    )
    assert strong == pytest.approx(1000 * small)
    assert 0.5 < wide / small < 2


def test_observers_see_the_run_and_do_not_change_it():
    snapshots, seen = mpp.Snapshots(every=10_000), []
    with mpp.Progress() as progress:
        observers = [snapshots, progress, lambda run: seen.append(run.steps)]
        watched = mpp.anneal(packing(), steps=50_000, observers=observers)
    alone, other = (mpp.anneal(packing(), steps=50_000, seed=seed) for seed in (0, 1))
    assert np.array_equal(watched.objects.rows, alone.objects.rows)
    assert watched.energy == alone.energy != other.energy
    assert alone.energy < -30
    assert list(snapshots.frames) == [10_000, 20_000, 30_000, 40_000, 50_000]
    assert seen == list(watched.trace["step"])
    assert sum(proposed for proposed, _ in watched.acceptance.values()) == 50_000
    assert watched.trace["acceptance"]["birth"][0] > watched.trace["acceptance"]["birth"][-1]


def test_the_first_rule_to_hold_stops_the_run():
    def steps(temperature, *stop):
        process = packing(side=8 if temperature < 1 else 30)  # A hot one never repeats an energy.
        return mpp.anneal(process, steps=10**6, schedule=mpp.Constant(temperature), stop=stop).steps

    assert steps(1e-9, mpp.Plateau(50_000), mpp.WallTime(1e6)) < 10**6
    assert steps(10, mpp.Plateau(50_000), mpp.WallTime(1e6)) == 10**6
    assert steps(10, mpp.Plateau(50_000), mpp.WallTime(1e-9)) == 10_000
