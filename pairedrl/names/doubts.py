"""Describes a doubtful join by its spelling and its context, as the features that the learnt score weighs."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from pairedrl.names import lexicon
from pairedrl.names.bearers import Bearer, commonest
from pairedrl.names.forms import Form, are_akin, sound
from pairedrl.names.name import Name, is_region

Scope = Literal["article", "topic", "run"]
Features = dict[str, float]
_YEARS = 2
"""Two ages of one person may be so far apart."""
_MENTIONS_AN_AGE = 40
"""An age that is stated less often sets nobody apart. In a long story it is mostly that of a look back."""
_FADING = 0.7
"""A month later, a mention counts this much towards who is meant at that time."""


class Option(NamedTuple):
    """Holds a bearer that another could follow, and the one of its names that the other's could be a form of."""

    bearer: Bearer
    name: Name
    form: Form
    context: Mapping[str, float] = {}

    def distance(self) -> tuple[object, ...]:
        return len(self.form.changes), len(self.form.extra), -self.bearer.names[self.name], self.name


class Doubt(NamedTuple):
    scope: Scope
    bearer: Bearer
    options: list[Option]


def _agreement(one: Bearer, other: Bearer, sort: str) -> int:
    """Gives 1 if two bearers' facts of a sort agree, -1 if they do not, and 0 if one of them has none."""
    if not (one.facts and other.facts and (ours := one.stated(sort)) and (theirs := other.stated(sort))):
        return 0
    if sort == "sex":
        return 1 if commonest(ours) == commonest(theirs) else -1
    if sort in ("age", "born"):
        if any(abs(int(mine) - int(each)) <= _YEARS for mine in ours for each in theirs):
            return 1
        mentions, stated = min((one.count, ours.total()), (other.count, theirs.total()))
        return -1 if mentions <= _MENTIONS_AN_AGE * stated else 0
    return -1 if ours.keys().isdisjoint(theirs) else 1


def _femininity(bearer: Bearer) -> float:
    """Goes from -1 to 1 with all that hints at a sex. A pronoun nearby counts for less than a stated sex."""
    female, male = (3 * bearer.facts[f"sex:{each}"] + bearer.facts[f"pronoun:{each}"] for each in "fm")
    return (female - male) / (female + male + 1)


def contradiction(one: Bearer, other: Bearer) -> bool:
    """Tells whether two bearers have different ages, or lie in different states or countries."""
    return any(_agreement(one, other, sort) < 0 for sort in ("age", "born", "in"))


def are_two(bearer: Bearer, option: Option) -> bool:
    """Tells whether two names in full are unequal, and their bearers' ages, states or sexes differ too."""
    differ = contradiction(bearer, option.bearer) or _agreement(bearer, option.bearer, "sex") < 0
    return differ and not bearer.main.is_lone and bool(option.form.changes or option.form.shape == "order")


def are_father_and_son(one: Bearer, other: Bearer) -> bool:
    """Tells whether "Jr." sets two people apart. A lone surname may be the son's, unless he goes by "Ames Jr."."""
    father, son = sorted((one, other), key=lambda each: "jr" in each.main.words)
    if "jr" not in son.main.words or "jr" in father.main.words:
        return False
    return not father.main.is_lone or any(name.words == (*father.main.words, "jr") for name in son.names)


def _weight_then(bearer: Bearer, other: Bearer) -> tuple[float, int]:
    """Returns how often the other is mentioned at a bearer's time, and by how many months the two miss each other."""
    if not (bearer.months and other.months):
        return other.count, 0
    month = max(bearer.months, key=lambda each: (bearer.months[each], each))
    weight = sum(count * _FADING ** abs(each - month) for each, count in other.months.items())
    return max(weight, 1e-6), min(abs(each - month) for each in other.months)


def _other_titles(bearer: Bearer, other: Bearer) -> int:
    theirs = other.stated("job")
    return sum(count for job, count in bearer.stated("job").items() if job not in theirs)


def _are_common(words: tuple[str, ...]) -> float:
    return sum(lexicon.is_common(word.title()) for word in words) / max(len(words), 1)


def _of_spelling(short: Name, long: Name, form: Form) -> Features:
    extra, first_names = form.extra, lexicon.formal_names()
    words = {"extra": extra, "ends in": short.words[-1:]}
    common = (f"{place} '{word}'" for place, each in words.items() for word in each if lexicon.is_common(word.title()))
    return dict.fromkeys([f"shape {form.shape}", *(f"change {each}" for each in form.changes), *common], 1.0) | {
        f"short is {short.type}": 1,
        f"long is {long.type}": 1,
        "same type": short.type == long.type,
        "lone": short.is_lone,
        "words": len(short.words),
        "letters": math.log(len(short.key)),
        "in capitals": short.shown.isupper(),
        "unlike": 1 - form.likeness,
        "sounds alike": "spelling" in form.changes and set(map(sound, short.words)) <= set(map(sound, long.words)),
        "common words": _are_common(short.words),
        "first name": short.words[0] in first_names,
        "region": is_region(short),
        "long is a region": is_region(long),
        "extra words": len(extra),
        "extra common words": _are_common(extra),
        "extra region": bool(extra) and is_region(Name(extra, "place", "")),
        "extra generation": not lexicon.GENERATIONS.isdisjoint(extra),
        "extra initial": any(len(word) == 1 for word in extra),
        "own initial": any(len(word) == 1 for word in short.words),
        "their common words": _are_common(long.words),
        "extra number": any(word.isdigit() for word in extra),
        "linking word": not lexicon.LINKING.isdisjoint(long.words),
    }


def features_of(doubt: Doubt) -> Iterator[Features]:
    """Yields the features of each option. One that is missing is 0."""
    scope, bearer, options = doubt
    times = [_weight_then(bearer, each.bearer) for each in options]
    fitting = [each.name.type == bearer.main.type and not each.form.changes for each in options]
    rivals = sum(weight for (weight, _), fits in zip(times, fitting, strict=True) if fits)
    for (other, name, form, context), (weight, months), fits in zip(options, times, fitting, strict=True):
        strangers = sum(count for each, count in other.names.most_common(8) if not are_akin(each, bearer.main))
        sizes = {"mentions": math.log(bearer.count), "their mentions": math.log(other.count)}
        if form.shape == "same" and not name.is_lone and contradiction(bearer, other):
            # Few namesakes are labelled, and nearly all are towns. Told no more, the score judges people as those.
            yield sizes | {"namesake": 1}
            continue
        yield {
            **_of_spelling(bearer.main, name, form),
            **sizes,
            **context,
            f"in the {scope}": 1,
            "ratio": math.log(other.count / bearer.count),
            "goes by it": other.uses_of(bearer.main) / other.count,
            "share": weight / (rivals + weight * (not fits)),
            "rivals": math.log1p(sum(fitting) - fits),
            "months apart": math.log1p(months),
            "contradiction": contradiction(bearer, other),
            "place agrees": _agreement(bearer, other, "in"),
            "sex agrees": _agreement(bearer, other, "sex"),
            "hints of sex agree": _femininity(bearer) * _femininity(other),
            "after the": bearer.facts["after:the"] / bearer.count,
            "they are after the": other.facts["after:the"] / other.count,
            "their use of that name": other.names[name] / other.count,
            "strangers": strangers / other.count,
            "job agrees": _agreement(bearer, other, "job"),
            "titled": bearer.stated("job").total() / bearer.count,
            "other titles": math.log1p(_other_titles(bearer, other)),
            "they are titled": other.stated("job").total() / other.count,
        }
