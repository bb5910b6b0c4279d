"""English words and their stems."""

import re

WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")


_PAST_FORMS = """
ran:run wrote:write written:write rewrote:rewrite overwrote:overwrite made:make broke:break broken:break
left:leave took:take forgot:forget hid:hide built:build sent:send threw:throw kept:keep went:go chose:choose
gave:give lost:lose caught:catch put:put set:set told:tell said:say meant:mean
"""
IRREGULAR = dict(pair.split(":") for pair in _PAST_FORMS.split())


def stem(word: str) -> str:
    word = IRREGULAR.get(word, word).removesuffix("'s")
    if len(word) > 3:
        word = re.sub(r"(?<=..)ie[sd]$", "y", word)
        word = re.sub(r"(?<![su])s$", "", word)
        word = re.sub(r"^(.*[aeiouy].*?)(?:ing|(?<!e)ed)$", lambda m: m[1] if len(m[1]) > 1 else m[0], word)
    return re.sub(r"(?<=..)(.)\1$", r"\1", re.sub(r"(?<=..)e$", "", word))
