"""Weak signs that add up. Most pushback uses no set phrase, but points at the work and finds fault with it.

No sign is enough alone: the heaviest only makes a message doubtful.
"""

from dataclasses import dataclass
from re import Pattern

from apps.corrections.rules.cues import BAD
from apps.corrections.rules.grammar import CLAUSE, END, OPEN, PAST, REDO, any_of

DOUBTFUL_FROM, CERTAIN_FROM = 3, 4


@dataclass(frozen=True)
class Sign:
    weight: int
    meaning: str
    pattern: Pattern[str]


def _sign(weight: int, meaning: str, *patterns: str) -> Sign:
    return Sign(weight, meaning, any_of(*patterns))


SIGNS = (
    _sign(
        3,
        "says what the agent did",
        rf"(?<!could )(?<!can )\byou(?:'ve| have)? (?:\w+ )?(?:{PAST}|got|overwritten)\b(?! (?:it|me"
        r"|that)[.!]?$)|\byou're (?!doing|going)\w+ing\b|\byour (?!call|turn|time|choice|help|permission)\w+",
    ),
    _sign(
        3,
        "tells the agent what it should have done",
        r"\byou (?:can't|need to|have to|must|don't need|should(?:n't)? (?!see|be able|find|now|get|have (?:a"
        r"|an|the|access))\w+)\b|(?<!fine, )\bno need (?:for|to)\b",
        r"\b(?:read|ask|check|run|test)\b.* (?:first|before \w+ing)\b|\bcan we not\b"
        r"|\bi don't (?:need (?:an?|the|all)|think (?:we|you) (?:should|need)|agree)\b|\bi disagree",
    ),
    _sign(
        1,
        "points at the last step",
        rf"{CLAUSE}(?:that|those|this|these|it)\b(?! is an? )"
        r"|\b(?:escape|pass|ran|keep|do|close) (?:it|that)\b|\b(?:that|those) (?:change|edit|one)s?\b"
        r"|\bthe (?:new|last) \w+|\b(?:for|redo|like) that\b",
    ),
    _sign(
        3,
        "finds fault",
        rf"(?:'s|'re|\b(?:is|are|was|were|looks?|seems?|feels?|way|got it the)) (?:\w+ )?{BAD}\b",
        r"\b(?:regression|breaking change|in the wrong \w+|inverted|reversed|(?:is|are|looks?|seems?|way"
        r"|still) off|harder|missing|duplicates?|hides?|masks?|only (?:handles|updated|covers|works"
        r"|fix\w+)|junk|bloated|overwritten|reinvent\w*|other way|enough with|vague|mixing|mixed up)\b",
    ),
    _sign(
        1,
        "reports a failure",
        r"\b(?:fail(?:s|ed|ing)?|crash\w*|breaks?|broke|throws?|errors?|bug|traceback|hangs"
        r"|nothing (?:renders|happens|works|changed|shows))\b",
        r"\b(?:doesn't|didn't|don't|won't|not) (?:work|apply|compile|run|load|render|add up|pass|show)",
    ),
    _sign(
        2,
        "says that something was lost",
        r"(?<!^i )\b(?:removed|dropped|deleted|drops|deletes|removes|lost|wipe[sd]|overwr[io]tes?"
        r"|will (?:drop|delete|wipe|lock|overwrite))\b|\bwhere did\b.* go\b|\bwhat happened to\b"
        r"|\bwhy (?:remove|delete|change|add|use)\b",
    ),
    _sign(
        3,
        "says that it is still so",
        r"(?<!\bi )(?<!\bwe )\bstill\b(?! (?:pass|work|good|fine|green|need|running))"
        r"|\bsame (?:error|traceback|assertion|exception|problem|issue|result)\b",
    ),
    _sign(
        2,
        "compares with before",
        r"\bused to\b|\b(?:was|were|worked) \w* ?before\b|^now (?:it|the|nothing|i can't|there|every)"
        r"|\bsince (?:that|the|this) (?:edit|change)|\bthe (?:old|first|original|previous) (?:one|version"
        r"|way)\b|\bnow[;,.]",
    ),
    _sign(
        3,
        "asks to take something back",
        r"\b(?:undo|revert|roll ?back|redo|discard|restore) (?:the|that|this|those|it|my|them)\b"
        r"|\b(?:put|go|rename|change|move|bring)\b[^,.;]* back\b(?! (?:to|on|in)\b)",
        r"\b(?:delete|remove|drop|lose|cancel|scrap|throw) (?:that|those|it|them)\b"
        rf"|{CLAUSE}(?:get rid of|take out|lose|cut) the\b",
    ),
    _sign(
        2,
        "gives a remedy",
        rf"[,;:.?!] {OPEN[1:]}(?:{REDO}|just|pass|edit|do it|write an?|define|fix it|read)\b"
        rf"|{OPEN}(?:keep the|just use|avoid|use)\b",
    ),
    _sign(
        2,
        "says how it should be",
        r"\b(?:should(?:n't)?|must|needs? to|has to|supposed to|meant to) (?!be (?:able|ready|done|fine"
        r"|enough|ok))(?:\w+ )?(?:be|go|have|return|use|work|stay|come|include)\b|\bbelongs?\b|\bi(?:'d"
        r"| would) (?:rather|prefer)\b|\bit's called\b",
    ),
    _sign(
        3,
        "recalls an agreement",
        r"\bconvention|\bwe agreed|\b(?:like|with) (?:in )?the (?:others?|rest)\b"
        r"|\bwe(?:'re| are) (?:still )?(?:on|pinned|using)\b|\balready\b|^(?:remember|again|once again)[,:]"
        r"|\b(?:like|as) i said\b|\bthe \w+ time\b|^we use\b",
    ),
    _sign(
        3,
        "recalls the request",
        r"\bi (?:expected|asked|wanted|meant|was (?:asking|talking|expecting)|liked|preferred)\b(?! (?:to"
        r"|for review))",
    ),
    _sign(1, "contrasts", r"\b(?:instead|rather than|without the)\b|, (?:not|never) "),
    _sign(1, "negates", r"n't\b|\b(?:not|never)\b"),
    _sign(
        2,
        "rules something out",
        rf"{CLAUSE}no (?:more )?(?:[\w./-]+ )?[\w./()-]+(?<!ed){END}|{OPEN}not (?:the|that|this|in|there)\b",
    ),
    _sign(
        2,
        "opens with a halt",
        r"^(?:wait|hold on|hang on|hey|oof|yikes|whoa|actually|h+m+|u+gh+|well|(?:no+|nope|nah"
        r"|stop)(?=[,.!;])|seriously)\b",
    ),
    _sign(2, "concedes, then objects", r"^[\w' ]{2,20}, (?:but|except)\b"),
    _sign(
        3,
        "challenges",
        r"\bwhy(?: is| are|'s) (?:there|this|that|it)\b|^(?:shouldn't|isn't|wasn't|aren't) (?:that|this"
        r"|those)\b",
    ),
    _sign(
        -3,
        "is pleased",
        r"\b(?:good|right|clever|cleaner|better than|quick|interesting|fixed|works|working now|passed|pass"
        r"|green|gone|helped|makes sense|no longer|should do it"
        r"|false positive)\b(?<!the right)(?!.*\b(?:but|except|even when)\b)",
    ),
    _sign(
        -3,
        "asks for something more",
        r"\b(?:also|as well|not urgent|next|one more|another|let's|too[.?!]|at some point)"
        r"|\b(?:can|could) you (?:\w+ )?(?:explain|check|look|investigate|profile|help|add|fix|make|draft)\b"
        r"|\bplease (?:investigate|create|write|add)\b|\btell me\b",
    ),
    _sign(
        -3,
        "is about the user",
        rf"{OPEN}(?:oops|fyi|oh|ah)\b|\bi(?:'m|'ll|'ve)? (?!expected|asked|wanted|meant|liked|preferred|told"
        rf"|said|just|only|specifically|explicitly|already)(?:{PAST}|have|had|can't|am"
        r"|\w+ing)\b|\bfyi\b|\bmy (?:own|side|laptop|end)\b",
    ),
    _sign(
        -3,
        "asks a question",
        r"^(?!why|where did|what happened|shouldn't|isn't|(?:can|could) (?:you|we not)).*\?$",
    ),
    _sign(
        -1, "sets a condition", r"\b(?:if|when|whether|after|until|while|once)\b|\bmake sure\b|\bso that\b"
    ),
)
