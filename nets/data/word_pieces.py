"""Join WordPiece tokens into English text.

WordPiece splits off all punctuation and forgets the spaces, so rules have to restore them.
"""

import re
from collections.abc import Sequence

# In order, on the tokens with a space between each two.
_RULES = [
    (r" ##(?=\S)", ""),
    # Gigaword's placeholders, which an uncased tokenizer has put in lower case.
    (r"< unk >", "<unk>"),
    (r"(?<!\S)unk(?!\S)", "UNK"),
    (r"(?<=#) (?:([.,:-]) )?(?=#)", r"\1"),
    (r"(?<![\w#])([$£€#]) (?=\d)", r"\1"),
    # A year before a full stop ends a sentence, and one before a comma is no group of digits.
    (r"(?<!\d{4})(?<=\d) \. (?=\d)", "."),
    (r"(?<!\d{4})(?<=\d) , (?=\d{3}(?!\d))", ","),
    (r"(?<=\d) : (?=\d\d(?!\d))", ":"),
    (r"(?<![\w'’])(?<!['’] )([^\W\d]) \. (?=[^\W\d] \.)", r"\1."),
    (r"(?<=[\w.]) (['’]) (?=(?i:s|t|d|m|re|ve|ll)(?!\w))", r"\1"),
    (r"(?<!\w)([OoDd]) (['’]) (?=\w)", r"\1\2"),
    (r"(?<=\w) \. (?=(?:com|edu|gov|org)\b)", "."),
    (r"(?<!\S)- -(?!\S)", "--"),
    (r"(?<=[\w.%]) ([-/_@]) (?=[\w$])", r"\1"),
    (r'(?<!\S)" ([^"]*) "(?!\S)', r'"\1"'),
    (r"(?<!\S)(?<!s )' ([^']*) '(?!\S)", r"'\1'"),
    (r"(?<=s) '(?!\S)", "'"),
    (r" (?=[.,;:!?%)\]}”’])|(?<=[(\[{“‘]) ", ""),
]


def joined(tokens: Sequence[str]) -> str:
    text = " ".join(tokens).removeprefix("##")
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return text
