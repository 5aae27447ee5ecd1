import threading
from concurrent.futures import ThreadPoolExecutor

from mpp.core.once import once


class Costly:
    def __init__(self, meeting):
        self.meeting = meeting

    @once
    def value(self):
        self.meeting.wait(timeout=20)
        return object()


def test_instances_work_side_by_side_and_each_works_once():
    meeting = threading.Barrier(2)
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda each: each.value, [Costly(meeting), Costly(meeting)] * 2))
    assert values[:2] == values[2:] and values[0] is not values[1]
