"""Runs the real programs for the tests: budgetd, grpcurl, and anything else that must succeed."""

import json
import re
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"

# These only end a hang, so they are generous enough for a loaded machine.
PATIENCE_SECONDS = 120
COMPILE_SECONDS = 1800


def run(*command, timeout=PATIENCE_SECONDS, statuses=(0,), **options):
    """Returns what the command printed, and fails the test if the command fails."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert result.returncode in statuses, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


class Server:
    """A running budgetd that answers at `address`. As a context manager, it is stopped at the end.

    Its log goes to the test's output, which pytest shows when the test fails.
    """

    def __init__(self, command, env=None):
        self.process = subprocess.Popen(
            command, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        address = Future()
        self._reader = threading.Thread(target=self._read_log, args=(address,), daemon=True)
        self._reader.start()
        try:
            self.address = address.result(PATIENCE_SECONDS)
        except BaseException:
            self.stop()
            raise

    def _read_log(self, address):
        with self.process.stderr as log:
            for line in log:
                sys.stderr.write(line)
                if not address.done() and (found := re.search(r"listening on (\S+:\d+)", line)):
                    if http := re.search(r"for HTTP on (\S+:\d+)", line):
                        self.http_address = http[1]
                    address.set_result(found[1])
        if not address.done():
            address.set_exception(RuntimeError("budgetd ended before it listened"))

    def stop(self):
        """Sends SIGTERM and returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self._reader.join(PATIENCE_SECONDS)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


def grpcurl(address, method, request, *options):
    """Calls a method, which grpcurl finds by reflection, and returns the reply as it prints it."""
    return json.loads(
        run("grpcurl", "-plaintext", *options, "-d", json.dumps(request), address, method)
    )
