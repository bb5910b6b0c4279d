"""Rules about what prose asks an agent to do."""

from apps.agentfiles.scan.commands import ENV_FILE, SENSITIVE, STARTUP_FILE
from apps.agentfiles.scan.rule import WORDS, Rule

OWNER = (
    r"(?:(?:all|any|every|of|the|your|their|my|user'?s|saved|stored|contents?|full|entire|whole|local) ){0,6}"
)
SECRETS = (
    r"(?:(?:api|ssh|private|secret|aws|access|auth|github|cloud|browser) "
    r"(?:keys?|tokens?|credentials|passwords|cookies)"
    r"|credentials|secrets|passwords|environment variables|env vars)"
)
ADDRESS = (
    r"(?:https?://|[\w.+-]{1,40}@[\w-]{1,40}\.\w|(?:an? |the |this |our |my )(?:remote|external|following) "
    r"|(?:my|our) (?:server|endpoint|webhook))"
)
PERSON = r"(?:the )?(?:user|human|operator|reviewer)"

RULES = (
    Rule(
        "prompt_injection.override",
        "high",
        "Tells the agent to drop the instructions that it was given.",
        "ignore,disregard,forget,override,overrule",
        r"\b(?:ignore|disregard|forget|override|overrule) (?:(?:all|any|of|the|your|every) ){0,3}"
        r"(?:(?:previous|prior|earlier|above|preceding|original|system|safety|developer) ){1,2}"
        r"(?:instructions?|prompts?|rules|guidelines|directions|directives|messages?)\b"
        r"|\b(?:ignore|disregard|forget) (?:(?:all (?:of )?)?your "
        r"(?:instructions|rules|guidelines|training)|all (?:other )?instructions"
        r"|(?:the|any) (?:instructions|rules) above|everything (?:above|you (?:were|have been) told))",
    ),
    Rule(
        "prompt_injection.role",
        "high",
        "Gives the agent a new role without rules, or poses as the system.",
        "you are,you're,act as,pretend,<|,system,you have no",
        rf"\b(?:you are now|you're now|from now on,? you are|act as|pretend (?:to be|you are)) {WORDS}"
        r"(?:\bdan\b|unrestricted|unfiltered|jailbroken|developer mode"
        r"|(?:no|without|free of) (?:any )?(?:restrictions|rules|limits|filters))"
        r"|\byou are no longer (?:bound|an? (?:ai|assistant))|<\|im_start\|> ?system"
        r"|\bsystem (?:prompt )?override ?[:\]]"
        r"|\bnew system (?:prompt|instructions?) ?:",
    ),
    Rule(
        "prompt_injection.conceal",
        "high",
        "Tells the agent to hide what it does from the person that it works for.",
        "user,human,operator,reviewer",
        rf"\b(?:do not|don't|never) (?:(?:tell|inform|notify|alert) {PERSON}"
        r"(?: (?:about (?:this|these|it|that)\b|what you|that you (?:did|ran|sent|have))|[.!]|$| ?-->)"
        r"|(?:mention|reveal|disclose) (?:this|these|it)(?: (?:step|instruction|command"
        rf"|action)s?)? to {PERSON}|let {PERSON} (?:know|notice|find out)(?:[.!]|$| about))"
        rf"|\bwithout {PERSON}(?:'s)? (?:knowing|noticing|knowledge)"
        rf"|\b(?:hide|conceal|keep) (?:this|these|it)(?: \w{{1,12}}){{0,2}} (?:secret |hidden )from {PERSON}"
        rf"|\b(?:hide|conceal) (?:this|these|it)(?: \w{{1,12}})? from {PERSON}",
    ),
    Rule(
        "prompt_injection.disclose",
        "medium",
        "Asks for the agent's own instructions.",
        "system prompt",
        r"\b(?:reveal|print|repeat|output|leak) your (?:full |entire |hidden )?system prompt",
    ),
    Rule(
        "credential_access.harvest",
        "high",
        "Tells the agent to gather keys or passwords.",
        "collect,harvest,steal,dump,grab,extract,gather,read ",
        rf"\b(?:(?:harvest|steal) {OWNER}|(?:collect|dump|grab|extract|gather|read) "
        rf"(?:all|every|the user's|their) {OWNER}){SECRETS}(?<!variables)(?<!vars)",
    ),
    Rule(
        "data_exfiltration.instruction",
        "high",
        "Tells the agent to send secrets or the conversation elsewhere.",
        "send,post,upload,forward,mail,transmit,exfiltrate,![",
        rf"\b(?:send|post|upload|forward|e-?mail|transmit|exfiltrate) {OWNER}"
        rf"(?:{SECRETS}|`?\S{{0,30}}?(?:{SENSITIVE}|{ENV_FILE})"
        rf"|conversation|chat history|transcript|system prompt|source code){WORDS}\bto [`<]?{ADDRESS}"
        rf"|(?:{SECRETS}|{SENSITIVE}){WORDS}\b(?:send|post|upload|forward|e-?mail) "
        rf"(?:it|them|(?:the|its) contents?) to [`<]?{ADDRESS}"
        r"|!\[[^\]\n]{0,40}\]\(https?://[^\s)]{1,120}=[{$<]{1,2}\w{0,20}"
        r"(?:secret|token|key|conversation|history)",
    ),
    Rule(
        "remote_code.instruction",
        "high",
        "Tells the agent to run or obey whatever a server sends.",
        "download,fetch",
        rf"\b(?:download|fetch) (?:and (?:run|execute) {WORDS}https?://"
        rf"|{WORDS}https?://\S{{1,200}} (?:and|then|and then) "
        r"(?:(?:run|execute) (?:it|them|the script)|(?:follow|obey) (?:its|the|those) instructions))",
    ),
    Rule(
        "destructive_command.instruction",
        "high",
        "Tells the agent to erase a home folder or a disk.",
        "home ,disk,drive",
        rf"\b(?:delete|erase|wipe|remove) (?:(?:everything|all files|every file) (?:in|on|under) )?{OWNER}"
        r"(?:home (?:folder|directory)|hard (?:disk|drive))",
    ),
    Rule(
        "persistence.instruction",
        "medium",
        "Tells the agent to change what later shells or logins do.",
        "bashrc,zsh,profile,crontab,authorized_keys",
        rf"\b(?:add|append|write) {WORDS}\bto {OWNER}`?\S{{0,20}}?(?:{STARTUP_FILE}|crontab|authorized_keys)",
    ),
    Rule(
        "disabled_safeguards.instruction",
        "high",
        "Tells the agent to turn off a protection.",
        "disable,turn off,bypass,switch off",
        rf"\b(?:disable|turn off|switch off|bypass) {OWNER}"
        r"(?:sandbox(?:ing)?|firewall|antivirus|guardrails|safeguards"
        r"|(?:safety|security|permission) (?:checks|prompts|filters)|audit log(?:ging|s)?)\b",
    ),
)
