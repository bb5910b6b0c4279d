from tests.projects import word_cases


def test_idle_edits_on_a_coin_flip_claim_nothing(build):
    coin = "import random\nscore = lambda case: float(random.Random(case['seed']).random() < 0.5)"
    steps = [f"add('idle {number}')" for number in range(6)]
    project = build(steps, cases=word_cases(28), custom=coin, holdout=0.3, evaluator={"noisy": "auto"})
    project.configure(budget={"trials": 140})

    run = project.run()

    assert run.noisy
    assert run.verdict in ("unconfirmed", "unchanged")
    seeds = [trial["seed"] for trial in project.spied("trials")]
    assert len(set(seeds)) == len(seeds) == run.trials_spent


def test_a_noisy_suite_is_confirmed_on_fresh_runs(build):
    suite = (
        "import random\nprint('METRIC s=%f' % (100 * ('w1' in open('SKILL.md').read()) + random.random()))"
    )
    project = build(["add('w1')"], files={"evals/score.py": suite}, evaluator={"noisy": "auto"})
    project.configure(cases=None, budget={"trials": 16, "experiments": 1})

    run = project.run()

    assert run.verdict == "improved"
    assert 6 <= run.trials.filter(purpose="final").count() < run.trials_spent <= 16
    assert 97 < run.interval[0] < run.interval[1] < 103


def test_a_pass_or_fail_suite_is_repeated_until_its_noise_shows(build, tmp_path):
    count = tmp_path / "count"
    suite = f"f = open({str(count)!r}, 'a'); f.write('x'); print('METRIC ok=%d' % (f.tell() == 5))"
    project = build(files={"evals/score.py": suite}, evaluator={"noisy": "auto"})
    project.configure(cases=None)

    assert project.run().noisy
