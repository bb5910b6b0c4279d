import random

import pytest

from apps.search.intervals import sample_interval


@pytest.mark.parametrize(("cases", "repeats"), [(1, 8), (3, 4), (12, 1), (12, 5)])
@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.9, 0.97), (0.1, 0.6), None], ids=str)
def test_the_interval_holds_the_true_difference(cases, repeats, rates):
    luck = random.Random(1)

    def side(index):
        draw = (
            (lambda: float(luck.random() < rates[index])) if rates else (lambda: luck.gauss(index, 1 + index))
        )
        return [[draw() for _ in range(repeats)] for _ in range(cases)]

    intervals = [sample_interval(side(0), side(1)) for _ in range(200)]

    truth = rates[1] - rates[0] if rates else 1
    assert sum(low <= truth <= high for low, high in intervals) / 200 >= 0.92


def test_cases_that_disagree_widen_the_interval_however_often_they_are_repeated():
    low, high = sample_interval([[0] * 50] * 4, [[1] * 50, *[[0] * 50] * 3])

    assert low < 0 < 0.25 < high
