"""A loaded model, shared by the threads of a process."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

from ctranslate2 import Generator

from apps.providers.embedded.cores import usable_cores
from apps.providers.embedded.source import CONVERTED_WEIGHTS
from apps.providers.embedded.vocabulary import Question, Vocabulary
from apps.providers.model import ModelError, Watcher
from apps.providers.waiting import results_of

MOST_WORKERS = 8
# About 350 kB each for SmolLM2-360M. Loading it again takes a third of a second.
MOST_CACHED_TOKENS = 1000

_loading = threading.Lock()


class Decoder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.vocabulary = Vocabulary(folder)
        self.workers = min(usable_cores(), MOST_WORKERS)
        self.cached: set[tuple[str, ...]] = set()
        self._lock = threading.Lock()
        self._generator = self._load()

    def generate(
        self, questions: Sequence[Question], max_tokens: int, watcher: Watcher, timeout: float
    ) -> list[list[int]]:
        """Each question runs alone. Batching shifts int8 results, and is slower with uneven lengths."""
        deadline = time.monotonic() + timeout
        generator, uncached = self._generator_for({question.shared for question in questions})
        abandoned = threading.Event()

        def run(question: Question, length: int) -> list[int]:
            [result] = generator.generate_batch(
                [list(question.own)],
                static_prompt=list(question.shared),
                include_prompt_in_result=False,
                max_length=length,
                end_token=list(self.vocabulary.end_ids),
                return_end_token=True,
                callback=lambda _: abandoned.is_set(),
            )
            return list(result.sequences_ids[0])

        pool = ThreadPoolExecutor(self.workers)
        try:
            # Otherwise every worker would read new instructions for itself.
            primers = [Question(shared, shared[-1:]) for shared in uncached if shared]
            results_of([pool.submit(run, primer, 1) for primer in primers], watcher, deadline)
            # Longest first, so that the workers finish together.
            distinct = sorted(dict.fromkeys(questions), key=len, reverse=True)
            futures = {question: pool.submit(run, question, max_tokens) for question in distinct}
            return results_of([futures[question] for question in questions], watcher, deadline)
        except TimeoutError:
            raise ModelError(f"The model did not answer within {timeout:g} s. Raise the timeout.") from None
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _generator_for(self, needed: set[tuple[str, ...]]) -> tuple[Any, set[tuple[str, ...]]]:
        with self._lock:
            # CTranslate2 keeps the state of every static prompt until the model is dropped.
            overflowing = sum(map(len, self.cached | needed)) > MOST_CACHED_TOKENS
            if overflowing and self.cached and not needed <= self.cached:
                self._generator, self.cached = self._load(), set()
            uncached = needed - self.cached
            self.cached |= needed
            return self._generator, uncached

    def _load(self) -> Any:
        threads_each = max(1, usable_cores() // self.workers)
        try:
            return Generator(str(self.folder), inter_threads=self.workers, intra_threads=threads_each)
        except (RuntimeError, ValueError, IndexError) as error:
            raise _unloadable(self.folder, error) from None


def shared_decoder(folder: Path) -> Decoder:
    with _loading:
        try:
            return _decoder(folder, (folder / CONVERTED_WEIGHTS).stat().st_mtime_ns)
        except (OSError, ValueError) as error:
            raise _unloadable(folder, error) from None


@lru_cache(maxsize=2)
def _decoder(folder: Path, version: int) -> Decoder:
    return Decoder(folder)


def _unloadable(folder: Path, error: Exception) -> ModelError:
    return ModelError(
        f"The converted model in {folder} cannot be loaded: {error}. Restore its files, or delete "
        "the folder if Overgraft made it."
    )
