import json

from tests.ledger.samples import SAMPLE, ledger_of, line, save


def test_json_has_the_last_rows_and_figures_for_the_whole_file(overgraft, tmp_path):
    path, data_folder = save(tmp_path, SAMPLE + "torn\n"), tmp_path / "unused"
    result = json.loads(
        overgraft("ledger", path, "--last", 1, "--json", OVERGRAFT_HOME=str(data_folder)).stdout
    )
    assert [row["experiment_id"] for row in result["rows"]] == ["exp-003"]
    assert (result["best"]["metric_after"], result["trend"]) == (0.75, "improving")
    assert (result["kept"], result["discarded"], result["total_cost_usd"]) == (1, 1, 0.3)
    assert (result["regressions"], result["problems"][0]["line"]) == ([], 5)
    assert not data_folder.exists()


def test_the_report_shows_twenty_rows_regressions_and_problems(overgraft, tmp_path):
    save(tmp_path, ledger_of(*[("keep", n) for n in range(24)], ("keep", 1)) + line(26, "keep", "x"))
    text = overgraft("ledger", tmp_path).stdout
    assert text.count("A change") == 20
    assert "exp-025 scored 1.00, after 23.00 at exp-024" in text
    assert "line 27: metric_after is 'x'" in text


def test_a_repository_without_a_ledger_is_empty_and_untouched(overgraft, checkout):
    result = json.loads(overgraft("ledger", checkout.root, "--json").stdout)
    assert (result["rows"], result["best"], result["trend"]) == ([], None, "stable")
    assert not (checkout.root / "docs").exists()


def test_bad_input_exits_with_the_cause(overgraft, tmp_path):
    path = save(tmp_path, SAMPLE)
    for arguments, cause in [(["absent.tsv"], "no such file"), ([path, "--target", "x"], "no rows for 'x'")]:
        result = overgraft("ledger", *arguments)
        assert result.returncode == 2
        assert cause in result.stderr
