"""Which column of a table plays which part, and which is the metric. Where that is unclear, it asks."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.core.errors import InputError
from apps.ledger.figures import NO_VALUE, has_decimal_commas, parse_figure
from apps.ledger.foreign import vocabulary as words
from apps.ledger.foreign.table import Table
from apps.ledger.foreign.vocabulary import mentions, plain

NO_FIGURE = NO_VALUE | {"nan", "NaN", "inf", "None", "null", "NA"}


class QuestionError(InputError):
    """The file can be read once a person has chosen. A page offers the choices, and the command its flags."""

    def __init__(
        self, question: str, advice: str, name: str, metrics: Sequence[str], metric: str = ""
    ) -> None:
        super().__init__(f"{question} {advice}", name)
        self.question, self.metrics, self.metric = question, tuple(metrics), metric


@dataclass(frozen=True)
class Layout:
    roles: dict[str, str]  # from a key of vocabulary.ROLES to a column
    figures: tuple[str, ...]  # columns of numbers, any of which could be the metric
    decimal_commas: bool

    def figure(self, cell: str, column: str) -> float | None:
        """Raises ValueError with the cause. `20/58` is the share that passed."""
        part, slash, whole = (each.strip() for each in cell.partition("/"))
        if slash and part.isdecimal() and whole.isdecimal() and len(cell) < 40:
            return int(part) / int(whole) if int(whole) else None
        return None if cell in NO_FIGURE else parse_figure(cell, column, decimal_commas=self.decimal_commas)


def layout_of(table: Table) -> Layout:
    commas = has_decimal_commas(cell for record in table.records for cell in record.cells.values())
    reader = Layout({}, (), commas)
    numeric = [column for column in table.columns if _holds_figures(table.values(column), reader)]
    spelled = {plain(column): column for column in reversed(table.columns)}
    if spelled.get("result") in numeric:
        del spelled["result"]  # the metric, not the outcome
    roles = {
        role: spelled[name]
        for role, names in words.ROLES.items()
        for name in reversed(names)
        if name in spelled
    }
    for column in table.columns:
        if "status" not in roles and column not in roles.values() and _holds_statuses(table.values(column)):
            roles["status"] = column
    # A run may well minimise its cost.
    taken = {column for role, column in roles.items() if role != "cost_usd"}
    return Layout(roles, tuple(column for column in numeric if column not in taken), commas)


def choose_metric(table: Table, layout: Layout, wanted: str | None, name: str) -> str:
    figures, listed = layout.figures, ", ".join(layout.figures)
    if wanted:
        if match := next(
            (each for each in (wanted, *figures) if each in figures and plain(each) == plain(wanted)), None
        ):
            return match
        if any(plain(record.segment) == plain(wanted) for record in table.records) and table.metric:
            return table.metric
        if table.records:
            question = f"no column of numbers is named {wanted!r}."
            raise QuestionError(question, f"Give --metric one of: {listed}.", name, figures)
    if table.metric or not table.records:
        return table.metric
    spelled = {plain(column): column for column in table.columns}
    # Also when every row so far has crashed, and the column holds no number yet.
    if main := [
        spelled[each]
        for each in words.MAIN_METRICS
        if each in spelled and (spelled[each] in figures or each in words.DEFINED_METRICS)
    ]:
        return main[0]
    if not figures:
        raise InputError(
            f"no column holds numbers, so there is no metric. It has: {', '.join(table.columns)}.", name
        )
    likely = [each for each in figures if each != layout.roles.get("cost_usd")] or figures
    # Beside a time or a size, a column that is plainly a measure of quality is the metric.
    telling = [each for each in likely if not mentions(each, words.OVERHEADS)]
    if len(likely) == 1:
        return likely[0]
    if len(telling) == 1 and mentions(telling[0], (*words.LOWER_IS_BETTER, *words.HIGHER_IS_BETTER, "val")):
        return telling[0]
    raise QuestionError(
        "several columns could be the metric.", f"Add --metric with one of: {listed}.", name, figures
    )


def _holds_figures(cells: list[str], layout: Layout) -> bool:
    filled = [cell for cell in cells if cell not in NO_FIGURE]
    return bool(filled) and 2 * sum(_is_figure(cell, layout) for cell in filled) >= len(filled)


def _is_figure(cell: str, layout: Layout) -> bool:
    try:
        layout.figure(cell, "")
    except ValueError:
        return False
    return True


def _holds_statuses(cells: list[str]) -> bool:
    return 2 * sum(plain(cell) in words.STATUS_OF for cell in cells) > len(cells)
