import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public chains, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("COSMOCONCORD_DATA", default))
    if not folder.is_dir():
        reason = f"no public chains in {folder}; set COSMOCONCORD_DATA"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return folder


@pytest.fixture(scope="session")
def planck_des(data):
    """Planck 2018, DES Y1, their joint run and their prior."""
    import cosmoconcord as cc

    roots = {
        "planck": "Planck18TTTEEE",
        "des": "DES",
        "joint": "Planck18TTTEEE_DES",
        "prior": "prior",
    }
    return {key: cc.read_chain(data / "planck18-des-y1" / root) for key, root in roots.items()}


@pytest.fixture
def command(capsys):
    """Run the command line in this process; returns its exit code, output and errors."""
    from cosmoconcord.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
