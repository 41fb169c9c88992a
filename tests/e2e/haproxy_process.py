"""HAProxy as a child process, running deploy/haproxy.cfg as it is."""

import os
import shutil
import signal
import socket
import subprocess
import time

from daemon_process import PATIENCE_S, SOURCE, Endpoint, Logged

PROGRAM = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")


class HAProxy(Endpoint, Logged):
    """`address` and `url` are those of the HTTP front end, and `grpc` is the HOST:PORT of the other."""

    def __init__(self, servers, log_path, **settings):
        assert PROGRAM, "haproxy is not installed"
        self.log_path = log_path
        env = {f"TRACKD_SERVER{number}": address for number, address in enumerate(servers, 1)} | settings
        with (
            socket.create_server(("127.0.0.1", 0)) as http,
            socket.create_server(("127.0.0.1", 0)) as grpc,
            log_path.open("wb") as log,
        ):
            self.address, self.grpc = (f"127.0.0.1:{each.getsockname()[1]}" for each in (http, grpc))
            env |= {"TRACKD_HTTP_BIND": f"fd@{http.fileno()}", "TRACKD_GRPC_BIND": f"fd@{grpc.fileno()}"}
            self.process = subprocess.Popen(
                [PROGRAM, "-W", "-f", SOURCE / "deploy" / "haproxy.cfg"],
                stdout=log,
                stderr=log,
                env=env,
                pass_fds=[http.fileno(), grpc.fileno()],
            )
        self.http, self.url = self.address, f"http://{self.address}"
        self.wait_for_log("Loading success")

    def reload(self):
        """Starts a new worker. The old one sends GOAWAY, and finishes its calls."""
        loads = self.log.count("Loading success")
        for _ in range(PATIENCE_S * 2):  # the master ignores the signal while it settles after a load
            self.process.send_signal(signal.SIGUSR2)
            time.sleep(0.5)
            if self.log.count("Loading success") > loads:
                return
        raise TimeoutError(self.log)

    def stop(self):
        self.process.terminate()
        self.process.wait()
