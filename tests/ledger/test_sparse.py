import pytest

from apps.agentfiles.places import CORRECTIONS
from apps.core.errors import InputError
from apps.corrections.folder import Folder
from apps.ledger.columns import LEDGER_PATH
from apps.ledger.locations import in_repository
from apps.ledger.services import read_summary
from apps.ledger.writer import check_appendable
from tests.ledger.samples import add


def test_a_committed_ledger_outside_the_sparse_cone_is_neither_replaced_nor_read_as_empty(checkout):
    add(checkout.root)
    checkout.commit({LEDGER_PATH: checkout.read(LEDGER_PATH)})
    checkout.git("sparse-checkout", "set", "src")

    for use in (check_appendable, add, lambda root: read_summary(in_repository(root))):
        with pytest.raises(InputError, match=r"outside this sparse checkout.*`git sparse-checkout add docs`"):
            use(checkout.root)

    checkout.git("sparse-checkout", "add", "docs")
    assert add(checkout.root) == "exp-002"


def test_nor_is_a_committed_corrections_log_replaced(checkout):
    checkout.commit({f"{CORRECTIONS}/log.md": "An earlier correction\n"})
    checkout.git("sparse-checkout", "set", "src")

    with pytest.raises(InputError, match="outside this sparse checkout"):
        Folder(checkout.root).append(["A new one"])

    assert checkout.status == []
