import json
import tarfile

import pytest
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.ledger import report, services
from apps.ledger.foreign.direction import direction_of
from apps.ledger.foreign.layout import QuestionError
from apps.ledger.foreign.reader import ledger_of, read_table
from apps.ledger.locations import locate
from tests.needs import shared


def tsv(*lines):
    return "".join(line.replace("|", "\t") + "\n" for line in lines)


AUTORESEARCH = tsv(
    "commit|val_bpb|memory_gb|status|description",
    "1234567|0.9979|44.0|keep|baseline",
    "b2c3d4e|0.9932|44.2|keep|raise the rate, gently",
    "c3d4e5f|1.0050|44.0|discard|other activation",
    "d4e5f6a|0.000000|0.0|crash|double width",
    "e5f6a7b|0.000000|0.0|discard|took too long",
)
UNCLEAR = tsv("iter|alpha|beta|verdict|notes", "1|0.5|3|tentative|first", "2|0.7|2|repair|second")
PI_LOG = "\n".join(
    map(
        json.dumps,
        [
            {"type": "config", "metricName": "total_ms", "bestDirection": "lower"},
            {"run": 1, "metric": 90, "status": "keep", "timestamp": 1775210405000, "metrics": {"kb": 4}},
            {"type": "hook", "run": 1},
            {"run": 2, "metric": 10, "status": "checks_failed"},
            {"run": 3, "metric": 70, "status": "keep"},
            {"type": "config", "metricName": "total_ms", "bestDirection": "higher"},
            {"run": 4, "metric": 1, "status": "keep"},
            {"run": 5, "metric": 2, "status": "keep"},
        ],
    )
)


@pytest.fixture
def read(tmp_path):
    def as_json(content, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}-results.tsv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return report.as_json(services.read_summary(locate(path), **options), 100)

    return as_json


def test_lower_is_better_in_autoresearch_and_a_zero_is_not_the_best(read):
    result = read(AUTORESEARCH)
    assert (result["metric"], result["direction"], result["trend"]) == ("val_bpb", "minimize", "improving")
    assert (result["best"]["commit"], result["best"]["val_bpb"]) == ("b2c3d4e", 0.9932)
    assert (result["kept"], result["discarded"], result["crashed"]) == (2, 2, 1)
    assert result["rows"][0]["commit"] == "1234567"


@pytest.mark.parametrize(
    "saved",
    [
        AUTORESEARCH.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        AUTORESEARCH.encode("utf-16"),
        "Results, so far\n\n" + AUTORESEARCH.replace("keep", "KEEP").replace("status", "Status"),
        AUTORESEARCH.replace("\t", ";").replace(".", ","),
        AUTORESEARCH.replace("\t", ","),
        AUTORESEARCH.replace("\t", "\\t"),
        AUTORESEARCH + AUTORESEARCH.partition("\n")[0],
    ],
)
def test_the_way_it_was_saved_does_not_matter(read, saved):
    assert read(saved) == read(AUTORESEARCH)


@pytest.mark.parametrize(
    "saved",
    [
        AUTORESEARCH.expandtabs(16),
        AUTORESEARCH.replace("\t", "  ", 4),
        AUTORESEARCH.replace("commit\t", "commit\t\t"),
        AUTORESEARCH.replace("\tkeep", "\t\tkeep"),
    ],
    ids=["spaces", "spaces in the header", "tabs in the header", "tabs in some rows"],
)
def test_columns_that_were_lined_up_by_hand_are_read(read, saved):
    assert read(saved) == read(AUTORESEARCH)


@pytest.mark.parametrize("word", ["discard", "failed", "killed"])
def test_a_failed_run_logged_as_zero_beside_other_numbers_is_not_the_best(read, word):
    assert read(AUTORESEARCH + tsv(f"f6a7b8c|0.000000|79.1|{word}|diverged"))["best"]["commit"] == "b2c3d4e"


def test_a_zero_that_is_no_surprise_keeps_its_score(read):
    rows = read(tsv("run|score|steps|status", "1|0.4|9|keep", "2|0|9|discard"))["rows"]

    assert [row["metric_after"] for row in rows] == [0.4, 0]


def test_autoagent_has_costs_and_shares(read):
    content = tsv(
        "commit|avg_score|passed|task_scores|cost_usd|status|description",
        "a1|0.30|20/58|a=1,b=0|1.50|keep|baseline",
        "a1|0.45|19/58|a=1,b=1|$2.25|keep|again",
    )
    result = read(content)
    assert (result["best"]["avg_score"], result["best"]["passed"]) == (0.45, "19/58")
    assert result["total_cost_usd"] == 3.75
    assert read(content, metric="passed", direction="max")["best"]["metric_after"] == 20 / 58


def test_an_unclear_metric_and_then_its_direction_are_asked_for(read):
    with pytest.raises(QuestionError, match="--metric with one of: alpha, beta"):
        read(UNCLEAR)
    with pytest.raises(QuestionError, match=r"higher or a lower beta.*--direction"):
        read(UNCLEAR, metric="beta")
    with pytest.raises(QuestionError, match="named 'gamma'"):
        read(UNCLEAR, metric="gamma")
    assert read(UNCLEAR, metric="Beta", direction="min")["best"]["verdict"] == "repair"


def test_keeps_settle_the_direction_unless_the_name_says_otherwise(read):
    rows = ("1|9|1", "2|12|0", "3|7|1")
    result = read(tsv("gen|width|accepted", *rows))
    assert (result["direction"], result["kept"], result["best"]["gen"]) == ("minimize", 2, 3)
    with pytest.raises(QuestionError, match="--direction"):
        read(tsv("gen|accuracy|accepted", *rows))


def test_a_file_without_a_header_keeps_its_first_row(read):
    result = read(AUTORESEARCH.partition("\n")[2], metric="column_2")
    assert (result["total"], result["best"]["commit"]) == (5, "b2c3d4e")


def test_a_header_alone_is_an_empty_ledger(read):
    result = read(tsv("commit|a|b|status"))
    assert (result["rows"], result["best"]) == ([], None)


def test_a_row_whose_cells_have_moved_is_reported(read):
    result = read(AUTORESEARCH + tsv("f1|0.1|keep|no memory", "f2|0.99|44|keep", "f3|fast|44|keep|x"))
    assert [problem["line"] for problem in result["problems"]] == [7, 9]
    assert result["best"]["commit"] == "f2"


def test_a_row_of_totals_or_units_is_no_experiment(read):
    result = read(AUTORESEARCH + tsv("Average|0.5|26||", "||GB||"))
    assert (result["total"], result["best"]["commit"], len(result["problems"])) == (5, "b2c3d4e", 2)


def test_each_segment_of_a_pi_log_has_its_own_direction(read):
    result = read(PI_LOG + '\n{"run": 6, "met')
    bests = [(each["target"], each["best"]["run"]) for each in result["targets"]]
    assert bests == [("total_ms", 3), ("total_ms (2)", 5)]
    assert (result["rows"][0]["timestamp"], result["rows"][0]["kb"]) == ("2026-04-03T10:00:05Z", 4)
    assert (result["crashed"], result["problems"][0]["line"]) == (1, 9)


@pytest.mark.parametrize("content", ["Dear reader,\nhello", '{"input": "a"}', "a,b,c\n1,2,3", "\0\1\2"])
def test_other_files_are_refused(read, content):
    with pytest.raises(InputError, match="not a"):
        read(content)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from([AUTORESEARCH, UNCLEAR, PI_LOG]),
    st.integers(0, 300),
    st.lists(st.sampled_from([*'\t\n",/{}[-', "keep", "1e999", "²", "0", "null", "\\ud800"])).map("".join),
)
def test_damage_gives_a_ledger_or_a_message(content, at, damage):
    try:
        table = read_table(content[:at] + damage + content[at + 2 :], "results.tsv")
        ledger = ledger_of(table, None, "results.tsv")
        direction_of(table, ledger, "results.tsv")
    except InputError:
        return
    assert json.dumps([row.record(ledger.columns) for row in ledger.rows], allow_nan=False)


def test_every_ledger_in_the_corpus_loads_once_its_questions_are_answered(read):
    with tarfile.open(shared("data/corpus.tar.gz")) as corpus:
        contents = [
            corpus.extractfile(each).read() for each in corpus if each.isfile() and "/ledgers/" in each.name
        ]
    assert contents
    for content in contents:
        try:
            result = read(content)
        except QuestionError as question:
            result = read(content, metric=question.metrics[0], direction="maximize")
        assert result["total"] + len(result["problems"]) == len(content.strip().splitlines()) - 1


def test_the_command_finds_a_results_file_and_asks_by_flag(overgraft, tmp_path):
    (tmp_path / "results.tsv").write_text(UNCLEAR)
    asked = overgraft("ledger", tmp_path)
    assert (asked.returncode, "--metric" in asked.stderr) == (2, True)
    assert (
        "Best alpha: 0.70" in overgraft("ledger", tmp_path, "--metric", "alpha", "--direction", "max").stdout
    )


def test_the_page_offers_the_files_and_the_choices(admin_client, repository):
    (repository.root / "lab").mkdir()
    (repository.root / "lab/results.tsv").write_text(UNCLEAR.replace("alpha", "<i>"))
    (repository.root / "private.tsv").write_text(AUTORESEARCH)
    url = reverse("ledger:index", args=[repository.slug])
    assert 'value="lab/results.tsv"' in admin_client.get(url).text
    asked = admin_client.get(url, {"file": "lab/results.tsv"}).text
    assert "Several columns could be the metric" in asked
    assert "<i>" not in asked
    chosen = {"file": "lab/results.tsv", "metric": "beta", "direction": "minimize"}
    assert admin_client.get(url, chosen).context["summary"].latest.best.score == 2
    assert admin_client.get(f"{url}export.json", chosen).json()[1]["beta"] == 2
    assert admin_client.get(url, {"file": "private.tsv"}).status_code == 404
