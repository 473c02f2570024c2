"""The words around numbers: how labels are compared, and the cues that say what a number is."""

import re
from functools import lru_cache

from ...text.words import stem, word_set

_WORD = re.compile(r"[A-Z]+(?![a-zß-ÿ])|[A-ZÀ-Þ]?[a-zß-ÿ]+|[\u0400-\u04ff]+|[\u3400-\u9fff]{1,2}")
_TERM = re.compile(r"[A-Za-z]+[-_]?[0-9]+[A-Za-z0-9]*|(?<![0-9.,])(?:19|20)[0-9]{2}(?![0-9])")


FUNCTION_WORDS = word_set(
    "a an the of in on at to for from by with and or but is are was were be been has have had it its this that these "
    "those as per than then so if not no you your we our i my me they their there here what which how will would can "
    "could do does did s get got about between each also only just now still all into out over under please"
)
IDENTIFIER_CUES = word_set(
    "id no nr number ref reference order invoice ticket issue pr case account customer user card flight seat gate room "
    "booking reservation confirmation code sku serial version build commit job run pid port zip suite tracking item"
)


def split_words(text: str) -> list[str]:
    """Lower-case words, with snake_case and camelCase taken apart."""
    return [word.lower() for word in _WORD.findall(text)]


def terms(text: str) -> frozenset[str]:
    """What a text can name things by: its content words, and labels such as Q3, web-01 or 2024."""
    words = [stem(word) for word in split_words(text) if len(word) > 1 and word not in FUNCTION_WORDS]
    return frozenset(words + [label.lower() for label in _TERM.findall(text)])


label_terms = lru_cache(maxsize=8192)(terms)
"""`terms` for field names and other short labels, which repeat."""


def cue(words: str, unspaced: str = "") -> re.Pattern[str]:
    """A pattern for lower-case text. `words` are word beginnings; `unspaced` match anywhere, as CJK needs."""
    return re.compile(
        rf"\b(?:{'|'.join(words.split())})".replace("_", " ") + "".join(f"|{u}" for u in unspaced.split())
    )


SUM = cue(
    r"total sum\b combin together altogether overall both\b in_all add(?:s|ed|ing)?_up comes?_to across aggregat "
    r"cumulativ round.trip owe outstanding gesamt insgesamt summe zusammen somme suma",
    "总 共 合计 合計",
)
MEAN = cue(r"averag mean\b avg durchschnitt moyen promedio media\b", "平均")
GROWTH = cue(
    r"up\b(?!_to) rose rise[ns]? rising gr[eo]w[ns]?\b gain increas higher climb jump surg stieg", "上涨 上昇 ▲"
)
_FALL = r"down\b f[ae]ll drop declin decreas reduc lower shr[aiu]nk slip slid dip sank rückgang baisse caída"
FALL = cue(_FALL, "下降 下跌 减 減 ▼ ↓")
NEGATIVE = cue(
    rf"{_FALL} less\b fewer los[sti] below minus negativ deficit contract cut sav(?:e|ing) refund credit\b(?!_card) "
    r"debit discount owe overdra short back\b cheaper spen[dt] paid pay charge cost expens fee\b outflow withdr "
    r"used behind under early south west faster differen deduct remov delet off\b verlust perte pérdida",
    r"下降 下跌 减 減 亏 零下 °\s?[sw]\b ▼ ↓",
)
"""Words that make a magnitude stand for a negative value, as in "a loss of 40"."""
DIFFERENCE = cue(
    r"differen chang delta gap\b upside downside more\b less\b fewer than\b extra additional remain left\b "
    r"leav(?:es|ing) rest\b net\b refund sav(?:e|ing) cheaper short exceed over\b under\b up\b down\b r[io]se "
    r"f[ae]ll gr[eo]w drop gain increas decreas declin reduc improv higher lower faster slower older younger "
    r"longer shorter larger bigger smaller later earlier apart ahead behind margin profit varian due\b after "
    r"free\b spread swing upgrad differenz mehr weniger stieg sank hausse baisse écart diferencia aument",
    "差 增 减 減 涨 降 剩",
)
PRODUCT = cue(
    r"each\b per\b apiece times\b total tax vat\b tip\b discount sav(?:e|ing) off\b worth interest fee\b convert",
    "× @ 每",
)
REST = cue(r"free\b left\b remain rest\b other\b unused idle available")
RATIO = cue(r"ratio times\b per\b each\b rate\b multiple fold\b averag proportion share\b", "倍")
SHARE = cue(
    r"of\b share proportion account represent constitut make made rate\b ratio margin used? util von\b du\b", "占"
)
