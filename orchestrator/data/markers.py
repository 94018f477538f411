"""Removing the sentence markers and special tokens that toolkits leave in summaries.

The same strings occur in texts about HTML or about language models. What tells a marker from such
a mention is its place: at an end of the text, after a full stop, or beside another.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from orchestrator.data.thoughts import answer_of

_UNMISTAKABLE = re.compile(
    r"\[X_SEP\]|<S_SEP>|\[unused\d+\]|<\|\w+\|>|<end_of_turn>|NEWLINE_CHAR|\b(?:[se]ostok|en_XX)\b"
)
_TAG = re.compile(
    rf"</?[tsS]>|<[qQn]>|<extra_id_\d+>|_START_|_END_|{_UNMISTAKABLE.pattern}"
    r"|\\n(?!(?:abla|e|eg|eq|ewline|ot|otin|u)\b)"  # those are LaTeX's
    r"|(?i:<(?:pad|bos|eos|sos|start|end|cls|sep)>|\[(?:pad|bos|eos|start|stop|cls|sep)\])"
)
_SIGNS = ("<", "[", "\\", "_", "ostok")  # of which each tag has one, and most texts none
_RUN = re.compile(rf"(?:{_TAG.pattern})(?:\s*+(?:{_TAG.pattern}))*+")
_ESCAPE = "\\n"
_OPENING = ("<t>", "<s>", "<S>")
_BETWEEN = ("<q>", "<Q>", "<n>", _ESCAPE, "[SEP]")
_NEAR = 20  # characters on each side that are looked at
_AFTER_STOP = re.compile(r"[.!?][\"'”’)]*\s*$")
_AS_OBJECT = re.compile(r"(?i:\b(?:an?|and|as|by|for|in|is|of|or|the|to|uses?|with)\s+|[`(])$")
_AS_SUBJECT = re.compile(
    r"[`,)]|\s+(?:and|are|is|or|begins|closes|ends|marks|means|opens|starts"
    r"|(?:element|marker|symbol|tag|token)s?)\b"
)
_BPE = re.compile(r"(?<=\S)@@(?: |$)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # of output that was meant for a terminal
_WORD_PIECE = re.compile(r"(?<=\w) ##(?=[a-z0-9])")
_UNKNOWN = re.compile(r"<<unk>>|<unk>|<UNK>|\[UNK\]|\[unk\]")


@dataclass
class _Run:
    """Tags in a row, and what stands around them."""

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
        return (self.at_edge or tag in _BETWEEN) and not self.is_subject and not self.is_object

    def closes(self, other: "_Run") -> bool:
        return any(other.tags == [tag] and self.tags == [f"</{tag[1:]}"] for tag in _OPENING)


def unmarked(
    text: str, removed: Counter[str], usual: Collection[str] = (), *, one_line: bool = False
) -> str:
    """Drop thoughts, and put a line break for each marker within the text. `removed` counts both.

    Tags among `usual` need no evidence but their place. A text that had to fit on `one_line` may
    have its line breaks written as a backslash and `n`.
    """
    if "\x1b" in text:
        text = _without(_COLOUR, "colour codes", text, removed)
    if (answer := answer_of(text)) is not None:
        removed["<think>…</think>" if answer else "<think>… with no answer"] += 1
        text = answer
    if text.startswith("▁") or " ▁" in text:
        removed["▁"] += text.count("▁")
        text = text.replace(" ", "").replace("▁", " ").strip()
    if "@@" in text:
        text = _without(_BPE, "@@", text, removed)
    escapes = one_line and text.count("\\") == text.count(_ESCAPE)
    if not (runs := [run for run in _runs(text) if escapes or _ESCAPE not in run.tags]):
        return text
    _classify(runs, set(usual), has_quotation="</q>" in text.lower())
    sentences, done = [], 0
    for run in runs:
        if run.is_marker:
            removed.update(run.tags)
            sentences.append(text[done : run.start].strip())
            done = run.end
    return "\n".join(filter(None, [*sentences, text[done:].strip()]))


def has_tags(text: str) -> bool:
    return next(_runs(text), None) is not None


def usual_tags(texts: Iterable[str]) -> set[str]:
    """Find the tags that most of a file's texts have in a place where a toolkit would put them."""
    filled = [text for text in texts if text]
    counts = Counter(
        tag
        for text in filled
        for tag in {t for run in _runs(text) for t in run.tags if run.could_be_marker(t)}
    )
    return {tag for tag, count in counts.items() if count > max(len(filled) / 2, 1)}


def without_placeholders(texts: list[str], references: str, removed: Counter[str]) -> list[str]:
    """Drop unknown-word tokens and join word pieces, unless the references have them too.

    Gigaword writes `<unk>` or `UNK` for its rare words, and `#` for each digit.
    """
    if "##" not in references:
        texts = [_without(_WORD_PIECE, "##", text, removed) for text in texts]
    if not _UNKNOWN.search(references) and not re.search(r"\bUNK\b", references):
        for text in texts:
            removed.update(_UNKNOWN.findall(text))
        texts = [_UNKNOWN.sub(" ", text).strip() for text in texts]
    return texts


def _without(pattern: re.Pattern[str], name: str, text: str, removed: Counter[str]) -> str:
    text, count = pattern.subn("", text)
    if count:
        removed[name] += count
    return text


def _runs(text: str) -> Iterator[_Run]:
    for run in _RUN.finditer(text) if any(sign in text for sign in _SIGNS) else ():
        start, end = run.span()
        before, after = text[max(start - _NEAR, 0) : start], text[end : end + _NEAR]
        yield _Run(start, end, _TAG.findall(run[0]), before, after)


def _classify(runs: list[_Run], usual: set[str], *, has_quotation: bool) -> None:
    first, last = runs[0], runs[-1]
    opened = not first.before
    for run in runs:
        if not run.at_edge:
            quotes = has_quotation and run.tags[0].lower() == "<q>"
            run.is_marker = not quotes and _parts_sentences(run, usual, opened=opened)
    if opened:
        first.is_marker = _opens(first, usual) or any(run.is_marker for run in runs)
    if not last.after:
        last.is_marker |= _ends(last, usual) or first.is_marker
    if opened and not last.after and not (first.is_subject and last.is_object):
        first.is_marker = last.is_marker = True
    # `<s>` and `</s>` around a part of the text strike it out.
    for one, other in pairwise(runs):
        whole = one.is_marker and other.is_marker and (other is not last or not last.after)
        if other.closes(one) and not whole:
            one.is_marker = other.is_marker = False


def _parts_sentences(run: _Run, usual: set[str], *, opened: bool) -> bool:
    tag, *further = run.tags
    if further:
        return not (tag in _OPENING and further == [tag.replace("<", "</")]) and (
            opened or not run.is_object
        )
    if tag in _BETWEEN and (tag in usual or _AFTER_STOP.search(run.before)):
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


def _opens(run: _Run, usual: set[str]) -> bool:
    if len(run.tags) > 1 or run.tags[0] in usual or not run.after or run.after[0].isalnum():
        return True
    likely = _UNMISTAKABLE.match(run.tags[0])
    return not run.is_subject and bool(likely or run.after.lstrip()[:1].isupper())


def _ends(run: _Run, usual: set[str]) -> bool:
    if len(run.tags) > 1 or not run.before[-1:].isspace() or _AFTER_STOP.search(run.before):
        return True
    return run.tags[0] in usual or (not run.is_object and bool(_UNMISTAKABLE.match(run.tags[0])))
