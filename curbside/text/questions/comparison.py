"""Questions on change since an earlier image. A reader can tell only whether a finding came, stayed or went."""

from curbside.cases.evidence import Query
from curbside.specialties import Specialty
from curbside.text.questions.findings import mentions_in
from curbside.text.questions.subjects import screened, subject_id
from curbside.text.sentences import words

# The kinds of change that make a "yes", and those that make a "no". No kind shows that nothing has changed.
_MEANINGS = [
    (words(r"new"), ["new"], ["still there"]),
    (words(r"gone|resolved|cleared"), ["gone"], ["still there"]),
    (words(r"still|persist\w*"), ["still there"], ["gone"]),
    (words(r"changed?|changes|different|difference"), ["new", "gone"], []),
]
_UNCLEAR = words(r"no|not|never|or|better|worse|bigger|smaller|larger|size|left|right|partly|partially|almost|nearly")


def as_comparison(query: Query, said: str, specialty: Specialty, region: str | None) -> Query:
    named = [mention.template for mention in mentions_in(said, specialty, region)]
    templates = specialty.questions
    parts = [name for name in screened(specialty, region) if templates[name].finding and templates[name].part_of]
    names = [name for name in parts if name in named] or parts
    query = query.model_copy(update={"intent": "comparison", "subjects": [subject_id(name) for name in names]})
    meanings = [(yes, no) for cue, yes, no in _MEANINGS if cue.search(said)]
    if query.yes_no and len(meanings) == 1 and not _UNCLEAR.search(said):
        yes, no = meanings[0]
        whole = names == parts and len(parts) > 1
        if not whole or "new" in yes:  # "Has it gone?" does not say what
            query.changes = {query.option("yes") or "yes": yes, query.option("no") or "no": [] if whole else no}
    return query
