"""Plain completion of one line. Small models follow examples far better this way than in a chat."""

from collections.abc import Sequence

from apps.providers.embedded.decoder import shared_decoder
from apps.providers.embedded.store import converted_folder
from apps.providers.embedded.vocabulary import Question
from apps.providers.model import Finished, ModelError, ModelSpec, Reply, Watcher

DEFAULT_MAX_TOKENS = 32


class EmbeddedModel:
    def __init__(self, spec: ModelSpec, watcher: Watcher) -> None:
        self.spec = spec
        self.max_tokens = spec.max_tokens or DEFAULT_MAX_TOKENS
        self.decoder = shared_decoder(converted_folder(spec.model, watcher))

    def answer(
        self, instructions: str, prompts: Sequence[str], watcher: Watcher, finished: Finished | None = None
    ) -> list[Reply]:
        vocabulary = self.decoder.vocabulary
        questions = [vocabulary.question(instructions, prompt) for prompt in prompts]
        for question in questions:
            self._check_length(question)
        outputs = self.decoder.generate(questions, self.max_tokens, watcher, self.spec.timeout)
        replies = [
            Reply(vocabulary.first_line(ids), 0.0, truncated=vocabulary.end_ids.isdisjoint(ids))
            for ids in outputs
        ]
        if finished is not None:
            finished.update(enumerate(replies))
        return replies

    def _check_length(self, question: Question) -> None:
        limit = self.decoder.vocabulary.context_length
        if not question:
            raise ModelError("The instructions and the prompt are both empty. Give the model some text.")
        if len(question) + self.max_tokens > limit:
            raise ModelError(
                f"{self.spec.model} reads at most {limit:,} tokens, but the instructions take "
                f"{len(question.shared):,}, a prompt {len(question.own):,} and the reply up to "
                f"{self.max_tokens:,}. Shorten them, or choose a model with a longer context."
            )
