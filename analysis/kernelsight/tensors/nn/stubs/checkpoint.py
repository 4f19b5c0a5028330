"""Activation checkpointing, which leaves the forward pass as it is."""


def checkpoint(
    function, *args, use_reentrant=None, context_fn=None, determinism_check=None, debug=False, **kwargs
):
    kwargs.pop("preserve_rng_state", None)
    return function(*args, **kwargs)


def checkpoint_sequential(functions, segments, input, use_reentrant=None, **kwargs):
    for function in functions:
        input = function(input)
    return input
