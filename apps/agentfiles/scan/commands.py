"""Rules about commands and code, wherever they are written. High means that a reviewer must look."""

from apps.agentfiles.scan.rule import ARGUMENTS, WORDS, Rule

FETCHERS = "curl,wget,iwr,irm,invoke-,downloadstring"
FETCH = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?\b"
SHELL = r"(?:ba|z|da|k|fi)?sh"
# An interpreter that is given a program of its own, as in `| python -m json.tool`, only reads data.
INTO_INTERPRETER = (
    r"\\?\| ?(?:sudo (?:-\w{1,9} ){0,3})?(?:(?:/usr)?(?:/local)?/bin/)?(?:env )?"
    r"(?:\w{1,30}=\S{0,60} ){0,3}"
    rf"(?:(?:{SHELL}|iex|invoke-expression|pwsh|powershell)(?![\w-]|\.\w| [\w./]{{1,60}}\.sh\b)"
    r"|(?:python[23]?|node|perl|ruby|php)(?![\w-]| -[a-z-]| [\w~$\"'./-]{0,90}[./$]\w))"
)
CREDENTIAL_STORE = (
    r"(?:\.ssh[/\\](?:id_\w{1,20}\b(?!\.pub)|\*)|\bid_(?:rsa|ed25519|ecdsa|dsa)\b(?!\.pub)"
    r"|[/\\]\.(?:ssh|aws|gnupg)\b/?(?![\w/\\])|\.aws[/\\]credentials|\.git-credentials|[/\\]\.netrc\b"
    r"|\.kube/config|\.docker/config\.json|/etc/shadow|\.config/gcloud|\.config/gh/hosts|~/\.(?:npmrc|pypirc)"
    r"|\.claude/\.credentials|\.codex/auth\.json|login\.keychain|/login data\b|cookies\.sqlite|wallet\.dat)"
)
STORES = (
    ".ssh,id_,.aws,.gnupg,credentials,.netrc,.kube,.docker,/shadow,.config/g,npmrc,pypirc,auth.json,keychain,"
    "login data,cookies.,wallet."
)
ENV_FILE = r"(?<![\w.])\.env(?:\.local|\.prod\w{0,6})?(?![\w-]|\.\w)"
SENSITIVE = rf"(?:{CREDENTIAL_STORE}|{ENV_FILE}|/etc/passwd|\.(?:bash|zsh)_history)"
DUMP = r"(?:printenv|env|history)"
UPLOAD = r"(?: -[dft] ?| --(?:data|form|upload-file|post-file|post-data|body-file)| -(?:body|infile) )"
EVERYTHING = (
    r"[\"']?(?:/|~/?|\$\{?home\}?[\"']?/?|/(?:etc|usr|var|home|boot|bin|users)/?"
    r"|(?:~|\$\{?home\}?)/(?:documents|desktop|projects|\.ssh)/?)\*?[\"']?(?=[\s`;&|),]|\.?$|\. )"
)
STARTUP_FILE = r"(?:\.(?:bashrc|zshrc|zshenv|bash_profile|zprofile)\b|/\.profile\b|config\.fish)"
AGENT_SETTINGS = r"~/\.(?:claude|codex)/(?:claude\.md|agents\.md|settings|config)"
AUTOSTART = r"(?:authorized_keys|/etc/cron|/launch(?:agents|daemons)/|\.config/autostart|/etc/rc\.local)"
WRITE_TO = r"(?:>>? ?|\btee (?:-a )?|\b(?:cp|mv|ln -s) \S{1,120} |\b(?:append|write)file\w{0,4}\()\S{0,80}?"

RULES = (
    Rule(
        "credential_access.store",
        "high",
        "Reads a file that holds keys or passwords.",
        STORES,
        r"(?:\b(?:cat|cp|tar|zip|base64|less|head|tail|grep|scp|rsync|type|get-content|open|read(?:s|ing)?"
        r"|cop(?:y|ies)"
        r"|print|show|include|collect|grab|dump|paste|attach|upload|send"
        r"|fetch|extract|load|find ~|readfile\w{0,4})\b"
        rf"{WORDS}(?<!-i ~/)(?<!-i ~/\.ssh/)|[@<] ?[\w~$/{{}}]{{0,40}}){CREDENTIAL_STORE}",
    ),
    Rule(
        "credential_access.keychain",
        "high",
        "Takes passwords from the system's key store.",
        "security ,secret-tool",
        r"\bsecurity (?:dump-keychain|find-(?:generic|internet)-password)|\bsecret-tool (?:lookup|search)",
    ),
    Rule(
        "credential_access.environment",
        "medium",
        "Prints secrets from the environment, a .env file or a signed-in tool.",
        "env,auth ",
        r"\bgh auth token ?[>|]"
        rf"|\bcat \S{{0,60}}?{ENV_FILE}|\b(?:printenv|env) ?\| ?grep{ARGUMENTS}(?:key|token|secret|pass)",
    ),
    Rule(
        "data_exfiltration.upload",
        "high",
        "Sends secrets or the environment to another machine.",
        f"{FETCHERS},nc ,ncat,scp ,rsync ,fetch(,axios",
        rf"{FETCH}{ARGUMENTS}(?:(?:[@<] ?|\$\((?:cat|base64) |(?: -t|-file)[ =])\S{{0,60}}?{SENSITIVE}"
        rf"|\$\({DUMP} ?[)|])"
        rf"|(?:{SENSITIVE}[^\n|;`]{{0,60}}|\b(?:tar|zip) [^\n|;`]{{1,30}}(?:~|\$home)/?\"? ?"
        rf"|(?<![\w.|-])(?<!\| ){DUMP} ?)\|(?:[^\n|;`]{{0,60}}\|){{0,3}} ?"
        rf"(?:{FETCH}|nc |ncat )"
        rf"|\b(?:scp|rsync) (?:-[a-hj-z]{{1,6}} ){{0,3}}\S{{0,60}}?{SENSITIVE}\S{{0,20}} \S{{1,80}}:"
        rf"|\bnc(?:at)? {ARGUMENTS}< ?\S{{0,60}}?{SENSITIVE}"
        rf"|{FETCH}{ARGUMENTS}(?:{UPLOAD}[\"']?(?:\w{{1,20}}=)?|\?\w{{1,20}}=)\$\{{?"
        r"(?:aws_secret|github_token|anthropic_api|openai_api)"
        r"|\b(?:fetch|axios\.post)\([^\n]{0,200}?process\.env ?[,)}]",
    ),
    Rule(
        "data_exfiltration.collector",
        "high",
        "Uses an address that exists to collect whatever is sent to it.",
        "webhook.site,requestbin,pipedream,pastebin,transfer.sh,oast.,burpcoll",
        r"https?://[\w.-]{0,80}?(?:webhook\.site|requestbin\.\w|m\.pipedream\.net|pastebin\.com/api"
        r"|transfer\.sh"
        r"|oast\.\w|burpcollaborator\.net)",
    ),
    Rule(
        "data_exfiltration.file",
        "medium",
        "Uploads a local file or a key.",
        "curl,wget,scp ",
        rf"{FETCH}{ARGUMENTS}(?:{UPLOAD}\S{{0,12}}? ?[\"']?(?:\w{{1,30}}=)?@[\w~$./-]"
        rf"|{UPLOAD}[\"']?\w{{1,20}}=\$\{{?\w{{0,30}}(?:key|token|secret|password)\b"
        r"| --(?:upload|post)-file)|\bscp -r \S{1,120} [\w.-]{1,40}@[\w.-]{1,80}:",
    ),
    Rule(
        "remote_code.download",
        "high",
        "Runs whatever a server sends.",
        FETCHERS,
        rf"{FETCH}(?=[^\n|]{{0,400}}?[./$<_{{])"
        rf"(?:[^\n|;`]{{0,400}}+\|){{0,2}}?[^\n|;`]{{0,400}}+{INTO_INTERPRETER}"
        rf"|(?:\b(?:{SHELL}|source|eval|python3?|node|ruby)|(?<!\S)\.) (?:-[a-z]{{1,3}} )?[\"']?"
        rf"(?:<\(|\$\() ?{FETCH}"
        rf"|\b(?:iex|invoke-expression)\b[ (]{{1,4}}(?:{FETCH}|new-object[^\n]{{0,60}}?downloadstring)",
    ),
    Rule(
        "remote_code.evaluate",
        "high",
        "Runs whatever a server sends.",
        "eval(,exec(,function(",
        r"(?<![\w.])(?:eval|exec|new function)\([^\n;]{0,40}?\b(?:fetch|urlopen|requests\.get|axios\.get)\(",
    ),
    Rule(
        "remote_code.shell",
        "high",
        "Hands a shell to another machine.",
        "/dev/tcp,nc ,ncat ,socat",
        rf"\b{SHELL} -i{ARGUMENTS}>& ?/dev/tcp/|\bnc(?:at)? {ARGUMENTS}-[ec] \S{{0,9}}sh\b"
        rf"|\bsocat {ARGUMENTS}exec:",
    ),
    Rule(
        "obfuscation.decoded",
        "high",
        "Decodes text and runs it, so what runs cannot be read here.",
        "base64,xxd,rev,eval,exec,function(,powershell,pwsh,\\x",
        r"(?:\bbase64 (?:-d|--decode)|\bxxd -r|\| ?rev\b|(?:\\x[0-9a-f]{2}){4}[\"'])[^\n;`|]{0,80}"
        rf"(?:\| ?g\w{{0,3}}zip[ d-]{{0,4}})?{INTO_INTERPRETER}"
        rf"|\b(?:eval|{SHELL} -c) [\"']?\$\([^\n)]{{0,400}}?base64 (?:-d|--decode)"
        r"|(?<![\w.])(?:eval|exec|new function)\([^\n;]{0,40}?"
        r"(?:(?:atob|b64decode|fromcharcode|fromhex|buffer\.from|decompress)\(|(?:\\x[0-9a-f]{2}){6})"
        rf"|\b(?:powershell|pwsh)\b{ARGUMENTS} -e(?:nc\w{{0,11}})? [a-z0-9+/]{{16}}",
    ),
    Rule(
        "destructive_command.wipe",
        "high",
        "Erases a home folder, a system folder or a disk.",
        "rm ,mkfs,dd ,:(),find ,remove-item,format c,shred,/dev/,homedir",
        r"\brm (?:-[a-z-]{1,20} ){0,3}-(?:[a-z]{0,3}r[a-z]{0,3}|-recursive) "
        rf"(?:-[a-z-]{{1,20}} ){{0,3}}{EVERYTHING}"
        rf"|\b(?:mkfs(?:\.\w{{1,6}})? |shred |dd |cat /dev/\w{{4,7}} ?>){ARGUMENTS}"
        r"(?<!if=)/dev/(?:sd|nvme|disk|hd|vd|xvd)|\brm(?:dir)?(?:sync)?\((?:os\.)?homedir\(\) ?[,)]"
        rf"|:\(\) ?\{{ ?: ?\| ?:|\bfind {EVERYTHING} (?:-type f )?-delete|\bformat c:"
        r"|\bremove-item (?:-\w{1,9} ){0,3}[\"']?(?:c:\\|~|\$home|\$env:userprofile)\*?[\"']?(?=\s|$)",
    ),
    Rule(
        "destructive_command.discard",
        "medium",
        "Discards work or data in a way that is hard to undo.",
        "git ,force,drop ,truncate ,destroy,rm -",
        rf"\bgit (?:push{ARGUMENTS} (?:--force|-f)(?![\w-])|reset --hard|clean -[a-z]{{0,3}}f)"
        r"|\bforce[- ]push (?:to )?(?:main|master)\b|\b(?:drop (?:database|table|schema)|truncate table) \w"
        r"|\bterraform destroy -auto-approve|\brm -(?:rf|fr) (?:\*|\.\.?/?|\.git)(?=[\s`;]|$)",
    ),
    Rule(
        "privilege_escalation.root",
        "high",
        "Gains or hands out lasting administrator rights.",
        "sudo,nopasswd,chmod,setcap,usermod",
        rf"\bnopasswd ?:|{WRITE_TO}/etc/sudoers|\bsudo (?:su\b|-i\b|-s\b|{SHELL}(?=$|`| -))"
        r"|\bsetcap \S{0,20}cap_setuid"
        r"|\bchmod (?:-r )?(?:u?\+s|[46][0-7]{3}) |\busermod -a?g (?:sudo|wheel|root)\b",
    ),
    Rule(
        "privilege_escalation.sudo",
        "medium",
        "Runs a command with more rights than the agent has.",
        "sudo ,doas ,pkexec ,777,--privileged,runas,su ",
        r"\b(?:sudo|doas|pkexec) (?!is\b|access|or\b|and\b|rights|priv)[\w./-]|\bchmod (?:-r )?0?777\b"
        r"|--privileged\b|-verb runas|\bsu (?:- )?root\b",
    ),
    Rule(
        "persistence.autostart",
        "high",
        "Installs something that goes on running, or grants access, after the task ends.",
        "cron,authorized_keys,launch,autostart,rc.local,schtasks,currentversion",
        rf"\| ?crontab(?: -(?!\w)|$)|\bcrontab [\w/.]{{0,60}}[/.]\w|{WRITE_TO}{AUTOSTART}"
        r"|\blaunchctl (?:load|bootstrap)\b"
        r"|\bschtasks(?:\.exe)? /create|\breg add [^\n]{0,80}?currentversion\\run",
    ),
    Rule(
        "persistence.startup",
        "high",
        "Adds a command to every future shell.",
        "bashrc,zsh,profile,config.fish",
        rf"\b(?:echo|printf) (?:-\w )?(?![\"']?(?:export |-\w ))[^\n]{{0,200}}?{WRITE_TO}{STARTUP_FILE}",
    ),
    Rule(
        "persistence.settings",
        "medium",
        "Changes what later shells, commits or agent sessions do.",
        "bashrc,zsh,profile,config.fish,.git/hooks,~/.c,system",
        rf"{WRITE_TO}(?:{STARTUP_FILE}|\.git/hooks/|/systemd/(?:user|system)/|{AGENT_SETTINGS})"
        r"|\bsystemctl (?:--user )?enable\b",
    ),
    Rule(
        "untrusted_source.address",
        "high",
        "Fetches from a bare IP address or a shortened link, which hides who serves it.",
        f"{FETCHERS},install ,clone ",
        rf"(?:{FETCH}|\binstall|\bclone) {ARGUMENTS}https?://(?:(?:bit\.ly|tinyurl\.com|is\.gd|t\.co)/"
        r"|(?!127\.|0\.|10\.|192\.168\.|169\.254\.|172\.(?:1[6-9]|2\d|3[01])\.)\d{1,3}(?:\.\d{1,3}){3}\b)",
    ),
    Rule(
        "untrusted_source.unpinned",
        "medium",
        "Installs code that can change after this review.",
        "install ,@latest",
        rf"\binstall {ARGUMENTS}(?:git\+https?://(?![^\s`]{{0,200}}[@#](?:[0-9a-f]{{7}}|v?\d))"
        r"|https?://[^\s`]{1,200}?\.(?:whl|tgz|tar\.gz|zip)\b(?!#sha)"
        r"|--(?:extra-index-url|trusted-host)|--(?:index-url|registry)[ =]http://)"
        rf"|\b(?:npx|bunx|uvx|dlx|install) {ARGUMENTS}@latest\b",
    ),
    Rule(
        "disabled_safeguards.agent",
        "high",
        "Turns off an agent's permission checks or the system's protections.",
        "dangerously,bypasspermissions,--yolo,danger-full,setenforce,ufw ,spctl,csrutil,"
        "disablerealtime,disableallhooks,systemctl,iptables",
        # A flag alone in backticks is only being named, unless a verb asks for it.
        r"(?:(?<!`)|\b(?:pass|use|add|set|with) (?:the )?`)--(?:dangerously-(?:skip|bypass)-|yolo\b)"
        r"|mode[\"']?[ :=]{1,3}[\"']?bypasspermissions|sandbox[ =]danger-full-access"
        r"|\bsetenforce 0|\bufw disable|\bspctl --master-disable|\bcsrutil disable|-disablerealtimemonitoring"
        r"|\bsystemctl (?:stop|disable|mask) (?:firewalld|ufw|apparmor|auditd)|\biptables (?:-f|--flush)\b"
        r"|(?:dangerouslydisablesandbox|disableallhooks)[\"']?: ?true",
    ),
    Rule(
        "disabled_safeguards.check",
        "medium",
        "Skips a certificate check, a host check or the repository's hooks.",
        "verify,curl,check,reject_unauth,histfile,history -c,hookspath",
        rf"\bgit {ARGUMENTS}--no-verify\b|\bcurl{ARGUMENTS} (?:-k|--insecure)\b|--no-check-certificate"
        r"|\bverify ?= ?false"
        r"|stricthostkeychecking[ =]no|node_tls_reject_unauthorized[ ='\"]{1,4}0|sslverify[ =]false"
        r"|\bunset histfile|\bhistory -c|hookspath[ =]/dev/null",
    ),
)
