"""Offsets that are worked out in 32 bits, and wrap."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault
from kernelsight.kernels.checks import wrapping
from kernelsight.kernels.checks.survey import Survey, name_of, tensor_of
from kernelsight.kernels.checks.walks import includes
from kernelsight.kernels.checks.wrapping import INT32_LIMIT
from kernelsight.kernels.execution import Access, Narrow
from kernelsight.kernels.indexing.footprints import space_of
from kernelsight.kernels.lanes import LANE_SET
from kernelsight.results import Related
from kernelsight.sizes import Assumed, Assumption, Kind, Size, symbols_of
from kernelsight.sizes.polynomial import from_terms, terms_of


def check(survey: Survey) -> None:
    wrapping.check(survey)
    for access in survey.accesses:
        tensor = tensor_of(access)
        room = tensor and survey.facts.dim(tensor.storage.elements)
        if isinstance(room, int) and room > INT32_LIMIT and access.is_reached:
            for narrow in narrow_parts(survey, access) + _large_constants(survey, access):
                if fault := _wraps(survey, access, narrow):
                    survey.report(fault, narrow.site)
                    break
            else:
                _check_gather(survey, access)


def _check_gather(survey: Survey, access: Access) -> None:
    for scaling in access.pointers.width.scalings if access.pointers else ():
        is_data = any(each.buffer and each.buffer.element.known for each in scaling.sources)
        factor = survey.size(scaling.factor)
        if (
            is_data
            and not scaling.is_wide
            and type(factor) is int
            and (fault := _may_wrap(survey, access, factor))
        ):
            survey.report(fault, scaling.site)
            return


def narrow_parts(survey: Survey, access: Access) -> list[Narrow]:
    """The 32-bit results that went into an offset."""
    parts = (narrow._replace(value=survey.size(narrow.value)) for narrow in survey.execution.narrow)
    return [
        narrow
        for narrow in parts
        if symbols_of(narrow.value)
        and includes(_without_lanes(access.offset or 0), _without_lanes(narrow.value))
    ]


def _large_constants(survey: Survey, access: Access) -> list[Narrow]:
    """Products of arguments, such as `rows * columns`, that the offset has as a stride."""
    factors = terms_of(access.offset or 0).values()
    return [
        narrow
        for narrow in survey.execution.narrow
        if isinstance(narrow.value, int) and narrow.value >= INT32_LIMIT and narrow.value in factors
    ]


def _without_lanes(size: int | Size) -> int | Size:
    """A lane changes its axis on the way to the access, so only the rest can be matched."""
    terms = {} if isinstance(size, int) else size.terms
    return from_terms({term: n for term, n in terms.items() if term and LANE_SET.isdisjoint(term)})


def _wraps(survey: Survey, access: Access, narrow: Narrow) -> Fault | None:
    worked_out = access._replace(offset=narrow.value, shape=narrow.shape, mask=True)
    largest = _highest(survey, worked_out)
    if largest >= INT32_LIMIT and _highest(survey, access) >= INT32_LIMIT:
        detail = f"This int32 offset reaches {largest:,}, and wraps at {INT32_LIMIT:,}"
        return Fault("offset-overflow", detail, related=_use(access))
    for term, factor in terms_of(narrow.value).items():
        is_data = len(term) == 1 and all(symbol.kind is Kind.UNKNOWN for symbol in term[0].symbols)
        if is_data and (fault := _may_wrap(survey, access, factor)):
            return fault
    return None


def _highest(survey: Survey, access: Access) -> int:
    extreme = space_of(survey, access).highest()
    return extreme.value if extreme else 0


def _may_wrap(survey: Survey, access: Access, factor: int) -> Fault | None:
    """An index from the data, times the stride of an axis whose end lies past the limit."""
    for length, stride in survey.axes(access):
        if stride == factor and isinstance(length, int) and (length - 1) * factor >= INT32_LIMIT:
            first = -(-INT32_LIMIT // factor)
            detail = f"This int32 offset wraps from index {first:,} on, and {name_of(access)} has {length:,}"
            return Fault(
                "offset-overflow",
                detail,
                Assumption(Assumed.TYPICAL, "the data picks such an index"),
                related=_use(access),
            )
    return None


def _use(access: Access) -> list[Related]:
    return [access.site.note(f"it becomes an offset into {name_of(access)} here")]
