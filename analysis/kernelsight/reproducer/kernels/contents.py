"""What a kernel's tensors of integers must hold for it to get to its stores."""

from collections.abc import Mapping

from kernelsight.kernels.execution import Execution
from kernelsight.kernels.indexing.footprints import recorded_space
from kernelsight.kernels.indexing.roles import Use, roles_in
from kernelsight.kernels.indexing.space import Space
from kernelsight.reproducer import guesses
from kernelsight.reproducer.scenario import Scenario
from kernelsight.sizes import Apply, Atom, Dim, Symbol, rewrite
from kernelsight.sizes.contents import Contents, as_element

_MOST_STORES = 4


def contents_needed(execution: Execution, scenario: Scenario, given: set[Symbol]) -> dict[str, Use]:
    """By parameter, where its name misleads: zeros for a length, say, make every program return at once."""
    roles = {buffer: role.use for buffer, role in roles_in(execution).items() if buffer.name}
    writes = [access for access in execution.accesses if access.kind != "load"][-_MOST_STORES:]
    stores = [recorded_space(execution, each, execution.grid).changed(execution.resolved) for each in writes]

    def reached(uses: Mapping[Contents, Use]) -> int:
        return sum(_filled(space, uses, scenario, given).find().found is not False for space in stores)

    uses = named = {buffer.contents: guesses.use_by_name(buffer.name or "") for buffer in roles}
    changes = {
        buffer.contents: Use.OFFSETS if use is Use.OFFSETS else Use.LENGTHS
        for buffer, use in roles.items()
        if named[buffer.contents] is Use.INDICES
    }
    if not changes or (best := reached(uses)) == len(stores):
        return {}
    # Several may have to change together, so all do, and then each that need not is put back.
    uses = named | changes
    most = reached(uses)
    for contents in changes:
        if (count := reached(fewer := uses | {contents: named[contents]})) >= most:
            uses, most = fewer, count
    changed = (buffer for buffer in roles if uses[buffer.contents] is not named[buffer.contents])
    return {buffer.name or "": uses[buffer.contents] for buffer in changed} if most > best else {}


def _filled(space: Space, uses: Mapping[Contents, Use], scenario: Scenario, given: set[Symbol]) -> Space:
    """With the script's sizes and contents put in."""

    def value_of(atom: Atom) -> Dim | None:
        if not isinstance(atom, Apply):
            return scenario.value_of(atom) if isinstance(atom, Symbol) and atom in given else None
        if not (read := as_element(atom)) or read[0] not in uses:
            return None
        if uses[read[0]] is Use.OFFSETS:
            return guesses.STEP * rewrite(read[1], value_of)
        return guesses.LENGTH if uses[read[0]] is Use.LENGTHS else 0

    return space._replace(offset=0).changed(lambda size: rewrite(size, value_of))
