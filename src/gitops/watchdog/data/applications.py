"""Sees to it that Argo CD takes a pushed fix at once, for slipway's Applications alone.

Argo CD reads git every three minutes, and starts no sync while one is under way. It retries that
one with the chart and the values that it began with, and waits without end for a hook or a
DaemonSet.
"""

import sys
from datetime import datetime, timedelta

from patrol import Collection, Object, main

SETTLED = "slipway.dev/settled"
REFRESH = "argocd.argoproj.io/refresh"
PAUSE = timedelta(seconds=10)

# By repository and revision, the commit that a root last saw there.
newest: dict[tuple[str, str], str] = {}


def has_rested(since: str | None, now: datetime) -> bool:
    return since is None or now - datetime.fromisoformat(since) >= PAUSE


def is_outdated(application: Object) -> bool:
    status = application.get("status", {})
    state, sync = status.get("operationState", {}), status.get("sync", {})
    # Ended before it has a result, a sync would count as an attempt at the newest source.
    result = state.get("syncResult")
    if state.get("phase") != "Running" or not result or not result.get("revision"):
        return False
    if result.get("source") != application["spec"].get("source"):
        return True
    # A commit may be about something else, so it cuts no hook short, such as a migration.
    runs_hook = any(
        each.get("hookType") and each.get("hookPhase") == "Running"
        for each in result.get("resources", [])
    )
    return (
        sync.get("status") == "OutOfSync"
        and sync.get("revision") != result["revision"]
        and not runs_hook
    )


def should_refresh(application: Object, now: datetime) -> bool:
    """A root asks the git server, and the others of its branch follow once it has news."""
    source, status = application["spec"]["source"], application.get("status", {})
    commit = status.get("sync", {}).get("revision")
    place = (source["repoURL"], source["targetRevision"])
    is_root = "slipway.dev/root" in application["metadata"]["labels"]
    if is_root and commit:
        newest[place] = commit
    has_news = "chart" not in source and (is_root or newest.get(place, "") != commit)
    # Argo CD can miss an object's becoming ready, and then holds up the later waves for minutes.
    may_be_ready = status.get("health", {}).get("status") != "Healthy"
    return (has_news or may_be_ready) and has_rested(status.get("reconciledAt"), now)


def settled_at(application: Object, now: datetime) -> str | None:
    """Names the last sync, if the Application is healthy after it."""
    status = application.get("status", {})
    state = status.get("operationState", {})
    is_settled = (
        status.get("health", {}).get("status") == "Healthy"
        and status.get("sync", {}).get("status") == "Synced"
        and state.get("phase") not in ("Running", "Terminating")
        # Just after a sync, its health is still that of what was there before.
        and has_rested(state.get("finishedAt"), now)
    )
    return state.get("startedAt", "never") if is_settled else None


def visit(applications: Collection, application: Object, now: datetime) -> None:
    metadata = application["metadata"]
    notes = metadata.get("annotations", {})
    changes: Object = {}
    if should_refresh(application, now) and REFRESH not in notes:
        changes[REFRESH] = "normal"
    if (mark := settled_at(application, now)) and mark != notes.get(SETTLED):
        changes[SETTLED] = mark
    patch: Object = {"metadata": {"annotations": changes}}
    if is_outdated(application):
        # The write fails if the Application has moved on since it was judged.
        patch["metadata"]["resourceVersion"] = metadata["resourceVersion"]
        patch["status"] = {"operationState": {"phase": "Terminating"}}
        print(f"ending the outdated sync of {metadata['name']}")
    elif not changes:
        return
    applications.call("PATCH", "/" + metadata["name"], patch, "merge-patch+json")


if __name__ == "__main__":
    sys.exit(
        main("argoproj.io/v1alpha1", "applications", visit, 3, "slipway.dev/watched")
    )
