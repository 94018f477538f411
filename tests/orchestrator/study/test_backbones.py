"""A backbone that cannot be used is refused by `plan`."""

import hashlib
import json
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from orchestrator import InputError
from tests.orchestrator.studies import command


@pytest.mark.parametrize(
    ("family", "change", "message"),
    [
        ("bart", {"model_type": "mt5"}, "is a mt5 model.*bart, pegasus"),
        ("bart", {"architectures": ["BartForCausalLM"]}, "half of a bart model"),
        ("t5", {"architectures": ["T5EncoderModel"]}, "half of a t5 model"),
        ("bert", {"is_decoder": True}, "causal attention"),
    ],
)
def test_a_folder(experiment, backbones, tmp_path, family, change, message):
    file = shutil.copytree(backbones(family), tmp_path / "odd") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=rf"model\.backbone.*{message}"):
        command("plan", experiment(model__backbone=str(file.parent)))


def test_a_definition_encoder_that_needs_a_summary(experiment, backbones):
    with pytest.raises(InputError, match="definition_encoder: it must be an encoder"):
        command(
            "plan", experiment(model__kind="dgabs", model__definition_encoder=str(backbones("t5")))
        )


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.asked.add(self.path.rpartition("/")[2])
        body = json.dumps({"model_type": (name := self.path.split("/")[2])}).encode()
        self.send_response(404 if name == "absent" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


def test_one_on_the_hub_by_its_configuration_alone(experiment, monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, url = set(), f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        changes = {
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "ENDPOINT": url,
            "HF_HUB_OFFLINE": False,
        }
        changes |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": True}
        for name, value in changes.items():
            monkeypatch.setattr(constants, name, value)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        file = experiment()
        with pytest.raises(InputError, match="lab/gpt2 is a gpt2 model"):
            command("plan", file, "model.backbone=lab/gpt2")
        assert command("plan", file, "model.backbone=lab/bart")["warnings"] == []
        assert "unchecked" in command("plan", file, "model.backbone=lab/absent")["warnings"][0]
        server.shutdown()
    assert server.asked == {"config.json"}


def test_planning_the_built_ins_imports_no_torch(experiment, backbones):
    variants = {"bass": {}, "dgabs": {"model.kind": "dgabs"}, "none": {"model.kind": "seq2seq"}}
    keys = {
        "model__definition_encoder": str(backbones("bert")),
        "evaluate__metrics": ["rouge", "bertscore"],
    }
    program = (
        "import sys; from orchestrator.cli.app import app;"
        f"app(['plan', '{experiment(sweep={'variants': variants}, **keys)}'], "
        "standalone_mode=False);"
        "print({'torch', 'transformers', 'ray'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("set()\n")
