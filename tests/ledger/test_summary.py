import pytest

from apps.ledger import services
from apps.ledger.locations import locate
from tests.ledger.samples import SAMPLE, add, ledger_of, save


@pytest.fixture
def summary_of(tmp_path):
    def summarize(*rows, configuration="goal: Improve", **options):
        save(tmp_path, ledger_of(*rows))
        if configuration:
            (tmp_path / "overgraft.yaml").write_text(configuration)
        return services.read_summary(locate(tmp_path), **options)

    return summarize


@pytest.mark.parametrize(
    "how", [{"configuration": "direction: minimize"}, {"configuration": None}, {"direction": "minimize"}]
)
def test_a_crash_logged_as_zero_is_never_best(summary_of, how):
    latest = summary_of(("baseline", 3), ("keep", 2), ("crash", 0), ("discard", 4), **how).latest
    assert (latest.best.experiment_id, latest.trend, latest.regressions) == ("exp-002", "improving", ())


def test_a_keep_that_scores_worse_than_the_last_is_a_regression(summary_of):
    summary = summary_of(("baseline", 0.6), ("keep", 0.8), ("discard", 0.1), ("keep", 0.5))
    assert [(each.previous.label, each.row.label) for each in summary.regressions] == [("exp-002", "exp-004")]
    assert summary.latest.trend == "declining"


def test_a_baseline_starts_trend_and_regressions_afresh(summary_of):
    summary = summary_of(("baseline", 0.7), ("keep", 0.9), ("baseline", 0.2), ("keep", 0.3))
    assert (summary.latest.trend, summary.regressions) == ("improving", ())


def test_discards_leave_the_trend_stable_and_lose_ties(summary_of):
    latest = summary_of(("discard", 0.5), ("baseline", 0.5), ("discard", 0.1), ("crash", "--")).latest
    assert (latest.trend, latest.best.status) == ("stable", "baseline")


def test_targets_are_never_mixed_and_each_has_its_direction(summary_of):
    rows = [
        ("keep", 0.5, "One"),
        ("keep", 90, "[speed] Two"),
        ("keep", 0.6, "Three"),
        ("keep", 80, "[speed] 4"),
    ]
    summary = summary_of(*rows, configuration="targets: {speed: {direction: minimize}}\nunknown: 1")
    found = [(each.target, each.best.score, each.trend) for each in summary.targets]
    assert found == [("", 0.6, "improving"), ("speed", 80, "improving")]
    assert (summary.latest.target, summary.regressions) == ("speed", ())
    assert summary_of(*rows, target="").kept == 2


def test_a_broken_configuration_warns_and_the_keeps_decide(summary_of):
    summary = summary_of(("baseline", 3), ("keep", 2), configuration="goal: x\ndirection: sideways")
    assert summary.latest.minimize
    assert summary.directions.warning.startswith("overgraft.yaml, line 2: the direction is 'sideways'")


def test_a_file_or_a_subfolder_finds_the_repositorys_configuration(checkout):
    checkout.write({"overgraft.yaml": "direction: minimize", "src/deep/note.txt": ""})
    for place in (save(checkout.root, SAMPLE), checkout.root / "src" / "deep"):
        assert services.read_summary(locate(place)).latest.best.score == 0.25


def test_a_file_is_parsed_again_only_when_it_changes(tmp_path):
    location = locate(save(tmp_path, SAMPLE))
    first = services.read_summary(location)
    assert services.read_summary(location) is first
    add(tmp_path)
    assert len(services.read_summary(location).rows) == 4


def test_two_runs_that_overlap_are_not_each_others_regressions(tmp_path):
    add(tmp_path, status="baseline", before=None, after=0.1)
    add(tmp_path, status="baseline", before=None, after=0.1)
    for before, after in ((0.1, 0.6), (0.1, 0.3), (0.6, 0.7), (0.3, 0.4), (0.35, 0.38)):
        add(tmp_path, status="keep", before=before, after=after)

    regressions = services.read_summary(locate(tmp_path / "docs/overgraft-ledger.tsv")).regressions

    assert [each.row.score for each in regressions] == [0.38]
