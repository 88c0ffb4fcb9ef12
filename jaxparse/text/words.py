"""English words, as the English Web Treebank and MASC divide them. No character is changed."""

import re
from functools import lru_cache

_ABBREVIATIONS = """mr mrs ms messrs dr drs prof rev gen lt col sgt capt gov sen rep reps jr sr st
    mt ft ave blvd rd inc corp co ltd bros dept univ jan feb apr aug sep sept oct nov dec mon tue
    tues thu thur thurs fri vs etc cf al eg ie approx esp attn ext vol vols pp figs lb lbs oz"""
# Also whole words, so they keep their full stop only before a number.
_NUMBERED = re.compile(r"(?i:nos?|fig|eq|ref|sec|art|ch|p|mar|jun|jul)\.")
# Prefixes that are no words, and so stay with what they prefix.
_PREFIXES = """e a u x anti ante arch bi co counter de eco ex extra inter intra macro micro mid mis
    multi neo non over pan para peri post pre pro proto pseudo psycho quasi re semi socio sub super
    trans tri ultra un uni vice"""
_UNITS = "am pm k m b bn mm cm km kg mg ml lb lbs oz ft hr hrs min mins mph hz mhz ghz kb mb gb"


def _any(words: str) -> str:
    return f"(?i:{'|'.join(sorted(words.split(), key=len, reverse=True))})"


_MARKS = "\u0300-\u036f\u0483-\u0489\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0980-\u0eff"
_JOINERS = "\u00ad\u200b-\u200d\u2060\ufe00-\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f"
_LETTER = rf"(?:[^\W_]|[{_MARKS}{_JOINERS}])"
_END = rf"(?!{_LETTER})"
_APOSTROPHE = "['’`]"
# Repeats that may fail late are bounded, so that time stays linear in a word's length.
_WHOLE = rf"""
    (?i:https?://|ftp://|www\.|mailto:) (?: [^\s<>"“”()\[\]] | \([^\s()]{{0,99}}\) )+
        (?<![.,;:!?'’*])                                        # An address on the web,
    | \w[\w.+-]{{0,63}}@\w+(?:[.-]\w+)*                         # for mail,
    | \w[\w\#.-]{{0,63}}\.(?i:com|org|net|edu|gov|docx?|xlsx?|pdf|ppt|txt|html?|jpg|gif){_END}
        (?:/[\w./-]*[\w/])?                                     # or of a site or a file.
    | (?<!\w)[@\#][^\W\d_]\w*                                   # A handle or a hashtag.
    | &\#?\w{{2,8}};                                            # An HTML entity.
    | (?:[:;=]-?[()DPp]|:/|<3){_END}(?![/)])                    # An emoticon.
    | (?:[A-Za-z]\.){{2,}}{_END} | Ph\.D\. | {_any(_ABBREVIATIONS)}\.(?![\w.])
    | [A-HJ-Z]\.(?![\w.])                                       # An initial, but not I.
    | (?:\d-)?(?:\d{{3}}[-/])?\d{{3}}-\d{{4}}{_END} | \d{{5}}-\d{{4}}{_END}   # A phone, a zip code,
    | \d{{1,4}}-\d\d?-\d{{2,4}}{_END} | \d\d?/\d\d?(?:/\d{{2,4}})?{_END}      # a date.
    | \d{{1,9}}(?:[.,:]\d{{1,9}}){{0,4}}(?={_any(_UNITS)}{_END})              # Before a unit.
    | (?<!\w)['’](?:\d\ds?|em|til){_END} | (?<![\w.])\.\d+ | (?i:w/o|b/c){_END} | (?i:w/){_END}
    | [Cc](?:\+\+|\#){_END}
"""
_INSIDE = rf"[_&]|{_APOSTROPHE}|(?<=\d)[.,:](?=\d)|(?<=[a-z])\.(?=[a-z]{{1,3}}{_END})"
_SYMBOLS = rf"""
    \.{{2,}}(?![?!]) | [.?!]+ | ''|``|’’|‘‘ | [-=]{{2,}}>? | -> | (?P<run>[*_+~<>\#$/\\])(?P=run)+
    | [\U0001f1e6-\U0001f1ff]{{2}} | .(?:\u200d.|[{_JOINERS}])*
"""


def _pattern(word: str) -> re.Pattern[str]:
    return re.compile(f"{_WHOLE} | (?P<word>{word}) | {_SYMBOLS}", re.VERBOSE)


_TOKEN = {
    True: _pattern(rf"(?:{_any(_PREFIXES)}-)*{_LETTER}+(?:(?:{_INSIDE}){_LETTER}+)*"),
    False: _pattern(rf"{_LETTER}+(?:(?:{_INSIDE}|[-/]){_LETTER}+)*"),
}

_CLITIC = re.compile(rf"(?i:n{_APOSTROPHE}t|{_APOSTROPHE}(?:s|m|d|ll|re|ve))\Z")
_FUSED = {
    fused.replace("|", ""): fused.index("|")
    for fused in """can|not gon|na wan|na got|ta out|ta lem|me gim|me do|nt does|nt did|nt ca|nt
    wo|nt is|nt are|nt was|nt were|nt has|nt have|nt would|nt could|nt should|nt ai|nt i|m i|ve
    you|re they|re that|s there|s what|s he|s she|s""".split()  # noqa: SIM905
}


def _parts(word: str) -> list[str]:
    """A run of letters, less its clitics, and then those."""
    if (cut := _FUSED.get(word.lower())) and word != "IM":
        return [word[:cut], word[cut:]]
    clitics: list[str] = []
    while len(clitics) < 3 and (clitic := _CLITIC.search(word, max(len(word) - 3, 1))):
        word = word[: clitic.start()]
        clitics.insert(0, clitic[0])
    return [word, *clitics]


def is_fused(first: str, second: str) -> bool:
    """Whether two words that touch are the parts of a contraction, such as "do" and "n't"."""
    return first[-1].isalnum() and bool(_CLITIC.match(second) or (first + second).lower() in _FUSED)


@lru_cache(maxsize=100_000)
def split_chunk(chunk: str, hyphens: bool, before_number: bool = False) -> tuple[str, ...]:
    """The words in a run of characters that holds no white space.

    Args:
        hyphens: Whether a hyphen or a slash divides words. In the older Penn Treebank, none does.
        before_number: Whether a digit comes next, as after "No." or "Fig.".
    """
    if _CLITIC.match(chunk):  # The text was split before.
        return (chunk,)
    words = [
        word
        for match in _TOKEN[hyphens].finditer(chunk)
        for word in (_parts(match[0]) if match["word"] else [match[0]])
    ]
    if before_number and _NUMBERED.fullmatch(last := "".join(words[-2:])):
        words[-2:] = [last]
    return tuple(words)
