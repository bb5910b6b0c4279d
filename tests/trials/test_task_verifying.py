from apps.cases.reading import load_cases
from apps.targets.loading import load_config
from apps.trials.tasks.verifying import Verifier
from tests.trials.history import History, Quiet, id_of


def test_doing_nothing_scores_0_and_the_real_change_1_and_the_repository_gains_no_ref(tmp_path, db):
    project = History.make(tmp_path)
    verifier = Verifier(project.repository, load_config(project.root).targets[""], Quiet())
    case = load_cases(project.root, "evals/tasks.jsonl")[0]

    idle, solved = verifier.mark(case, solved=False), verifier.mark(case, solved=True)

    assert (idle.score, solved.score, solved.flags) == (0, 1, [])
    assert [(part.label, part.score) for part in idle.parts] == [(id_of("double"), 0), (id_of("same"), 1)]
    assert "has no attribute 'double'" in idle.parts[0].output
    run = verifier.run_tests(case.base_commit, case.solution_commit, solved=True)
    assert run.passed == {id_of("double"), id_of("same")}
    assert (project.git("for-each-ref", "--format=%(refname)"), project.status) == ("refs/heads/main", [])
