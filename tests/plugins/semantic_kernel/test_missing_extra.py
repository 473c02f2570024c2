import importlib
import sys

import pytest


def test_without_the_extra_the_import_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "semantic_kernel", None)
    monkeypatch.delitem(sys.modules, "onrecord.plugins.semantic_kernel", raising=False)
    with pytest.raises(ImportError, match=r"pip install .*\[semantic-kernel\]"):
        importlib.import_module("onrecord.plugins.semantic_kernel")
