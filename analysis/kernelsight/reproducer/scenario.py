"""One concrete case of what analysis knows in symbols: a number for each size, a side for each branch."""

import math
import random
import re
from collections.abc import Iterable, Mapping, Set

from kernelsight.interpreter.core.choices import Choice, narrow
from kernelsight.interpreter.core.conditions import Condition, Truth, assume, decide, negate
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val, is_constant
from kernelsight.sizes import (
    Apply,
    Atom,
    Dim,
    Facts,
    Rest,
    Shape,
    Size,
    Symbol,
    as_symbol,
    rewrite,
    substitute,
    symbols_of,
)

_ATTEMPTS = 3000
# Distinct, so that swapped sizes show, and no multiple of a block, so that masks matter.
_RAGGED = (40, 24, 56, 72, 20, 36, 28, 44)
_POWERS = (32, 64, 16, 128)
_FEW = re.compile(
    r"^(B|b|bs|bsz|H[A-Z]?|H_\w+|G|n_?h|n_\w+_head)$|(?i:batch(?!_?dim)|heads|n_?head$|groups|experts|top_?k|layers)"
)
_REPEATS = re.compile(
    r"(^|_)log_?2|(^|_)(n|num)_?(bits|levels|stages)|iter|steps|tmax|(k|kv|n|num)_?splits?$|split_?k$",
    re.IGNORECASE,
)
_PROGRAM_COUNTS = (6, 5, 3, 7)
# A host branch that asks for a size beyond this only chooses the faster kernel.
_HUGE = 1 << 13


def is_few(name: str) -> bool:
    """Whether a name is of the kind that counts batches or heads, which multiply everything else."""
    return bool(_FEW.search(name))


def as_identifier(name: str) -> str:
    """What a script calls a size: `config_hidden_size` for `config.hidden_size`."""
    return re.sub(r"\W+", "_", name.replace("[-", "[last_")).strip("_")


class Scenario:
    """`powers` must be powers of two. With `ragged`, other sizes avoid being multiples of a block."""

    def __init__(self, facts: Facts, ragged: bool = True, chosen: Mapping[str, int] | None = None) -> None:
        self.facts = facts
        self.values: dict[Symbol, int] = {}
        self.powers: set[Symbol] = set()
        self._roles: dict[Symbol, str] = {}
        self._ragged = ragged
        self._taken = 0
        self._small: dict[Symbol, int] = {}
        self.is_relaxed = False
        self._chosen = chosen or {}
        self._required: list[tuple[str, Dim, bool]] = []

    def make_power_of_two(self, size: Dim) -> None:
        """Marks the symbols of a block's length, except those that the code itself rounds up."""
        for term in size.terms if isinstance(size, Size) else ():
            for atom in term:
                if isinstance(atom, Symbol):
                    self.powers.add(atom)
                elif isinstance(atom, Apply) and atom.function == "pow":
                    self._small |= dict.fromkeys(symbols_of(atom.arguments[1]), 5)
                elif isinstance(atom, Apply) and atom.function != "next_power_of_2":
                    for argument in atom.arguments:
                        self.make_power_of_two(argument)

    def count_programs(self, grid: Iterable[Dim]) -> None:
        """Keeps small the sizes that have a program for each item, which the interpreter runs in turn."""
        atoms = [atom for size in grid if isinstance(size, Size) for term in size.terms for atom in term]
        tiled = {symbol for atom in atoms if isinstance(atom, Apply) for symbol in atom.symbols}
        for atom in atoms:
            if isinstance(atom, Symbol) and atom not in tiled and atom not in self.powers:
                count = _PROGRAM_COUNTS[len(self._small) % len(_PROGRAM_COUNTS)]
                self._small.setdefault(atom, count if self._ragged else 4)

    def describe(self, size: Dim, parameter: str, is_block: bool) -> None:
        """The parameter that a size is passed for may say more about it than its own name does."""
        if symbol := as_symbol(size):
            self._roles.setdefault(symbol, parameter)
        if is_block:
            self.make_power_of_two(size)

    def define(self, symbol: Symbol, size: Dim) -> None:
        """From here on the symbol stands for this size."""
        facts = self.facts
        solution: dict[Atom, Dim] = {symbol: facts.dim(size)}
        equal = {atom: substitute(value, solution) for atom, value in facts.equal.items()}
        self.facts = Facts(equal | solution, facts.known, facts.nonnegative)

    def require(self, other: Facts, about: Set[Symbol]) -> bool:
        """Takes on what those facts say of these symbols alone. True if the sizes must be solved again."""
        stated = [
            Condition(key, holds)
            for key, holds in other.known.items()
            if isinstance(key, tuple) and isinstance(holds, bool)
        ]
        tests = [test for each in stated for test in self._tests_meeting(each)]
        tests = [test for test in tests if symbols_of(test[1]) <= about]
        self._required += tests
        return bool(self._broken([(kind, self.facts.dim(size), holds) for kind, size, holds in tests]))

    def pin(self, symbol: Symbol) -> None:
        """Solving must leave it as it is now."""
        self._required.append(("zero", symbol.size - self.value_of(symbol), True))

    def _tests_meeting(self, truth: Truth) -> list[tuple[str, Dim, bool]]:
        """Tests of sizes that make it true. Of alternatives, one that holds already, or else the first."""
        if isinstance(truth, bool):
            return []
        match truth.key:
            case ("zero" | "nonnegative" as kind, size):
                return [(kind, size, truth.holds)]
            case ("all", *parts) if truth.holds:
                return [test for part in parts for test in self._tests_meeting(part)]
            case ("all", *parts):
                ways = [self._tests_meeting(negate(part)) for part in parts]
                return min(ways, key=lambda way: len(self._broken(way)))
        return []

    def flatten(self, shape: Shape) -> tuple[Dim, ...]:
        """The shape with one dimension for each stretch of unknown rank."""
        return tuple(self.facts.dim(p.numel) if isinstance(p, Rest) else p for p in self.facts.shape(shape))

    def number(self, size: Dim) -> int | None:
        """None where the size has no value, as after a division by zero."""
        value = rewrite(size, lambda atom: self.value_of(atom) if isinstance(atom, Symbol) else None)
        return value if isinstance(value, int) else None

    def value_of(self, symbol: Symbol) -> int:
        if symbol not in self.values:
            self.values[symbol] = self._first_choice(symbol)
        return self.values[symbol]

    def prefer(self, symbol: Symbol, number: int) -> None:
        """Where solving starts from, unless the user or an earlier call has said."""
        if not self.is_fixed(symbol):
            self.values.setdefault(symbol, number)

    def is_fixed(self, symbol: Symbol) -> bool:
        return self._users_choice(symbol) is not None

    def _users_choice(self, symbol: Symbol) -> int | None:
        return self._chosen.get(as_identifier(symbol.name or self._roles.get(symbol, "")))

    def _first_choice(self, symbol: Symbol) -> int:
        if (chosen := self._users_choice(symbol)) is not None:
            return chosen
        if symbol.default is not None:
            return symbol.default
        names = (self._roles.get(symbol, ""), symbol.name or "")
        if any(_REPEATS.search(name) or (symbol not in self.powers and is_few(name)) for name in names):
            value = 2
        elif symbol in self._small:
            value = self._small[symbol]
        else:
            choices = _RAGGED if self._ragged and symbol not in self.powers else _POWERS[:2]
            value = choices[self._taken % len(choices)]
            self._taken += 1
        return max(symbol.low or 0, value if symbol.high is None else min(value, symbol.high))

    def solve(self, positive: Iterable[Dim] = (), stay_small: bool = False) -> bool:
        """Changes sizes, one at a time, until what the path assumed holds. False if that fails."""
        facts = self.facts
        zero = [atom.size - value for atom, value in facts.equal.items() if isinstance(atom, Apply)]
        demands: list[tuple[str, Dim, bool]] = [("zero", size, True) for size in zero]
        for key, holds in facts.known.items():
            if isinstance(key, tuple) and key[0] in ("zero", "nonnegative") and isinstance(holds, bool):
                demands.append((key[0], key[1], holds))
        demands += [("nonnegative", size, True) for size in facts.nonnegative]
        demands += self._required
        demands += [("nonnegative", size - 1, True) for size in positive]
        demands = [(kind, self._in_free_symbols(size), holds) for kind, size, holds in demands]
        demands = [demand for demand in demands if isinstance(demand[1], Size)]
        if stay_small:
            huge = [
                d for d in demands if d[0] != "zero" and max(_constants(d[1])) > _HUGE and self._broken([d])
            ]
            demands = [demand for demand in demands if demand not in huge]
            self.is_relaxed = bool(huge)
        generator = random.Random(0)
        broken = self._broken(demands)
        for _ in range(_ATTEMPTS):
            if not broken:
                break
            size = generator.choice(broken)
            symbol = generator.choice(sorted(symbols_of(size), key=lambda symbol: symbol.serial))
            options = self._options(symbol, size, self._divisors(demands))
            if self._required and generator.random() < 0.9:  # A block of 1 would meet most bounds too.
                options = [self._nearest(symbol, options, demands)]
            old, self.values[symbol] = self.values[symbol], generator.choice(options)
            after = self._broken(demands)
            if len(after) < len(broken) or generator.random() < 0.02:
                broken = after
            else:
                self.values[symbol] = old
        return not broken

    def _nearest(self, symbol: Symbol, options: list[int], demands: list[tuple[str, Dim, bool]]) -> int:
        """Of the values that break the fewest demands, the one that changes the symbol least."""
        old, ranks = self.values[symbol], {}
        for value in options:
            self.values[symbol] = value
            ranks[value] = len(self._broken(demands)), abs(math.log((value or 1) / max(old, 1)))
        self.values[symbol] = old
        return min(options, key=ranks.__getitem__)

    def _in_free_symbols(self, size: Dim) -> Dim:
        return rewrite(size, lambda atom: self.facts.equal.get(atom) if isinstance(atom, Symbol) else None)

    def _broken(self, demands: list[tuple[str, Dim, bool]]) -> list[Dim]:
        return [size for kind, size, holds in demands if self._test(kind, size) is not holds]

    def _test(self, kind: str, size: Dim) -> bool | None:
        value = self.number(size)
        return None if value is None else value == 0 if kind == "zero" else value >= 0

    def _divisors(self, demands: list[tuple[str, Dim, bool]]) -> set[int]:
        """What something has to be a multiple of."""
        sizes = (size for kind, size, holds in demands if kind == "zero" and holds and isinstance(size, Size))
        atoms = (atom for size in sizes for term in size.terms for atom in term)
        remainders = (atom for atom in atoms if isinstance(atom, Apply) and atom.function == "mod")
        return {value for atom in remainders if (value := self.number(atom.arguments[1]))}

    def _options(self, symbol: Symbol, size: Dim, divisors: set[int]) -> list[int]:
        """Small values, and those near where the size would be zero if it were linear in the symbol."""
        old = self.values[symbol]
        if self.is_fixed(symbol):
            return [old]
        samples = []
        for self.values[symbol] in (1, 2):
            samples.append(self.number(size) or 0)
        self.values[symbol] = old
        slope = samples[1] - samples[0]
        root = 1 - samples[0] // slope if slope else old
        near = [
            root,
            root + 1,
            root - 1,
            *_constants(size),
            *(self.values[other] for other in symbols_of(size)),
        ]
        options = [*near, *(2 * value for value in near), 1, 2, 4, 8, *_POWERS]
        # A bound and a divisor have to be met in one move, since meeting either alone is no progress.
        options += (-(-root // step) * step for step in (*divisors, math.lcm(*divisors)))
        if symbol in self.powers:
            options = [1 << (value - 1).bit_length() for value in options if value > 0]
        low = 1 if symbol.low is None else symbol.low
        return sorted({v for v in options if low <= v <= min(symbol.high or 1 << 17, 1 << 17)}) or [old]

    def settle(self, value: Val) -> Val:
        """The value on the side that this case takes. An argument that has a default takes it."""
        value = narrow(value, self.facts)
        while type(value) is Choice:
            value = narrow(value.then if self.holds(value.condition) else value.otherwise, self.facts)
        if isinstance(value, Condition):
            return self.holds(value)
        if isinstance(value, Opaque) and value.default is not UNBOUND and is_constant(value.default):
            is_size = type(value.default) is int
            is_ruled_out = decide(Condition(("is", value, value.default)), self.facts) is False
            return value if is_size or is_ruled_out else value.default
        return Opaque() if value is UNBOUND else value

    def holds(self, truth: Truth) -> bool:
        decided = decide(truth, self.facts)
        if decided is not None:
            return decided
        assert isinstance(truth, Condition)
        match truth.key:
            case ("zero" | "nonnegative" as kind, size):
                return bool(self._test(kind, self.facts.dim(size))) == truth.holds
            case ("all", *parts):
                answer = all(self.holds(part) for part in parts)
            case ("is", subject, constant):
                settled = self.settle(subject)
                answer = is_constant(settled) and settled == constant
            case ("true", subject):
                settled = self.settle(subject)
                settled = settled.default if isinstance(settled, Opaque) else settled
                answer = is_constant(settled) and bool(settled)
            case _:
                answer = False
        question = Condition(truth.key)
        self.facts = assume(question if answer else negate(question), self.facts)
        return answer == truth.holds


def _constants(size: Dim) -> list[int]:
    if isinstance(size, int):
        return [abs(size)]
    inner = (a for term in size.terms for atom in term if isinstance(atom, Apply) for a in atom.arguments)
    return [*map(abs, size.terms.values()), *(value for argument in inner for value in _constants(argument))]
