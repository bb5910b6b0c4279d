"""The words that people and agents choose for columns and outcomes."""

import re
import unicodedata
from collections.abc import Iterable


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# For each part that a column can play, its names from the likeliest down.
ROLES = {
    "status": _words("status verdict decision outcome accepted kept keep result"),
    "commit": _words("commit commit_hash commit_sha git_commit git_hash git_sha sha hash"),
    "experiment_id": _words(
        "experiment_id experiment exp_id exp run_id run iteration iter gen generation round trial id"
    ),
    "timestamp": _words("timestamp datetime date time_utc"),
    "cost_usd": _words("cost_usd usd"),
    "description": _words("description desc hypothesis change summary note notes comment"),
}
OUTCOMES = {
    "baseline": _words("baseline base"),
    "keep": _words("keep kept accept accepted shipped merged promoted improved better"),
    "discard": _words("discard discarded reject rejected revert reverted kill killed worse same fail failed"),
    "crash": _words("crash crashed error timeout oom checks_failed invalid"),
    "other": _words("pass passed ok neutral tentative skip skipped pending running"),
}
STATUS_OF = {word: status for status, words in OUTCOMES.items() for word in words}
YES_OR_NO = dict.fromkeys(_words("1 true yes y"), "keep") | dict.fromkeys(_words("0 false no n"), "discard")
YES_OR_NO_COLUMNS = _words("accepted kept keep")
TOTALS = _words("total totals sum mean average avg")

# The metrics of autoresearch and autoagent, and whether lower is better.
DEFINED_METRICS = {"val_bpb": True, "avg_score": False}
MAIN_METRICS = (*DEFINED_METRICS, *_words("metric primary_metric metric_value score mean_score"))
OVERHEADS = _words(
    "memory mem vram gb mb s sec secs seconds minutes wall duration budget steps params tokens cost n num"
)
LOWER_IS_BETTER = _words(
    "bpb bpc loss err error errors ppl perplexity mse rmse mae wer cer latency ms us time seconds cost"
)
HIGHER_IS_BETTER = _words(
    "score accuracy acc f1 auc precision recall reward sharpe throughput tflops speedup passed"
)


def plain(name: str) -> str:
    """`Val BPB`, `valBpb` and `val-bpb` are all `val_bpb`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", unicodedata.normalize("NFKC", name))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def mentions(name: str, words: Iterable[str]) -> bool:
    return not set(plain(name).split("_")).isdisjoint(words)


def known_status(cell: str) -> str | None:
    """Also of `KEEP (best so far)`."""
    word = plain(cell)
    return STATUS_OF.get(word) or STATUS_OF.get(word.partition("_")[0])
