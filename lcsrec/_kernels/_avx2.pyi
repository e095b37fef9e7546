from lcsrec._kernels._baseline import *  # noqa: F403
