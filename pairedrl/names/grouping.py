"""Joins the bearers of an article, of a topic or of a block of the run, by their names.

Bearers with the same main name are one, unless their facts contradict. Then each, from the fullest name down, may
follow one that has a fuller or commoner form of its name. It follows only one, so a short name never joins two long
ones. A bearer is compared with a bounded number of others, so the work is linear.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from pairedrl.names.bearers import Bearer
from pairedrl.names.doubts import Doubt, Option, Scope, are_father_and_son, are_two, contradiction
from pairedrl.names.forms import Form, are_akin, form_of, listed_under, sought_under, telling
from pairedrl.names.name import Name
from pairedrl.names.score import judge

_MOST_OPTIONS, _MOST_NAMESAKES, _MOST_NAMES = 32, 8, 16
_OFTEN, _STRAY = 0.2, 0.05
Context = Callable[[Bearer, Sequence[Sequence[Bearer]]], Sequence[Mapping[str, float] | None]]
"""It takes a bearer and the members of each group that it could follow, and gives further features for each.

None rules that group out.
"""


def _rank(bearer: Bearer) -> tuple[object, ...]:
    main = bearer.main
    return main.is_lone, bearer.may_follow, -len(telling(main)), -bearer.count, main.words, main.type


def _is_stranger(bearer: Bearer, group: Bearer) -> bool:
    """Tells whether a name of several words is no form of a group's commonest name, or of its commonest shorter one.

    Two names that were marked as one, as in a caption, would otherwise be joined by following it.
    """
    full = [name for name, _ in group.names.most_common(_MOST_NAMES) if len(telling(name)) > 1 and not name.is_lone]
    shorter = [name for name in full if len(name.words) < len(group.main.words)]
    return len(telling(bearer.main)) > 1 and not all(are_akin(name, bearer.main) for name in full[:1] + shorter[:1])


def _is_stray(bearer: Bearer, option: Option) -> bool:
    """Tells whether a group uses the bearer's name far more seldom than the bearer, and goes by no fuller form of it.

    One wrong link in one article would otherwise join "New York Times" to "New York" in all of them.
    """
    group, uses = option.bearer, option.bearer.uses_of(option.name)
    is_alias = uses > 1 and (group.main.is_person or group.fixed is not None) and _is_called(group, bearer)
    return uses < _STRAY * bearer.count and not is_alias and not form_of(bearer.main, group.main)


def _is_called(group: Bearer, bearer: Bearer) -> bool:
    """Tells whether a group often goes by a bearer's very name, as after "known as" or a user's correction."""
    is_full = len(telling(bearer.main)) > 1 and not bearer.main.is_lone
    return is_full and group.uses_of(bearer.main) >= _OFTEN * group.count and not contradiction(bearer, group)


class _Grouping:
    def __init__(self, scope: Scope, context: Context | None) -> None:
        self._scope, self._context = scope, context
        self.members: dict[Bearer, list[Bearer]] = {}
        """Each group is known by a bearer that sums up its members."""
        self._listed: defaultdict[tuple[str, str], dict[Bearer, list[Name]]] = defaultdict(dict)

    def _join(self, group: Bearer, other: Bearer) -> None:
        group.take(other)
        self.members[group] += self.members.pop(other)

    def _chosen(self, bearer: Bearer, options: list[Option]) -> Bearer | None:
        if not any(None in (each.bearer.fixed, bearer.fixed) for each in options):
            return None
        if self._context:
            contexts = self._context(bearer, [self.members[each.bearer] for each in options])
            described = zip(options, contexts, strict=True)
            options = [each._replace(context=more) for each, more in described if more is not None]
        host = judge(Doubt(self._scope, bearer, options)) if options else None
        return host if host and None in (host.fixed, bearer.fixed) else None

    def _same_name(self, bearer: Bearer, namesakes: list[Bearer]) -> Bearer | None:
        free = [each for each in namesakes if None in (each.fixed, bearer.fixed) or each.fixed == bearer.fixed]
        if sure := next((each for each in free if not contradiction(bearer, each)), None):
            return sure
        return self._chosen(bearer, [Option(each, each.main, Form("same")) for each in free])

    def join_equals(self, bearers: Sequence[Bearer]) -> None:
        by_name, by_fixed = defaultdict[object, list[Bearer]](list), dict[object, Bearer]()
        for each in sorted(bearers, key=lambda each: (each.fixed is None, -each.count)):
            self.members[group := each.copy()] = [each]
            if not each.main.is_lone:
                namesakes = by_name[each.main.words, each.main.is_person]
                if host := self._same_name(group, namesakes):
                    self._join(host, group)
                elif len(namesakes) < _MOST_NAMESAKES:
                    namesakes.append(group)
        for group in sorted((each for each in self.members if each.fixed is not None), key=_rank):
            if (host := by_fixed.setdefault(group.fixed, group)) is not group:
                self._join(host, group)

    def _options(self, bearer: Bearer) -> list[Option]:
        best: dict[Bearer, Option] = {}
        for handle in sought_under(bearer.main):
            for group, names in self._listed.get(handle, {}).items():
                for option in (Option(group, name, form) for name in names if (form := form_of(bearer.main, name))):
                    best[group] = min(best.get(group, option), option, key=Option.distance)
        return list(best.values())

    def _host(self, bearer: Bearer) -> Bearer | None:
        options = [
            each
            for each in self._options(bearer)
            if not (are_father_and_son(bearer, each.bearer) or _is_stray(bearer, each))
        ]
        free = (each.bearer for each in options if None in (each.bearer.fixed, bearer.fixed))
        sure = next((group for group in free if _is_called(group, bearer)), None)
        possible = [each for each in options if not (_is_stranger(bearer, each.bearer) or are_two(bearer, each))]
        return sure or self._chosen(bearer, possible)

    def _list(self, group: Bearer, bearer: Bearer) -> None:
        """Lists a bearer's names as the group's. A surname or an acronym is found by the name that it is short for."""
        main = bearer.main
        for name, _ in [(main, 0), *bearer.names.most_common(_MOST_NAMES)]:
            is_short = len(name.words) < len(group.main.words) and form_of(name, group.main)
            if not (is_short and (name.is_lone or len(name.words) == 1)):
                for listed in map(self._listed.__getitem__, listed_under(name)):
                    if len(names := listed.setdefault(group, [])) < _MOST_NAMES and name not in names:
                        names.append(name)
                    if len(listed) > _MOST_OPTIONS:
                        del listed[min(listed, key=lambda each: each.count)]

    def join_forms(self) -> None:
        for group in sorted(self.members, key=_rank):
            host = self._host(group) if group.may_follow else None
            self._list(host or group, group)
            if host:
                self._join(host, group)


def grouped(bearers: Sequence[Bearer], scope: Scope, context: Context | None = None) -> dict[Bearer, list[Bearer]]:
    """Returns the members of each group, by a bearer that sums them up."""
    grouping = _Grouping(scope, context)
    grouping.join_equals(bearers)
    grouping.join_forms()
    return grouping.members
