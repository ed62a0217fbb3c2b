"""Looks at the objects of one kind in the pod's namespace, again and again."""

import argparse
import json
import os
import ssl
import sys
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path
from typing import Any

Object = dict[str, Any]


class Collection:
    def __init__(self, account: Path, api_version: str, plural: str) -> None:
        host = os.environ["KUBERNETES_SERVICE_HOST"]
        port = os.environ["KUBERNETES_SERVICE_PORT"]
        namespace = (account / "namespace").read_text().strip()
        self.url = (
            f"https://{host}:{port}/apis/{api_version}/namespaces/{namespace}/{plural}"
        )
        self.account = account

    def call(
        self, method: str, suffix: str, body: Object | None = None, form: str = ""
    ) -> Any:
        request = urllib.request.Request(
            self.url + suffix,
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={
                # The token rotates.
                "Authorization": "Bearer "
                + (self.account / "token").read_text().strip(),
                "Content-Type": "application/" + (form or "json"),
            },
        )
        context = ssl.create_default_context(cafile=self.account / "ca.crt")
        # Python 3.13 asks for extensions that some clusters' CAs lack.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=context),
        )
        with opener.open(request, timeout=30) as reply:
            return json.load(reply)

    def items(self, labels: str) -> Iterator[Object]:
        """In pages, so that memory does not grow with their number."""
        query = {"labelSelector": labels, "limit": "40"}
        while True:
            page = self.call("GET", "?" + urllib.parse.urlencode(query))
            yield from page["items"]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return


Visit = Callable[[Collection, Object, datetime], None]


def patrol(collection: Collection, labels: str, visit: Visit, now: datetime) -> bool:
    """Returns whether all went well. One object's failure does not hold up the others."""
    went_well = True
    try:
        for item in collection.items(labels):
            try:
                visit(collection, item, now)
            except (OSError, HTTPException) as error:
                name = item["metadata"]["name"]
                print(f"cannot repair {name}: {error}", file=sys.stderr)
                went_well = False
    except (OSError, HTTPException) as error:
        print(f"cannot list {collection.url}: {error}", file=sys.stderr)
        return False
    return went_well


def main(
    api_version: str, plural: str, visit: Visit, seconds: int, labels: str = ""
) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "--account",
        type=Path,
        default=Path("/var/run/secrets/kubernetes.io/serviceaccount"),
    )
    parser.add_argument(
        "--once",
        metavar="TIME",
        type=datetime.fromisoformat,
        help="one pass, as if at this time",
    )
    options = parser.parse_args()
    collection = Collection(options.account, api_version, plural)
    if options.once:
        return (
            0 if patrol(collection, labels, visit, options.once.astimezone(UTC)) else 1
        )
    while True:
        patrol(collection, labels, visit, datetime.now(UTC))
        time.sleep(seconds)
