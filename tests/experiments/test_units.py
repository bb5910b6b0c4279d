import pytest

from apps.trials.diagnosis import format_metric


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("time_per_task", 1232.4, "1,232 ms"),
        ("time_per_task", 0.31, "0.3 ms"),
        ("time_per_task", None, "--"),
        ("cost_per_task", 0.25, "$0.25"),
        ("cost_per_task", None, "unknown"),
        ("avg_score", 0.5, "0.50"),
    ],
)
def test_a_metric_is_printed_with_its_unit(name, value, shown):
    assert format_metric(name, value) == shown
