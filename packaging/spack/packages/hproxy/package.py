from pathlib import Path

from spack.package import *


class Hproxy(CMakePackage):
    """An ssh replacement for parallel launchers."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[4].as_uri()

    version("main", branch="main")

    variant("rdma", default=True, description="Link agents over InfiniBand and RoCE")

    conflicts("platform=darwin", msg="hproxy needs Linux")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2.1:")
    depends_on("jansson")
    depends_on("libevent@2.1:")
    depends_on("libssh2@1.9:")
    depends_on("ncurses")
    depends_on("openssl@1.1.1:")
    depends_on("protobuf-c")
    depends_on("rdma-core", when="+rdma")

    def cmake_args(self) -> list:
        return [self.define_from_variant("HPROXY_RDMA", "rdma")]
