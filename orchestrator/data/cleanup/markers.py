"""Remove the sentence markers, special tokens and thoughts that models leave in summaries.

The same strings occur in texts about HTML or about language models. A "tag" is any such string. It
is a "marker" if a toolkit put it there, and a "mention" if the text talks about it. Its position
tells which: a marker stands at an end of the text, after a full stop, or beside another tag.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

_UNMISTAKABLE = re.compile(
    r"\[X_SEP\]|<S_SEP>|\[unused\d+\]|<\|\w+\|>|<end_of_turn>|NEWLINE_CHAR|\b(?:[se]ostok|en_XX)\b"
)
_TAG = re.compile(
    rf"</?[tsS]>|<[qQn]>|<extra_id_\d+>|_START_|_END_|{_UNMISTAKABLE.pattern}"
    r"|\\n(?!(?:abla|e|eg|eq|ewline|ot|otin|u)\b)"  # those are LaTeX's
    r"|(?i:<(?:pad|bos|eos|sos|start|end|cls|sep)>|\[(?:pad|bos|eos|start|stop|cls|sep)\])"
)
# Each tag has one of these and most texts have none, which saves running the pattern.
_TAG_HINTS = ("<", "[", "\\", "_", "ostok")
_RUN = re.compile(rf"(?:{_TAG.pattern})(?:\s*+(?:{_TAG.pattern}))*+")
_ESCAPED_BREAK = "\\n"
_OPENING = ("<t>", "<s>", "<S>")
_SEPARATORS = ("<q>", "<Q>", "<n>", _ESCAPED_BREAK, "[SEP]")
_CONTEXT = 20  # characters on each side that are looked at
_AFTER_STOP = re.compile(r"[.!?][\"'”’)]*\s*$")
# What precedes a mention ("ends with <s>"), and what follows one ("<s> marks the start").
_AS_OBJECT = re.compile(r"(?i:\b(?:an?|and|as|by|for|in|is|of|or|the|to|uses?|with)\s+|[`(])$")
_AS_SUBJECT = re.compile(
    r"[`,)]|\s+(?:and|are|is|or|begins|closes|ends|marks|means|opens|starts"
    r"|(?:element|marker|symbol|tag|token)s?)\b"
)
_BPE = re.compile(r"(?<=\S)@@(?: |$)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # of output that was meant for a terminal
_WORD_PIECE = re.compile(r"(?<=\w) ##(?=[a-z0-9])")
_UNKNOWN = re.compile(r"<<unk>>|<unk>|<UNK>|\[UNK\]|\[unk\]")

_THOUGHT_TAGS = "think|thinking|thought|reasoning|seed:think"
_THOUGHT_START = re.compile(rf"<(?:{_THOUGHT_TAGS})>|\[THINK\]|<\|channel\|>analysis<\|message\|>")
_THOUGHT_END = re.compile(rf"</(?:{_THOUGHT_TAGS})>|\[/THINK\]|<\|channel\|>final<\|message\|>")
_LEADING_TOKENS = re.compile(r"(?:\s|<s>|<pad>|<\|(?!channel)\w+\|>(?:assistant)?)*")
# gpt-oss's channels, once their special tokens are skipped.
_BARE_CHANNELS = re.compile(r"analysis\S.*?assistantfinal", re.DOTALL)
_ANSWER = re.compile(r"<answer>(.*?)(?:</answer>|$)", re.DOTALL)
# What follows a tag, or precedes it, in a text that is about the tag.
_AFTER_THOUGHT_MENTION = re.compile(
    r"[`,.)'\"](?!\w)| (?:and|is|or|(?:block|marker|tag|token)s?)\b"
)
_BEFORE_THOUGHT_MENTION = re.compile(r"(?:\b(?:an?|and|of|or|the|with) |[`(])$")


@dataclass
class _Run:
    """Consecutive tags, with the few characters before and after them."""

    start: int
    end: int
    tags: list[str]
    before: str
    after: str
    is_marker: bool = False

    @property
    def at_edge(self) -> bool:
        return not self.before or not self.after

    @property
    def is_subject(self) -> bool:
        return bool(_AS_SUBJECT.match(self.after))

    @property
    def is_object(self) -> bool:
        return bool(_AS_OBJECT.search(self.before))

    def could_be_marker(self, tag: str) -> bool:
        return (self.at_edge or tag in _SEPARATORS) and not self.is_subject and not self.is_object

    def closes(self, other: "_Run") -> bool:
        return any(other.tags == [tag] and self.tags == [f"</{tag[1:]}"] for tag in _OPENING)


def unmarked(
    text: str, removed: Counter[str], usual: Collection[str] = (), *, one_line: bool = False
) -> str:
    """Remove thoughts and markers, and count them in `removed`. An inner marker ends a line.

    Tags among `usual` need no evidence but their position. A text that had to fit on `one_line` may
    have its line breaks written as a backslash and `n`.
    """
    if "\x1b" in text:
        text = _remove_counted(_COLOUR, "colour codes", text, removed)
    if (answer := answer_of(text)) is not None:
        removed["<think>…</think>" if answer else "<think>… with no answer"] += 1
        text = answer
    if text.startswith("▁") or " ▁" in text:
        removed["▁"] += text.count("▁")
        text = text.replace(" ", "").replace("▁", " ").strip()
    if "@@" in text:
        text = _remove_counted(_BPE, "@@", text, removed)
    has_escaped_breaks = one_line and text.count("\\") == text.count(_ESCAPED_BREAK)
    runs = [run for run in _runs(text) if has_escaped_breaks or _ESCAPED_BREAK not in run.tags]
    if not runs:
        return text
    _classify(runs, set(usual), has_quotation="</q>" in text.lower())
    sentences, position = [], 0
    for run in runs:
        if run.is_marker:
            removed.update(run.tags)
            sentences.append(text[position : run.start].strip())
            position = run.end
    return "\n".join(filter(None, [*sentences, text[position:].strip()]))


def answer_of(text: str) -> str | None:
    """Return what follows a reasoning model's thoughts, or None if the text opens with none.

    A chat template may open the block itself, so that only its end is in the text. Thoughts that
    never end leave an empty answer.
    """
    if channels := _BARE_CHANNELS.match(text):
        return text[channels.end() :].strip()
    opening, closing = _THOUGHT_START.search(text), _THOUGHT_END.search(text)
    if opening and not (closing and closing.start() < opening.start()):
        is_first = _LEADING_TOKENS.fullmatch(text, 0, opening.start())
        if not is_first or _AFTER_THOUGHT_MENTION.match(text, opening.end()):
            return None
    elif (
        not closing
        or _AFTER_THOUGHT_MENTION.match(text, closing.end())
        or _BEFORE_THOUGHT_MENTION.search(text[: closing.start()][-_CONTEXT:])
    ):
        return None
    answer = text[closing.end() :].strip() if closing else ""
    wrapped = _ANSWER.match(answer)
    return wrapped[1].strip() if wrapped else answer


def has_tags(text: str) -> bool:
    return next(_runs(text), None) is not None


def usual_tags(texts: Iterable[str]) -> set[str]:
    """Find the tags that most of a file's texts have in a place where a toolkit would put them."""
    filled = [text for text in texts if text]
    counts: Counter[str] = Counter()
    for text in filled:
        counts.update({tag for run in _runs(text) for tag in run.tags if run.could_be_marker(tag)})
    return {tag for tag, count in counts.items() if count > max(len(filled) / 2, 1)}


def without_placeholders(texts: list[str], references: str, removed: Counter[str]) -> list[str]:
    """Drop unknown-word tokens and join word pieces, unless the references have them too.

    Gigaword writes `<unk>` or `UNK` for its rare words, and `#` for each digit.
    """
    if "##" not in references:
        texts = [_remove_counted(_WORD_PIECE, "##", text, removed) for text in texts]
    if not _UNKNOWN.search(references) and not re.search(r"\bUNK\b", references):
        for text in texts:
            removed.update(_UNKNOWN.findall(text))
        texts = [_UNKNOWN.sub(" ", text).strip() for text in texts]
    return texts


def _remove_counted(pattern: re.Pattern[str], name: str, text: str, removed: Counter[str]) -> str:
    text, count = pattern.subn("", text)
    if count:
        removed[name] += count
    return text


def _runs(text: str) -> Iterator[_Run]:
    if not any(sign in text for sign in _TAG_HINTS):
        return
    for run in _RUN.finditer(text):
        start, end = run.span()
        before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        yield _Run(start, end, _TAG.findall(run[0]), before, after)


def _classify(runs: list[_Run], usual: set[str], *, has_quotation: bool) -> None:
    """Set `is_marker` on each run of one text."""
    first, last = runs[0], runs[-1]
    opened = not first.before
    for run in runs:
        if not run.at_edge:
            quotes = has_quotation and run.tags[0].lower() == "<q>"
            run.is_marker = not quotes and _is_inner_marker(run, usual, opened=opened)
    if opened:
        first.is_marker = _is_start_marker(first, usual) or any(run.is_marker for run in runs)
    if not last.after:
        last.is_marker |= _is_end_marker(last, usual) or first.is_marker
    if opened and not last.after and not (first.is_subject and last.is_object):
        first.is_marker = last.is_marker = True
    # `<s>` and `</s>` around a part of the text strike it out.
    for left, right in pairwise(runs):
        closes_sentence = right is not last or not last.after
        if right.closes(left) and not (left.is_marker and right.is_marker and closes_sentence):
            left.is_marker = right.is_marker = False


def _is_inner_marker(run: _Run, usual: set[str], *, opened: bool) -> bool:
    """Judge a run in the middle of a text. `opened` says that the text starts with a tag."""
    tag, *further = run.tags
    if further:
        is_empty_element = tag in _OPENING and further == [tag.replace("<", "</")]
        return not is_empty_element and (opened or not run.is_object)
    if tag in _SEPARATORS and (tag in usual or _AFTER_STOP.search(run.before)):
        return True
    if tag in _OPENING:
        return opened and not run.is_subject and bool(_AFTER_STOP.search(run.before))
    joined = not run.before[-1].isspace() and run.after[0].isalnum()
    if joined and (tag in ("<q>", "<n>") or run.after[0].isupper()):
        return run.before[-1] not in "`("
    if _AFTER_STOP.search(run.before):
        return not run.is_subject or bool(_UNMISTAKABLE.match(tag))
    likely = tag == "<q>" or _UNMISTAKABLE.match(tag)
    return bool(likely) and not run.is_object and not run.is_subject


def _is_start_marker(run: _Run, usual: set[str]) -> bool:
    if len(run.tags) > 1 or run.tags[0] in usual or not run.after or run.after[0].isalnum():
        return True
    likely = _UNMISTAKABLE.match(run.tags[0])
    return not run.is_subject and bool(likely or run.after.lstrip()[:1].isupper())


def _is_end_marker(run: _Run, usual: set[str]) -> bool:
    if len(run.tags) > 1 or not run.before[-1:].isspace() or _AFTER_STOP.search(run.before):
        return True
    return run.tags[0] in usual or (not run.is_object and bool(_UNMISTAKABLE.match(run.tags[0])))
