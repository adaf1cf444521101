"""Plays the kubelet of every node that is up. No container runs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import httpx2

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
# The object went or changed meanwhile, or the API server is starting: the next round will do.
PASSING = {403, 404, 409, 429, 500, 503, 504}


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def conditions(status, *types):
    return [{"type": each, "status": status, "lastTransitionTime": now()} for each in types]


def is_ready(node_or_pod):
    found = node_or_pod["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in found)


class Kubelet:
    def __init__(self, api):
        self.api = api
        self.up = set()
        self._acting = threading.Lock()
        self._stopped = threading.Event()
        # Two threads, so that many pods cannot delay a heartbeat.
        self._threads = ThreadPoolExecutor(2)
        self._loops = [
            self._threads.submit(self._repeat, self._beat, 1),
            self._threads.submit(self._repeat, self._tend_pods, 0.2),
        ]

    def close(self):
        self._stopped.set()
        self._threads.shutdown()

    def check(self):
        """Raises what ended a thread."""
        for loop in self._loops:
            if loop.done():
                loop.result()

    def leave(self, name):
        """Once this returns, the node's pods stay as they are."""
        with self._acting:
            self.up.discard(name)

    def report_ready(self, name):
        ready = conditions("True", "Ready")[0] | {"reason": "KubeletReady", "message": ""}
        calm = conditions("False", "MemoryPressure", "DiskPressure", "PIDPressure")
        beats = [each | {"lastHeartbeatTime": now()} for each in [ready, *calm]]
        self._patch(f"/api/v1/nodes/{name}/status", {"status": {"conditions": beats}})

    def _repeat(self, action, seconds):
        while not self._stopped.wait(seconds):
            with suppress(httpx2.TransportError):
                action()

    def _beat(self):
        for node in self._list("/api/v1/nodes"):
            name = node["metadata"]["name"]
            if name in self.up:
                spec = {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": now()}
                lease = {"metadata": {"name": name}, "spec": spec}
                if self._patch(f"{LEASES}/{name}", lease).status_code == 404:
                    self._send("POST", LEASES, json=lease)
                if not is_ready(node):
                    self.report_ready(name)

    def _tend_pods(self):
        for pod in self._list("/api/v1/pods"):
            with self._acting:
                if pod["spec"].get("nodeName") in self.up:
                    self._tend(pod)

    def _tend(self, pod):
        meta = pod["metadata"]
        path = f"/api/v1/namespaces/{meta['namespace']}/pods/{meta['name']}"

        def report(phase, ready):
            status = {"phase": phase, "conditions": conditions(ready, "Ready", "ContainersReady")}
            unchanged = {"resourceVersion": meta["resourceVersion"]}
            return self._patch(f"{path}/status", {"metadata": unchanged, "status": status})

        has_ended = pod["status"]["phase"] in ("Succeeded", "Failed")
        if "deletionTimestamp" not in meta:
            if not has_ended and not is_ready(pod):
                report("Running", "True")
        elif (has_ended or report("Failed", "False").is_success) and meta.get(
            "deletionGracePeriodSeconds"
        ):
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}}
            self._send("DELETE", path, json=options)

    def _list(self, path):
        reply = self._send("GET", path)
        return reply.json()["items"] if reply.is_success else []

    def _patch(self, path, body):
        headers = {"Content-Type": "application/strategic-merge-patch+json"}
        return self._send("PATCH", path, json=body, headers=headers)

    def _send(self, method, path, **options):
        reply = self.api.request(method, path, **options)
        if reply.is_error and reply.status_code not in PASSING:
            raise RuntimeError(f"The kubelet's {method} {path} failed: {reply.text}")
        return reply
