import threading
from concurrent.futures import CancelledError

import pytest

from mpp.core.workers import Workers, stop_if_abandoned


def test_results_come_in_order_whichever_ends_first():
    second_ended = threading.Event()

    def task(item):
        assert second_ended.wait(60) if item == 0 else second_ended.set() is None
        return item

    with Workers(jobs=2) as workers:
        assert list(workers.map(task, range(20))) == list(range(20))


def test_leaving_stops_a_running_task():
    started, left, ended, raised = threading.Event(), threading.Event(), threading.Event(), []

    def task(item):
        if item == "fails":
            started.wait(60)
            raise ZeroDivisionError
        started.set()
        left.wait(60)
        try:
            stop_if_abandoned()
        except CancelledError as error:
            raised.append(error)
        ended.set()

    with pytest.raises(ZeroDivisionError), Workers(jobs=2) as workers:
        list(workers.map(task, ["runs", "fails"]))
    left.set()
    assert ended.wait(60) and raised
