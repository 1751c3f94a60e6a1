"""Runs a function for each family in a process of its own, which starts with torch imported."""

import gc
import json
import os
import signal
import time
import traceback

SECONDS_FOR_A_FAMILY = 600


def isolated(function, family, path):
    """Returns a dict of the function's result or its error, which is also kept in `path`."""
    path.unlink(missing_ok=True)
    if (child := os.fork()) == 0:
        gc.disable()  # A collection would copy the parent's pages, and the child is soon gone.
        signal.alarm(SECONDS_FOR_A_FAMILY)
        try:
            result = function(family)
        except Exception as error:
            result = {"error": f"{type(error).__name__}: {error}", "where": traceback.format_exc()}
        path.write_text(json.dumps(result | {"seconds": round(time.process_time(), 2)}))
        os._exit(0)
    _, status = os.waitpid(child, 0)
    if not path.exists():
        path.write_text(json.dumps({"error": f"the process ended with status {status}"}))
    return json.loads(path.read_text())
