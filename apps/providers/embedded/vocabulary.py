"""Between text and a converted model's tokens."""

import json
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from tokenizers import Tokenizer

from apps.core.text import storable
from apps.providers.embedded.source import CONFIG, TOKENIZER

# Other converters do not record the context length, and every Llama has at least this much.
ASSUMED_CONTEXT_LENGTH = 2048


@dataclass(frozen=True)
class Question:
    shared: tuple[str, ...]  # the instructions, whose state is computed once
    own: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.shared) + len(self.own)


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / CONFIG).read_bytes())
        self.tokenizer = tokenizer = Tokenizer.from_buffer((folder / TOKENIZER).read_bytes())
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a case that quotes a control token means it as text
        self.context_length: int = config.get("context_length", ASSUMED_CONTEXT_LENGTH)
        texts = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
        line_ends = {token for token, text in enumerate(texts) if "\n" in text}
        text_ends = config.get("end_ids") or [tokenizer.token_to_id(config.get("eos_token") or "")]
        self.end_ids: set[int] = line_ends | {token for token in text_ends if token is not None}

    def question(self, instructions: str, prompt: str) -> Question:
        head = f"{instructions.strip()}\n\n" if instructions.strip() else ""
        # Tokens can span the join, so the text is encoded whole and cut afterwards. A trailing space
        # is dropped because it belongs to the answer's first token.
        whole = self._encode(head + prompt.rstrip(" "))
        alike = takewhile(
            lambda pair: pair[0] == pair[1], zip(whole, self._encode(f"{head}x")[:-1], strict=False)
        )
        cut = min(len(list(alike)), len(whole) - 1)
        return Question(whole[:cut], whole[cut:])

    def first_line(self, ids: list[int]) -> str:
        text: str = self.tokenizer.decode(ids)
        return text.partition("\n")[0].strip()

    def _encode(self, text: str) -> tuple[str, ...]:
        return tuple(self.tokenizer.encode(storable(text)).tokens)
