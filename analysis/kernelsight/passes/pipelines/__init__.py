"""Where passes are listed, registered and run."""

from kernelsight.passes.pipelines.survey import Survey

__all__ = ["Survey"]
