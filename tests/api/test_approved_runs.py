from apps.proposals.services import approve
from tests.accounts.members import member, program_of
from tests.projects import Project


def test_a_run_says_when_its_approval_had_nothing_left_to_do(tmp_path, transactional_db):
    project = Project.build(tmp_path, ["add('w1 w2 w3')"])
    for run in [project.run(), project.run()]:
        approve(run.proposal, "reviewer")

    runs = program_of(member("viewer"), "viewer").get("/api/v1/repositories/project/runs").json()["items"]

    assert [(run["mended"], run["broken"]) for run in runs] == [(3, 0), (3, 0)]
    assert [(run["proposal"], run["already_held"]) for run in runs] == [
        ("approved", True),
        ("approved", False),
    ]
