import random

from hypothesis import given, settings
from hypothesis import strategies as st

from apps.ledger import report, services
from apps.ledger.landmarks import Landmarks
from apps.ledger.locations import locate
from tests.ledger.samples import HEADER, SAMPLE, ledger_of, line, parse, save

PIECES = [
    line(4, "keep", 0.9, before=0.75),
    line(5, "keep", 0.1, "[speed] Café"),
    line(6, "baseline", 0.3).replace("\n", "\r\n"),
    line(7, "discard", "1,234"),
    line(8, "discard", "0,5"),
    line(9, "crash", 0, '"two'),
    'lines"\n',
    "torn",
    "\n",
    HEADER,
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    pieces=st.lists(st.sampled_from(PIECES), max_size=6),
    encoding=st.sampled_from(["utf-8", "cp1252", "utf-16-le"]),
)
def test_reading_on_gives_what_reading_afresh_gives(tmp_path_factory, pieces, encoding):
    growing, content = tmp_path_factory.mktemp("growing"), ""
    for piece in [SAMPLE, *pieces]:
        content += piece
        grown = services.read_summary(locate(save(growing, content.encode(encoding))))
    fresh = services.read_summary(locate(save(tmp_path_factory.mktemp("fresh"), content.encode(encoding))))
    assert (grown.rows, report.as_json(grown, 99)) == (fresh.rows, report.as_json(fresh, 99))


def test_an_append_reuses_the_old_rows_and_a_correction_does_not(tmp_path):
    first = services.read_summary(locate(save(tmp_path, SAMPLE)))
    grown = services.read_summary(locate(save(tmp_path, SAMPLE + PIECES[0])))
    assert grown.rows[0] is first.rows[0]
    assert (first.kept, grown.kept) == (1, 2)
    corrected = SAMPLE.replace("0.25", "0.95") + PIECES[0] + PIECES[1]
    assert services.read_summary(locate(save(tmp_path, corrected))).rows[2].score == 0.95


def test_a_long_plot_keeps_its_extremes_as_it_grows():
    chance = random.Random(1)
    whole = parse(
        ledger_of(*[(chance.choice(["keep", "discard"]), chance.random()) for _ in range(4000)])
    ).rows
    rows = []
    landmarks = Landmarks(rows)
    for end in (700, 1600, 4000):
        rows += whole[len(rows) : end]
        drawn = [rows[at].score for at in landmarks.places()]
        assert len(drawn) <= 600
        assert {min(row.score for row in rows), max(row.score for row in rows)} <= set(drawn)
