"""The spaces, layouts and index tensors of launches whose sizes the caller gives."""

import textwrap

import pytest

from kernelsight import Workspace
from kernelsight.kernels.checks.survey import Survey
from kernelsight.kernels.indexing.footprints import meeting, space_of
from kernelsight.kernels.indexing.layouts import layout_of, positions
from kernelsight.kernels.indexing.roles import Use, roles_in
from kernelsight.sizes import pretty
from snippets import write_project


@pytest.fixture
def survey_of(tmp_path, monkeypatch):
    def first(source):
        surveys = []
        monkeypatch.setattr(
            "kernelsight.kernels.launch.find_silent_faults", lambda *given: surveys.append(Survey(*given))
        )
        Workspace(tmp_path).check(write_project(tmp_path, textwrap.dedent(source)))
        return surveys[0]

    return first


def buffers(survey):
    return {access.buffer.name: access.buffer for access in survey.accesses}


def uses(survey):
    roles = roles_in(survey.execution).items()
    return {buffer.name: (use, target and target.name, pretty(step)) for buffer, (use, target, step) in roles}


def test_axes_come_from_how_a_buffer_is_walked(survey_of):
    survey = survey_of("""
        @triton.jit
        def kernel(x, T, H, K, BK: tl.constexpr):
            b, h = tl.program_id(1) // H, tl.program_id(1) % H
            t, k = tl.program_id(0) * 16 + tl.arange(0, 16), tl.arange(0, BK)
            at = ((b * T + t[:, None]) * H + h) * K + k[None, :]
            tl.store(x + at, 0.0, (t[:, None] < T) & (k[None, :] < K))

        def launch(x, B, T, H, K):
            kernel[(triton.cdiv(T, 16), B * H)](x, T, H, K, triton.next_power_of_2(K))
    """)
    layout = layout_of(survey, buffers(survey)["x"])
    assert [pretty(axis.length) for axis in layout.axes] == ["B", "T", "H", "K"]
    (access,) = survey.accesses
    space = space_of(survey, access)
    for axis, position in zip(layout.axes, positions(survey, access, layout), strict=True):
        assert space.leaves(axis.length, position).found is False


def test_sequences_are_walked_by_their_offsets_and_chunks(survey_of):
    survey = survey_of("""
        @triton.jit
        def kernel(x, ends, chunks):
            n, tile = tl.load(chunks + 2 * tl.program_id(0)), tl.load(chunks + 2 * tl.program_id(0) + 1)
            start = tl.load(ends + n).to(tl.int64)
            t = tile * 4 + tl.arange(0, 4)
            tl.store(x + (start + t) * 3, 0.0, t < tl.load(ends + n + 1) - tl.load(ends + n))

        def launch(x, ends, chunks):
            kernel[(3,)](x, ends, chunks)
    """)
    assert uses(survey) == {"ends": (Use.OFFSETS, "x", "3"), "chunks": (Use.CHUNKS, "ends", "4")}
    named = buffers(survey)
    space = space_of(survey, survey.accesses[-1])
    valid = space.at({}, {named["ends"]: [0, 5, 7], named["chunks"]: [0, 0, 0, 1, 1, 0]})
    assert valid.highest().value == 6 * 3
    assert meeting(valid, valid, survey.execution.program_ids).found is False


def test_a_block_of_indices_has_a_value_for_each_lane(survey_of):
    survey = survey_of("""
        @triton.jit
        def kernel(table, ids):
            i = tl.arange(0, 4)
            rows = tl.load(ids + i, i < 3, other=-1)
            rows = tl.minimum(tl.where(rows < 0, 1, rows), 8).to(tl.int64)
            tl.store(table + rows[:, None] * 10 + tl.arange(0, 2)[None, :], 0.0)

        def launch(table, ids):
            kernel[(1,)](table, ids)
    """)
    assert uses(survey) == {"ids": (Use.INDICES, "table", "10")}
    space = space_of(survey, survey.accesses[-1])
    assert space.leaves(82).found is False
    assert space.leaves(81).found is None
    given = space.at({}, {buffers(survey)["ids"]: [5, 7, 3]})
    assert (given.lowest().value, given.highest().value) == (10, 71)


def test_what_the_kernel_has_written_is_not_what_it_was_given(survey_of):
    survey = survey_of("""
        @triton.jit
        def kernel(x, slot):
            tl.store(slot, 100)
            tl.store(x + tl.load(slot), 0.0)

        def launch(x, slot):
            kernel[(1,)](x, slot)
    """)
    assert space_of(survey, survey.accesses[-1]).at({}, {buffers(survey)["slot"]: [0]}).highest() is None


def test_both_sides_of_a_branch_are_kept(survey_of):
    survey = survey_of("""
        @triton.jit
        def kernel(x, SHIFTED: tl.constexpr):
            at = tl.program_id(0)
            if at > 5:
                at = 5 - (at - 5)
            if SHIFTED:
                at += 4
            tl.store(x + at, 0.0)

        def launch(x, n):
            kernel[(8,)](x, n > 100)
    """)
    space = space_of(survey, survey.accesses[-1])
    assert (space.leaves(10).found, space.leaves(9).found) == (False, None)
