"""Work that needs the real libraries, done in a child process of the project's interpreter.

`harness.py` and the job scripts run there, so they import nothing of Kernelsight's, except that
the fuzz job is told where to find `fuzz/`.
"""

from kernelsight.workers.process import Cancelled, Worker, WorkerFailed, interpreter_of

__all__ = ["Cancelled", "Worker", "WorkerFailed", "interpreter_of"]
