"""Servers that hold a bucket: SeaweedFS for S3, and an emulator of Google Cloud Storage."""

import json
import sys
from dataclasses import dataclass

from pyarrow import fs

from tests.cluster.programs import program
from tests.cluster.servers import LoggedProcess, listening

S3_PORT, GCS_PORT = 9000, 9023
BUCKET, KEY, SECRET = "bucket", "key", "secret"
# SeaweedFS's parts talk through sockets with fixed names in /tmp, so two servers would mix even in
# different network namespaces. Each gets its own folder as /tmp, which may hide the program.
_WITH_PRIVATE_TMP = 'exec 3<"$0" && mount --bind . /tmp && cd /tmp && exec /dev/fd/3 "$@"'


@dataclass(frozen=True)
class Bucket:
    scheme: str
    user: str  # as it stands before the `@` of a URI
    host: str
    port: int
    server: LoggedProcess

    def uri(self, folder):
        query = f"scheme=http&endpoint_override={self.host}:{self.port}"
        region = "&region=us-east-1" if self.scheme == "s3" else ""
        return f"{self.scheme}://{self.user}@{BUCKET}/{folder}?{query}{region}"


def start_s3(cluster, host="127.0.0.1", secret=SECRET):
    """Start SeaweedFS with an empty bucket. Its S3 gateway listens on `host`, and checks keys."""
    (folder := cluster.folder / f"seaweedfs-{len(cluster.started)}").mkdir()
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": KEY, "secretKey": secret}],
        "actions": ["Admin", "List", "Read", "Write"],
    }
    (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
    server = cluster.start(
        *["unshare", "--mount", "--map-root-user", "sh", "-c", _WITH_PRIVATE_TMP],
        program("seaweedfs", "weed"),
        *["-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-s3.port.iceberg=0"],
        *["-master.telemetry=false", "-master.raftHashicorp", "-master.electionTimeout=500ms"],
        *["-master.volumeSizeLimitMB=20000", "-volume.max=100", "-volume.minFreeSpace=0"],
        *["-s3", "-s3.config=keys.json", f"-s3.ip.bind={host}", f"-s3.port={S3_PORT}"],
        cwd=folder,
        WEED_MASTER_VOLUME_GROWTH_COPY_1="1",  # it would hold up writes for 15 s to add six more
    )
    bucket = Bucket("s3", f"{KEY}:{secret}", host, S3_PORT, server)
    server.until(lambda: _created(bucket), "the S3 server")
    return bucket


def start_gcs(cluster):
    """Start the emulator with an empty bucket, which it keeps in memory."""
    server = cluster.start(
        *[sys.executable, "-m", "gcp_storage_emulator", "start", "--quiet", "--in-memory"],
        *["--host=127.0.0.1", f"--port={GCS_PORT}", f"--default-bucket={BUCKET}"],
        cwd=cluster.folder,
    )
    server.until(lambda: listening(GCS_PORT), "the GCS emulator")
    return Bucket("gs", "anonymous", "127.0.0.1", GCS_PORT, server)


def _created(bucket):
    """Try to create the bucket and write to it, which fails until all of the server is up."""
    system, _ = fs.FileSystem.from_uri(f"{bucket.uri('')}&allow_bucket_creation=true")
    try:
        system.create_dir(BUCKET)
        with system.open_output_stream(f"{BUCKET}/probe") as file:
            file.write(b"probe")
        system.delete_file(f"{BUCKET}/probe")
    except OSError:
        return False
    return True
