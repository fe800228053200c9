import shutil
from types import SimpleNamespace

import pytest
from support import ROOT
from warplab.study import plan


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Plans the checkout's own study on a machine with the given devices."""
    for folder in ("config", "kernels"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)

    def planned(present, **config):
        monkeypatch.setattr(plan, "Child", lambda *_, **__: SimpleNamespace(run=lambda: present))
        return plan.plan_study(config)

    return planned
