import pytest

from irl_envs import texts
from irl_envs.car.track import read_track
from irl_envs.puddle.maps import map_text, read_map


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_maps_and_tracks_as_editors_save_them(encoding, tmp_path):
    (tmp_path / "map").write_bytes(("S…~#\r\n" * 30).encode(encoding))
    assert map_text(read_map(tmp_path / "map")) == "\n".join(["S...~#"] * 30)
    (tmp_path / "track").write_bytes("YYYBB\r\nY…B\r\nY.S.B\r\nYYYRR".encode(encoding))
    assert read_track(tmp_path / "track").rows == ("YYYBB", "Y...B", "Y.S.B", "YYYRR")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_sample_that_ends_within_a_character(encoding, tmp_path, monkeypatch):
    text = "é,😀;€\n" * 9
    (tmp_path / "long").write_bytes(text.encode(encoding))
    for size in range(20, 40, 2):
        monkeypatch.setattr(texts, "SAMPLE_BYTES", size)
        with texts.open_text(tmp_path / "long") as file:
            assert file.read() == text
