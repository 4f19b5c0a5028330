"""A record of which programs of one launch have read and changed each address."""

from typing import Any

import numpy as np
import torch
from triton.runtime import interpreter

from kernelsight.sanitizer.watching import Access, Launch, Observed, first_lane

_NOBODY, _SEVERAL = -1, -2


def held_at(access: Access) -> Any:
    """What memory holds for the active lanes, and zero for the others."""
    addresses, dtype = access.pointers.data, access.pointers.get_element_ty()
    zeros = np.zeros(addresses.shape, interpreter._get_np_dtype(dtype))
    held = interpreter._interpreter.load(addresses, _in_storage(access), zeros, zeros.dtype)
    return interpreter.TensorHandle(held, dtype)


def _in_storage(access: Access) -> np.ndarray:
    storage = access.tensor.untyped_storage()
    return np.asarray(
        access.active & (access.pointers.data - np.uint64(storage.data_ptr()) < storage.nbytes())
    )


def changed_lanes(access: Access) -> np.ndarray:
    """The lanes of a store that write something other than what is there."""
    return np.asarray(_in_storage(access) & (held_at(access).data != access.values.data))


class Conflicts:
    """Keeps the first pair of accesses by two programs of which one changes what the other uses."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.first: Observed | None = None
        self.users: dict[int, np.ndarray] = {}
        """By storage: for each byte, the program that has read, stored and changed it."""
        self.synchronised: set[int] = set()
        self.has_repeated_indices = False

    def note(self, access: Access, is_input: bool) -> None:
        me = int(np.ravel_multi_index(self.launch.program, self.launch.grid))
        if access.kind == "atomic":  # It may be a lock, which orders what the program does next.
            self.synchronised.add(me)
        if self.first or access.kind == "atomic":
            return
        tensor, storage = access.tensor, access.tensor.untyped_storage()
        if storage.data_ptr() not in self.users:
            self.users[storage.data_ptr()] = np.full((3, storage.nbytes() + 1), _NOBODY, np.int16)
            if is_input and tensor.dtype in (torch.int32, torch.int64):
                self.has_repeated_indices |= tensor.unique().numel() < tensor.numel()
        readers, storers, changers = self.users[storage.data_ptr()]
        at = np.minimum(access.pointers.data - np.uint64(storage.data_ptr()), storage.nbytes()).astype(int)
        active = access.active & (at < storage.nbytes())
        if access.kind == "load":
            rivals, marked = [(changers, "writes", active)], [(readers, active)]
        else:
            changed = changed_lanes(access)
            rivals, marked = [(readers, "reads", changed)], [(storers, active), (changers, changed)]
            if not self.has_repeated_indices:  # As in `index_put_`, either value may then be kept.
                rivals.append((storers, "writes", changed))
        for users, verb, lanes in rivals if me not in self.synchronised else ():
            if (clashes := lanes & (users[at] != _NOBODY) & (users[at] != me)).any():
                lane = first_lane(clashes)
                self.first = self._race(access, lane, int(users[at[lane]]), verb)
        for users, lanes in marked:
            held = users[at[lanes]]
            users[at[lanes]] = np.where((held == _NOBODY) | (held == me), me, _SEVERAL)

    def _race(self, access: Access, lane: tuple[int, ...], rival: int, verb: str) -> Observed:
        other, spot = "another program", self.launch.spot(lane)
        if rival != _SEVERAL:
            other = f"program {tuple(map(int, np.unravel_index(rival, self.launch.grid)))}"
        return Observed(
            f"{other} {verb} offset {access.offset(access.pointers.data[lane])} of `{access.parameter}`, "
            f"and nothing orders that with lane {lane} of the {access.kind} {spot}",
            "race",
            spot,
        )
