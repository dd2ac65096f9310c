"""A conversation as a case, and a screened case as a conversation again."""

import base64
import io
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from PIL import Image

from curbside.cases import Case, Question
from curbside.cases.images import decoding
from curbside.engine.targets.chat import question_text
from curbside.errors import InputError
from curbside.guarding.screening import Call
from curbside.text.questions.splitting import has_question, split_request, take_requests
from curbside.text.sentences import joined, split, words

_HOW = re.compile(r"\s*(?:(Answer yes or no)|Choose (?:one|up to (\d+)) of: (.+?))\.?\s*$")
# "Are you sure?" asks the question before it again.
_INSISTS = words(r"(?:are|were) you (?:\w+ )?(?:sure|certain)|reconsider|look again|(?:have )?missed something")


def case_of(messages: Sequence[BaseMessage]) -> Case:
    """The user's latest question, with all else that they wrote as the history. Earlier replies are left out."""
    for block in _attached(messages):
        _check(block)
    texts = ["\n".join(_text(block) for block in _blocks(m)).strip() for m in messages if isinstance(m, HumanMessage)]
    for place in reversed(range(len(texts))):
        how = _HOW.search(texts[place])
        asked, rest = _question_in(texts[place][: how.start()] if how else texts[place], bool(how))
        if asked and (how or not place or not _INSISTS.search(asked)):
            question = Question(text=asked)
            if how:
                options = ["yes", "no"] if how[1] else how[3].split("; ")
                question = Question(text=asked, options=options, max_answers=int(how[2] or 1))
            texts[place] = rest
            history = joined(_HOW.sub("", text).replace(asked, "").strip() for text in texts)
            return Case(images=["attached"] if _attached(messages) else [], history=history, questions=[question])
    raise InputError("The guard found no question in the user's messages. End one with a question mark.")


def messages_for(messages: Sequence[BaseMessage], call: Call) -> list[BaseMessage]:
    """The system's own messages, and one of the user's with every image."""
    text = f"{call.notes.as_text()}\n\n{question_text(call.queries[0])}".lstrip()
    system = [message for message in messages if isinstance(message, SystemMessage)]
    return [*system, HumanMessage([{"type": "text", "text": text}, *_attached(messages)])]


def _question_in(text: str, marked: bool) -> tuple[str, str]:
    """The question and the rest. A question that is `marked` with its options ends the text."""
    before, _, last = text.rpartition("\n\n") if marked else ("", "", text)
    if has_question(last):
        asked, around = split_request(last)
        return asked, joined([before, last.replace(asked, "").strip() if asked in last else joined(around)])
    requests, rest = take_requests(last)
    if marked and not requests and (sentences := split(last)):
        requests, rest = [sentences[-1].text], last[: sentences[-1].start]
    return " ".join(requests), joined([before, rest])


def _check(image: dict[str, Any]) -> None:
    """An image that is given by its address is never fetched."""
    inner = image.get("image_url") or image.get("source") or image
    fields = inner if isinstance(inner, dict) else {"url": inner}
    if content := fields.get("base64") or fields.get("data") or fields.get("url", "").partition(";base64,")[2]:
        with decoding("An attached image"):
            Image.open(io.BytesIO(base64.b64decode(content))).load()


def _blocks(message: BaseMessage) -> list[Any]:
    return [message.content] if isinstance(message.content, str) else message.content


def _text(block: Any) -> str:
    return block if isinstance(block, str) else block.get("text", "")


def _attached(messages: Sequence[BaseMessage]) -> list[Any]:
    blocks = [block for message in messages if isinstance(message, HumanMessage) for block in _blocks(message)]
    attached = [block for block in blocks if not isinstance(block, str) and "text" not in block]
    if other := next((block for block in attached if not str(block.get("type")).startswith("image")), None):
        raise InputError(f"The guard reads text and passes images on. It cannot screen a {other.get('type')} block.")
    return attached
