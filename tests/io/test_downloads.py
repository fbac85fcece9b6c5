import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from zoo.data import named_tables
from zoo.errors import ZooError
from zoo.io.downloads import Download

CONTENT = b"a,b\n1,2\n"
HASH = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    (tmp_path / "set.csv").write_bytes(CONTENT)
    monkeypatch.setenv("ZOO_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        server.url = f"http://127.0.0.1:{server.server_port}/set.csv"
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_and_then_used_as_it_is(server, tmp_path):
    download = Download("set/set.csv", server.url, HASH)
    assert download.fetch() == tmp_path / "data/set/set.csv"
    assert download.fetch().read_bytes() == CONTENT
    download.fetch().write_text("mine")
    assert download.fetch().read_text() == "mine"


def test_a_wrong_file_is_not_kept(server, tmp_path):
    with pytest.raises(ZooError, match="not the expected file"):
        Download("set/set.csv", server.url, "0" * 64).fetch()
    assert not list((tmp_path / "data/set").iterdir())


def test_without_a_network_the_error_names_the_file_and_its_place(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(ZooError) as error:
        Download("set/set.csv", server.url, HASH).fetch()
    assert f"Download {server.url} and save it as {tmp_path / 'data/set/set.csv'}" in str(error.value)


def test_a_cut_download_is_not_kept_and_the_next_one_works(server, tmp_path, monkeypatch):
    download = Download("set/set.csv", server.url, HASH)
    with monkeypatch.context() as cut:
        cut.setattr(SimpleHTTPRequestHandler, "copyfile", lambda _, file, out: out.write(file.read(5)))
        with pytest.raises(ZooError, match=r"Could not download set\.csv"):
            download.fetch()
    assert not list((tmp_path / "data/set").iterdir())
    assert download.fetch().read_bytes() == CONTENT


def test_every_download_has_a_hash_and_a_secure_address():
    downloads = [value for value in vars(named_tables).values() if isinstance(value, Download)]
    assert named_tables.PINES in downloads
    assert {(len(each.sha256), each.url[:8]) for each in downloads} == {(64, "https://")}
