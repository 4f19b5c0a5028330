"""Values, frames, branches and runs: what every other part of the interpreter stands on."""
