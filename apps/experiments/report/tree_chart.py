"""The geometry of the search tree, for templates/experiments/tree_chart.html.

A search is a trunk of kept changes with many dead ends on each. So a node that was kept or built on gets a
captioned row, and its dead ends wrap beneath it. A thousand nodes then need no more width than ten.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from apps.search import Node

COLUMN, ROW, INDENT, MARGIN = 46, 30, 22, 34
PER_LINE, CAPTION_WIDTH = 18, 820
TONES = {"baseline": "info", "keep": "good", "crash": "bad", "measuring": "warn"}


@dataclass(frozen=True)
class Mark:
    node: Node
    x: int
    y: int
    has_caption: bool = False

    @property
    def tone(self) -> str:
        return TONES.get(self.node.status, "plain")


@dataclass
class TreeChart:
    marks: list[Mark] = field(default_factory=list)
    edges: str = ""
    trunk: str = ""  # from the baseline to the best
    width: int = 0
    height: int = 0


def tree_chart(nodes: Sequence[Node], best: Node) -> TreeChart:
    children: dict[Node | None, list[Node]] = defaultdict(list)
    for node in nodes:
        if node.status != "empty":
            children[node.parent].append(node)
    trunk = set(best.lineage())
    hubs = set(trunk)
    for node in reversed(nodes):
        if node.is_kept or len(children[node]) > 1 or not hubs.isdisjoint(children[node]):
            hubs.add(node)

    chart, y = TreeChart(), 24
    waiting: list[tuple[Node, int, Mark | None]] = [(nodes[0], MARGIN, None)]
    while waiting:
        node, x, above = waiting.pop()
        chart.marks.append(mark := Mark(node, x, y, has_caption=True))
        if above and node in trunk:
            chart.trunk += f"M{above.x} {above.y}V{y}H{x}"
        elif above:
            chart.edges += f"M{above.x} {above.y}V{y}H{x}"
        y = _hang(chart, mark, [each for each in children[node] if each not in hubs], children) + ROW + 4
        # The last branch goes straight on, and comes out last.
        branches = sorted((each for each in children[node] if each in hubs), key=trunk.__contains__)
        waiting += [(each, x + INDENT * bool(place), mark) for place, each in enumerate(reversed(branches))]
    chart.width = max(mark.x + (CAPTION_WIDTH if mark.has_caption else MARGIN) for mark in chart.marks)
    chart.height = y - 10
    return chart


def _hang(chart: TreeChart, hub: Mark, ends: list[Node], children: dict[Node | None, list[Node]]) -> int:
    """Each dead end drops from a rail, with its repairs below it. Returns the lowest place used."""
    bottom = hub.y
    for start in range(0, len(ends), PER_LINE):
        line, rail = ends[start : start + PER_LINE], bottom + 19
        chart.edges += f"M{hub.x} {hub.y}V{rail}h{COLUMN * len(line)}"
        for column, end in enumerate(line, 1):
            chain = [end]
            while below := children[chain[-1]]:
                chain.append(below[0])
            x, places = hub.x + COLUMN * column, range(rail + 17, rail + 17 + ROW * len(chain), ROW)
            chart.marks += [Mark(node, x, y) for node, y in zip(chain, places, strict=True)]
            chart.edges += f"M{x} {rail}V{places[-1]}"
            bottom = max(bottom, places[-1])
    return bottom
