"""Make what a test has just stored look as an earlier version would have stored it."""

import json


def rewrite_manifests(storage, format_version, drop=(), revisions=None):
    """`revisions` gives the `revision` of some products' entries."""
    for file in (storage / "cache").rglob("manifest.json"):
        manifest = json.loads(file.read_text()) | {"format_version": format_version}
        for name in drop:
            manifest["facts"].pop(name, None)
        if revision := (revisions or {}).get(file.relative_to(storage).parts[1]):
            manifest["facts"]["revision"] = revision
        file.write_text(json.dumps(manifest))
