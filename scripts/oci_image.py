"""Packs a built slipway and the libraries that it loads as an OCI image archive.

Usage: oci_image.py PROGRAM VERSION OUTPUT
       oci_image.py --root PROGRAM FOLDER     writes only the files, for the Containerfile

It needs no container engine and no network. The same inputs give the same bytes.
"""

import gzip
import hashlib
import io
import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

ENTRYPOINT = "/usr/local/bin/slipway"
CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
MEDIA_TYPE = "application/vnd.oci.image."

# By path in the archive: the content and the mode.
Files = dict[str, tuple[bytes, int]]


def libraries_of(program: Path) -> list[str]:
    listing = subprocess.run(
        ["ldd", program], check=True, capture_output=True, text=True
    ).stdout
    if "not found" in listing:
        sys.exit(f"error: {program} needs libraries that are not installed:\n{listing}")
    return re.findall(r"(/\S+) \(0x", listing)


def licences_of(paths: list[str]) -> list[Path]:
    """The copyright files of the Debian packages that own these files."""
    if not shutil.which("dpkg-query"):
        return []
    # A package may record either side of the link from /lib to /usr/lib.
    search = ["dpkg-query", "--search", *paths, *("/usr" + path for path in paths)]
    owners = subprocess.run(search, check=False, capture_output=True, text=True).stdout
    packages = {line.split(":")[0] for line in owners.splitlines()}
    notices = [
        Path("/usr/share/doc", package, "copyright") for package in sorted(packages)
    ]
    return [
        path
        for path in [*notices, *Path("/usr/share/common-licenses").glob("*")]
        if path.is_file()
    ]


def root_files(program: Path) -> Files:
    libraries = libraries_of(program)
    files: Files = {path: (Path(path).read_bytes(), 0o755) for path in libraries}
    files[ENTRYPOINT] = (program.read_bytes(), 0o755)
    for path in [
        Path(CA_BUNDLE),
        *licences_of([*libraries, "/sbin/update-ca-certificates"]),
    ]:
        files[str(path)] = (path.read_bytes(), 0o644)
    own_licence = Path(__file__).resolve().parent.parent / "LICENSE"
    files["/usr/share/doc/slipway/copyright"] = (own_licence.read_bytes(), 0o644)
    files["/etc/passwd"] = (b"slipway:x:65532:65532::/:/nonexistent\n", 0o644)
    files["/etc/nsswitch.conf"] = (b"hosts: files dns\n", 0o644)
    return {path.lstrip("/"): entry for path, entry in files.items()}


def archive(files: Files) -> bytes:
    folders = {str(parent) for path in files for parent in Path(path).parents} - {"."}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path in sorted(folders | set(files)):
            entry = tarfile.TarInfo(path)
            content, entry.mode = files.get(path, (b"", 0o755))
            entry.type = tarfile.DIRTYPE if path in folders else tarfile.REGTYPE
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def image(program: Path, version: str) -> bytes:
    layout: Files = {"oci-layout": (b'{"imageLayoutVersion": "1.0.0"}', 0o644)}

    def blob(kind: str, content: bytes) -> dict[str, object]:
        layout["blobs/" + digest(content).replace(":", "/")] = (content, 0o644)
        return {
            "mediaType": MEDIA_TYPE + kind,
            "digest": digest(content),
            "size": len(content),
        }

    layer = archive(root_files(program))
    config = {
        "architecture": ARCHITECTURES[platform.machine()],
        "os": "linux",
        "config": {
            "User": "65532:65532",
            "Entrypoint": [ENTRYPOINT],
            "Labels": {"org.opencontainers.image.version": version},
        },
        "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": MEDIA_TYPE + "manifest.v1+json",
        "config": blob("config.v1+json", json.dumps(config).encode()),
        "layers": [
            blob("layer.v1.tar+gzip", gzip.compress(layer, compresslevel=1, mtime=0))
        ],
    }
    entry = blob("manifest.v1+json", json.dumps(manifest).encode())
    entry["annotations"] = {"org.opencontainers.image.ref.name": version}
    index = {
        "schemaVersion": 2,
        "mediaType": MEDIA_TYPE + "index.v1+json",
        "manifests": [entry],
    }
    layout["index.json"] = (json.dumps(index).encode(), 0o644)
    return archive(layout)


def write_root(program: Path, folder: Path) -> None:
    for name, (content, mode) in root_files(program).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    if sys.argv[1] == "--root":
        write_root(Path(sys.argv[2]), Path(sys.argv[3]))
        return
    program, version, output = sys.argv[1:]
    Path(output).write_bytes(image(Path(program), version))
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
