"""Run inside the lab: logs ServiceAccounts of cluster a in to Vault, and prints each status."""

import json
import os
import subprocess
import urllib.error
import urllib.request
from typing import Any

VAULT = "https://bao.example.net:8200/v1/"


def kubectl(*words: str) -> str:
    command = ["kubectl", "--kubeconfig", os.environ["KUBECONFIG"], *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def vault(path: str, token: str = "", body: Any = None) -> tuple[int, Any]:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(VAULT + path, data, {"X-Vault-Token": token})
    try:
        with urllib.request.urlopen(request) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, None


def log_in(account: str, cluster: str) -> tuple[int, Any]:
    jwt = kubectl("-n", "external-secrets", "create", "token", account).strip()
    body = {"role": "external-secrets", "jwt": jwt}
    return vault(f"auth/slipway-home-{cluster}/login", body=body)


def main() -> None:
    kubectl("create", "namespace", "external-secrets")
    for account in ("external-secrets", "other"):
        kubectl("-n", "external-secrets", "create", "serviceaccount", account)
    status, reply = log_in("external-secrets", "a")
    print("login", status)
    token = reply["auth"]["client_token"]
    status, reply = vault("kv/data/slipway/home/a/cluster", token)
    print("own", status, reply["data"]["data"]["name"])
    print("theirs", vault("kv/data/slipway/home/b/cluster", token)[0])
    print("write", vault("kv/data/slipway/home/a/cluster", token, {"data": {}})[0])
    print("their mount", log_in("external-secrets", "b")[0])
    print("other account", log_in("other", "a")[0])


main()
