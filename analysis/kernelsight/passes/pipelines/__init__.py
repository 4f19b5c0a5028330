"""Where passes are listed, registered and run."""

from kernelsight.passes.pipelines.finder import PipelineFinder

__all__ = ["PipelineFinder"]
