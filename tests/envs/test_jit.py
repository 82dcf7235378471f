import importlib.util
import sys

import pytest

SOURCE = "from irl_envs.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


def zeroed_in_part(data):
    return data[:200] + bytes(100) + data[300:]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:100], zeroed_in_part])
def test_a_damaged_cache_is_compiled_again_and_mended(suffix, damage, tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    (tmp_path / "doubling.py").write_text(SOURCE)

    def comes_from_the_cache():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        assert module.double(21) == 42
        return bool(module.double.stats.cache_hits)

    assert not comes_from_the_cache()
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert not comes_from_the_cache()
    assert comes_from_the_cache()
