"""Units and currencies: how they are spelled, what a field's name implies, and which convert to which."""

import re
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import cache, lru_cache

from .vocabulary import split_words

ONE = Decimal(1)
_SHORTER = Context(prec=45, traps=[])


@dataclass(frozen=True, slots=True, eq=False)
class Unit:
    """`factors` convert to the dimension's base unit; a kilobyte has two.

    A `vague` unit is only guessed from a name such as "duration". Currencies of one `family` share a symbol.
    """

    name: str
    dimension: str
    factors: tuple[Decimal, ...] = (ONE,)
    vague: bool = False
    family: str = ""


SPELLINGS: dict[str, tuple[Unit, ...]] = {}
"""Lower-case spellings. An underscore in the tables below stands for a space."""


def _unit(dimension: str, factors: str, spellings: str, family: str = "") -> Unit:
    names = [name.replace("_", " ") for name in spellings.split()]
    unit = Unit(names[0], dimension, tuple(map(Decimal, factors.split())), family=family)
    for name in names:
        SPELLINGS[name.lower()] = (*SPELLINGS.get(name.lower(), ()), unit)
    return unit


PERCENT = _unit(
    "ratio",
    "0.01",
    "% percent per_cent pct prozent pourcent pour_cent por_ciento porciento por_cento per_cento procent パーセント "
    "percentage_points percentage_point pp ppt prozentpunkte 个百分点",
)
_unit("ratio", "0.001", "‰")
_unit("ratio", "0.0001", "bps bp basis_points basis_point")
SECOND = _unit("time", "1", "s sec secs second seconds sekunde sekunden seconde secondes segundo segundos 秒 초")
MINUTE = _unit("time", "60", "min mins minute minutes minuten minuto minutos 分钟 分鐘 分間 분")
_unit("time", "3600", "h hr hrs hour hours std stunde stunden heure heures hora horas 小时 小時 个小时 時間 시간")
DAY = _unit(
    "time",
    "86400",
    "days day d business_days business_day working_days calendar_days nights night tag tage tagen jour jours "
    "día días dias dagen giorni 天 日間",
)
_unit("time", "604800", "weeks week wk wks woche wochen semaine semaines semana semanas 周 週間")
MONTH = _unit("time", "2629800", "months month mo monat monate monaten mois mes meses 个月 ヶ月 か月")
YEAR = _unit("time", "31557600", "years year yr yrs jahr jahre jahren ans año años 年")
_unit("time", "1e-3", "ms msec millis millisecond milliseconds 毫秒")
_unit("time", "1e-6", "µs μs microsecond microseconds")
_unit("time", "1e-9", "ns nanosecond nanoseconds")
METRE = _unit("length", "1", "m meter meters metre metres mètres metros 米")
_unit("length", "1000", "km kms kilometer kilometers kilometre kilometres kilomètres kilómetros 公里 千米")
_unit("length", "0.01", "cm centimeter centimeters centimetre centimetres")
_unit("length", "0.001", "mm millimeter millimeters millimetre millimetres")
_unit("length", "1609.344", "mi mile miles")
_unit("length", "0.3048", "ft foot feet")
_unit("length", "0.0254", "inch inches")
_unit("mass", "1", "kg kgs kilo kilos kilogram kilograms 公斤 千克")
_unit("mass", "0.001", "g gram grams gramm grammes 克")
_unit("mass", "1e-6", "mg milligram milligrams")
_unit("mass", "1000 907.18474", "tonnes t tonne ton tons tonnen 吨")
_unit("mass", "0.45359237", "lb lbs pound pounds")
_unit("mass", "0.028349523125", "oz ounce ounces")
_unit("volume", "1", "l liter liters litre litres")
_unit("volume", "0.001", "ml milliliters millilitres")
_unit("volume", "3.785411784", "gal gallon gallons")
_unit("speed", "1", "km/h kph kmh")
_unit("speed", "1.609344", "mph")
_unit("speed", "3.6", "m/s mps")
_unit("speed", "1.852", "knots")
BYTE = _unit("data", "1", "bytes byte")
for _power, (_letter, _prefix) in enumerate(zip("KMGTP", ("kilo", "mega", "giga", "tera", "peta"), strict=True), 1):
    _unit("data", f"{1000**_power} {1024**_power}", f"{_letter}B {_prefix}byte {_prefix}bytes")
    _unit("data", f"{1024**_power}", f"{_letter}iB {_letter}i" if _letter != "M" else "MiB")
for _base, _dimension in (("Hz", "frequency"), ("W", "power"), ("Wh", "energy"), ("bit/s", "bandwidth")):
    for _power, _letter in enumerate(("", "k", "M", "G")):
        _unit(_dimension, f"{1000**_power}", _letter + _base + (f" {_letter}bps" if _base == "bit/s" else ""))
CELSIUS = _unit("temperature", "1", "°C ℃ celsius degrees_celsius degrees_c")
FAHRENHEIT = _unit("temperature", "1", "°F ℉ fahrenheit degrees_fahrenheit degrees_f")
_unit("pixels", "1", "px pixels")
_unit("voltage", "1", "V volts")
_unit("charge", "1", "mAh")

_CURRENCIES = {
    "$ dollar dollars dólar dólares bucks peso pesos ドル": "USD=美元=us$ CAD=c$=ca$ AUD=a$=au$ NZD=nz$ "
    "HKD=港元=港币=hk$ SGD=s$ MXN=mx$ BRL=r$=reais TWD=nt$ ARS CLP COP",
    "€ euro euros 欧元 ユーロ": "EUR",
    "£ pound pounds pfund libra libras 英镑": "GBP",
    "¥ 元 块": "JPY=yen=円=日元 CNY=yuan=rmb=人民币",
    "₹ rupee rupees rs": "INR",
    "₩ 원": "KRW",
    "francs franc franken": "CHF",
    "kr kronor kroner": "SEK NOK DKK",
    "₽ rubles roubles": "RUB",
    "zł": "PLN",
    "₺": "",
    "₿": "BTC",
}
for _symbols, _codes in _CURRENCIES.items():
    _family = _unit("money", "1", _symbols, family=_symbols.split()[0]).family
    for _code in _codes.split():
        _unit("money", "1", _code.replace("=", " "), family=_family)
for _code in ("CZK", "HUF", "ILS", "AED", "SAR", "ZAR", "THB", "IDR", "MYR", "VND", "NGN", "ETH"):
    _unit("money", "1", _code, family=_code)
CENT = _unit("money", "0.01", "cents cent ct ¢ pence centavos centimes")

MONEY = Unit("money", "money", vague=True)
COUNT = Unit("count", "count", vague=True)
_IMPLIED = {
    word: unit
    for unit, words in (
        (MONEY, "price cost fee fare revenue salary amount balance subtotal refund spend budget"),
        (COUNT, "count quantity qty seat"),
        (
            Unit("duration", "time", (ONE, Decimal("0.001"), Decimal(60)), vague=True),
            "duration elapsed latency uptime runtime timeout time took ttl eta delay",
        ),
        (Unit("distance", "length", (ONE, Decimal(1000)), vague=True), "distance elevation altitude"),
        (Unit("extent", "length", vague=True), "width height"),
        (Unit("age", "time", YEAR.factors, vague=True), "age"),
        (Unit("size", "data", vague=True), "memory filesize rss"),
    )
    for word in words.split()
}
# Letters and words that usually mean something else in a field's name.
_NOT_IN_NAMES = {"min", "d", "l", "v", "w", "g", "h", "pp", "mo", "ti", "pi", "tag", "day", "week", "month", "year"}
_NOT_IN_NAMES |= {"second", "night", "hour", "minute", "ns", "bp", "rs", "t", "mes", "ans", "std", "ppt", "m", "mile"}
_USUAL = {"time": (ONE, Decimal("0.001")), "data": (ONE,), "money": (ONE,)}
_IN_BRACKETS = re.compile(r"[(\[](?:in )?([^()\[\]]{1,12})[)\]]")


@lru_cache(maxsize=4096)
def unit_of_field(name: str) -> Unit | None:
    """The unit that a field or column is named for, as in `latency_ms`, "Price (€)" or `unit_price`."""
    if "%" in name:
        return PERCENT
    if (bracket := _IN_BRACKETS.search(name)) and (units := SPELLINGS.get(bracket[1].lower())):
        return units[0]
    words = split_words(name)
    if not words or "per" in words:
        return None
    if {"percent", "percentage", "pct"}.intersection(words):
        return PERCENT
    last = words[-1]
    if last in ("c", "f") and words[0].startswith("temp"):
        return CELSIUS if last == "c" else FAHRENHEIT
    is_per_unit = last in SPELLINGS and SPELLINGS[last][0].dimension != "money" and last[-1] != "s"
    if is_per_unit and _IMPLIED.get(words[0]) is MONEY:  # `price_kg`, but not `balance_hours`
        return MONEY
    if last in SPELLINGS and last not in _NOT_IN_NAMES and (len(last) > 1 or len(words) > 1):
        return SPELLINGS[last][0]
    if words[0] in ("days", "hours", "minutes", "seconds", "bytes"):
        return SPELLINGS[words[0]][0]
    return _IMPLIED.get(last.removesuffix("s"))


@lru_cache(maxsize=4096)
def hinted_unit(name: str) -> Unit | None:
    """The unit that a field's last word may stand for, as in `weight_g` or `wait_min`, though `temp_min` has none."""
    words = split_words(name)
    if words[1:][-1:] == ["ms"] and {"wind", "gust", "speed"}.intersection(words):
        return SPELLINGS["m/s"][0]
    return SPELLINGS[words[-1]][0] if len(words) > 1 and words[-1] in _NOT_IN_NAMES and words[-1] in SPELLINGS else None


@cache
def conversions(stated: Unit | None, found: Unit | None) -> tuple[Decimal, ...]:
    """The factors that turn a value found in one unit into the stated unit. Empty if the types disagree."""
    if stated is None or found is None:
        known = stated or found
        if known is not None and known.dimension == "ratio":
            return (ONE, 1 / known.factors[0] if stated else known.factors[0])
        # A field with no unit is often in the smallest usual one: bytes, seconds or milliseconds.
        usual, sizes = (_USUAL.get(stated.dimension, ()), stated.factors) if stated else ((), ())
        return tuple(dict.fromkeys([ONE, *(unit / size for unit in usual for size in sizes)]))
    if stated is found:
        return (ONE,)
    if found.name == "extent" and stated.dimension == "pixels":
        return (ONE,)
    if stated.dimension != found.dimension or not _same_currency(stated, found):
        return ()
    factors = [source / target for source in found.factors for target in stated.factors]
    if len(found.factors) == len(stated.factors) == 2:  # both decimal or both binary
        factors = [factors[0], factors[3]]
    return tuple(dict.fromkeys([ONE, *factors] if found.vague and found is not MONEY else factors))


def convert(value: Decimal, factor: Decimal) -> Decimal:
    """The product, without the residue of a factor that has no exact decimal, such as 1/60."""
    return value if factor == 1 else _SHORTER.multiply(value, factor)


def _same_currency(one: Unit, other: Unit) -> bool:
    if not one.family or not other.family:
        return True
    return one.family == other.family and one.family in (one.name, other.name)
