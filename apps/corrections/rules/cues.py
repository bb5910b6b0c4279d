"""The phrases that push back. All read what `speech.spoken` returns."""

from apps.corrections.rules.grammar import CLAUSE, END, IT, OPEN, PAST, REDO, THE_WORK, any_of

BAD = (
    r"(?:wrong|incorrect|backwards|worse|overkill|over-?(?:engineered|complicated)|unnecessary|unacceptable"
    r"|cheating|a hack|hacky|made up|nonsense|pointless|useless|a mistake|out of scope|off limits"
    r"|the opposite|misleading|outdated|out of date|deprecated|ugly|messy|sloppy|unreadable|confusing"
    r"|redundant|insecure|unsafe|dangerous|inefficient|inconsistent|invalid|incomplete|inaccurate"
    r"|false(?! (?:pos|neg|alarm))|buggy|flaky|broken|terrible|awful|a (?:terrible|bad) idea|more than i"
    r"|a lot of code|too (?!late|early|funny|good|kind|bad|easy|true|cool|nice)\w+)"
)
FAILS = (
    r"(?:broke|breaks|(?:will|would) break|mess(?:ed|es) up|ignores|misses|leaks|defeats|introduce[sd]"
    r"|violates|made (?:it|things) worse|(?:didn't|doesn't|don't|won't) (?:actually |even |really )?(?:fix"
    r"|work|help|solve|match|follow|compile|build|exist|handle|assert|test|scale|belong|address|cover"
    r"|make sense|do what|look right))"
)

# What people rule out in two words.
HABIT = (
    r"(?:hard-?coded|magic|inline|mocks?|mocking|emojis?|semicolons|globals?|classes|prints?|any|tabs"
    r"|docstrings|abbreviations|relative|wildcard|default exports|trailing|nested|raw|bare|fallbacks?"
    r"|placeholders?|todos?|hacks|workarounds|dependencies|(?:double|single) quotes|em.dashes|force.push\w*)"
)

# About what the agent did, whatever else the message or the agent has said.
REBUKE = any_of(
    rf"(?:\b{IT}|{THE_WORK}(?: [\w.-]+)?)(?:'s|'re| is| are| was| were| looks?"
    rf"| seems?) (?:(?!not)\w+ ){{0,2}}?{BAD}\b",
    rf"(?:\bit|{THE_WORK})(?: [\w.'-]+){{0,5}}? {FAILS}\b",
    r"\b(?:that's|it's|that was|this is|these are|those are|still) not (?:quite |really |at all "
    r"|even )?(?:right|correct|it\b|what|how|where|why|true|the (?!end|first time|worst|priority)"
    r"|a (?:fix|solution|real|good)|ok|acceptable|allowed|good|going to|needed|necessary|finished|done|fixed"
    r"|valid|our (?:style|convention))",
    r"\b(?:this|that|these|those) (?:isn't|wasn't|aren't) (?:quite |really )?(?:right|correct|what|how|where"
    r"|the |going to|working)",
    r"\b(?:not|isn't|opposite of) (?:quite |really |exactly )?what (?:i|we)\b"
    r"|\bis(?: not|n't) (?:a|the) (?:fix|solution)",
    rf"{OPEN}(?:not (?:quite|like (?:that|this)|that one|there|those|exactly|that|this){END}|incorrect\b"
    r"|bad idea|(?:the )?other way a?round|(?:doesn't|didn't) work|enough with|absolutely not"
    r"|(?:almost|close|nearly|good start|nice try),? but\b"
    r"|(?:(?:way|far|much) )?too (?:many|much|long|verbose|complex|complicated|clever|wordy)\b)",
    rf"{CLAUSE}(?:the )?wrong(?! (?:window|chat|tab|terminal|button)\b)(?: [\w.-]+){{0,2}}{END}"
    rf"|\b(?:is|are) (?:wrong|incorrect)[,;:] (?:please )?(?:{REDO}|(?:it|they) (?:should|must|needs?)|should"
    r"|it's)\b",
    r"\byou(?:'ve| have|'re)? (?:\w+ ){0,3}(?:the |a )?(?:wrong|mistaken)\b"
    r"|\byou (?:have|got)\b.* (?:backwards|wrong|mixed up|reversed|swapped)",
    r"\byou(?:'ve| have)? (?:just |also |still |completely |totally |clearly |accidentally )?(?:forgot|missed"
    r"|broke|ignored|misunderstood|misread|skipped|overwrote|wiped|messed|screwed|ruined|clobbered"
    r"|hallucinated|invented|overlooked|introduced|duplicated|hard-?coded|left out|made (?:it|that) up"
    r"|keep \w+ing|only did|never \w+|didn't|haven't|shouldn't|weren't|can't (?:just|keep)|mustn't"
    r"|should(?:'ve| have)|were (?:supposed|meant|told|asked))",
    r"\byou're (?:not (?:supposed|allowed|meant|listening|following)|supposed to|still|over\w+ing|ignoring"
    r"|missing|guessing|making (?:it|things) (?:up|worse))",
    rf"\byou(?:'ve| have|'re)? (?:\w+ )?(?:{PAST}|\w+ing)\b.*(?:\b(?:again|without|instead of|rather than"
    r"|even though|but|wrong|shouldn't|should be|must be|and now)\b|, not )",
    r"\bi (?:already |just |specifically |explicitly |clearly |literally |only )+(?:told you|said|asked"
    r"|wanted|meant)\b",
    r"\bi(?:'ve)? (?:already )?(?:told|asked) you\b|\bi (?:meant|wanted|expected|was asking)(?! to| that"
    r"| it)\b(?<!what i wanted)(?<!than i expected)(?<!as i expected)(?<!what i meant)(?<!what i expected)"
    r"|\bi (?:only|just) need(?:ed)? you to|\b(?:as|like) i (?:said|asked|mentioned)\b.*(?:n't|\bnot?\b"
    r"|\buse\b|\bnever\b)",
    rf"{OPEN}i (?:said|asked for) (?:(?:[\w./-]+ ?){{1,3}}{END}|.*(?:n't|\b(?:not?|never|only|just|use"
    r"|but)\b))",
    r"\bi (?:didn't|never) (?:ask|say|tell|told|said|want|mean(?! to)|request|approve)"
    r"|\b(?:who|nobody|no one) (?:asked|told you)",
    r"\bdid i (?:say|ask|tell)|\bdidn't i (?:say|ask|tell)|\bhow many times (?:do|have|must) i"
    r"|\bwe(?:'ve)? been over|\bfor the (?:second|third|last|\w+th) time[,:]",
    r"\bwhy (?:on earth |the \w+ )?(?:would you|didn't you|aren't you|do you (?:keep|always)"
    r"|are you (?:still )?\w+ing)",
    r"^(?:wait|hang on|hold on|ugh)\W+why did you\b|\bwhy did you\b.*(?:\b(?:instead|again|when|without"
    r"|anyway)\b|\?!|\?\?)|\bwhy did you (?:delete|remove|touch|drop|overwrite|skip|revert|ignore|disable"
    r"|push|commit|rename|change|rewrite)",
    r"\bwhat (?:the \w+ )?(?:are you doing|have you done)|\bare you (?:serious|kidding)|\bdid you even\b"
    r"|\bwtf\b",
    rf"{OPEN}(?:{IT}(?:'s| is)? |the \w+ (?:is |are )?|tests (?:are )?|i'm )?still (?:wrong|broken|fail\w+"
    rf"|crash\w+|not work\w*|doesn't|isn't|(?:getting|get|seeing|see) the same)|{OPEN}still (?:getting|seeing"
    rf"|no|red|the same)\b|{OPEN}now (?:it|the \w+(?: \w+)?|nothing|everything) (?:fails?|crash\w+|is broken"
    r"|are failing|doesn't|won't|throws|renders(?<=nothing renders)"
    rf"|works(?<=nothing works))|{OPEN}same (?:error|problem|issue|failure)\b",
    r"\b(?:fail\w*|broke\w*|crash\w*|red|stopped working)\b.* (?:after|since|because of) (?:your|you)\b",
    rf"\b(?:{IT}|they) (?:was|were)(?:n't)? (?:supposed|meant) to\b"
    rf"|\b{IT} should(?:n't)?(?:'ve| have) (?:been|gone)",
    rf"{CLAUSE}(?:(?:can|could) you (?:please )?|let's )?(?:undo|revert|roll ?back|scrap)(?:{END}| (?:{IT}"
    rf"|your|what you|everything|all (?:of )?{IT}|the (?:[\w.]+ )?(?:changes?|edits?|rename|refactor\w*"
    r"|formatting|move|deletion))\b)",
    rf"{CLAUSE}(?:(?:put|change|roll|bring|switch|set|move|rename) {IT} back\b|put (?:[\w.]+ ){{1,3}}back\b"
    rf"|start over{END}|restore {IT}\b|take {IT} (?:back )?out\b)",
    r"\bgo back to (?:the (?:previous|old|original) (?:version|code|one|approach|implementation|name)|how"
    r"|what)",
    r"\b(?:was|were) (?:fine|better|correct|right) (?:as|before|the way)|\bthe way it was\b"
    r"|\bstick to what\b",
    r"\b(?:remove|delete|drop|get rid of|revert|undo)\b.* you(?:'ve)? (?:just )?(?:added|made|wrote|created"
    r"|put)\b",
    r"\bi(?:'d| would) (?:rather|prefer) you\b|\bi(?:'m| am) not happy with"
    r"|\bi don't (?:like (?:that|this|how|what|the)|think (?:that|this|it)(?:'s| is) (?:right|correct|what))",
    r"\b(?:don't|never) do (?:that|this|it)\b|\b(?:can|could|would) you (?:please )?(?:not|stop \w+ing)\b",
)

# An answer when the agent has asked something, and a refusal when it has not.
REFUSAL = any_of(
    rf"(?!oh no){OPEN}(?:no+|nope|nah)(?![,.!]* +fine\W*$)(?:[ ,]+no+){{0,9}}(?:\s*(?:[,;:!]|\.(?! \d)|$)"
    r"| (?=(?:use|don't|not|that's|it|you|i|we|put|keep|just|wait|stop|please|the|do|make|leave)\b))",
    rf"{OPEN}(?:stop|whoa)(?: {IT}| right there)?{END}",
)

# "Instead" with no "of" points back at what the agent did, even in a sentence that reads like a request.
REPLACEMENT = any_of(
    r"\binstead\b(?! of)|\b(?:instead of|rather than) (?:that|this|those|what you|your|\w+ing (?:it|that))\b"
)

# How the work should have been done. Inside a new request, the same words are only its terms.
DIRECTIVE = any_of(
    rf"{CLAUSE}(?:don't(?!.*\byet\b)|never(?! (?:seen|been|heard|thought|knew|had|\w{{3,}}(?<!e)ed)\b)"
    r"|avoid \w+ing|(?:stop|quit) (?!(?:no|any|every)thing|staging|.*\b(?:after|once|when)\b)\w+ing"
    r"|(?:let's|can we) not(?! (?:worry|bother|get|forget|waste))|avoid(?!.*\b(?:if|when)\b))\b",
    rf"{CLAUSE}no (?:more )?(?:[\w./-]+ ){{0,2}}[\w./()-]+(?:,? please|(?: in\b.*| here)?[,;.] (?:use|we"
    r"|just)\b| in (?:the |my |our |this )?(?:code|commit|prod|python|test|file|repo|repl))",
    r"\bwe (?:don't|never|no longer) (?:use|want|allow|do|put|write|commit|push|mock|edit|add|call)\b"
    r"|\bi don't want (?!to\b)",
    r"\b(?:isn't|aren't|not|never) (?:allowed|permitted) (?:in|here)\b",
    rf"{CLAUSE}no (?:more )?(?:\w+ )?{HABIT}(?: \w+(?<!ed))?(?:{END}| in )",
    rf"{CLAUSE}(?:(?:you should|(?:can|could) you|let's|i'd|rather) )?(?:{REDO}|should be|i'd like (?:that"
    r"|it)|return|write|raise|do|just|prefer)\b.*\b(?:instead of|rather than)\b",
    rf"^(?:instead of|rather than)\b[^,]*, (?:just\b|please\b|{REDO}\b|\w+ (?:it|them)\b)|^rather,? {REDO}\b"
    r"|\bi'd prefer\b.* (?:over|to) (?:that|this|those)\b",
    r"\w[)`]*(?:,|;| and|:) (?:not|never) (?!only|just|sure|really|that (?:i|it)|much|too|even|all|yet|now"
    r"|today|bad|urgent|my|our fault|your fault|a big|to mention|because)[\w`./-]",
    r"^not (?:the|that|this) (?:\w+ one|[\w.]+, the)\b"
    r"|\bleave (?:[\w./-]+ ){1,4}(?:alone|as is|as it (?:is|was)|untouched)\b",
    r"\b(?:from now on|in (?:the )?future|next time|going forward)\b.*\b(?:ask|check|use|run|don't|never"
    r"|always)\b",
    r"\bkeep the (?:original|old|existing)\b|\b(?:belongs?|should go) (?:in|under)\b"
    rf"|\b{IT}(?:'s| is|'re| are) supposed to\b|\b{IT} shouldn't\b",
    rf"{OPEN}(?:ask|check with me)\b.*\b(?:before|first)\b|\b(?:our|the) convention (?:here )?is\b"
    rf"|{OPEN}(?:lose|take out) the\b",
    r"\b(?:like|as) the rest of\b|\bthere's already an? (?:helper|function|util\w*|method|class)\b"
    r"|\bthere's no such\b",
    rf"^(?:actually|wait|hold on|hang on)\b[ ,.!]*(?:just |please |let's |can you |we )?(?:{REDO}|only|always"
    r"|(?:it|that|this|they|those) (?:should|needs?|must))\b(?!.*\b(?:too|also|as well)\b)",
    r"\bwe (?:always |only )?(?:use|put|keep|write|name|prefer)\b.*\b(?:here|in this (?:repo|project"
    r"|codebase))\b|\bin this (?:repo|project|codebase),? we\b",
    rf"{OPEN}you(?:'ve| have)? (?:just |also )?(?:used|added|put|left|changed|removed|deleted|dropped|lost"
    r"|edited|modified|renamed|touched|committed|pushed|rewrote|reformatted|replaced|moved|created|installed"
    r"|mocked|swallowed|stripped)\b",
)

# Pushes back only when it is about something that the agent has just done or named.
COMPLAINT = any_of(
    r"\b(?:is|are|was|were|looks?) (?:all |just |still )?(?:wrong|incorrect|a (?:terrible|bad) idea"
    r"|unnecessary)\b",
    rf"\byou(?:'ve| have)? (?:just )?{PAST}\b|\byou can't\b|\bno need to\b",
    rf"{CLAUSE}no (?:more )?(?!one\b|longer\b)(?:[\w./-]+ ){{0,2}}[\w./()-]+(?<!ed){END}|{OPEN}not \w+",
    r"^(?:instead of|rather than)\b(?!.*\bfine$)|\bonly,? please\b|\bon purpose\b|\bthis time\b|^why \w+\?",
    r"\b(?:don't|doesn't) (?:match|follow|belong)\b|\b(?:isn't|aren't) allowed\b",
    r"\b(?:never|shouldn't|mustn't) (?:go|be|have|exist)\b|\w\)? again\b[.!?]",
    rf"{CLAUSE}(?:revert|undo|get rid of|cut the|less|fewer|avoid)\b",
    r"\b(?:was|were)(?:n't)? (?:supposed|meant) to\b|^again with\b|\bwhy did you\b|^please only\b",
    r"^we (?:always |only )?(?:use|indent|run|put|write|keep|follow|stopped|name|prefer|agreed|log|call"
    r"|store)\b|\b(?:this|our|the) (?:project|repo|repository|codebase) (?:uses|is on)\b",
    r"\b(?:that|it|those|these|they) (?:should|must|needs? to|has to|have to) be\b(?! (?:all|it|enough|fine"
    r"|ok|good|easy))",
)

# Too little to log, and enough to ask a person.
HINT = any_of(
    rf"{OPEN}(?:why (?:did you|is there|are there)|try again|redo|always\b|only\b)"
    r"|^(?:u+gh+|h+m+|whoa|wait[,.!] th|come on)",
    r"\b(?:is|are) missing\b|\bnothing changed\b|\bnow (?:it|the)\b|\byou need to\b"
    r"|\b(?:instead of|rather than)\b",
)

# After an interruption, these alone show that the agent was on the wrong track.
STEERING = any_of(
    rf"{CLAUSE}(?:use|only|keep|put|leave|skip)\b|^(?:(?:no|wait|please)\W+){{0,3}}just\b|^wait\b"
)
