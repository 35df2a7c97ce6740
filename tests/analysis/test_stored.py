import json

import pytest
from sample_results import comparison, every_result

import cosmoconcord as cc
from cosmoconcord.analysis.stored import result_classes


def nested_results(saved):
    if isinstance(saved, dict) and "schema" in saved:
        yield saved
    if isinstance(saved, dict | list):
        for item in saved.values() if isinstance(saved, dict) else saved:
            yield from nested_results(item)


def test_every_kind_of_result_loads_again(tmp_path):
    path, seen = tmp_path / "result.json", set()
    for result in every_result():
        for saved in nested_results(result.to_dict()):
            path.write_text(json.dumps(saved, allow_nan=False))
            assert cc.load_result(path).to_dict() == saved
            seen.add(saved["kind"])
        path.write_text(json.dumps(result.to_dict()))
        loaded = cc.load_result(path)
        assert (type(loaded), str(loaded)) == (type(result), str(result))
    assert seen == set(result_classes())


def test_a_file_redirected_by_powershell_loads(tmp_path):
    path = tmp_path / "result.json"
    path.write_text(json.dumps(comparison().to_dict()), encoding="utf-16")
    assert cc.load_result(path).headline == comparison().headline


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read"),
        ("", "not a result"),
        ("[1]", 'no "schema"'),
        ("[" * 100_000, "not a result"),
        ('{"schema": 2, "kind": "surprise"}', "schema is 2"),
        ('{"schema": 1, "kind": "other"}', "no result of the kind 'other'"),
        ('{"schema": 1, "kind": "surprise"}', "missing required field"),
        ('{"schema": 1, "kind": "null_distribution", "values": ["a"]}', "values"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    path = tmp_path / "result.json"
    if text is not None:
        path.write_text(text)
    with pytest.raises(cc.InputError, match=cause):
        cc.load_result(path)
