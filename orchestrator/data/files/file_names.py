"""Interpret file names: the format, the split, and whether a file holds sources or references."""

import re
from dataclasses import dataclass

from orchestrator.data.files.streams import DECOMPRESSORS

FORMATS = {
    "arrow": "arrow", "feather": "arrow", "conllu": "conllu", "csv": "csv", "tab": "csv",
    "tsv": "csv", "json": "json", "jsonl": "json", "jsonlines": "json", "ndjson": "json",
    "parquet": "parquet", "pq": "parquet", "pt": "wikisum", "story": "stories",
}  # fmt: skip
TEXT_SUFFIXES = ("md", "text", "txt")
ARCHIVES = ("7z", "rar", "tar", "tgz")
SPLITS = {
    "train": "train", "training": "train",
    "dev": "validation", "development": "validation", "eval": "validation", "val": "validation",
    "valid": "validation", "validation": "validation",
    "test": "test", "testing": "test",
}  # fmt: skip
_COMPOUND_SPLIT = re.compile(rf"({'|'.join(SPLITS)})(?:corpus|data|dataset|set|split)s?")
_CAMEL_SPLIT = re.compile(rf"({'|'.join(map(str.title, SPLITS))})(Data|Set|Split|(?![A-Za-z]))")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# The test sets of the Gigaword release.
_SPLIT_FOLDERS = {"giga": "test", "duc2003": "duc2003", "duc2004": "duc2004"}
_SOURCE_WORDS = {
    "article", "articles", "doc", "docs", "document", "documents", "input", "inputs", "source",
    "sources", "src", "texts",
}  # fmt: skip
_TARGET_WORDS = {
    "abstract", "abstracts", "gold", "headline", "headlines", "highlights", "ref", "reference",
    "references", "refs", "summaries", "summary", "target", "targets", "tgt", "title", "titles",
    "trg",
}  # fmt: skip
_TITLE_WORDS = {"headline", "headlines", "title", "titles"}
_ROLE_WORDS = _SOURCE_WORDS | _TARGET_WORDS
_IGNORED_WORDS = {*TEXT_SUFFIXES, "cleaned"}
# What was done to one file of a pair and not to the other, as in OpenNMT's `test.txt.tgt.tagged`.
_PROCESSING_WORDS = {
    "bpe", "data", "lower", "tagged", "tok", "tokenised", "tokenized", "truncated",
}  # fmt: skip
_OUTPUT_WORDS = {
    "candidate", "dec", "decoded", "gen", "generated", "hyp", "hypo", "out", "output", "pred",
    "prediction", "system",
}  # fmt: skip
_SHARD = re.compile(r"[0-9a-f]{16,}|(?<![a-z])(?:part|shard|chunk)[\W_]*[a-z]{0,2}(?![a-z])")
_NOT_DATA = re.compile(
    r"(?i:readme|licen[cs]e)(\.\w+)?|(\w+_)?(LICENSE|README|COPYING|NOTICE|CHANGELOG).*"
    # `datasets` leaves these beside a data set, the last with copies of its rows.
    r"|(dataset_dict|dataset_infos?|state)\.json|cache-[0-9a-f]+(_\d+_of_\d+)?\.arrow"
)
_WORD = re.compile(r"[^\W\d_]+|\d+")
_NUMBER = re.compile(r"(?<![0-9])[0-9]++(?![a-z])")


@dataclass(frozen=True, slots=True)
class SplitLabel:
    """The split that a path names."""

    split: str
    parent: str  # the folders above the part of the path that names the split
    other_words: tuple[str, ...]  # in that part: `test_ood` has one, and `test-00001` has none
    is_compound: bool = False  # the split's name is joined to another word, as in `TestSet`


@dataclass(frozen=True, slots=True)
class Role:
    """Whether a path names sources or references (targets), and the key that pairs the two."""

    key: str  # the path without the words that tell a source from its reference
    is_target: bool
    in_name: bool  # whether the file's own name, and not a folder's, tells its role


def uncompressed(name: str) -> str:
    stem, dot, last = name.rpartition(".")
    return stem if dot + last.lower() in DECOMPRESSORS else name


def suffix(name: str) -> str:
    """Return the lower-case suffix before any compression's: `csv` for `a.CSV.gz`."""
    _, dot, last = uncompressed(name).rpartition("/")[2].rpartition(".")
    return last.lower() if dot else ""


def has_format_suffix(name: str) -> bool:
    """Tell whether the suffix names a format other than plain text."""
    return suffix(name) in FORMATS


def bare(name: str) -> str:
    """Drop the suffixes of the format and the compression."""
    ending = suffix(name)
    if ending in FORMATS or ending in TEXT_SUFFIXES:
        return uncompressed(name)[: -len(ending) - 1]
    return uncompressed(name)


def is_data(name: str) -> bool:
    """Tell whether a file may be data, unlike a README, a licence or a library's metadata."""
    return not _NOT_DATA.fullmatch(name.rpartition("/")[2])


def natural_sort_key(name: str) -> str:
    """Make a sort key by which `part-2` comes before `part-10`."""
    return _NUMBER.sub(lambda number: number[0].zfill(12), name)


def split_named(name: str) -> str:
    """Normalise a split's name: `dev`, `Valid` and `Validation Set` are `validation`."""
    name = name.strip().lower()
    joined = _COMPOUND_SPLIT.fullmatch(re.sub(r"[\W_]+", "", name))
    return SPLITS.get(joined[1] if joined else name, name)


def label(name: str, *, by_folder_only: bool) -> SplitLabel | None:
    """Find the split that a path names, from its last part that names one.

    The last part decides because Gigaword has `train/valid.article.txt`.
    """
    parts = name.split("/")
    if by_folder_only:
        parts.pop()
    for read_words in _words, _camel_case_words:
        for depth in reversed(range(len(parts))):
            part = bare(parts[depth])
            words = read_words(part)
            splits = {SPLITS[word] for word in words if word in SPLITS}
            if len(splits) != 1 and part.lower() not in _SPLIT_FOLDERS:
                continue
            parent = "/".join(folder for folder in parts[:depth] if folder.lower() not in SPLITS)
            if part.lower() in _SPLIT_FOLDERS:
                return SplitLabel(_SPLIT_FOLDERS[part.lower()], parent, ())
            others = [word for word in words if word.isalpha() and word not in (*SPLITS, "of")]
            is_compound = SPLITS.keys().isdisjoint(_separated_words(part))
            return SplitLabel(splits.pop(), parent, tuple(others), is_compound)
    return None


def _separated_words(part: str) -> list[str]:
    return [word.rstrip("0123456789") for word in re.split(r"[\W_]+", _SHARD.sub("", part.lower()))]


def _words(part: str) -> list[str]:
    """Split a name into words. Where none is a split's, `testset` counts as `test set`."""
    words = _separated_words(part)
    if not SPLITS.keys().isdisjoint(words):
        return words
    pieces = []
    for word in words:
        if compound := _COMPOUND_SPLIT.fullmatch(word):
            pieces += [compound[1], word.removeprefix(compound[1])]
        else:
            pieces.append(word)
    return pieces


def _camel_case_words(part: str) -> list[str]:
    """Split a name that ends in a split's, like `NewsTrain`, but not `DevOps` or `SummEval`."""
    words = _words(part)
    if SPLITS.keys().isdisjoint(words) and _CAMEL_SPLIT.search(part):
        return [word for word in _words(_CAMEL_HUMP.sub(" ", part)) if word != "eval"]
    return words


def role(name: str) -> Role:
    """Tell sources from references by the last role word in a path. A folder's word wins.

    A pair shares its key: `a.src` and `a.tgt`, or `docs/7.txt` and `refs/7.txt`.
    """
    *folders, last = uncompressed(name).lower().split("/")
    folder_roles, other_folders = [], []
    for folder in folders:
        if role_words := [word for word in _WORD.findall(folder) if word in _ROLE_WORDS]:
            folder_roles += role_words
        else:
            other_folders.append(folder)
    words = _WORD.findall(last.replace("task1_", ""))
    name_roles = [word for word in words if word in _ROLE_WORDS]
    other_words = [word for word in words if word not in _IGNORED_WORDS and word not in _ROLE_WORDS]
    roles = folder_roles or name_roles
    return Role(
        key="/".join([*other_folders, " ".join(other_words)]),
        is_target=bool(roles) and roles[-1] in _TARGET_WORDS,
        in_name=bool(name_roles) and not folder_roles,
    )


def target_kind(name: str) -> str:
    """Tell what a file of references holds, by its own name and its folder's."""
    words = set(_WORD.findall("/".join(name.lower().split("/")[-2:])))
    if words & _OUTPUT_WORDS or words & {"predicted", "predictions"}:
        return "a system's output"
    return "titles" if words & _TITLE_WORDS else "summaries"


def unprocessed(key: str) -> str:
    """Drop from a role's key the words that say how the file was prepared."""
    return _without_words(key, _PROCESSING_WORDS)


def pairing_name(name: str) -> str:
    """Extract what `decoded/007_decoded.txt`, `7.ref` and `articles/7.txt` have in common."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", _without_words(role(name).key, _OUTPUT_WORDS))


def _without_words(key: str, words: set[str]) -> str:
    folder, slash, last = key.rpartition("/")
    return folder + slash + " ".join(word for word in last.split() if word not in words)
