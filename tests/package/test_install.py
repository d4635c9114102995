"""`cmake --install`, and the Debian package of the same files."""

import re

import pytest

from tests.support.installed import (
    BUILD,
    DIGITS,
    ROOT,
    SPOKEN,
    attempt,
    check_command,
    check_library,
    check_tensorflow_library,
    libraries_of,
    run,
    transcribe,
)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has moved since it was made."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_the_command_runs_the_example(prefix):
    check_command(prefix / "bin" / "thaw")
    assert libraries_of(prefix / "bin" / "thaw")["libthaw.so.0"].is_relative_to(prefix)


def test_cmake_finds_the_library(prefix, tmp_path):
    check_library(prefix, tmp_path / "project")


def test_pkg_config_finds_the_library(prefix, tmp_path):
    (folder,) = prefix.glob("**/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "thaw", PKG_CONFIG_PATH=folder).split()
    run("c++", "-std=c++17", DIGITS / "transcribe.cc", *flags, "-o", tmp_path / "transcribe")
    assert transcribe(tmp_path / "transcribe", LD_LIBRARY_PATH=folder.parent) == SPOKEN


def test_tensorflows_c_api_is_there(prefix, tmp_path):
    check_tensorflow_library(prefix, tmp_path)


def test_nothing_installed_leads_back_to_the_checkout(prefix):
    for file in [*prefix.glob("**/*.cmake"), *prefix.glob("**/*.pc")]:
        assert str(ROOT) not in file.read_text(), file
    for binary in [prefix / "bin" / "thaw", *prefix.glob("**/*.so")]:
        assert str(ROOT) not in run("readelf", "--dynamic", binary), binary


def test_every_missing_package_is_named_at_once(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    done = attempt("cmake", "-GNinja", "-S", ROOT, "-B", tmp_path, "-DTHAW_CUDA=OFF", *nowhere)
    assert done.returncode != 0
    named = set(re.search(r"apt-get install (.*)", done.stderr)[1].split())
    assert {"libabsl-dev", "libhwy-dev", "libpng-dev", "libcli11-dev"} <= named
    assert named <= set((ROOT / "packages.txt").read_text().split())


@pytest.mark.packaging
def test_the_debian_package(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("thaw_*.deb")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root" / "usr"
    check_command(prefix / "bin" / "thaw")
    check_library(prefix, tmp_path / "project")
    check_tensorflow_library(prefix, tmp_path)

    depends = {each.split()[0] for each in run("dpkg-deb", "-f", package, "Depends").split(",")}
    assert not any(name.endswith("-dev") for name in depends)
    for binary in prefix.glob("**/*.so"):
        for needed in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", binary)):
            if not list(prefix.glob(f"**/{needed}")):
                owners = run("dpkg-query", "--search", f"*/{needed}").splitlines()
                assert depends & {line.partition(":")[0] for line in owners}, needed
