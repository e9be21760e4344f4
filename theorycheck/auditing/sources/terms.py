"""A formula, and the columns that it names.

formulaic sees only plain aliases for the columns. So no name, however odd, can be taken for a number, a function or
another name.
"""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS

from theorycheck.auditing.sources.table import Wanted, loose, tidy
from theorycheck.errors import InputError, unknown

MODULES = {"np", "pd", "contr"}
ALIAS = re.compile(r"_column\d+_")
TOKEN = re.compile(
    r"""
    \bQ\(\s*(?P<quote>['"])(?P<asked>.*?)(?P=quote)\s*\)
    | `(?P<quoted>[^`]*)`
    | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
    | (?<=[])`])\.[\w.]+                                      # an attribute
    | (?P<bare>(?:[\w.]|[^\x00-\x7f\s])+)
    """,
    re.VERBOSE,
)
BOUND = re.compile(r"\b(?:lambda|for)\s+([\w\s,]+?)\s*(?::|\bin\b)")
RANDOM_INTERCEPT = re.compile(
    rf"""(?P<before>[~+]) \s* \( \s* 1 \s* \| \s*
    (?: (?P<bare>{ALIAS.pattern}) | C\( \s* (?P<wrapped>{ALIAS.pattern}) \s* \) )
    \s* \) (?= \s* (?:[-+]|$) )""",
    re.VERBOSE,
)


class UnknownColumnError(InputError):
    pass


def wanted_by(formula: str, others: Collection[str]) -> Wanted:
    """What the formula may ask of a file that is not yet read, with some `others`."""
    tokens = list(TOKEN.finditer(unicodedata.normalize("NFC", formula)))
    return Wanted(
        names={loose(name) for token in tokens for name in _candidates(token)} | set(map(loose, others)),
        as_text={loose(name) for token in tokens if _is_wrapped_in_c(token) for name in _candidates(token)},
    )


def _candidates(token: re.Match[str]) -> Iterator[str]:
    """The columns that a token may name, the likeliest first: a.b is a column, or an attribute of the column a."""
    if token["bare"] is None:
        yield from filter(None, (token["asked"], token["quoted"]))
        return
    parts, after = token["bare"].split("."), token.string[token.end() :].lstrip()
    if re.fullmatch(r"[\d.]*(\d[eE]\d*)?", token["bare"]) or re.match("=[^=]", after):
        return  # a number, the dot, or the name of an argument
    most, least = len(parts) - after.startswith("("), 1 + (parts[0] in MODULES and len(parts) > 1)
    yield from filter(None, (".".join(parts[:count]) for count in range(most, least - 1, -1)))


def _is_wrapped_in_c(token: re.Match[str]) -> bool:
    """Or is the group of a random intercept, whose values are labels too."""
    before, after = token.string[: token.start()], token.string[token.end() :]
    return bool(re.search(r"((?<![\w.])C\(|\(\s*1\s*\|)\s*$", before) and re.match(r"\s*[,)]", after))


def _has_bar_outside_code(formula: str) -> bool:
    """In a call or in braces, | is Python's "or"."""
    in_code = [False]
    for mark in re.findall(r"""\"[^"]*"|'[^']*'|[\w\]]\s*\(|[(){}|]""", formula):
        if mark[-1] in "({":
            in_code.append(in_code[-1] or mark != "(")
        elif mark in ")}" and len(in_code) > 1:
            in_code.pop()
        elif mark == "|" and not in_code[-1]:
            return True
    return False


def _has_other_meaning(name: str) -> bool:
    return name in TRANSFORMS or name in MODULES or keyword.iskeyword(name) or hasattr(builtins, name)


def alias(position: int) -> str:
    return f"_column{position}_"


class Terms:
    """`lhs` and `rhs` are formulaic's. Columns go by their positions in the table, whose headings are `names`.

    "." stands for every named column that is not in the response, and has none of the `roles`. `group` is the column
    of a random intercept, which is no part of `rhs`.
    """

    def __init__(self, formula: str, names: Sequence[str], roles: Collection[str]) -> None:
        formula = unicodedata.normalize("NFC", formula)
        self._names, self._bound = names, set(re.findall(r"\w+", " ".join(BOUND.findall(formula))))
        self._exact = {tidy(name) for token in TOKEN.finditer(formula) for name in _candidates(token)}
        self._spellings: dict[int, str] = {}  # the formula's, inside code
        self._shown = dict(enumerate(names))
        self.labelled: set[int] = set()  # wrapped in C()

        aliased, reserved = TOKEN.sub(self._aliased, formula), set(map(self.position, roles))
        aliased, self.group = self._without_random_intercept(aliased)
        self._parse(aliased, [0])
        grouping = [] if self.group is None else [self.group]
        reserved |= {*_positions(self.lhs), *grouping}
        self._parse(aliased, [place for place, name in enumerate(names) if name and place not in reserved])
        if not len(self.rhs):
            raise InputError("the formula gives no columns")
        for factor in (*factors(self.lhs), *factors(self.rhs)):
            if factor.eval_method.value == "lookup" and not ALIAS.fullmatch(factor.expr):
                self.position(factor.expr)
        self.used = list(dict.fromkeys([*_positions(self.lhs), *_positions(self.rhs), *grouping]))
        for place in self.used:
            self.position(names[place])  # "." may have taken in a name that repeats

    def position(self, name: str) -> int:
        if (place := self._find(name, exactly=False)) is None:
            raise UnknownColumnError(unknown("column", name, [each for each in self._names if each][:200]))
        return place

    def name(self, position: int) -> str:
        """As the formula spells it."""
        return self._shown[position]

    def shown(self, text: str) -> str:
        """With the user's names for the aliases in one of formulaic's texts. Inside code they keep their backticks."""
        code = {each.expr for each in (*factors(self.lhs), *factors(self.rhs)) if each.eval_method.value == "python"}
        pieces = "|".join([*map(re.escape, sorted(code, key=len, reverse=True)), ALIAS.pattern])

        def restored(piece: re.Match[str]) -> str:
            names = self._spellings if piece[0] in code else self._shown
            return ALIAS.sub(lambda each: names.get(_position_of(each[0]), each[0]), piece[0])

        return re.sub(pieces, restored, text)

    def _find(self, name: str, *, exactly: bool) -> int | None:
        places = [place for place, each in enumerate(self._names) if each == tidy(name)]
        if not (places or exactly):
            # In y ~ x + X, a missing X is not x again.
            others = ((place, each) for place, each in enumerate(self._names) if each not in self._exact)
            places = [place for place, each in others if loose(each) == loose(name)]
        if len(places) > 1:
            raise InputError(f"{len(places)} columns are called {name}; rename all but one")
        return places[0] if places else None

    def _aliased(self, token: re.Match[str]) -> str:
        bare, candidates = token["bare"], list(_candidates(token))
        is_option = token.string[: token.start()].rstrip().endswith((",", "="))  # as Sum is in C(x, Sum)
        for name in candidates:
            if bare and (name in self._bound or name in {"True", "False", "None"}):
                break
            exactly = bool(bare) and (keyword.iskeyword(name) or (is_option and _has_other_meaning(name)))
            if (place := self._find(name, exactly=exactly)) is None:
                continue
            self._shown[place] = tidy(name)
            self._spellings.setdefault(place, name if bare else token[0])
            if _is_wrapped_in_c(token) and name == candidates[0]:
                self.labelled.add(place)
            return alias(place) + (bare or name)[len(name) :]
        else:
            if candidates and not (bare and _has_other_meaning(bare.split(".")[0])):
                self.position(candidates[0])
        return token[0]

    def _without_random_intercept(self, formula: str) -> tuple[str, int | None]:
        group = None
        if match := RANDOM_INTERCEPT.search(formula):
            group, rest = _position_of(match["bare"] or match["wrapped"]), formula[match.end() :]
            formula = formula[: match.start()] + ("~ 1" if match["before"] == "~" else "") + rest
        if _has_bar_outside_code(formula):
            raise InputError(
                "the only random effect that a formula may have is one intercept, as in 'y ~ x + (1|g)'; write any "
                "other mixed model in NumPyro, for tc.from_numpyro"
            )
        return formula, group

    def _parse(self, formula: str, available: list[int]) -> None:
        try:
            parsed = Formula(formula, _context={"__formulaic_variables_available__": list(map(alias, available))})
        except (FormulaicError, SyntaxError, ValueError) as error:
            reason = ALIAS.sub(lambda each: self.name(_position_of(each[0])), str(error).splitlines()[0])
            raise InputError(f"the formula cannot be read: {reason}") from None
        if not hasattr(parsed, "lhs") or isinstance(parsed.rhs, tuple) or isinstance(parsed.lhs, tuple):
            raise InputError("the formula must have the form 'response ~ terms'")
        self.lhs, self.rhs = parsed.lhs, parsed.rhs


def factors(side: Any) -> list[Any]:
    return [factor for term in side for factor in term.factors]


def _position_of(name: str) -> int:
    return int(name.removeprefix("_column").removesuffix("_"))


def _positions(side: Any) -> list[int]:
    return [_position_of(name) for factor in factors(side) for name in ALIAS.findall(factor.expr)]
