"""What sounds like pushing back and is not. All read what `speech.spoken` returns."""

from apps.corrections.rules.grammar import CLAUSE, OPEN, PAST, TASK, any_of

# Taken out of a sentence before any cue is looked for.
HARMLESS = any_of(
    r"\bno[ ,]+(?:thanks|thank you|problems?|worries|rush|hurry|need(?=[,.!]|$)|idea|clue|pressure|biggie"
    r"|harm|complaints?|objections?|preference|wonder|doubt|surprise|kidding|way(?=[,!] )|matter|big deal"
    r"|luck|(?:further|other) \w+|(?:more |new )?(?:errors?|issues?|blockers?|notes|failures?|warnings?"
    r"|questions?|concerns?))\b",
    r"\b(?:that's|it's) (?:fine|ok|okay),? no need\b"
    r"|\b(?:no|nope|nah)[,.!]* (?:that's|it's|this is|you're|that was|that looks|looks|all|we're|i'm) (?:all "
    r"|just )?(?:fine|ok|okay|good|great|right|perfect|correct|all|everything|enough|done|it for)\b",
    r"\b(?:no|nope|nah)[,.!]* (?:i (?:haven't|don't (?:have|know|think|mind|see)|agree|can|was just)|nothing"
    r"|not (?:yet|now|today)|go ahead|keep going|carry on)\b",
    r"\bdon't (?:worry|bother|forget|hesitate|mind|care|know|think(?! (?:that|this|it)(?:'s| is) (?:right"
    r"|correct|what)| (?:we|you) should)|sweat|stress|rush|panic|understand|remember|mention it|get me wrong"
    r"|be (?:afraid|shy|sorry)|feel|wait|stop|disturb|you|ask me why|have|see|need (?:any|to|it|this)|spend"
    r"|let me)\b",
    r"\bnever ?mind\b|\bnot (?:bad|sure|urgent|now|yet|today|a problem|a big deal|to worry|your fault)\b",
    r"\b(?:nothing|not|isn't|wasn't|what(?:'s| is| was| went)|what's going) wrong\b",
    r"\bif (?:i'm|i am) wrong\b|\byou \w+ nothing\b",
    r"\byou (?:don't (?:need|have) to (?:ask|wait|check)|didn't (?:have to,|(?:miss|break|forget"
    r"|do) any\w*))",
    r"(?<!rather )(?<!prefer )\byou(?:'ve| have)? (?:just |really )?(?:did it|nailed|fixed it|found it|solved"
    r"|saved|helped|got it(?!.* wrong| back)|made my|did (?:a )?(?:great|good|well|fine)|mentioned|suggested"
    r"|asked|explained|described)\b",
    r"\b(?:if|when|once|until|whether|unless|whenever|in case|glad|thank|like (?:how|that|what|the way)"
    r"|love (?:how|that|what)|how did|have|as|like|way) you\b[^,;.]*",
    r"\b(?:if|when|unless|whenever|in case|whether) (?:it|the|a|an|there|that|they|any|some)\b[^.;]*",
    r"\bno (?:[\w-]+ ){1,2}(?:appears?|shows?|happens?|found|shown|left|yet|either|so far)\b",
    # What the user does, or is asking about, is not what the agent did.
    rf"{CLAUSE}i(?:'ll| will|'m going to|'ve| have| just)? (?:use|used|went|go|do|did|ran|run|tried|try"
    r"|changed|switched|put|chose|picked|took|take)\b[^.;]*",
    r"\b(?:bug|issue|case|problem|test) (?:where|in which)\b[^.;]*",
)

# What follows is another's opinion or a program's output.
REPORTED = any_of(
    r"\b(?:it|he|she|they|(?:the|my|our|a) \w+(?: \w+)?|customers?|users?|people"
    r"|someone)(?<! i)(?<! you) (?:says?|said|wrote|reads|prints|complains?|complained|reports?|told me)[:, ]"
)
PRAISE = any_of(
    r"\b(?:thanks|thank you|thx|(?<!how )(?<!why )(?<!sure )(?:it|that) work(?:s|ed)|wow|(?:even|much) better"
    r"|that's right|great|perfect|nice|neat|helpful|excellent|awesome|lgtm|fastest|clever(?<!too clever)|love"
    r"|brilliant|impressive|amazing|well done|cool|good (?:job|work|call|catch|idea|thing|choice)|looks good"
    r"|exactly (?:what|right)|curious|curiosity)\b"
)
OWN_FAULT = any_of(
    r"\bmy (?:mistake|bad|fault|typo|(?:last|earlier|previous) message)\b|\bmy \w+ (?:was|were) wrong\b"
    r"|\bwrong of me\b|\bi (?:was|am|got it|had it) wrong\b",
    r"\bi (?:forgot|misspoke|mistyped|changed my mind|meant to|(?:gave you|pasted|sent you) the (?:wrong"
    r"|old))\b|\bon second thought|\bchange of plans?\b",
)
# About a time or a thing other than the agent's last turn.
ELSEWHERE = any_of(
    r"\b(?:last (?:week|month|year|sprint)|yesterday|today|tomorrow|tonight|(?:in|for) the next|upstream"
    r"|by the way|at some point|good to know|previous (?:developer|team)"
    r"|(?:the|our) (?:old|legacy) (?:code|version|system)|anyway|(?:other|another) (?:repo|project|team))\b"
)
NEW_REQUEST = any_of(
    rf"{OPEN}(?:(?:great|good|nice|perfect|yes|cool|fine)[ ,.!]+){{0,3}}(?:now(?! it| the| you| there)"
    r"|next(?! time)|then|yes|sure|go ahead|for the next|moving on"
    r"|(?:(?:can|could) you (?:please )?|let's |i (?:need|want) (?:you )?to "
    rf"|i'd like (?:you )?to )?(?:also )?{TASK}(?! (?:it|that|this|them|those)\b)|(?:commit|push|merge|ship"
    r"|deploy|run) (?:it|that|this)(?=,))\b",
    r"\b(?:next|new) (?:task|feature|thing|up)\b|\b(?:another|separate|different) (?:bug|thing|issue|task)\b"
    r"|\bunrelated\b",
)
NEXT_TASK = any_of(r"^(?:and )?(?:now|next(?! time)|then|also|after that|afterwards|btw|by the way|once)\b")
AGREEMENT = any_of(rf"{OPEN}(?:yes|yep|sure|agreed|go ahead|good idea|sounds good|you're right)\b")
QUESTION = any_of(
    rf"{OPEN}(?:what|which|how|when|where|is|are|was|were|do|does|did|should|would(?! you)|will|(?:can|could"
    r"|shall) (?:i|we))\b.*\?"
)
# After a rejected tool call or an interruption, these take it back or only ask for time.
RELENTING = any_of(
    r"\b(?:go ahead|go on|carry on|continue|proceed|resume|keep going|try again|misclick\w*|by (?:accident"
    r"|mistake)|accidentally|oops|my bad|myself|let me|one (?:sec|second"
    r"|moment)|brb|later|not now|i'll|i have to|i need to)\b"
)
# The agent's question invites a verdict on its work, so a "no" to it is not just an answer.
ASKS_FOR_A_VERDICT = any_of(
    r"\b(?:look (?:right|good|ok|okay|correct)|what you (?:wanted|meant|had in mind))\b"
)
OFFERS_AN_EXTRA = any_of(
    r"^(?!.* or )(?:(?:do you )?want me to|would you like me to)\b|\b(?:also|as well|too)\b"
)
# In the agent's words. Without one of these or a tool call, a long reply only explains.
REPORTS_WORK = any_of(
    rf"\b(?:i|i've|i have|i'll|i will) (?:\w+ )?{PAST}\b|\bi'll\b|\b(?:done|now|here is)\b|(?:^|\. ){PAST}\b"
)
# A rebuke with one of these is aimed at the agent, and not at what it has explained or asked about.
ADDRESSED = any_of(
    r"\b(?:you|your|i|wrong|incorrect|not|isn't|doesn't exist|made up|false|inaccurate|outdated|too)\b"
)
ASKS_FOR_MORE = any_of(r"\b(?:anything else|what next|what's next|what (?:else|would you like))\b")
