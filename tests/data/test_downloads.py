import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest

from hlu_utils.data import downloads
from hlu_utils.data.sources import cifar10
from hlu_utils.errors import InputError

CONTENT = b"labels" * 1000


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder, requests = tmp_path / "served", []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    http = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()

    def offer(name, content, served=None):
        (folder / name).write_bytes(content if served is None else served)
        address = f"http://127.0.0.1:{http.server_port}/{name}"
        return downloads.Download(name, address, f"md5:{hashlib.md5(content).hexdigest()}")

    def stop():
        http.shutdown()
        http.server_close()

    yield SimpleNamespace(offer=offer, requests=requests, stop=stop)
    stop()


def test_a_file_is_fetched_once_with_a_progress_bar(server, tmp_path, capsys):
    download = server.offer("votes.bin", CONTENT)
    for _ in range(2):
        assert downloads.fetch(download, tmp_path / "data").read_bytes() == CONTENT
    assert server.requests == ["/votes.bin"]
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("kept", [0, 100])
def test_an_empty_or_cut_file_is_fetched_again(server, tmp_path, kept):
    (tmp_path / "votes.bin").write_bytes(CONTENT[:kept])
    assert downloads.fetch(server.offer("votes.bin", CONTENT), tmp_path).read_bytes() == CONTENT


def test_a_damaged_transfer_is_refused_and_not_kept(server, tmp_path):
    download = server.offer("votes.bin", CONTENT, served=CONTENT[:-1])
    with pytest.raises(InputError, match=r"(?s)votes\.bin.*the copy received is damaged"):
        downloads.fetch(download, tmp_path)
    assert not (tmp_path / "votes.bin").exists()


def test_without_a_network_the_error_names_file_address_and_folder(server, tmp_path):
    download = server.offer("votes.bin", CONTENT)
    server.stop()
    with pytest.raises(InputError) as refusal:
        downloads.fetch(download, tmp_path / "data")
    for part in ("votes.bin is missing", download.url, str(tmp_path / "data")):
        assert part in str(refusal.value)


def archive_of(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_the_official_corruptions_are_fetched_and_unpacked_when_asked_for(
    server, tmp_path, monkeypatch
):
    np.save(rows := io.BytesIO(), np.full((5, 32, 32, 3), 7, np.uint8))
    archive = server.offer("CIFAR-10-C.tar", archive_of({"CIFAR-10-C/fog.npy": rows.getvalue()}))
    monkeypatch.setattr(downloads, "CIFAR10C", archive)
    assert not cifar10.has_official_corruptions(tmp_path)
    assert (cifar10.official_corruption(tmp_path, "fog", 2) == 7).all()
    assert cifar10.has_official_corruptions(tmp_path)


def test_a_cut_batch_of_cifar_is_replaced_from_the_archive(
    server, tmp_path, monkeypatch, real_data_dir
):
    name = "cifar-10-batches-bin/test_batch.bin"
    whole = (real_data_dir / name).read_bytes()
    for path in real_data_dir.rglob("*.*"):
        link = tmp_path / path.relative_to(real_data_dir)
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(path)
    (tmp_path / name).unlink()
    (tmp_path / name).write_bytes(whole[:1000])
    monkeypatch.setattr(downloads, "CIFAR10", server.offer("c.tar", archive_of({name: whole})))
    assert cifar10.load_cifar10(tmp_path, 100).test.labels[:5].tolist() == [3, 8, 8, 0, 6]
