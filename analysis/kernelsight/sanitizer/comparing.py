"""Gets hold of a call, so that it can be made again with other tensors or with another callee."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from kernelsight.sanitizer.memory import extent, is_huge
from kernelsight.sanitizer.watching import (
    Access,
    Call,
    Inconclusive,
    Launch,
    Patches,
    Run,
    Spot,
    Watcher,
    first_lane,
    tensors_in,
)

Tensors = dict[str, torch.Tensor]
COMPARISON = SimpleNamespace(compare=None, construction=None)


def tested(callee: Callable[..., Any]) -> Callable[..., Any]:
    """Marks the callee that a `Comparison` examines, or the class that it is built from."""

    def call(*args: object, **kwargs: object) -> object:
        if COMPARISON.compare is None:
            return callee(*args, **kwargs)
        if isinstance(callee, type):
            COMPARISON.construction = Invocation(callee, args, kwargs)
            return callee(*args, **kwargs)
        return COMPARISON.compare(Invocation(callee, args, kwargs))

    return call


def is_autograd_function(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, torch.autograd.Function)


def signature_of(callee: Callable[..., object]) -> inspect.Signature:
    owner: Any = getattr(callee, "__self__", None)
    if is_autograd_function(owner):
        found = inspect.signature(owner.forward)
        takes_context = owner.setup_context is torch.autograd.Function.setup_context
        return found.replace(parameters=list(found.parameters.values())[takes_context:])
    try:
        return inspect.signature(callee.forward if isinstance(callee, torch.nn.Module) else callee)
    except ValueError:  # Built into torch.
        return inspect.signature(lambda *args, **kwargs: None)


def copy_of(
    tensor: torch.Tensor, change: Callable[[torch.Tensor], torch.Tensor] = torch.clone
) -> torch.Tensor:
    """A new leaf with the same strides. `change` is given the memory that the tensor spans."""
    memory = tensor.detach().as_strided((extent(tensor.shape, tensor.stride()),), (1,))
    copy = (change if tensor.is_floating_point() else torch.clone)(memory)
    return copy.as_strided(tensor.shape, tensor.stride()).detach().requires_grad_(tensor.requires_grad)


@dataclass
class Invocation:
    callee: Callable[..., object]
    args: tuple[object, ...]
    kwargs: Mapping[str, object]
    weights: Tensors = field(default_factory=dict)
    """The subject's tensors that stand in for those of the callee's module, by the callee's names."""

    @property
    def module(self) -> torch.nn.Module | None:
        owner = getattr(self.callee, "__self__", self.callee)
        return owner if isinstance(owner, torch.nn.Module) else None

    def state(self) -> Tensors:
        module = self.module
        return {} if module is None else dict([*module.named_parameters(), *module.named_buffers()])

    def arguments(self) -> dict[str, object]:
        return dict(signature_of(self.callee).bind(*self.args, **self.kwargs).arguments)

    def inputs(self) -> Tensors:
        """The arguments that are tensors, then the weights, each under one name."""
        named = tensors_in(self.arguments()) | {f"self.{name}": t for name, t in self.state().items()}
        first = {id(tensor): name for name, tensor in reversed(named.items())}
        return {name: tensor for name, tensor in named.items() if first[id(tensor)] == name}

    def results(self, swaps: Mapping[int, torch.Tensor]) -> list[torch.Tensor]:
        """Makes the call. `swaps` holds what replaces a tensor, by its `id`."""
        args, kwargs, weights = tree_map_only(
            torch.Tensor,
            lambda tensor: swaps.get(id(tensor), tensor),
            (self.args, dict(self.kwargs), self.weights or self.state()),
        )
        torch.default_generator.manual_seed(0)
        module = torch.nn.Module() if self.module is None else self.module
        # `functional_call` can only call `forward`.
        with torch.nn.utils.stateless._reparametrize_module(module, weights, tie_weights=True):
            returned = self.callee(*args, **kwargs)
        return [each for each in tree_leaves(returned) if isinstance(each, torch.Tensor)]


def upstream_gradient(result: torch.Tensor, number: int) -> torch.Tensor:
    """The same for every run, and exact in the half types."""
    with torch._C._DisableTorchDispatch():
        drawn = torch.randn(result.shape, generator=torch.Generator().manual_seed(1000 + number))
        blank = torch.empty_like(result, memory_format=torch.contiguous_format)
        return blank.copy_(drawn.half().bfloat16())


def gradients_of(results: Mapping[int, torch.Tensor], inputs: Tensors) -> Tensors:
    """Of the inputs that get one, when each of these results is given its `upstream_gradient`."""
    leaves = {name: tensor for name, tensor in inputs.items() if tensor.requires_grad}
    if not results or not leaves:
        return {}
    upstream = tuple(upstream_gradient(result, number) for number, result in results.items())
    # `torch.autograd.grad` would run with the placement of tensors switched off.
    found = torch.autograd.graph._engine_run_backward(
        tuple(results.values()), upstream, False, False, tuple(leaves.values()), True, False
    )
    return {name: each.detach() for name, each in zip(leaves, found, strict=True) if each is not None}


class Stores(list[tuple[Access, Spot]]):
    def last_to(self, tensor: torch.Tensor, at: tuple[int, ...]) -> Spot | None:
        """If no kernel wrote the element, the line that last wrote its tensor, or else anything."""
        address, memory = tensor.detach()[at].data_ptr(), tensor.untyped_storage().data_ptr()
        own = [pair for pair in self if pair[0].tensor.untyped_storage().data_ptr() == memory]
        for access, spot in reversed(own):
            if (lanes := access.active & (access.pointers.data == address)).any():
                return replace(spot, lane=first_lane(lanes))
        return replace((own or self)[-1][1], program=None) if self else None


class Comparison(Watcher):
    """Examines calls of the form `tested(callee)(...)`, and their gradients if an argument requires one."""

    needs_values = True
    stores: Stores | None = None

    @contextmanager
    def recording(self) -> Iterator[Stores]:
        self.stores = Stores()
        try:
            yield self.stores
        finally:
            self.stores = None

    def accessed(self, launch: Launch, access: Access) -> None:
        if self.stores is not None and access.kind != "load":
            self.stores.append((access, launch.spot()))

    needs_interpreter = False

    def examine(self, run: Run, calls: list[Call]) -> None:
        for call in calls:
            with Patches() as patches:
                patches.set(COMPARISON, "compare", self._compare)
                patches.set(COMPARISON, "construction", None)
                run(call)

    def _compare(self, subject: Invocation) -> None:
        if any(map(is_huge, subject.inputs().values())):
            raise Inconclusive("the tensors are too large to compare")
        self.compare(subject, any(t.requires_grad for t in tensors_in(subject.arguments()).values()))

    def compare(self, subject: Invocation, backward: bool) -> None:
        raise NotImplementedError
