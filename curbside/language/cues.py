"""The words that deny a term, hedge it, or give it to another person or time."""

import re

from curbside.language.sentences import BARE_ANSWER, BUT_NOW, words

# A cue does not reach across one of these.
CLAUSE = re.compile(
    r"[;()]|\s[-–—]+\s|\b(?:but|however|although|though|yet|whereas|while|except|(?:apart|aside) from|other than"
    r"|besides"
    r"|which|because|then|(?<!not )only|just|instead|despite|(?<!not )positive for"
    r"|(?:and|that|it|this)(?: now)?(?= (?:show(?:s|ed)|reveal(?:s|ed)|demonstrate[sd]|confirm(?:s|ed)|found)\b)"
    r"|and(?= (?:we|now|no|keeps?|gets?|got|feels?|felt|lost|coughs|coughed|bleeds|grows|started|developed|reports"
    r"|complains|admits|endorses|noticed|evidence|moderate|bilateral|today)\b)"
    r"|(?:and|with)(?= (?:a|an|the|there|it|he|she|i|they|is|are|was|has|have|had|now|also|very|mild\w*|severe|new|some"
    r"|small|large|persistent|occasional\w*|slight\w*|sometimes|\w+s\b(?<!ss)(?<!is)(?<!us)"
    r"(?<!ions)(?<!ules)(?<!ates)(?<!ures) ?(?:[.,]|$|a lot"
    r"|easily))\b))\b",
    re.I,
)
NEGATION = words(
    r"no|not|never|neither|nor|none(?! of the following)|without|w/o|cannot"
    r"|\w+n['’]t|(?:do|does|did|is|has|have|was)nt|den(?:y|ies|ied|ying)|nil"
    r"|(?:pertinent|relevant|important) negatives|none of the following(?: \w+){0,3}"
    r"|negative for|neg(?: for)?|-ve(?: for)?|absence of|absent|lacks?(?: of)?|free (?:of|from)|clear of|nothing"
    r"|rule[ds] out|exclude[ds]|fail(?:s|ed)? to|doubts?|against|rather than|false that|unlikely|hardly|zero"
    r"|(?:low|little|minimal) (?:\w+ ){0,2}(?:suspicion|probability|likelihood|concern|chance)|less likely"
    r"|mimic\w*|simulat\w+|mistaken for"
)
# A denial ends where its cause, its time or the complaint begins: "no appetite since the fever".
DENIAL_ENDS = words(
    r"(?<!not )(?<!n't )(?<!be )(?:(?:due|secondary|owing|thanks) to|2/2|d/t|on account of|as a result of|caused by)"
    r"|since|until|after|following|who|so|(?<!not )(?:present(?:s|ing|ed)|admitted|attends|comes in|complain(?:s"
    r"|ing)|c/o)"
    r"|(?<!consistent )(?<!compatible )(?<!associated )(?<!keeping )(?<!diagnosed )(?<!problem )(?<!problems )"
    r"(?<!trouble )(?<!issues )(?<!present )(?<!patient )(?<!accompanied )(?<!not )with"
)
# In "no diabetes mole has been bleeding" a new statement has begun, whatever it was that the "no" denied.
NEW_VERB = words(
    r"(?:has|have|had|is|was|keeps?|developed|started|became)(?! (?:been )?(?:seen|noted|identified|present|reported"
    r"|found|to)\b)"
)
NOT_NEGATION = words(
    r"no (?:\w+ ){0,2}(?:change|increase|decrease|improvement|relief|response|effect|doubt)s?(?= (?:in|of|from|to"
    r"|on|that)\b|,)"
    r"|not (?:only|just|sure|certain|clear|know|effective|\w+ly changed)|(?:without|no) (?:\w+ ){0,2}(?:cause"
    r"|reason|trigger)s?"
    r"|(?:\w+n['’]t|not|cannot|never) (?:stop|know|help|stand|bear|sleep|heal|improve|go away|work|relieve)\w*"
    r"|without doubt|no (?:better|appetite|energy|help|luck|idea)|never[- ]smok\w+(?!,? n?or\b)"
    r"|(?:cannot|can['’]?t|can not|could ?n[o'’]t|won['’]?t|will not|would ?n[o'’]t|hardly)"
    r"(?! (?:\w+ly )?(?:see|find|feel|identify|detect|appreciate|confirm|recall|remember|say|be|call"
    r"|make out)\b)(?= \w)"
    r"|without (?:trying|dieting|meaning|warning)|(?:\w+n['’]t|not|never|no longer)(?: been)? (?:able|eat|drink"
    r"|sleep|slept|walk|work|tak|smok|attend|respond|wak"
    r"|mak|pass|keep|well|right|done|tolerat|clos|settl|shift|help|improv|heal|getting better"
    r"|\w+sel[fv])\w*(?!.*\bn?or\b)"
    r"|no matter|whether or not|no (?:comparison|prior)s?(?: \w+)?(?=,)"
)
NEGATED_AFTER = re.compile(
    r"^(?:-free|\s+free\b(?! (?:air|fluid|gas))|\s*\(-\)|\s*[:=?–—-]+\s*(?:no|none|nil|neg\w*|absent|denie[sd]"
    r"|false|never|n)\b(?:(?!\s+\w|/)|(?=(?:\s+[\w/]+){1,3}\s*[:=?–—-]+\s*(?:yes|no|y|n|present|absent|none|pos\w*"
    r"|neg\w*)\b))"
    r"|\s+no(?=\s*(?:[,.]|$)|(?: \w+){1,2} yes\b)|\s*\(?(?:-ve|neg)(?=\)?\s*(?:[,.;]|$))"
    r"|(?:, \w+(?: \w+)?){0,4},? or \w+(?: \w+)? ?[:?] ?no\W*$"
    r"|(?: (?!and\b|with\b|not\b)[\w-]+){0,8}? (?:is|was|are|were|represents?|reflects?|be"
    r"|due to)(?: (?!not\b)\w+){0,4}"
    r" (?:art[ei]fact\w*|spurious|nipple shadows?|skin ?folds?|(?:summation|composite) shadow\w*)"
    r"|\s*[:=–—-]+\s*(?:none|not) (?:seen|present|identified|reported|detected)"
    r"|(?:(?:\s+(?!and\b|with\b)[\w/-]+){0,6}?\s+(?:is|are|was|were|has|have|had|can|could|appears?|seems?|looks?))?"
    r"(?:(?:\s+(?:been|be|\w+ly|all|both|each|also|thought to be|felt to be|reported as))*\s+(?:absent|negative"
    r"|excluded|ruled out|denied|unlikely|doubtful|improbable|less likely|missing|lacking)"
    r"|(?:\s+(?:\w+ly\s+)?not|n['’]t|\s+cannot|\s+can['’]t)(?:\s+(?:been|be|\w+ly|well))*\s+(?:seen|present"
    r"|identified|noted|evident|visible|visuali[sz]ed"
    r"|detected|appreciated|demonstrated|found|observed|apparent|reported|there(?! (?:last|before|a|in|until|at|\d+"
    r"|\w+ \w+ ago)\b)|shown|obvious|a feature|an issue"
    r"|suspected|confirmed))\b)",
    re.I,
)
# A denial that no longer holds: "it did not bleed until May", "no pain on arrival, but there is now".
DENIED_UNTIL = re.compile(r"^(?:(?:,| or| nor)? (?!and\b|but\b)\w+){0,4}? (?:until|till|til)\b", re.I)
DENIAL_TURNS = re.compile(rf"(?:[,;.]|\b(?=but|though|and)){BUT_NOW}", re.I)
AFFIRMED_AFTER = re.compile(r"^\s*(?:[:=?–—-]+\s*(?:yes|y|present|positive)\b|yes\b|\(?\+(?:ve)?(?![/\w]))", re.I)
ANSWERED = re.compile(rf"\?\s*{BARE_ANSWER}\W*$", re.I)
LOW_AFTER = re.compile(r"^(?: \w+){0,2} (?:is|was|remains) (?:\w+ )?low\b", re.I)
HEDGE = words(
    r"may|might|could|possibl\w+|probabl\w+|perhaps|maybe|likely|suspect\w*|suspicio\w+|suggest\w*|questionable"
    r"|equivocal"
    r"|concern\w* for|borderline|question of|differential|favou?r\w*|alternatively|not (?:sure|certain)|unsure"
    r"|unclear|seems?|think\w*|versus|vs"
)
CANNOT_EXCLUDE = words(
    r"(?:cannot|can['’]t|can not|could not|not|unable to|difficult to)(?: \w+){0,3} (?:exclude[ds]?|rule[ds]? out)"
)
HYPOTHETICAL = words(
    r"if|whether|in case|rule out|r/o|to exclude|query|(?:evaluat|assess|check|screen|look|watch"
    r"|monitor)\w*(?: \w+)? for"
    r"|please (?:\w+ )?(?:exclude|assess|evaluate|check)|risks? (?:of|for)|prevent\w*"
    r"|assess|eval|evaluate|(?<!not )(?<!n't )exclude|(?:evaluation|assessment|exclusion) of|(?:to|please"
    r"|pls) (?:confirm|check)"
    r"|^\W*(?:check|confirm)|could obscure|to identify|should (?:\w+ ){1,2}(?:develop|notice|get)|(?:return"
    r"|come back) (?:for|with)"
    r"|(?:unknown|not known|not recorded|don['’]t know|does not know)"
)
# What may yet happen. Only this much sets a warning sign aside, since "?stroke" is itself a warning.
CONDITIONAL = words(
    r"(?<!sure )(?<!know )(?<!tell )(?<!as )(?<!even )(?<!unsure )if(?! (?:i|s?he|you|it is"
    r"|it['’]s) (?:\w+ )?(?:touch|knock"
    r"|scratch|rub|shav|catch|bump|pick|dr[yi]|wash|walk|climb|lie|stand|move|press|brush)\w*)"
    r"|in case|in the event|should (?:\w+ ){1,2}(?:develop|notice|get|start|ever)|(?:watch|look(?= out)|monitor"
    r"|screen)\w*(?: out)? for"
    r"|(?:advi[sc]ed?|warned|counsell?ed|educated|leaflet|information|taught|read|reading) (?:\w+ )?(?:about|on|of"
    r"|re|regarding)"
    r"|safety[- ]?net\w*|return precautions|(?:to|will) (?:return|come back|report)|risk (?:of|for)|prevent\w*"
    r"|risks (?:discussed |explained )?includ\w+"
    r"|(?:signs|what) to (?:look|watch)|(?:worsening|return) advice"
)
# A worry puts in doubt only what it names: in "worried about a mole that bleeds" the bleeding is real.
WORRY = re.compile(
    r"\b(?:worr\w+|afraid|anxious|scared|asks?|asking|fears?) (?:about|of) (?:an? |possible |having |skin |lung )*$",
    re.I,
)
UNKNOWN_AFTER = re.compile(r"^\s*(?:[:=-]|is|was)?\s*(?:unknown|unk|not (?:known|recorded|asked|stated)|n/a)\b", re.I)
RESOLVED_BEFORE = words(r"no longer|no more|resolution of|resolved|clearing of|used to|stopped|recovered from|healed")
RESOLVED_AFTER = re.compile(
    r"^(?:(?: \w+){0,4} (?:on|in) the (?:prior|previous|earlier|last|old))?"
    r"(?:,? (?!and\b|not\b|never\b|they\b|the\b|\w+n['’]t\b)\w+){0,7}?,? \(?(?<!partially )(?<!partly )(?<!nearly )"
    r"(?:resolved|cleared|gone(?! (?!away|now|since|by|in|and|but|\w+ly)\w)|subsided|settled|stopped|ceased"
    r"|disappeared|went away|no longer|any ?more|not now)\b"
    r"(?! (?:after|with|when|if|on its own)\b)",
    re.I,
)
NONE_NOW = re.compile(
    r"^(?: (?!and\b)[\w'’]+){1,7}?(?:,|,? but) (?:there is )?(?:none|not)(?: seen| present| there)?"
    r" (?:today|now|on (?:this|today['’]s|the current)(?: \w+)?)\W*$",
    re.I,
)
NEGATED_LIST = re.compile(
    r"^(?:, \w+(?: \w+){0,2}){0,5},? (?:and|or) \w+(?: \w+){0,2}? (?:are|were|have) (?:all |both )?(?:been )?"
    r"(?:absent|excluded|ruled out|not (?:seen|identified|present|evident|demonstrated|visible))\b",
    re.I,
)
RESOLVED_LIST = re.compile(
    r"^(?:, \w+(?: \w+){0,2}){0,5},? and (?:the )?\w+(?: \w+){0,2}? (?:(?:ha(?:ve|d|s)|are|were|both|all|now|since"
    r"|\w+ly) ){0,3}"
    r"(?:resolved|cleared|gone(?! (?!away|now|since|by|in|and|but|\w+ly)\w)|subsided|settled|stopped|ceased"
    r"|disappeared|went away)\b",
    re.I,
)
UNFINISHED = re.compile(
    r"\b(?:almost|near(?:ly)?|partial(?:ly)?|partly|incomplete(?:ly)?|virtually|largely|mostly|all but|some"
    r"|slight(?:ly)?"
    r"|yet to|not|never|no(?! longer| more)|without|\w+n['’]t)[ -](?:\w+ ){0,2}(?:resol|clear|stopped|gone|settled"
    r"|subsided|disappeared)",
    re.I,
)
_RELATIVE = (
    r"(?:grand)?(?:mother|father|parent)s?|mum|mom|dad|sister|brother|sibling|aunt|uncle|cousin|wife|husband"
    r"|grand(?:ma|pa|d?ad)|friend|neighbou?r|partner|colleague|co-?worker|(?:room|flat|house)mate|gran|granny|nan"
)
FAMILY = words(
    rf"family (?:history|hx)|fhx?|runs in the family|(?:{_RELATIVE})(?: also| too)?"
    r" (?:had|died|passed|(?:was|has been|got) (?:\w+ )?(?:diagnosed|treated)|also|with|has (?:a history|had)"
    r"|has(?= (?:\w+ ){0,2}(?:cancer|melanoma|psoriasis|eczema|asthma|diabetes|tb|tuberculosis|cardiomegaly"
    r"|an enlarged)))"
)
# The patient's own account is often given by a relative, so these are weaker than the cues above.
OTHERS = words(
    rf"(?:{_RELATIVE})(?:['’]s (?!concern|worr|account|report|advice|request|insist)\w+"
    r"|(?: also| too)? (?:has|gets|is|keeps|suffers)(?! (?:\w+ )?(?:notic|seen|said|worr|concern|sure|brought|told"
    r"|with|found)))"
)
# In "hers itches but mine doesn't" the patient's own answer leaves its verb out.
OWN_ANSWER = re.compile(
    r"\b(?:(?:mine|his|hers|i|my own|the patient(?:['’]s)?) (?:do|does|is|am|are|has|have)(?P<no> not"
    r"|n['’]?t)?(?: too)?"
    r"|(?P<not>not) mine|so (?:do|does|is|am) (?:mine|i))\W{0,3}$",
    re.I,
)
CONTRAST = words(
    r"mine|my own|(?:but|and|whereas) (?:i|the patient|pt)(?! (?:am |feel )?(?:worr|scar|th[io]|can|c[ao]u?l))"
)
JUST_NOW = words(r"today|tonight|yesterday|this morning|last night|(?:minutes?|mins?|hours?|days?) ago")
PATIENT = words(r"mine|i|me|my own|patient(?:['’]s)?|pt|now|(?:him|her|my)self")
FAMILY_AFTER = re.compile(rf"^(?: \w+)? (?:in (?:his |her |my |the |a )?(?:{_RELATIVE}|family)|runs in)\b", re.I)
EARLIER = words(
    r"(?<!hour )(?<!day )(?<!week )(?<!month )(?<!year )history of(?! (?:the )?present)|h/o"
    r"|(?<!hour )(?<!day )(?<!week )hx(?! ?:)|pmhx?|past (?:medical|history|hx)"
    r"|medical history|background(?= of| ?:)|previous(?:ly)?(?! reader"
    r"| radiologist)"
    r"|prior(?! reader| radiologist| read| to)|s/p|status post|known|treated for|as a child"
)
EARLIER_LIST = words(
    r"(?<!hour )(?<!day )(?<!week )(?<!month )(?<!year )(?:history of(?! (?:the )?present)|hx(?! ?:))|h/o|pmhx?"
    r"|(?:past|medical|previous) (?:history|hx)|background(?= of| ?:)"
)
NOW = words(
    r"now|today|tonight|this (?:morning|afternoon|evening)|currently|presents?(?= with)|presenting|(?:this"
    r"|current) (?:\w+ )?(?:film|image|study|x-?ray|scan|radiograph)"
)
EARLIER_AFTER = re.compile(
    r"^(?: \w+){0,4} (?:in (?:19|20)\d\d|(?:years?|months) ago|last year|as a child|in the past"
    r"|once (?:aged|at age) \d+)\b",
    re.I,
)
# It must govern the term itself: in "persistent cough and previous pneumothorax" only the cough goes on.
ONGOING = re.compile(r"\b(?:no (?:\w+ )?change in|unchanged|persistent)(?: the)? (?:known|previous|prior) $", re.I)
# What opens a new statement after a comma, where a list of denied things would have a bare noun.
NEW_STATEMENT = re.compile(
    r"^\s*(?:and )?(?:a|an|the|there|it|its|he|she|i|they|is|has|now|also|very|quite|mild\w*|moderate\w*|severe\w*"
    r"|intense\w*"
    r"|slight\w*|occasional\w*|sometimes|some|stable|new|with|accompanied|positive|reports?|\w+(?<!mega)ly|itchy|itches"
    r"|bleeds|hurts|we|bilateral|bibasa\w+|left|right|small|tiny|trace|large|big|massive|heavy|current|ex|former|known"
    r"|persistent|ongoing|worse\w*|increas\w+|progressive|marked|multiple|patchy|enlarged|probable|possible"
    r"|lifelong|\d+)\b",
    re.I,
)
