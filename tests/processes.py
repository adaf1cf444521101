"""Services that a test rig runs, each known by a name and with a log of its own."""

import os
import signal
import subprocess


class NamedProcesses:
    def __init__(self, folder):
        self.folder = folder
        self.running = {}

    def kill(self, name):
        process = self.running.pop(name, None)
        if process and process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def freeze(self, name):
        os.killpg(self.running[name].pid, signal.SIGSTOP)

    def thaw(self, name):
        os.killpg(self.running[name].pid, signal.SIGCONT)

    def check(self):
        """Raises if a service has ended by itself."""
        for name, process in list(self.running.items()):
            if process.poll() is not None:
                raise self._failure(name)

    def _spawn(self, name, command, environment):
        with self._log(name).open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _log(self, name):
        return self.folder / "logs" / f"{name}.log"

    def _failure(self, name):
        return RuntimeError(f"{name} failed:\n{self._log(name).read_text()[-4000:]}")
