"""The installed product runs its main job outside the checkout."""

import shutil
import subprocess

import pytest
from harness import BUILD, SANITIZED, need_tool

pytestmark = pytest.mark.skipif(SANITIZED, reason="packages are made from the release build")


def run(*words, cwd):
    return subprocess.run(words, cwd=cwd, check=True, capture_output=True, text=True).stdout


def converges(binary, folder):
    folder.mkdir()
    run(binary, "init", "s", cwd=folder)
    run(binary, "apply", "s", "--sim", "--yes", cwd=folder)
    return "No changes" in run(binary, "plan", "s", "--sim", cwd=folder)


def test_cmake_install(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix", cwd=tmp_path)
    assert (tmp_path / "prefix/share/rackform/schemas/rackform.json").exists()
    assert converges(tmp_path / "prefix/bin/rackform", tmp_path / "empty")


def test_deb(tmp_path):
    need_tool(shutil.which("dpkg-shlibdeps"), "dpkg-dev")
    need_tool(shutil.which("file"), "file")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    [package] = tmp_path.glob("rackform_*.deb")
    assert "libcurl4" in run("dpkg-deb", "--field", package, "Depends", cwd=tmp_path)
    run("dpkg-deb", "--extract", package, "root", cwd=tmp_path)
    assert converges(tmp_path / "root/usr/bin/rackform", tmp_path / "empty")
