"""What is taken out of URLs and messages, and what stays."""

import re

import pytest

from orchestrator.config.secrets import PRIVATE_VARIABLES, redacted, without_credentials
from orchestrator.config.shown import inline_references


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("s3://key:se/c?r+et@bucket/runs?scheme=http", "s3://bucket/runs?scheme=http"),
        ("at https://ada:p@ss@example.org:5000 it failed", "at https://example.org:5000 it failed"),
        ("abfs://box/runs?sv=1&sig=abc", "abfs://box/runs?sv=*&sig=*"),
        ("http://h:9000/a?api-key=ab@cd&X-Auth=b", "http://h:9000/a?api-key=*&X-Auth=*"),
        ("http://h?0123456789abcdef", "http://h?*"),
        ("http://h/a?c2VjcmV0c2VjcmV0c2VjcmV0=", "http://h/a?*"),
        ("http://h/a#access_token=abc", "http://h/a#access_token=*"),
        ("s3://b?endpoint_override=u%3Ap%40h", "s3://b?endpoint_override=*"),
        ("retries with url: /parse?key=abc (refused)", "retries with url: /parse?key=* (refused)"),
        ('{"url": "http://h/?a=b", "n": 1}', '{"url": "http://h/?a=*", "n": 1}'),
        ("http://h/?a=${oc.env:A}&b=c", "http://h/?a=${oc.env:A}&b=*"),
    ],
)
def test_credentials_are_taken_out_of_urls_once(text, safe):
    assert re.sub(r"hidden-[0-9a-f]{4}", "*", redacted(text)) == safe
    assert redacted(redacted(text)) == redacted(text)


@pytest.mark.parametrize(
    "text",
    [
        "http://example.org:9000/a#usage",
        "s3://bucket/runs?region=eu-west-1&endpoint_override=localhost:9000",
        "https://ada:${oc.env:PASSWORD}@example.org",
        "s3://bucket/lang=C#/split=train/a.parquet",
        r"http://\S+(?=\s)",
        "data/part-?.jsonl",
        "Is a/b=c? Say so.",
    ],
)
def test_what_is_harmless_stays(text):
    assert redacted(text) == text


@pytest.mark.parametrize("text", [r"\d+/\d+(?=\s)", "and/or?x=1", "/data/a?b=c"])
def test_a_setting_that_is_no_url_is_stored_as_it_is(text):
    assert without_credentials(text) == text


def test_two_hidden_values_can_be_told_apart():
    assert redacted("http://h/?model=large") != redacted("http://h/?model=small")


def test_a_message_names_the_variable_in_place_of_its_value(monkeypatch):
    monkeypatch.setenv(PRIVATE_VARIABLES, "KEY SPLIT")
    monkeypatch.setenv("KEY", "opensesame")
    monkeypatch.setenv("SPLIT", "train")
    assert redacted("data.train: bad key 'opensesame'") == "data.train: bad key '${oc.env:KEY}'"


def test_a_setting_stands_alone_with_its_references_written_out():
    settings = {
        "train.steps": 4,
        "graph.options.key": "${oc.env:KEY}",
        "model.options.header": "Bearer ${graph.options.key}",
        "model.options.both": ["${.header}", "${train.steps}", r"\${train.steps}"],
    }
    both = inline_references(settings, "model.options.both")
    assert both == ["Bearer ${oc.env:KEY}", 4, r"\${train.steps}"]
