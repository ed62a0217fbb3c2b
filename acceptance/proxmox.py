"""A Proxmox client of the suite's own, so that slipway never judges itself."""

import hashlib
import http.client
import json
import ssl
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from acceptance.options import Options
from acceptance.outcomes import Failure, require, wait_for

LONGEST_TASK = 900
# After a quick restart, Proxmox's clean-up of the old process holds the VM's lock for 30 s, and each
# call gives up on it after 10 s.
LOCK_RETRIES = 6


class Refusal(Failure):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def segment(text: str) -> str:
    return quote(text, safe="")


def properties(text: str) -> dict[str, str]:
    """The parts of a value such as a drive's. One without a key is under ""."""
    parts = (part.rpartition("=") for part in text.split(",") if part)
    return {key: value for key, _, value in parts}


class Proxmox:
    def __init__(self, options: Options, token: str) -> None:
        self._options = options
        self._token = token
        if options.fingerprint:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            self._tls.check_hostname = False
            self._tls.verify_mode = ssl.CERT_NONE
        else:
            self._tls = ssl.create_default_context(cafile=options.ca)
            # Python 3.13 would refuse Proxmox's own CA, which states no key usage.
            self._tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.local_address = ""

    def get(self, path: str, /, **parameters: object) -> Any:
        return self.call("GET", path, **parameters)

    def call(self, method: str, path: str, /, **parameters: object) -> Any:
        """Returns once the task that the call starts, if any, has ended well."""
        retries = 0
        while True:
            try:
                data = self._send(method, path, urlencode(parameters))
                if (
                    method != "GET"
                    and isinstance(data, str)
                    and data.startswith("UPID:")
                ):
                    self._finish(data)
                return data
            except Failure as failure:
                retries += 1
                if "can't lock file" not in str(failure) or retries > LOCK_RETRIES:
                    raise

    def _finish(self, task: str) -> None:
        _, host, _, _, _, kind, *_ = task.split(":")
        path = f"/nodes/{host}/tasks/{segment(task)}/status"
        wait_for(
            f"{kind} on {host}",
            lambda: self.get(path)["status"] != "running",
            LONGEST_TASK,
        )
        end = self.get(path)["exitstatus"]
        require(
            end == "OK" or end.startswith("WARNINGS"), f"{kind} on {host} failed: {end}"
        )

    def _send(self, method: str, path: str, form: str) -> Any:
        has_body = method in ("POST", "PUT")
        headers = {"Authorization": f"PVEAPIToken={self._token}"}
        if has_body:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        target = f"/api2/json{path}" + (f"?{form}" if form and not has_body else "")
        authority = urlsplit(self._options.endpoint).netloc
        connection = http.client.HTTPSConnection(
            authority, timeout=60, context=self._tls
        )
        try:
            connection.connect()
            self._check_fingerprint(
                connection.sock.getpeercert(binary_form=True) or b""
            )
            self.local_address = connection.sock.getsockname()[0]
            connection.request(method, target, form if has_body else None, headers)
            response = connection.getresponse()
            body = response.read().decode(errors="replace")
        except ssl.SSLCertVerificationError as error:
            raise Failure(
                f"Proxmox's certificate is not trusted: {error.verify_message}; "
                "give --ca or --fingerprint"
            ) from error
        except (OSError, http.client.HTTPException) as error:
            raise Failure(f"{method} {path} got no answer: {error}") from error
        finally:
            connection.close()
        if response.status != 200:
            reason = response.reason + (f" {body}" if '"errors"' in body else "")
            raise Refusal(
                response.status, f"{method} {path}: {response.status} {reason}"
            )
        return json.loads(body)["data"]

    def _check_fingerprint(self, certificate: bytes) -> None:
        seen = hashlib.sha256(certificate).hexdigest()
        require(
            self._options.fingerprint in (None, seen),
            f"Proxmox's certificate has the fingerprint {seen}, not the one given",
        )
