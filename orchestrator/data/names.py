"""What a file's name says: its format, its split, and which other file it is paired with."""

import re
from dataclasses import dataclass

from orchestrator.data.streams import DECOMPRESSORS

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
_JOINED_SPLIT = re.compile(rf"({'|'.join(SPLITS)})(?:corpus|data|dataset|set|split)s?")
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
_IDLE_WORDS = {*TEXT_SUFFIXES, "cleaned"}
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
class Label:
    """The split that a path names."""

    split: str
    above: str  # the folders before the one, or the file, that names it
    others: tuple[str, ...]  # words beside that name: `test_ood` has one, and `test-00001` none
    is_joined: bool = False  # to another word, as in `TestSet`


@dataclass(frozen=True, slots=True)
class Role:
    key: str  # the path without the words that tell a source from its reference
    is_target: bool
    in_name: bool  # whether the file's own name, and not a folder's, tells its role


def uncompressed(name: str) -> str:
    stem, dot, last = name.rpartition(".")
    return stem if dot + last.lower() in DECOMPRESSORS else name


def suffix(name: str) -> str:
    _, dot, last = uncompressed(name).rpartition("/")[2].rpartition(".")
    return last.lower() if dot else ""


def bare(name: str) -> str:
    """Drop the suffixes that say how a file is stored."""
    known = (ending := suffix(name)) in FORMATS or ending in TEXT_SUFFIXES
    return uncompressed(name)[: -len(ending) - 1] if known else uncompressed(name)


def is_data(name: str) -> bool:
    return not _NOT_DATA.fullmatch(name.rpartition("/")[2])


def in_order(name: str) -> str:
    """Make a key by which `part-2` comes before `part-10`."""
    return _NUMBER.sub(lambda number: number[0].zfill(12), name)


def split_named(name: str) -> str:
    """Spell a split's name one way: `dev`, `Valid` and `Validation Set` are `validation`."""
    name = name.strip().lower()
    joined = _JOINED_SPLIT.fullmatch(re.sub(r"[\W_]+", "", name))
    return SPLITS.get(joined[1] if joined else name, name)


def label(name: str, *, by_folder_only: bool) -> Label | None:
    """Find the path's last part that names a split: Gigaword has `train/valid.article.txt`."""
    parts = name.split("/")
    for read_words in _words, _camel_case_words:
        for depth in reversed(range(len(parts) - by_folder_only)):
            part = bare(parts[depth])
            words = read_words(part)
            splits = {SPLITS[word] for word in words if word in SPLITS}
            if len(splits) != 1 and part.lower() not in _SPLIT_FOLDERS:
                continue
            above = "/".join(p for p in parts[:depth] if p.lower() not in SPLITS)
            if part.lower() in _SPLIT_FOLDERS:
                return Label(_SPLIT_FOLDERS[part.lower()], above, ())
            others = [word for word in words if word.isalpha() and word not in (*SPLITS, "of")]
            is_joined = SPLITS.keys().isdisjoint(_separated_words(part))
            return Label(splits.pop(), above, tuple(others), is_joined)
    return None


def _separated_words(part: str) -> list[str]:
    return [word.rstrip("0123456789") for word in re.split(r"[\W_]+", _SHARD.sub("", part.lower()))]


def _words(part: str) -> list[str]:
    """Split a name into words. Where none is a split's, `testset` counts as `test set`."""
    words = _separated_words(part)
    if not SPLITS.keys().isdisjoint(words):
        return words
    joined = map(_JOINED_SPLIT.fullmatch, words)
    return [
        piece
        for word, match in zip(words, joined, strict=True)
        for piece in ((match[1], word.removeprefix(match[1])) if match else (word,))
    ]


def _camel_case_words(part: str) -> list[str]:
    """Split a name that ends in a split's, like `NewsTrain`, but not `DevOps` or `SummEval`."""
    words = _words(part)
    if SPLITS.keys().isdisjoint(words) and _CAMEL_SPLIT.search(part):
        return [word for word in _words(_CAMEL_HUMP.sub(" ", part)) if word != "eval"]
    return words


def role(name: str) -> Role:
    """Tell source from target. Pairs share a key: `a.src`, `a.tgt`; `docs/7.txt`, `refs/7.txt`."""
    *folders, last = uncompressed(name).lower().split("/")
    words = _WORD.findall(last.replace("task1_", ""))
    told = [[word for word in _WORD.findall(folder) if word in _ROLE_WORDS] for folder in folders]
    kept = [folder for folder, found in zip(folders, told, strict=True) if not found]
    in_folders = [word for found in told for word in found]
    own = [word for word in words if word in _ROLE_WORDS]
    rest = [word for word in words if word not in _IDLE_WORDS and word not in _ROLE_WORDS]
    deciding = (in_folders or own or [""])[-1]
    key = "/".join([*kept, " ".join(rest)])
    return Role(key, deciding in _TARGET_WORDS, bool(own) and not in_folders)


def target_kind(name: str) -> str:
    """Tell what a file of references holds, by its own name and its folder's."""
    words = set(_WORD.findall("/".join(name.lower().split("/")[-2:])))
    if words & _OUTPUT_WORDS or words & {"predicted", "predictions"}:
        return "a system's output"
    return "titles" if words & _TITLE_WORDS else "summaries"


def unprocessed(key: str) -> str:
    """Drop from a role's key the words that say how the file was prepared."""
    return _without(key, _PROCESSING_WORDS)


def pairing_name(name: str) -> str:
    """Extract what `decoded/007_decoded.txt`, `7.ref` and `articles/7.txt` have in common."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", _without(role(name).key, _OUTPUT_WORDS))


def _without(key: str, words: set[str]) -> str:
    folder, slash, last = key.rpartition("/")
    return folder + slash + " ".join(word for word in last.split() if word not in words)
